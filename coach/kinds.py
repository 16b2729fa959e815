"""The kinds of mistake, in the game's words. Every review, report and check names these."""

from typing import NamedTuple

from fivecrowns_env._core.partners import STRANGERS, partnership
from fivecrowns_env._core.state import DECLARE, DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.cards import Card
from fivecrowns_env.coach.counting import is_last_turn, left_by, rivals
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View


class Kind(NamedTuple):
    title: str
    advice: str


KINDS = {
    "bad_take": Kind(
        "Took a weak discard",
        "Take the discard only if it is wild or goes straight into a meld, since saving a few "
        "points is worth less than a draw that may meld.",
    ),
    "missed_take": Kind(
        "Passed over a good discard",
        "Take the discard if it is wild, goes into a meld or puts you out.",
    ),
    "threw_wild": Kind(
        "Threw a wild card",
        "Keep wild cards until your last turn, even loose ones, since each completes any pair.",
    ),
    "last_turn": Kind(
        "Misplayed the last turn",
        "On your last turn only points count, so take the discard if it beats the average draw, "
        "and throw what leaves the fewest points.",
    ),
    "missed_out": Kind(
        "Did not go out",
        "When a discard leaves no points, make it, and declare if the rules ask for that.",
    ),
    "false_declare": Kind(
        "Declared falsely", "Declare only when the cards that you keep leave no points."
    ),
    "broke_meld": Kind("Broke up a meld", "Throw a loose card, and keep the melds that you have."),
    "fed_opponent": Kind(
        "Fed the next player",
        "Among loose cards, avoid those that fit what the next player has picked up.",
    ),
    "kept_points": Kind(
        "Kept costly cards",
        "Throw high loose cards first, since the round often ends before they meld.",
    ),
    "broke_pair": Kind(
        "Threw a promising card",
        "Keep the cards that one more would meld, such as pairs and neighbours in a suit, and "
        "throw a lone card even if it is lower.",
    ),
}


def fits_of_next(view: View, card: Card) -> list[Card]:
    """The plain cards that the next player is known to hold, and that this one could meld with."""
    return [
        held
        for held in view.known[rivals(view)[0]]
        if not held.is_wild(view.wild)
        and partnership(card.number, held.number, view._packed[0]) != STRANGERS
    ]


def kind_of(view: View, played: int, better: int) -> str:
    """The first that applies."""
    is_false = played >= DECLARE and left_by(view, played).points
    if is_false or is_last_turn(view):
        return "false_declare" if is_false else "last_turn"
    if played in (DRAW, TAKE):
        return "bad_take" if played == TAKE else "missed_take"
    thrown, spare = action_card(played), action_card(better)
    left, best_left = left_by(view, played).points, left_by(view, better).points
    if thrown.is_wild(view.wild) and not spare.is_wild(view.wild):
        return "threw_wild"
    if not best_left and (left or better >= DECLARE > played):
        return "missed_out"
    if left > best_left and thrown not in score(view.hand, view.wild, view.rules).loose:
        return "broke_meld"
    if len(fits_of_next(view, thrown)) > len(fits_of_next(view, spare)):
        return "fed_opponent"
    return "kept_points" if left > best_left else "broke_pair"
