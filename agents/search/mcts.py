"""`mcts` and `champion`: information-set tree search, from the seat's view alone."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fivecrowns_env._core.rng import SAMPLE, derive
from fivecrowns_env._util.checks import brief, seed_word, whole_number
from fivecrowns_env._util.threads import checked_threads, run_in_slices
from fivecrowns_env.agents._core.network import NO_NETWORKS
from fivecrowns_env.agents._core.simulation import SearchParams, simulate_deals
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.builtin.policy import pretrained_network
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.search.judge import judged_leads
from fivecrowns_env.agents.search.priors import Root, foreseen_leads, rate_root
from fivecrowns_env.agents.search.root_posterior import RootPosterior
from fivecrowns_env.errors import AgentError
from fivecrowns_env.view import View, checked_view

SIMULATIONS = 128  # about 10 ms
MAX_SIMULATIONS = 10**8
_FORESIGHT_COST = 48  # in simulations; a smaller budget goes without
_SIMULATIONS_A_SECOND = 13_000  # roughly; it only sizes the tree and the plan for a timed search
_PRIOR_SLOPE = 0.4  # the true lead for each point of lead that the expert or policy sees
_MOST_NODES = 1 << 21  # in all the trees
# The budget alone decides how many trees grow, so that the threads change nothing but the time.
_SIMULATIONS_A_TREE, _MOST_TREES = 256, 32
_FIRST_STAGE, _LONGEST_STAGE = 12, 256  # deals for each tree


def _grow_trees(first: int, last: int, count: int, arguments: tuple[Any, ...]) -> None:
    """Give each of these trees its share of the deals, which are the rows of the last argument."""
    deals = len(arguments[-1])
    for tree in range(first, last):
        start, stop = deals * tree // count, deals * (tree + 1) // count
        if start < stop:
            simulate_deals(start, stop, *arguments)


class MctsAgent:
    """`mcts`: the expert gives the priors and plays the simulations out.

    A move takes up to `simulations`, or `seconds` if that is given, and less once it is clear.
    """

    _PARAMS = SearchParams(
        guesses=8, points_per_logit=1.0, luck_a_point=0.28, luck_going_out=4.0, value_weight=0.0
    )
    # In points: how far a move's true lead strays from its prior, without foresight and with it.
    _SPREADS = 0.55, 0.35
    _CANDIDATES = 3

    def __init__(
        self,
        simulations: int | None = None,
        seconds: float | None = None,
        threads: int | str = 1,
        guesses: int = 8,
        foresight: bool = True,
    ) -> None:
        if seconds is not None:
            if not isinstance(seconds, int | float) or not 0 < seconds <= 86_400:
                raise AgentError(f"seconds must be above 0 and at most a day, not {brief(seconds)}")
            if simulations is not None:
                raise AgentError("give simulations or seconds, not both")
            simulations = min(MAX_SIMULATIONS, math.ceil(seconds * _SIMULATIONS_A_SECOND))
        if foresight not in (True, False):
            raise AgentError(f"foresight must be true or false, not {brief(foresight)}")
        simulations = SIMULATIONS if simulations is None else simulations
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._seconds, self._threads = seconds, checked_threads(threads)
        # The value network trades noise for bias, and bias is what holds a long search back.
        value_weight = self._PARAMS.value_weight * min(1.0, SIMULATIONS / self._simulations)
        guesses = whole_number("guesses", guesses, 0, 1000)
        self._params = self._PARAMS._replace(guesses=guesses, value_weight=value_weight)
        self._foresight = foresight and self._simulations >= _FORESIGHT_COST
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._seed, self._uses = seed_word(seed), 0

    def act(self, view: View) -> int:
        began, root = time.perf_counter(), self._root(view)
        if root.candidates == 1:
            return int(root.actions[0])
        foresight = self._foresight and not root.goes_out
        budget = self._simulations - _FORESIGHT_COST * foresight
        if foresight:
            posterior = RootPosterior(self._foresee(root), self._SPREADS[1])
        else:
            posterior = RootPosterior(
                root.leads[: root.candidates] * _PRIOR_SLOPE, self._SPREADS[0]
            )
        # With a larger budget, a move needs less hope to be worth a look.
        deviations = 0.22 * math.log(budget + 1)
        for places, results in self._stages(
            root, lambda: posterior.contenders(deviations), budget, began
        ):
            posterior.add(places, results)
        return int(root.actions[posterior.believed()[0].argmax()])

    def analyse(self, view: View) -> list[MoveValue]:
        """Rate every legal action by simulations alone, on the same deals, best first."""
        began, root = time.perf_counter(), self._root(view)
        rest = [action for action in view.legal_actions if action not in root.actions]
        root = root._replace(actions=np.concatenate([root.actions, np.array(rest, np.int64)]))
        places = np.arange(len(root.actions))
        stages = self._stages(root, lambda: places, max(self._simulations, 2 * len(places)), began)
        results = np.concatenate([results for _, results in stages])
        values, deals = results.mean(axis=0), len(results)
        errors = (results - results[:, [values.argmax()]]).std(axis=0, ddof=1) / math.sqrt(deals)
        return [
            MoveValue(int(root.actions[place]), float(values[place]), deals, float(errors[place]))
            for place in np.argsort(-values, kind="stable")
        ]

    def _root(self, view: View) -> Root:
        return rate_root(view, NO_NETWORKS, self._params, self._CANDIDATES)

    def _foresee(self, root: Root) -> np.ndarray:
        return foreseen_leads(root, self._next_seed())

    def _next_seed(self) -> int:
        self._uses += 1
        return derive(self._seed, SAMPLE, self._uses)

    def _stages(
        self, root: Root, contenders: Callable[[], np.ndarray], budget: int, began: float
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Simulate the contenders on ever more deals, until none are left or the budget ends."""
        count, done = min(max(1, budget // _SIMULATIONS_A_TREE), _MOST_TREES), 0
        trees = np.zeros(
            (count, 1 << min(_MOST_NODES // count // 2, 2 * budget).bit_length()), NODE
        )
        while len(places := contenders()):
            deals = min(max(_FIRST_STAGE * count, done // 2), _LONGEST_STAGE * count)
            if self._seconds and done:
                spent = time.perf_counter() - began
                deals = min(deals, int((self._seconds - spent) / spent * done))
            else:
                deals = min(deals, budget // len(places))
            if deals < 1:
                return
            results = np.empty((deals, len(places)))
            arguments = root.position, self._next_seed(), root.actions[places], trees, root.networks
            threads = min(count, self._threads)
            run_in_slices(_grow_trees, count, threads, count, (*arguments, root.params, results))
            done, budget = done + deals, budget - results.size
            yield places, results


class ChampionAgent(MctsAgent):
    """`champion`: a judge gives the priors, the policy plays and its value ends simulations."""

    _PARAMS = MctsAgent._PARAMS._replace(points_per_logit=0.25, value_weight=0.5)
    _SPREADS = 0.45, 0.25
    _CANDIDATES = 4

    def _root(self, view: View) -> Root:
        networks = pretrained_network(checked_view(view).rules)
        return rate_root(view, networks, self._params, self._CANDIDATES)

    def _foresee(self, root: Root) -> np.ndarray:
        return judged_leads(root, self._next_seed())
