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
from fivecrowns_env.coach.rating import Forecast, Parts, Rating
from fivecrowns_env.view import View

# How far a long search strays from a gap that the master states: a floor, and a share of the gap.
# `benchmarks/coach.py opinions` measures them, and the next.
_DOUBT, _DOUBT_A_POINT = 0.5, 0.3
_GIFT_DOUBT = 2.0  # what a last discard may give a rival who has yet to move, in its points
_NO_IDEA = 10.0
_HINT_STAGES = (40, 6), (160, 3)  # deals at two seats, and how many of the best moves get them

# From each move's lead over the first, and its error: the places to simulate, and how many deals.
Stage = Callable[[np.ndarray, np.ndarray], tuple[Sequence[int], int]]


def advise(view: View, search: bool = True) -> list[Rating]:
    """Rate every legal move of a position by its expected margin for the round.

    Args:
        view: The view of the seat to move.
        search: Whether playouts refine the first opinion of the agent `master`, which takes longer.

    Returns:
        A rating for each legal move, best first. Its `action` is the action's number. Its `value`
            is the points that the others can expect in this round, on average, minus the mover's.
            Its `error` is the standard error of its gap to the best move, and `visits` counts its
            playouts.

    Raises:
        IllegalAction: If the game is over, or the view's seat is not to move.

    Examples:
        >>> view = fc.View.from_position(wild=3, hand="5S 6S KD", discards="7S")
        >>> fc.action_name(advise(view, search=False)[0].action)
        'take'
    """
    opinion = first_opinion(view)
    if not search:
        return opinion
    # A deal takes longer at a fuller table, where more hands must be read and played.
    stages = [_leaders(deals * 4 // (view.players + 2), count) for deals, count in _HINT_STAGES]
    return refined(view, opinion, stages, threads="all")


def basis_of(view: View, moves: Sequence[Rating]) -> str:
    """What the figures rest on: exact, counted, search or opinion."""
    if is_counted(view):
        return "exact" if _is_exact(view) else "counted"
    return "search" if moves[0].visits else "opinion"


def _is_exact(view: View) -> bool:
    """After a reshuffle, hidden hands make some cards of the stock likelier than others."""
    hidden = any(len(view.known[seat]) < view.wild for seat in rivals(view))
    return ends_the_round(view) and not (view.phase == "draw" and view.restocked and hidden)


def first_opinion(view: View) -> list[Rating]:
    """Rate every legal move at once, best first. Only what `master` misjudges is searched."""
    opinion = MasterAgent().analyse(view, thorough=True)
    if is_counted(view):
        return _counted(view, opinion)
    if is_last_turn(view):  # the master knows no turn limit, and a count ignores the others
        best, *others = _counted(view, opinion)
        prior = [best, *(replace(move, error=_NO_IDEA) for move in others)]
        return refined(view, prior, [_leaders(64, len(prior))])

    best = Rating(opinion[0].action, opinion[0].value, 0, 0.0, Parts())
    others = []
    for move in opinion[1:]:
        gap = best.value - move.value
        doubt = _DOUBT + _DOUBT_A_POINT * gap
        rating = Rating(move.action, move.value, 0, doubt, Parts(opinion=-gap))
        if _is_misjudged(view, best, rating):
            rating = _searched_afresh(view, best, rating)
        others.append(rating)
    return [best, *sorted(others, key=lambda move: -move.value)]


def _is_misjudged(view: View, best: Rating, move: Rating) -> bool:
    """The network rates only the card of a declaration, and underrates a take that goes out."""
    is_undeclared = best.action >= DECLARE > move.action
    return (is_undeclared or move.action == TAKE) and not last_turn_points(view, move.action)


def _searched_afresh(view: View, best: Rating, move: Rating) -> Rating:
    """Rate a move by playouts alone, but no higher than the best."""
    first, second = refined(view, [best, replace(move, error=_NO_IDEA)], [_leaders(64, 2)])
    if first.action != best.action:
        return replace(move, value=best.value, error=second.error, parts=Parts())
    value = best.value + sum(second.parts)
    return replace(move, value=value, error=second.error, parts=second.parts)


def _counted(view: View, opinion: list[MoveValue]) -> list[Rating]:
    """A last turn, by the mover's own points. The master breaks ties, and guesses the rivals'."""
    points = {move.action: last_turn_points(view, move.action) for move in opinion}
    others, penalties = rivals(view), view._penalties
    if others == [view.went_out]:
        level = float(penalties[others[0]] - penalties[view.seat])
    else:
        level = opinion[0].value + points[opinion[0].action]
    doubt = 0.0 if _is_exact(view) else _GIFT_DOUBT / len(others)
    ratings: list[Rating] = []
    for action in sorted(points, key=points.__getitem__):
        own, error = float(points[action]), doubt if ratings else 0.0
        ratings.append(Rating(action, level - own, 0, error, Parts(own=-own), Forecast(own)))
    return ratings


def _leaders(deals: int, count: int) -> Stage:
    return lambda leads, _: (np.argsort(-leads, kind="stable")[:count].tolist(), deals)


class _Playouts:
    """What playouts have said of some moves. Each is measured against the first, on its deals."""

    def __init__(self, opinion: Sequence[Rating]) -> None:
        self._opinion = opinion
        leads = np.array([move.value - opinion[0].value for move in opinion])
        self.posterior = RootPosterior(leads, np.array([move.error or 1e-9 for move in opinion]))
        # These have the columns of a `Forecast`.
        self._first_sums, self._difference_sums = np.zeros(3), np.zeros((len(opinion), 3))

    def add(self, places: np.ndarray, outcomes: np.ndarray) -> None:
        """Take the `[deal, move]` outcomes of the moves at `places`, which begin with 0."""
        self.posterior.add(places, margins_of(outcomes))
        fields = ("own_points", "rivals_points", "went_out")
        sums = np.stack([outcomes[field].sum(axis=0) for field in fields], axis=1)
        self._first_sums += sums[0]
        self._difference_sums[places] += sums - sums[0]

    def ratings(self) -> list[Rating]:
        """Weigh the playouts against the opinion, and return the moves, best first."""
        visits, trust = self.posterior.visits, self.posterior.trust()
        leads, errors = self.posterior.believed()
        first = Forecast(*(self._first_sums / visits[0]).tolist())
        assert first.rivals is not None and first.out_first is not None
        order, ratings = np.argsort(-leads, kind="stable"), []
        for place in order:
            own, others, out = self._difference_sums[place] / max(1, visits[place])
            prior = np.subtract(self._opinion[place].parts, self._opinion[0].parts)
            weighed = trust[place] * np.array([-own, others, 0]) + (1 - trust[place]) * prior
            parts, forecast = Parts(*weighed.tolist()), None
            if visits[place]:
                chance = float(np.clip(first.out_first + out, 0, 1))
                forecast = Forecast(first.own - parts.own, first.rivals + parts.rivals, chance)
            error = 0.0 if place == order[0] else float(np.hypot(errors[place], errors[order[0]]))
            value = first.rivals - first.own + sum(parts)
            action = self._opinion[place].action
            ratings.append(Rating(action, value, int(visits[place]), error, parts, forecast))
        return ratings


def refined(
    view: View, opinion: Sequence[Rating], stages: Sequence[Stage], threads: int | str = 1
) -> list[Rating]:
    """Take the opinion as a prior, and update it by playouts on the hands that the moves suggest.

    A posterior is not flattered by being picked as the largest, as a plain mean would be.

    Args:
        view: The view of the seat to move.
        opinion: The ratings of some moves, best first.
        stages: What to simulate, in turn. The first must ask for a move beside the best.
        threads: How many threads may search. They change only the time.
    """
    if len(opinion) == 1 or is_counted(view):
        return list(opinion)
    actions, playouts = np.array([move.action for move in opinion]), _Playouts(opinion)
    for seed, stage in enumerate(stages):
        wanted, deals = stage(*playouts.posterior.believed())
        places = np.array(sorted({0, *wanted}))
        if len(places) > 1:
            search = ChampionAgent(deals * len(places), threads=threads)
            search.reset(len(stages) * deals + seed)  # other deals than any prior was measured on
            playouts.add(places, search.try_actions(view, actions[places]))
    return playouts.ratings()
