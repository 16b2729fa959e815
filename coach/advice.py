"""Rate a position's moves: `master` gives an opinion at once, and a search refines it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fivecrowns_env._core.state import DECLARE, TAKE
from fivecrowns_env.agents.builtin.master import MasterAgent
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.search.mcts import ChampionAgent, margins_of
from fivecrowns_env.agents.search.root_posterior import RootPosterior
from fivecrowns_env.coach.counting import (
    ends_the_round,
    is_counted,
    is_last_turn,
    last_turn_points,
    rivals,
)
from fivecrowns_env.view import View

# How far a long search strays from a gap that the master states: a floor, and a share of the gap.
# `benchmarks/coach.py opinions` measures them, and the next.
_DOUBT, _DOUBT_A_POINT = 0.5, 0.3
_GIFT_DOUBT = 2.0  # what a last discard may give a rival who has yet to move, in its points
_NO_IDEA = 10.0
_HINT_STAGES = (24, 28), (120, 5), (400, 3)  # deals, and how many of the best moves get them

# From each move's lead over the first, and its error: the places to simulate, and how many deals.
Stage = Callable[[np.ndarray, np.ndarray], tuple[Sequence[int], int]]


def advise(view: View, search: bool = True) -> list[MoveValue]:
    """Every legal move with its expected margin for the round, best first."""
    opinion = first_opinion(view)
    return refined(view, opinion, [_leaders(*each) for each in _HINT_STAGES]) if search else opinion


def basis_of(view: View, moves: Sequence[MoveValue]) -> str:
    """What the figures rest on: exact, counted, search or opinion."""
    if is_counted(view):
        return "exact" if _is_exact(view) else "counted"
    return "search" if moves[0].visits else "opinion"


def _is_exact(view: View) -> bool:
    """After a reshuffle, hidden hands make some cards of the stock likelier than others."""
    hidden = any(len(view.known[seat]) < view.wild for seat in rivals(view))
    return ends_the_round(view) and not (view.phase == "draw" and view.restocked and hidden)


def first_opinion(view: View) -> list[MoveValue]:
    opinion = MasterAgent().analyse(view, thorough=True)
    if is_counted(view):
        return _counted(view, opinion)
    if is_last_turn(view):  # the master knows no turn limit, and a count ignores the others
        best, *others = _counted(view, opinion)
        prior = [best, *(replace(move, error=_NO_IDEA) for move in others)]
        return refined(view, prior, [_leaders(64, len(prior))])
    best = opinion[0]
    others = [
        replace(move, error=_DOUBT + _DOUBT_A_POINT * (best.value - move.value))
        for move in opinion[1:]
    ]
    others = [
        _searched_afresh(view, best, move) if _is_misjudged(view, best, move) else move
        for move in others
    ]
    return [best, *sorted(others, key=lambda move: -move.value)]


def _is_misjudged(view: View, best: MoveValue, move: MoveValue) -> bool:
    """The network rates only the card of a declaration, and underrates a take that goes out."""
    is_undeclared = best.action >= DECLARE > move.action
    return (is_undeclared or move.action == TAKE) and not last_turn_points(view, move.action)


def _searched_afresh(view: View, best: MoveValue, move: MoveValue) -> MoveValue:
    found = refined(view, [best, replace(move, error=_NO_IDEA)], [_leaders(64, 2)])
    gap = found[0].value - found[1].value if found[0].action == best.action else 0.0
    return replace(move, value=best.value - gap, error=found[1].error)


def _counted(view: View, opinion: list[MoveValue]) -> list[MoveValue]:
    """A last turn, by the mover's own points. The master breaks ties, and guesses the rivals'."""
    points = {move.action: last_turn_points(view, move.action) for move in opinion}
    order, others, penalties = sorted(points, key=points.__getitem__), rivals(view), view._penalties
    if others == [view.went_out]:
        level = float(penalties[others[0]] - penalties[view.seat])
    else:
        level = opinion[0].value + points[opinion[0].action]
    error = 0.0 if _is_exact(view) else _GIFT_DOUBT / len(others)
    return [
        MoveValue(action, float(level - points[action]), 0, error * (place > 0))
        for place, action in enumerate(order)
    ]


def _leaders(deals: int, count: int) -> Stage:
    return lambda leads, _: (np.argsort(-leads, kind="stable")[:count].tolist(), deals)


def refined(view: View, opinion: Sequence[MoveValue], stages: Sequence[Stage]) -> list[MoveValue]:
    """Take the opinion as a prior, and update it by simulations of the hidden cards.

    A posterior is not flattered by being picked as the largest, as a plain mean would be.
    """
    if len(opinion) == 1 or is_counted(view):
        return list(opinion)
    actions = np.array([move.action for move in opinion])
    leads = np.array([move.value - opinion[0].value for move in opinion])
    posterior = RootPosterior(leads, np.array([move.error or 1e-9 for move in opinion]))
    first_margins: list[float] = []
    for seed, stage in enumerate(stages):
        wanted, deals = stage(*posterior.believed())
        if len(places := np.array(sorted({0, *wanted}))) > 1:
            search = ChampionAgent(deals * len(places))
            search.reset(len(stages) * deals + seed)  # other deals than any prior was measured on
            results = margins_of(search.try_actions(view, actions[places]))
            posterior.add(places, results)
            first_margins += results[:, 0].tolist()
    leads, errors = posterior.believed()
    level = np.mean(first_margins) if first_margins else opinion[0].value
    order = np.argsort(-leads, kind="stable")
    return [
        MoveValue(
            int(actions[place]),
            float(level + leads[place]),
            int(posterior.visits[place]),
            float(np.hypot(errors[place], errors[order[0]]) * (place != order[0])),
        )
        for place in order
    ]
