"""Why one move is better than another: what each does to the hand, in the game's words.

Every reason is a fact about the position that favours the better move. They come in the order in
which a player would look for them, and the first gives a mistake its kind.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fivecrowns_env._core.melds import MIN_MELD
from fivecrowns_env._core.state import DECLARE, DRAW, TAKE
from fivecrowns_env.actions import action_card
from fivecrowns_env.cards import Card
from fivecrowns_env.coach.counting import (
    advised_throw,
    ends_the_round,
    goes_out,
    is_last_turn,
    last_turn_points,
    left_by,
    outlook,
    without,
)
from fivecrowns_env.coach.pairs import meld_with, pairing_of, plain_cards
from fivecrowns_env.coach.rival_hands import gift_of, is_too_long_to_read
from fivecrowns_env.coach.wording import listed
from fivecrowns_env.render.rules_description import counted
from fivecrowns_env.scoring import Layout, score
from fivecrowns_env.view import View

# Smaller differences are no reason: a chance of melding, points saved, and what a draw leaves.
_CLEAR_CHANCE, _CLEAR_SAVING, _CLEAR_POINTS, _CLEAR_CARDS = 0.1, 0.5, 0.1, 0.02


class Reason(NamedTuple):
    """One reason.

    Attributes:
        kind: The key in `KINDS` of a mistake that ignores it.
        words: One or two sentences.
    """

    kind: str
    words: str


class _Kept(NamedTuple):
    """The hand that a move keeps, and the card that it throws."""

    thrown: Card
    cards: list[Card]
    layout: Layout


def reasons(view: View, better: int, worse: int) -> Iterator[Reason]:
    """Yield the reasons for one legal move over another. Each is found only on demand."""
    if worse >= DECLARE and left_by(view, worse).points:
        loose, cost = left_by(view, worse).loose, view.rules.false_declare_points
        words = f"Declaring with {listed(loose)} loose is false, and costs {_points(cost)}."
        yield Reason("false_declare", words)
    elif is_last_turn(view):
        yield from _on_a_last_turn(view, better, worse)
    elif better == TAKE:
        yield from _for_taking(view)
    elif better == DRAW:
        yield from _for_drawing(view)
    else:
        yield from _for_throwing(view, better, worse)


def kind_of(view: View, better: int, played: int) -> str:
    """Return the key in `KINDS` of a move that was played in the place of a better one."""
    first = next(reasons(view, better, played), None)
    return first.kind if first else "judgement"


def _points(points: int) -> str:
    return counted(points, "point")


def _kept(view: View, cards: list[Card], thrown: Card) -> _Kept:
    kept = without(cards, thrown)
    return _Kept(thrown, kept, score(kept, view.wild, view.rules))


def _kept_after_taking(view: View) -> _Kept:
    return _kept(view, [*view.hand, view.discards[-1]], action_card(advised_throw(view)))


def _on_a_last_turn(view: View, better: int, worse: int) -> Iterator[Reason]:
    def ending(action: int) -> str:
        points = last_turn_points(view, action)
        if action == DRAW:
            return f"a draw leaves {points:.1f} points on average"
        if action == TAKE:
            return f"taking [{view.discards[-1]}] leaves {_points(int(points))}"
        return f"throwing [{action_card(action)}] leaves {_points(left_by(view, action).points)}"

    if last_turn_points(view, better) < last_turn_points(view, worse):
        words = f"On a last turn only points count: {ending(better)}, and {ending(worse)}."
        yield Reason("last_turn", words)
    elif view.phase == "discard":
        yield from _parting_gift(view, action_card(better), action_card(worse))


def _for_taking(view: View) -> Iterator[Reason]:
    top, kept = view.discards[-1], _kept_after_taking(view)
    now = score(view.hand, view.wild, view.rules)
    if not now.points:  # any draw goes out too
        return
    if not kept.layout.points:
        yield Reason(
            "missed_take", f"Taking [{top}] and throwing [{kept.thrown}] goes out at once."
        )
        return
    if kept.thrown == top:
        return
    if top.is_wild(view.wild):
        yield Reason("missed_take", f"[{top}] is wild, so it completes any pair.")
        return
    meld, pairing = meld_with(kept.layout, top), pairing_of(top, kept.cards, view)
    is_settled = len(plain_cards(meld, view.wild)) >= MIN_MELD
    if meld and (is_settled or len(kept.layout.loose) < len(now.loose)):
        yield Reason("missed_take", f"[{top}] goes straight into the meld {listed(meld)}.")
    elif pairing.outs:
        yield Reason(
            "missed_pair",
            f"Taking [{top}] in the place of [{kept.thrown}] makes {pairing.words}, which "
            f"{counted(pairing.outs, 'unseen plain card')} would complete.",
        )
    if kept.layout.points < now.points:
        yield Reason(
            "missed_swap",
            f"Swapping [{kept.thrown}] for [{top}] cuts the hand from {now.points} to "
            f"{_points(kept.layout.points)} for certain.",
        )


def _for_drawing(view: View) -> Iterator[Reason]:
    top, kept = view.discards[-1], _kept_after_taking(view)
    if top.is_wild(view.wild) or not kept.layout.points:
        return
    first = _what_a_take_does(view, kept)
    kind = first.kind
    yield first

    now, chances = score(view.hand, view.wild, view.rules), outlook(view, view.hand)
    lower = sum(n for points, n in chances.points.items() if points < kept.layout.points)
    if chances.outs:
        yield Reason(kind, f"{chances.outs.total()} of {chances.draws} draws would go out at once.")
    elif chances.melding and len(kept.layout.loose) >= len(now.loose):
        yield Reason(kind, f"{chances.melding} of {chances.draws} draws would meld more cards.")
    elif lower > chances.draws / 2:
        yield Reason(kind, f"{lower} of {chances.draws} draws would leave fewer points than that.")


def _what_a_take_does(view: View, kept: _Kept) -> Reason:
    """Name the card that would go for the top discard, since that may be its very partner."""
    top = view.discards[-1]
    if kept.thrown == top:
        return Reason(
            "bad_take", f"The coach would throw [{top}] straight back, which wastes a turn."
        )
    taken = f"The coach would throw [{kept.thrown}] for it, and [{top}] then"
    meld, pairing = meld_with(kept.layout, top), pairing_of(top, kept.cards, view)
    if meld and _rests_on_wilds(meld, view):
        return Reason("spent_wilds", f"{taken} melds only by using up {_wilds_of(meld, view)}.")
    if meld:
        loose = listed(kept.layout.loose)
        return Reason("small_meld", f"{taken} fits {listed(meld)}, but leaves {loose} loose.")
    if pairing.outs:
        return Reason("took_for_pair", f"{taken} makes {pairing.words}, but stays loose.")
    return Reason(
        "bad_take",
        f"{taken} stays loose. With the other loose cards, it makes no new pair or run that a "
        "plain card would complete.",
    )


def _rests_on_wilds(meld: tuple[Card, ...], view: View) -> bool:
    """Say whether a meld has one plain card, and wilds for the rest."""
    return len(plain_cards(meld, view.wild)) == 1


def _wilds_of(meld: tuple[Card, ...], view: View) -> str:
    return f"the wilds {listed(card for card in meld if card.is_wild(view.wild))}"


def _for_throwing(view: View, better_action: int, worse_action: int) -> Iterator[Reason]:
    better, worse = (
        _kept(view, list(view.hand), action_card(each)) for each in (better_action, worse_action)
    )
    is_going_out = goes_out(view, better_action)
    if is_going_out and worse.layout.points:
        yield Reason("missed_out", f"Throwing [{better.thrown}] melds all the rest, and goes out.")
    elif is_going_out and better_action >= DECLARE > worse_action:
        yield Reason("missed_out", "The hand is melded, but only a declaration goes out.")
    elif worse.thrown.is_wild(view.wild) and not better.thrown.is_wild(view.wild):
        words = f"[{worse.thrown}] is wild, and the next player may take it."
        if not is_going_out:
            yield Reason("threw_wild", f"{words} Kept, it completes any pair.")
        elif _has_a_turn_left(view):
            yield Reason("parting_gift", words)
    elif is_going_out:
        yield from _parting_gift(view, better.thrown, worse.thrown)
    elif better.thrown != worse.thrown:
        yield from _by_melds(view, better, worse)
        yield from _by_pairs_and_points(view, better, worse)
        yield from _by_gift(view, better.thrown, worse.thrown)
        yield from _by_draws(view, better, worse)
        yield from _by_saving(view, better.thrown, worse.thrown, "fed_opponent")


def _by_melds(view: View, better: _Kept, worse: _Kept) -> Iterator[Reason]:
    """Each hand holds the card that the other move throws."""
    lost_meld = meld_with(better.layout, worse.thrown)
    kept_meld = meld_with(worse.layout, better.thrown)
    is_spent = _rests_on_wilds(kept_meld, view) and not better.thrown.is_wild(view.wild)
    if is_spent and not any(_rests_on_wilds(meld, view) for meld in better.layout.melds):
        words = f"Keeping [{better.thrown}] spends {_wilds_of(kept_meld, view)} on that one card."
        yield Reason("spent_wilds", words)
    is_looser = len(worse.layout.loose) > len(better.layout.loose)
    if is_looser and len(plain_cards(lost_meld, view.wild)) > 1:
        words = f"Throwing [{worse.thrown}] takes it out of the meld {listed(lost_meld)}."
        yield Reason("broke_meld", words)


def _by_pairs_and_points(view: View, better: _Kept, worse: _Kept) -> Iterator[Reason]:
    lost = pairing_of(worse.thrown, better.cards, view)
    kept = pairing_of(better.thrown, worse.cards, view)
    if lost.outs > kept.outs:
        words = (
            f"Throwing [{worse.thrown}] gives up {lost.words}, which "
            f"{counted(lost.outs, 'unseen plain card')} would complete."
        )
        if kept.outs:
            words += f" Throwing [{better.thrown}] gives up {kept.words}, with only {kept.outs}."
            yield Reason("weaker_pair", words)
        else:
            words += f" Throwing [{better.thrown}] gives up no such chance."
            yield Reason("broke_pair", words)
    if worse.layout.points > better.layout.points and better.thrown in worse.layout.loose:
        extra = _points(worse.layout.points - better.layout.points)
        risk = f"leaves {extra} more at risk if someone goes out"
        if kept.outs > lost.outs:
            yield Reason("kept_high_pair", f"Holding on to {kept.words} {risk}.")
        else:
            yield Reason("kept_points", f"Keeping [{better.thrown}] {risk}.")


def _by_gift(view: View, better: Card, worse: Card) -> Iterator[Reason]:
    if is_too_long_to_read(view):
        return
    safer, riskier = gift_of(view, better).melds, gift_of(view, worse).melds
    if riskier > safer + _CLEAR_CHANCE:
        yield Reason(
            "fed_opponent",
            f"The next player can use [{worse}] to meld in about {riskier:.0%} of the hands that "
            f"fit their moves, and [{better}] in {safer:.0%}.",
        )


def _has_a_turn_left(view: View) -> bool:
    """Say whether the next player still moves, after the mover goes out or has a last turn."""
    return view.rules.last_turn and not ends_the_round(view)


def _parting_gift(view: View, better: Card, worse: Card) -> Iterator[Reason]:
    if _has_a_turn_left(view):
        yield from _by_saving(view, better, worse, "parting_gift")


def _by_saving(view: View, better: Card, worse: Card, kind: str) -> Iterator[Reason]:
    if is_too_long_to_read(view):
        return
    less, more = gift_of(view, better).saves, gift_of(view, worse).saves
    if more > less + _CLEAR_SAVING:
        yield Reason(
            kind,
            f"Taking [{worse}] would save the next player about {more:.1f} points, and taking "
            f"[{better}] only {less:.1f}.",
        )


def _by_draws(view: View, better: _Kept, worse: _Kept) -> Iterator[Reason]:
    good, poor = outlook(view, better.cards), outlook(view, worse.cards)
    after, versus = f"After throwing [{better.thrown}]", f"after throwing [{worse.thrown}]"
    if good.outs.total() > poor.outs.total():
        outs = f"{good.outs.total()} of {good.draws} draws would go out next turn"
        yield Reason("fewer_draws", f"{after}, {outs}, against {poor.outs.total()} {versus}.")
    elif good.expected_loose < poor.expected_loose - _CLEAR_CARDS:
        loose = f"a draw leaves {good.expected_loose:.2f} cards loose on average"
        yield Reason(
            "fewer_draws", f"{after}, {loose}, against {poor.expected_loose:.2f} {versus}."
        )
    elif good.expected_points < poor.expected_points - _CLEAR_POINTS:
        points = f"a draw leaves {good.expected_points:.1f} points on average"
        yield Reason(
            "fewer_draws", f"{after}, {points}, against {poor.expected_points:.1f} {versus}."
        )
