"""The facts about a move, in the game's words. A card is its code in square brackets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from fivecrowns_env._core.state import DECLARE, DISCARD, DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.agents.builtin.master import MasterAgent
from fivecrowns_env.cards import RANK_CODES, Card
from fivecrowns_env.coach.counting import (
    Outlook,
    ends_the_round,
    is_last_turn,
    last_turn_points,
    left_by,
    outlook,
    rivals,
    turns_left,
    without,
)
from fivecrowns_env.coach.kinds import fits_of_next
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.scoring import Layout, best_discard, score
from fivecrowns_env.view import View

Throw = int | Literal["advised"] | None
_LOWEST = "the lowest-scoring throw"


class Reasons(NamedTuple):
    """A pick-up is followed to the end of this turn, and a discard to the end of the next."""

    facts: list[str]
    figures: dict[str, float]  # those that the facts state, by the names in `comparison.py`


def plain(sentence: str) -> str:
    """For a terminal, where a card is its bare code."""
    return re.sub(r"\[(\w+)\]", r"\1", sentence)


def move_words(view: View, action: int) -> str:
    if action in (DRAW, TAKE):
        return "draw from the stock" if action == DRAW else f"take [{view.discards[-1]}]"
    return f"discard [{action_card(action)}]{' and declare' * (action >= DECLARE)}"


def reasons(view: View, action: int, whom: str = "you", then: Throw = "advised") -> Reasons:
    """Only what the view's seat knows goes into them.

    `then` is the discard after a take, or None if its player made none.
    """
    figures: dict[str, float] = {}
    if action == DRAW:
        facts = _drawing(view, whom, figures)
    elif action == TAKE:
        facts = _taking(view, then, whom, figures)
    else:
        facts = _throwing(view, action, whom, figures)
    return Reasons(list(facts), figures)


def _cards(cards: Iterable[Card]) -> str:
    return " ".join(f"[{card}]" for card in cards)


def _loose(layout: Layout, word: str) -> str:
    cards = f" in {_cards(layout.loose)}" if layout.loose else ""
    return f"{counted(layout.points, 'point')} {word}{cards}"


def _drawing(view: View, whom: str, figures: dict[str, float]) -> Iterator[str]:
    chances = outlook(view, view.hand)
    figures["points"] = chances.expected_points
    yield f"A draw and {_LOWEST} end this turn on {figures['points']:.1f} points on average."
    if view.went_out is None:
        figures["out"] = chances.outs.total() / chances.draws
        yield _outs(view, view.hand, chances, whom)
    if not is_last_turn(view):
        figures["melding"] = chances.melding / chances.draws
        yield f"{chances.melding} of the {chances.draws} would meld more of the hand."


def _taking(view: View, then: Throw, whom: str, figures: dict[str, float]) -> Iterator[str]:
    """The figures are for the lowest throw, as a draw's are. A worse one is judged apart."""
    taken = view.sample()  # the hidden cards that this deals are in no view of the seat
    taken.apply(TAKE)
    after, top = taken.view(), view.discards[-1]
    spare, least = best_discard(after.hand, view.wild, view.rules)
    if then == "advised":
        then = DISCARD + spare.number if is_last_turn(view) else MasterAgent().act(after)
    if then is None:
        yield f"Taking [{top}] and {_LOWEST} end this turn on {_loose(least, 'loose')}."
    else:
        yield from _left(after, then, whom, f"Taking [{top}] and throwing", figures)
        if figures["points"] > least.points:
            yield f"With {_LOWEST}, the take would have left {least.points}."
    figures["points"] = least.points
    if view.went_out is None:
        figures["out"] = not least.points
    if least.points and not is_last_turn(view):
        melds = len(least.loose) < len(score(view.hand, view.wild, view.rules).loose)
        figures["melding"] = melds
        wild = f", but [{top}] is wild" * (top.is_wild(view.wild) and not melds)
        yield f"The take melds {'more' if melds else 'no more'} of the hand{wild}."


def _left(
    view: View, action: int, whom: str, verb: str, figures: dict[str, float]
) -> Iterator[str]:
    """How a discard leaves the hand."""
    deed, layout, rules = f"{verb} [{action_card(action)}]", left_by(view, action), view.rules
    figures["points"] = last_turn_points(view, action)
    if view.went_out is not None:
        yield f"{deed} ends the round on {_loose(layout, 'loose')}."
        return
    figures["out"] = not layout.points and (action >= DECLARE or rules.declare == "auto")
    if figures["out"]:
        how = "so declaring" if action >= DECLARE else "which"
        yield f"{deed} melds all the other cards, {how} puts {whom} out."
    elif not layout.points:
        yield f"{deed} melds all the other cards, but only a declaration puts {whom} out."
    else:
        if action >= DECLARE:
            cost = counted(rules.false_declare_points, "point")
            yield f"This declaration is false, so it costs {cost} and shows the hand."
        yield f"{deed} ends this turn on {_loose(layout, 'at risk')}."


def _throwing(view: View, action: int, whom: str, figures: dict[str, float]) -> Iterator[str]:
    yield from _left(view, action, whom, "Throwing", figures)
    card, points = action_card(action), left_by(view, action).points
    if view.went_out is None and turns_left(view) <= len(rivals(view)) + 1:
        is_gift = bool(figures["out"]) and view.rules.last_turn and is_last_turn(view)
        gift = ", but going out gives the others one more turn" * is_gift
        yield f"The turn limit is about to end the round{gift}."
    elif view.went_out is None and points:
        chances = outlook(view, kept := without(view.hand, card))
        figures["next_points"] = chances.expected_points
        figures["next_out"] = chances.outs.total() / chances.draws
        yield (
            f"Next turn, a draw leaves {chances.expected_points:.1f} on average. "
            f"{_outs(view, kept, chances, whom)}"
        )
    if not ends_the_round(view) and (points or view.rules.last_turn):
        figures["gift"] = 2 if card.is_wild(view.wild) else bool(fits_of_next(view, card))
        yield from _next_player(view, card)


def _outs(view: View, kept: Sequence[Card], chances: Outlook, whom: str) -> str:
    if not chances.outs:
        return f"None of its {chances.draws} possible cards would put {whom} out."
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
    singles = [_cards(sorted(outs, key=lambda card: card.number))] if outs else []
    odds = f"{chances.outs.total()} of its {chances.draws} possible cards"
    return f"{odds} would put {whom} out: {', '.join(singles + parts)}."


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
