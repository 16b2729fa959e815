"""`mcts` and `champion`: information-set tree search, from the seat's view alone."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from fivecrowns_env._core.rng import SAMPLE, derive
from fivecrowns_env._util.checks import brief, seed_word, whole_number
from fivecrowns_env._util.threads import checked_threads, run_in_slices
from fivecrowns_env.agents._core.choices import CHOICES
from fivecrowns_env.agents._core.master import MASTER
from fivecrowns_env.agents._core.simulation import SearchParams, rate_root, simulate_deals
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.agents.search.root_posterior import RootPosterior
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

SIMULATIONS = 256
MAX_SIMULATIONS = 10**8
_SIMULATIONS_A_SECOND = 25_000  # roughly; it only sizes the trees and the plan for a timed search
_MOST_CANDIDATES = 4
_MOST_NODES = 1 << 21  # in all the trees
# The budget alone decides how many trees grow, so that the threads change nothing but the time.
_SIMULATIONS_A_TREE, _MOST_TREES = 512, 32
_FIRST_STAGE, _LONGEST_STAGE = 12, 256  # determinizations for each tree


class MctsAgent(ManagedAgent):
    """`mcts`: the expert gives the priors, and the critic values the leaves.

    A move takes up to `simulations`, or `seconds` if that is given, and less once it is clear.
    """

    built_in_name = "mcts"
    version = 2
    weights: tuple[str, ...] = ("critic-{preset}",)
    _PARAMS = SearchParams(guesses=8, expansion=64)
    _SPREAD = 0.5  # in points: how far a move's true lead strays from its prior

    def __init__(
        self,
        simulations: int | None = None,
        seconds: float | None = None,
        threads: int | str = 1,
        guesses: int = 8,
    ) -> None:
        if seconds is not None:
            if not isinstance(seconds, int | float) or not 0 < seconds <= 86_400:
                raise AgentError(f"seconds must be above 0 and at most a day, not {brief(seconds)}")
            if simulations is not None:
                raise AgentError("give simulations or seconds, not both")
            simulations = min(MAX_SIMULATIONS, math.ceil(seconds * _SIMULATIONS_A_SECOND))
        simulations = SIMULATIONS if simulations is None else simulations
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._seconds, self._threads = seconds, checked_threads(threads)
        self._params = self._PARAMS._replace(guesses=whole_number("guesses", guesses, 0, 1000))
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._seed, self._uses = seed_word(seed), 0

    def act(self, view: View) -> int:
        self.note_call()
        began, (actions, leads) = time.perf_counter(), self._priors(view)
        posterior = RootPosterior(leads, self._SPREAD)
        # With a larger budget, a move needs less hope to be worth a look.
        deviations = 0.4 * math.log(self._simulations + 1)
        for places, results in self._stages(
            view, actions, lambda: posterior.contenders(deviations), self._simulations, began
        ):
            posterior.add(places, results)
        return int(actions[posterior.believed()[0].argmax()])

    def analyse(self, view: View) -> list[MoveValue]:
        """Rate every legal action by simulations alone, on the same deals, best first."""
        check_turn(view)
        actions = np.array(view.legal_actions)
        results = self.try_actions(view, actions)
        values, deals = results.mean(axis=0), len(results)
        errors = (results - results[:, [values.argmax()]]).std(axis=0, ddof=1) / math.sqrt(deals)
        return [
            MoveValue(int(actions[place]), float(values[place]), deals, float(errors[place]))
            for place in np.argsort(-values, kind="stable")
        ]

    def try_actions(self, view: View, actions: np.ndarray) -> np.ndarray:
        """`[deal, action]` margins of legal actions, which share the budget and the deals."""
        self.note_call()
        places, budget = np.arange(len(actions)), max(self._simulations, 2 * len(actions))
        stages = self._stages(view, actions, lambda: places, budget, time.perf_counter())
        return np.concatenate([results for _, results in stages])

    def _masters(self, rules: Rules) -> np.ndarray:
        return np.zeros(0, MASTER)

    def _priors(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, best first, and each one's lead over the first in points."""
        check_turn(view)
        choices = np.empty(1, CHOICES)
        rate_root(view._table, self._masters(view.rules), choices, view._packed)
        logits = choices["logit"][0, : choices["count"][0]].astype(np.float64)
        # A last turn is counted exactly, so there is nothing to search.
        order = np.argsort(-logits, kind="stable")[
            : _MOST_CANDIDATES if view.went_out is None else 1
        ]
        return choices["action"][0, order], logits[order] - logits[order[0]]

    def _stages(
        self,
        view: View,
        actions: np.ndarray,
        contenders: Callable[[], np.ndarray],
        budget: int,
        began: float,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Simulate the contenders on ever more deals, until none are left or the budget ends."""
        count, done = min(max(1, budget // _SIMULATIONS_A_TREE), _MOST_TREES), 0
        trees = np.zeros(
            (count, 1 << min(_MOST_NODES // count // 2, 4 * budget).bit_length()), NODE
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
            results = self._simulate(view, actions[places], deals, trees)
            done, budget = done + deals, budget - results.size
            yield places, results

    def _simulate(
        self, view: View, actions: np.ndarray, deals: int, trees: np.ndarray
    ) -> np.ndarray:
        """`[deal, action]` margins on fresh deals, which the trees share out."""
        results, first_use = np.empty((deals, len(actions))), self._uses
        shares, networks = (
            np.array_split(results, len(trees)),
            (shipped_critic(view.rules), self._masters(view.rules)),
        )
        self._uses += len(trees)

        def grow(first: int, stop: int) -> None:
            for tree in range(first, stop):
                seed = derive(self._seed, SAMPLE, first_use + tree)
                simulate_deals(
                    view._table,
                    actions,
                    seed,
                    trees[tree],
                    *networks,
                    self._params,
                    shares[tree],
                    view._packed,
                )

        run_in_slices(grow, len(trees), min(len(trees), self._threads))
        return results


class ChampionAgent(MctsAgent):
    """`champion`: the master gives the priors."""

    built_in_name = "champion"
    weights = ("critic-{preset}", "master-{preset}")
    _SPREAD = 0.27

    def _masters(self, rules: Rules) -> np.ndarray:
        return master_network(rules)
