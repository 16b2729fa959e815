"""A moment of a game, as the JSON that `static/table.js` draws.

The types here are dictionaries with JavaScript's names, because they go to the page as they are.
"""

from collections.abc import Collection, Sequence
from typing import Any, NotRequired, TypedDict

from fivecrowns_env._util.names import printable, short_names
from fivecrowns_env.cards import Card
from fivecrowns_env.game import Game
from fivecrowns_env.render.text import hand_layout, is_false_declaration, round_title
from fivecrowns_env.results import Event, RoundResult, event_of
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View

_LONGEST_NAME = 20


class SeatScene(TypedDict):
    """One seat at the table.

    Attributes:
        layout: The fields of the hand's `Layout`, or None if the hand is face down.
        picked: The fields of the `Event` of the seat's latest draw or take, if there is one.
        threw: The fields of the discard that followed, if any, with whether it declared `falsely`.
        known: The cards that everyone knows the seat holds.
        size: The number of cards in the hand.
        drawn: The card that the seat has just picked up, if that may be shown.
        scored: The seat's points for the round. Only a finished round has this.
        penalty: The seat's points for false declarations in the round.
        replaced: Whether `random` plays the seat, after a fault.
    """

    layout: dict[str, Any] | None
    picked: dict[str, Any] | None
    threw: dict[str, Any] | None
    known: Sequence[Card]
    size: int
    drawn: Card | None
    scored: NotRequired[int]
    penalty: int
    replaced: bool


class Scene(TypedDict):
    """The table at one moment.

    Attributes:
        title: The round's heading.
        wild: The wild rank.
        finished: The number of rounds that have been scored.
        player: The seat to move, or None once the round is scored.
        phase: `"draw"`, `"discard"` or `"scored"`.
        stock: The number of cards in the stock, or None once the round is scored.
        top: The top card of the discard pile, or None if the pile is empty.
        wentOut: The seat that has gone out, if any has.
        seats: Every seat, in order.
    """

    title: str
    wild: int
    finished: int
    player: int | None
    phase: str
    stock: int | None
    top: Card | None
    wentOut: int | None
    seats: list[SeatScene]


class SheetRow(TypedDict):
    """One finished round on the score sheet. Each sequence is by seat.

    Attributes:
        scores: The points, with any penalties.
        penalties: The points for false declarations.
        wentOut: The seat that went out, or None in a capped round.
        playing: Whether the seat took part, which only some do in a tie-break.
    """

    scores: Sequence[int]
    penalties: Sequence[int]
    wentOut: int | None
    playing: Sequence[bool]


class ScoreSheet(TypedDict):
    """A game's players and scores.

    Attributes:
        names: The players' names, by seat.
        shortNames: The same names, cut to fit the table.
        rounds: The number of cards dealt in each round.
        falseDeclarePoints: The penalty for one false declaration.
        results: A row for each finished round.
        over: Whether the game has ended.
        winners: The winning seats.
    """

    names: Sequence[str]
    shortNames: Sequence[str]
    rounds: Sequence[int]
    falseDeclarePoints: int
    results: Sequence[SheetRow]
    over: bool
    winners: Sequence[int]


def history_with(view: View, action: int) -> tuple[Event, ...]:
    """Complete a round's history with the discard that ends the round, which no later view shows.

    Args:
        view: The mover's view just before the round's last move.
        action: That last move.

    Returns:
        The view's history, followed by the last move.
    """
    return (*view.history, event_of(view.seat, action, held=0))


def scene_of(view: View, replaced: Collection[int]) -> Scene:
    """Describe a round in progress, with only what one seat knows.

    Args:
        view: That seat's view.
        replaced: The seats that `random` plays, after their faults.

    Returns:
        The table, on which only the view's own hand and a hand that has gone out are face up.
    """
    known_cards = view.known
    hand_sizes = view.hand_sizes
    penalties = view._penalties
    went_out = view.went_out
    face_up = {view.seat: hand_layout(view)}
    if went_out is not None:
        face_up[went_out] = score(known_cards[went_out], view.wild, view.rules)
    seats = []
    for seat in range(view.players):
        picked, threw = _latest_turn(seat, view.history, went_out)
        seats.append(
            SeatScene(
                layout=vars(face_up[seat]) if seat in face_up else None,
                picked=picked,
                threw=threw,
                known=known_cards[seat],
                size=hand_sizes[seat],
                drawn=view.drawn if seat == view.seat else None,
                penalty=penalties[seat],
                replaced=seat in replaced,
            )
        )
    return Scene(
        title=round_title(view.round, view.wild, len(view.rules.rounds)),
        wild=view.wild,
        finished=len(view.round_results),
        player=view.player,
        phase=view.phase,
        stock=view.stock_size,
        top=view.discards[-1] if view.discards else None,
        wentOut=went_out,
        seats=seats,
    )


def round_end_scene(
    results: Sequence[RoundResult], history: Sequence[Event], replaced: Collection[int]
) -> Scene:
    """Describe the table just after a round has been scored, with every hand face up.

    Args:
        results: The game's finished rounds, of which the last is shown.
        history: That round's moves, with the one that ended it.
        replaced: The seats that `random` plays, after their faults.

    Returns:
        The table, in the phase `"scored"`.
    """
    result = results[-1]
    penalties = _penalties(result)
    seats = []
    for seat, layout in enumerate(result.layouts):
        picked, threw = _latest_turn(seat, history, result.went_out)
        seats.append(
            SeatScene(
                layout=vars(layout),
                picked=picked,
                threw=threw,
                known=[],
                size=len(result.hands[seat]),
                drawn=None,
                scored=result.scores[seat],
                penalty=penalties[seat],
                replaced=seat in replaced,
            )
        )
    return Scene(
        title=round_title(len(results) - 1, result.wild, len(result.rules.rounds)),
        wild=result.wild,
        finished=len(results),
        player=None,
        phase="scored",
        stock=None,
        top=history[-1].card,
        wentOut=result.went_out,
        seats=seats,
    )


def score_sheet(game: Game) -> ScoreSheet:
    """List a game's players, and their scores in the rounds that have ended.

    Args:
        game: A game, finished or not.

    Returns:
        The score sheet, which names no card.
    """
    names = [printable(name) for name in game.names]
    rows = [
        SheetRow(
            scores=result.scores,
            penalties=_penalties(result),
            wentOut=result.went_out,
            playing=[len(hand) > 0 for hand in result.hands],
        )
        for result in game.round_results
    ]
    return ScoreSheet(
        names=names,
        shortNames=short_names(names, _LONGEST_NAME),
        rounds=game.rules.rounds,
        falseDeclarePoints=game.rules.false_declare_points,
        results=rows,
        over=game.over,
        winners=game.winners,
    )


def _penalties(result: RoundResult) -> list[int]:
    """Return each seat's points for false declarations: its score, less its loose cards' points."""
    scores_and_layouts = zip(result.scores, result.layouts, strict=True)
    return [points - layout.points for points, layout in scores_and_layouts]


def _latest_turn(
    seat: int, history: Sequence[Event], went_out: int | None
) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """Return the fields of a seat's latest draw or take, and of the discard that followed it.

    Either is None if it has not happened. The discard also says whether it declared `falsely`,
    which depends on the seat that `went_out`.
    """
    threw = None
    for event in reversed(history):
        if event.seat != seat:
            continue
        if event.kind in ("draw", "take"):
            return event._asdict(), threw
        threw = event._asdict() | {"falsely": is_false_declaration(event, went_out)}
    return None, threw
