"""The facts about a move, in the game's words. A card is its code in square brackets."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fivecrowns_env._core.state import DECLARE, DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.agents.builtin.master import MasterAgent
from fivecrowns_env.cards import RANK_CODES, Card
from fivecrowns_env.coach.counting import ends_the_round, left_by, outlook, rivals, without
from fivecrowns_env.coach.kinds import fits_of_next
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.scoring import Layout, best_discard, score
from fivecrowns_env.view import View


def plain(sentence: str) -> str:
    """For a terminal, where a card is its bare code."""
    return re.sub(r"\[(\w+)\]", r"\1", sentence)


def move_words(view: View, action: int) -> str:
    if action in (DRAW, TAKE):
        return "draw from the stock" if action == DRAW else f"take [{view.discards[-1]}]"
    return f"discard [{action_card(action)}]{' and declare' * (action >= DECLARE)}"


def reasons(view: View, action: int, whom: str = "you") -> list[str]:
    """Only what the view's seat knows goes into them."""
    if action == DRAW:
        return list(_drawing(view, whom))
    if action != TAKE:
        return list(_throwing(view, action, whom, ""))
    taken = view.sample()  # the hidden cards that this deals are in no view of the seat
    taken.apply(TAKE)
    after = taken.view()
    top, throw = view.discards[-1], MasterAgent().act(after)
    if view.went_out is not None:
        spare = best_discard(after.hand, view.wild, view.rules)[0]
        throw = next(each for each in after.legal_actions if action_card(each) == spare)
    return list(_throwing(after, throw, whom, f"Taking [{top}] and "))


def _cards(cards: Iterable[Card]) -> str:
    return " ".join(f"[{card}]" for card in cards)


def _drawing(view: View, whom: str) -> Iterator[str]:
    yield f"The hand has {_loose(score(view.hand, view.wild, view.rules), 'loose')}."
    yield _outs(view, view.hand, whom, "A draw")


def _loose(layout: Layout, word: str) -> str:
    cards = f" in {_cards(layout.loose)}" if layout.loose else ""
    return f"{counted(layout.points, 'point')} {word}{cards}"


def _throwing(view: View, action: int, whom: str, opening: str) -> Iterator[str]:
    card, layout, rules = action_card(action), left_by(view, action), view.rules
    deed = f"{opening}throwing [{card}]" if opening else f"Throwing [{card}]"
    if view.went_out is not None:
        yield f"{deed} ends the round on {_loose(layout, 'loose')}."
    elif not layout.points and (action >= DECLARE or rules.declare == "auto"):
        how = "so declaring" if action >= DECLARE else "which"
        yield f"{deed} melds all the other cards, {how} puts {whom} out."
    elif not layout.points:
        yield f"{deed} melds all the other cards, but only a declaration puts {whom} out."
    else:
        if action >= DECLARE:
            cost = counted(rules.false_declare_points, "point")
            yield f"This declaration is false, so it costs {cost} and shows the hand."
        yield f"{deed} leaves {_loose(layout, 'at risk')}."
        if view._field("turns") < (rules.max_turns - 1) * (len(rivals(view)) + 1):
            yield _outs(view, without(view.hand, card), whom, "Next turn, a draw")
        else:
            yield "The turn limit is about to end the round."
    if not ends_the_round(view) and (layout.points or rules.last_turn):
        yield from _next_player(view, card)


def _outs(view: View, kept: Sequence[Card], whom: str, opening: str) -> str:
    chances, wild = outlook(view, kept), view.wild
    draw = f"{opening} from the stock leaves {chances.expected_points:.1f} on average"
    if not chances.outs:
        return f"{draw}, and cannot put {whom} out."
    pack, parts, outs = set(view.rules.pack(view.players)), [], set(chances.outs)
    families = {"any wild": {card for card in pack if card.is_wild(wild)}} | {
        f"any {code}": {card for card in pack if card.rank == rank}
        for rank, code in enumerate(RANK_CODES, 1)
    }
    for name, family in families.items():
        if len(family & outs) > 1 and all(_puts_out(view, kept, card) for card in family - outs):
            parts.append(name)
            outs -= family
    singles = [_cards(sorted(outs, key=lambda card: card.number))] if outs else []
    odds = f"{chances.outs.total()} of its {chances.draws} possible cards"
    return f"{draw}. {odds} would put {whom} out: {', '.join(singles + parts)}."


def _puts_out(view: View, kept: Sequence[Card], card: Card) -> bool:
    """For a card that cannot be drawn. One whose copies are all in the hand is no exception."""
    if kept.count(card) >= view.rules.pack().count(card):
        return True
    return not best_discard([*kept, card], view.wild, view.rules)[1].points


def _next_player(view: View, card: Card) -> Iterator[str]:
    held, wild = view.known[rivals(view)[0]], view.wild
    if card.is_wild(wild):
        yield f"[{card}] is wild, and the next player may take it."
        return
    plain_cards = [each for each in held if not each.is_wild(wild)]
    if fits := fits_of_next(view, card):
        yield f"The next player is collecting {_cards(fits)}, which [{card}] could meld with."
    elif plain_cards:
        yield f"The next player is collecting {_cards(plain_cards)}, and [{card}] does not fit."
