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
from fivecrowns_env.agents._core.search import SEARCHER, Networks, rate_root, simulate_deals
from fivecrowns_env.agents._core.simulation import OUTCOME
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.agents.search.root_posterior import RootPosterior
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.rules import Rules
from fivecrowns_env.typical_player import typical_player
from fivecrowns_env.view import View

SIMULATIONS = 256
MAX_SIMULATIONS = 10**8
_SIMULATIONS_A_SECOND = 8_000  # roughly, on one thread; it only sizes the plan of a timed search
_MOST_CANDIDATES = 4
# In points between two moves. The critic has far less noise than a playout, but errors of its own.
_CRITIC_NOISE, _CRITIC_BIAS = 1.0, 0.4
_MOST_NODES = 1 << 21  # in all the trees
# The budget alone decides how many trees grow, so that the threads change nothing but the time.
# Each tree reads the hands afresh, which costs about as much as ten simulations.
_SIMULATIONS_A_TREE, _MOST_TREES = 128, 256
_SHORTEST_STAGE, _LONGEST_STAGE = 4, 256  # deals for each tree


def margins_of(outcomes: np.ndarray) -> np.ndarray:
    """Return the searcher's margin in each of the outcomes that `try_actions` gave."""
    return outcomes["rivals_points"] - outcomes["own_points"]


class MctsAgent(ManagedAgent):
    """`mcts`: the expert gives the priors, and plays the simulations out.

    A move takes less than its budget once the best move is clear.

    Args:
        simulations: The most simulations for one move.
        seconds: About the longest time for one move, in place of `simulations`.
        threads: How many threads may search, or "all".
        guesses: How many other cards are tried in the place of each hidden card, between one deal
            of the hands and the next. With 0 the hands are dealt blindly.

    Raises:
        AgentError: If an option is out of its range, or both budgets are given.
    """

    built_in_name = "mcts"
    version = 3
    weights: tuple[str, ...] = ("critic-{preset}",)
    _asks_critic = True  # for its value of each move, with which to correct the priors
    reads_hands = True  # so the typical player's weights decide its moves too

    def __init__(
        self,
        simulations: int | None = None,
        seconds: float | None = None,
        threads: int | str = 1,
        guesses: int = 4,
    ) -> None:
        self._threads = checked_threads(threads)
        if seconds is not None:
            if not isinstance(seconds, int | float) or not 0 < seconds <= 86_400:
                wanted = "a number above 0 and at most a day"
                raise AgentError(f"seconds must be {wanted}, not {brief(seconds)}")
            if simulations is not None:
                raise AgentError("give simulations or seconds, not both")
            expected = math.ceil(seconds * self._threads * _SIMULATIONS_A_SECOND)
            simulations = min(MAX_SIMULATIONS, expected)
        if simulations is None:
            simulations = SIMULATIONS
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._seconds = seconds
        self._sweeps = whole_number("guesses", guesses, 0, 1000)
        self.reset(0)

    def reset(self, seed: int) -> None:
        """Begin a new game, in which the deals of every search come from `seed`."""
        self._seed, self._uses = seed_word(seed), 0

    def act(self, view: View) -> int:
        """Return the action that the search believes best for the seat to move."""
        self.note_call()
        began = time.perf_counter()
        actions, leads = self._priors(view)
        spreads = self._spreads(leads)
        posterior = RootPosterior(leads, spreads)
        by_critic = RootPosterior(leads, spreads, _CRITIC_NOISE, _CRITIC_BIAS)
        # With a larger budget, a move needs less hope to be worth a look.
        deviations = 0.2 * math.log(self._simulations + 1)
        stages = self._stages(
            view, actions, lambda: posterior.contenders(deviations), self._simulations, began
        )
        for places, outcomes in stages:
            posterior.add(places, margins_of(outcomes))
            if self._asks_critic:
                by_critic.add(places, outcomes["first_value"])
                posterior.set_prior(*by_critic.believed())
        believed_leads, _ = posterior.believed()
        return int(actions[believed_leads.argmax()])

    def analyse(self, view: View, *, thorough: bool = True) -> list[MoveValue]:
        """Rate every legal action by simulations alone, on the same deals, best first.

        Each action gets two simulations at least, whatever the budget. `thorough` is what
        `master.analyse` takes, and changes nothing here, since no move is ruled out.
        """
        check_turn(view)
        actions = np.array(view.legal_actions)
        margins = margins_of(self.try_actions(view, actions))
        values, deals = margins.mean(axis=0), len(margins)
        errors = (margins - margins[:, [values.argmax()]]).std(axis=0, ddof=1) / math.sqrt(deals)
        return [
            MoveValue(int(actions[place]), float(values[place]), deals, float(errors[place]))
            for place in np.argsort(-values, kind="stable")
        ]

    def try_actions(self, view: View, actions: np.ndarray) -> np.ndarray:
        """Return `[deal, action]` outcomes of actions, which share a budget and deals.

        Raises:
            IllegalAction: If it is not the seat's turn, or an action is not legal.
        """
        check_turn(view)
        illegal = set(actions.tolist()) - set(view.legal_actions)
        if illegal:
            raise IllegalAction(f"these actions are not legal now: {sorted(illegal)}")
        self.note_call()
        places, budget = np.arange(len(actions)), max(self._simulations, 2 * len(actions))
        stages = self._stages(view, actions, lambda: places, budget, time.perf_counter())
        return np.concatenate([outcomes for _, outcomes in stages])

    def _masters(self, rules: Rules) -> np.ndarray:
        return np.zeros(0, MASTER)

    def _spreads(self, leads: np.ndarray) -> np.ndarray:
        """How many points each move's true lead strays from its prior, as a standard deviation."""
        # The expert is further out about the moves that it likes less.
        return np.minimum(0.6 + 0.5 * np.abs(leads), 1.5)

    def _priors(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, best first, and each one's lead over the first in points."""
        check_turn(view)
        choices = np.empty(1, CHOICES)
        rate_root(view._table, self._masters(view.rules), choices, view._packed)
        logits = choices["logit"][0, : choices["count"][0]].astype(np.float64)
        # A last turn is counted exactly, so there is nothing to search.
        most = _MOST_CANDIDATES if view.went_out is None else 1
        order = np.argsort(-logits, kind="stable")[:most]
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
        places = contenders()
        if not len(places):
            return
        count = min(max(1, budget // _SIMULATIONS_A_TREE), _MOST_TREES)
        if self._seconds:
            count = self._threads
        room = min(_MOST_NODES // count // 2, 2 * budget // count)  # a simulation adds one node
        trees = np.zeros((count, 1 << room.bit_length()), NODE)
        searchers = np.zeros(count, SEARCHER)
        done = 0
        while len(places):
            deals = count * min(max(_SHORTEST_STAGE, done // count // 4), _LONGEST_STAGE)
            if not self._seconds:
                deals = min(deals, budget // len(places))
            elif done:
                spent = time.perf_counter() - began
                deals = min(deals, int((self._seconds - spent) / spent * done))
            if deals < 1:
                return
            outcomes = self._simulate(view, actions[places], deals, trees, searchers)
            done += deals
            budget -= outcomes.size
            yield places, outcomes
            places = contenders()

    def _simulate(
        self, view: View, actions: np.ndarray, deals: int, trees: np.ndarray, searchers: np.ndarray
    ) -> np.ndarray:
        """`[deal, action]` outcomes on fresh deals, which the trees share out."""
        outcomes, rules = np.empty((deals, len(actions)), OUTCOME), view.rules
        shares = np.array_split(outcomes, len(trees))
        networks = Networks(typical_player(rules), shipped_critic(rules), self._masters(rules))
        first_use = self._uses
        self._uses += len(trees)

        def grow(first: int, stop: int) -> None:
            for tree in range(first, stop):
                simulate_deals(
                    view._table,
                    actions,
                    derive(self._seed, SAMPLE, first_use + tree),
                    trees[tree],
                    searchers[tree : tree + 1],
                    networks,
                    self._sweeps,
                    shares[tree],
                    view._packed,
                )

        run_in_slices(grow, len(trees), min(len(trees), self._threads))
        return outcomes


class ChampionAgent(MctsAgent):
    """`champion`: the master gives the priors, and its first network plays the simulations out."""

    built_in_name = "champion"
    weights = ("critic-{preset}", "master-{preset}")
    _asks_critic = False  # the master has learned from the critic already

    def _masters(self, rules: Rules) -> np.ndarray:
        return master_network(rules)

    def _spreads(self, leads: np.ndarray) -> np.ndarray:
        return np.full(len(leads), 0.3)
