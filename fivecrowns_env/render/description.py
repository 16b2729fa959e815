"""All that a seat knows, in plain words, for a reader who has never seen the game."""

from collections.abc import Iterable, Iterator

from fivecrowns_env._core.state import LOGGED_TURNS
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.cards import ALL_CARDS, RANK_CODES, Card, cards_from
from fivecrowns_env.render.rules_description import counted, describe_rules
from fivecrowns_env.seat_state import SeatState

_DEEDS = {
    "draw": "drew from the stock",
    "take": "took {}",
    "discard": "discarded {}",
    "declare": "declared and discarded {}",
}


def describe(view: SeatState) -> str:
    """What changes least comes first, so that a language model's server can cache it."""
    sections = {
        "Rules": describe_rules(view.rules, view.players),
        "Finished rounds": _finished_rounds(view),
        "Turns of this round, oldest first": _turns(view),
        "Position": _position(view),
        "Your move": _move(view),
    }
    texts = {heading: "\n".join(lines) for heading, lines in sections.items()}
    return "\n\n".join(f"{heading}:\n{text}" for heading, text in texts.items() if text)


def _cards(cards: Iterable[Card]) -> str:
    return " ".join(cards) or "none"


def _name(view: SeatState, seat: int) -> str:
    return "You" if seat == view.seat else f"Seat {seat}"


def _title(view: SeatState, index: int, wild: int) -> str:
    rounds = len(view.rules.rounds)
    name = f"Round {index + 1} of {rounds}" if index < rounds else f"Tie-break {index + 1 - rounds}"
    return f"{name}, with {wild} cards dealt and rank {RANK_CODES[wild - 1]} wild"


def _finished_rounds(view: SeatState) -> Iterator[str]:
    for index, result in enumerate(view.round_results):
        out = "Nobody" if result.went_out is None else _name(view, result.went_out)
        hands = (
            f"{_name(view, seat)} scored {score} with {_cards(hand)}."
            for seat, (hand, score) in enumerate(zip(result.hands, result.scores, strict=True))
            if hand
        )
        yield f"{_title(view, index, result.wild)}: {out} went out. {' '.join(hands)}"


def _turns(view: SeatState) -> Iterator[str]:
    # A longer round has pushed its first turn out of the table's log.
    if (first := view._field("turn_offered")[0]) and len(view.history) <= 2 * LOGGED_TURNS:
        yield f"The dealer turned up {ALL_CARDS[first - 1]}."
    for start in range(0, len(view.history), 2):
        turn = view.history[start : start + 2]
        deeds = ", then ".join(_DEEDS[event.kind].format(event.card) for event in turn)
        yield f"{_name(view, turn[0].seat)} {deeds}."


def _position(view: SeatState) -> Iterator[str]:
    yield f"{_title(view, view.round, view.wild)}. You are seat {view.seat}."
    yield from (_seat(view, seat) for seat in range(view.players))
    yield f"The stock holds {counted(view.stock_size, 'card')}."
    yield from _reshuffles(view)
    top = f" Its top card is {view.discards[-1]}." if view.discards else ""
    yield f"The discard pile, from bottom to top: {_cards(view.discards)}.{top}"
    if view.hand:
        wilds = (card for card in view.hand if card.is_wild(view.wild))
        yield f"Your hand: {_cards(view.hand)}. Wild cards in it: {_cards(wilds)}."
    if view.drawn:
        yield f"You have just picked up {view.drawn}."


def _seat(view: SeatState, seat: int) -> str:
    name = f"Seat {seat} (you)" if seat == view.seat else f"Seat {seat}"
    text = f"{name} has a total of {counted(view.totals[seat], 'point')}"
    if not view.hand_sizes[seat]:
        return f"{text}, and sits out this tie-break."
    text += f", and holds {counted(view.hand_sizes[seat], 'card')}."
    if view.known[seat]:
        text += f" Everyone knows that it holds {_cards(view.known[seat])}."
    if penalty := view._penalties[seat]:
        text += f" False declarations in this round cost it {counted(penalty, 'point')}."
    return text + " It has gone out." * (seat == view.went_out)


def _reshuffles(view: SeatState) -> Iterator[str]:
    if not (count := view._field("reshuffles")):
        return
    yield (
        f"The discards were reshuffled {counted(count, 'time')} in this round. "
        f"The latest reshuffle put these cards into the stock: {_cards(view.restocked)}."
    )
    trail = zip(*map(view._field, ("trail_drawn", "trail_seat", "trail_card")), strict=True)
    if own := [card for drawn, seat, card in trail if drawn and seat == view.seat]:
        yield f"Since then, you have drawn from the stock: {_cards(cards_from(own))}."


def _move(view: SeatState) -> Iterator[str]:
    if view.over:
        seats = (seat for seat in range(view.players) if view._field("playing") >> seat & 1)
        winners = " and ".join(_name(view, seat).lower() for seat in seats)
        yield f"The game is over, and was won by {winners}. You have no legal move."
        return
    if view.went_out is not None:
        yield "Someone has gone out, so the seat to move is on its last turn of the round."
    if view.player != view.seat:
        task = "pick up a card" if view.phase == "draw" else "discard"
        yield f"Seat {view.player} is to {task}. You have no legal move while you wait."
        return
    if view.phase == "draw":
        top = view.discards[-1]
        yield f'Pick up a card: "draw" gets one from the stock, and "take" gets the {top}.'
    else:
        yield "Throw one card from your hand onto the discard pile."
    yield f"Legal moves: {', '.join(ACTION_NAMES[action] for action in view.legal_actions)}"
