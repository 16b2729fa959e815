"""The counted facts about one move. Only what the view's seat knows goes into them."""

from collections.abc import Iterator, Sequence

from fivecrowns_env._core.state import DECLARE, DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.cards import RANK_CODES, Card
from fivecrowns_env.coach.counting import (
    Outlook,
    advised_throw,
    goes_out,
    is_last_turn,
    left_by,
    outlook,
    rivals,
    turns_left,
    view_after_taking,
    without,
)
from fivecrowns_env.coach.wording import listed
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.scoring import Layout, best_discard
from fivecrowns_env.view import View


def facts(view: View, action: int, whom: str = "you") -> list[str]:
    """Follow a pick-up to the end of this turn, or a discard to the end of the next.

    Args:
        view: The view of the seat to move.
        action: A legal action. A take is followed by the coach's own throw.
        whom: What to call the mover.
    """
    if action == DRAW:
        return list(_drawing(view, whom))
    if action == TAKE:
        deed = f"Taking [{view.discards[-1]}] and, as the coach would, throwing"
        return list(_left(view_after_taking(view), advised_throw(view), whom, deed))
    return list(_throwing(view, action, whom))


def _loose(layout: Layout, word: str) -> str:
    cards = f" in {listed(layout.loose)}" if layout.loose else ""
    return f"{counted(layout.points, 'point')} {word}{cards}"


def _drawing(view: View, whom: str) -> Iterator[str]:
    chances = outlook(view, view.hand)
    yield (
        "A draw and the lowest-scoring throw end this turn on "
        f"{chances.expected_points:.1f} points on average."
    )
    if view.went_out is None:
        yield _outs(view, view.hand, chances, whom)


def _left(view: View, action: int, whom: str, verb: str) -> Iterator[str]:
    """How a discard leaves the hand."""
    deed, layout, rules = f"{verb} [{action_card(action)}]", left_by(view, action), view.rules
    if view.went_out is not None:
        yield f"{deed} ends the round on {_loose(layout, 'loose')}."
    elif goes_out(view, action):
        how = "so declaring" if action >= DECLARE else "which"
        yield f"{deed} melds all the other cards, {how} puts {whom} out."
    elif not layout.points:
        yield f"{deed} melds all the other cards, but only a declaration puts {whom} out."
    else:
        if action >= DECLARE:
            cost = counted(rules.false_declare_points, "point")
            yield f"This declaration is false, so it costs {cost} and shows the hand."
        yield f"{deed} ends this turn on {_loose(layout, 'at risk')}."


def _throwing(view: View, action: int, whom: str) -> Iterator[str]:
    yield from _left(view, action, whom, "Throwing")
    if view.went_out is not None:
        return
    if turns_left(view) <= len(rivals(view)) + 1:
        ending = "The turn limit is about to end the round"
        if goes_out(view, action) and view.rules.last_turn and is_last_turn(view):
            ending += ", but going out gives the others one more turn"
        yield f"{ending}."
    elif left_by(view, action).points:
        kept = without(view.hand, action_card(action))
        chances = outlook(view, kept)
        yield (
            f"Next turn, a draw leaves {chances.expected_points:.1f} on average. "
            f"{_outs(view, kept, chances, whom)}"
        )


def _outs(view: View, kept: Sequence[Card], chances: Outlook, whom: str) -> str:
    if not chances.outs:
        return f"None of the {chances.draws} possible draws would put {whom} out."
    wild = view.wild
    pack, parts, outs = set(view.rules.pack(view.players)), [], set(chances.outs)
    families = {"any wild": {card for card in pack if card.is_wild(wild)}} | {
        f"any {code}": {card for card in pack if card.rank == rank}
        for rank, code in enumerate(RANK_CODES, 1)
    }
    for name, family in families.items():
        if len(family & outs) > 1 and all(_puts_out(view, kept, card) for card in family - outs):
            parts.append(name)
            outs -= family
    singles = [listed(sorted(outs, key=lambda card: card.number))] if outs else []
    odds = f"{chances.outs.total()} of the {chances.draws} possible draws"
    return f"{odds} would put {whom} out: {', '.join(singles + parts)}."


def _puts_out(view: View, kept: Sequence[Card], card: Card) -> bool:
    """For a card that cannot be drawn. One whose copies are all in the hand is no exception."""
    if kept.count(card) >= view.rules.pack().count(card):
        return True
    return not best_discard([*kept, card], view.wild, view.rules)[1].points
