"""`mcts` and `champion`: information-set tree search, from the seat's view alone."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fivecrowns_env._batching import checked_threads, run_in_slices
from fivecrowns_env._checks import brief, seed_word, whole_number
from fivecrowns_env._core.rng import SAMPLE, derive
from fivecrowns_env._core.state import DECLARE
from fivecrowns_env.agents._core import simulation
from fivecrowns_env.agents._core.simulation import Style
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.expert import NO_NETWORKS
from fivecrowns_env.agents.policy import pretrained_network
from fivecrowns_env.errors import AgentError
from fivecrowns_env.view import View

MAX_SIMULATIONS = 10**8
_MOST_NODES = 1 << 18
_MOST_CANDIDATES = 4
_FIRST_STAGE = 12  # deals; later stages grow
_LONGEST_STAGE = 256
_USUAL_NOISE = 5.0  # points between two moves on one deal, until the deals say otherwise
_NOISE_PRIOR_DEALS = 6


@dataclass(frozen=True)
class MoveValue:
    """What a search found out about one action."""

    action: int
    value: float  # the expected margin for this round, in points: higher is better
    visits: int  # simulations that began with it
    error: float  # the standard error of its difference from the best action's value


class Beliefs(NamedTuple):
    """How far a move's prior can be trusted, in points."""

    slope: float  # its true lead, for each point of lead in the prior
    spread: float  # the standard deviation about that
    spread_a_point: float  # and its growth with the distance from the favourite


class _Tally:
    """Each candidate's results, as differences from the prior's favourite on the same deals."""

    def __init__(self, leads: np.ndarray, beliefs: Beliefs) -> None:
        self._prior = leads * beliefs.slope
        self._doubt = (beliefs.spread - beliefs.spread_a_point * leads) ** 2
        self.visits = np.zeros(len(leads), np.int64)
        self._sums, self._squares = np.zeros(len(leads)), np.zeros(len(leads))
        self.favourite_total = 0.0

    def add(self, places: np.ndarray, results: np.ndarray) -> None:
        differences = results - results[:, :1]
        self.favourite_total += results[:, 0].sum()
        self.visits[places] += len(results)
        self._sums[places] += differences.sum(axis=0)
        self._squares[places] += (differences**2).sum(axis=0)

    def measured(self) -> tuple[np.ndarray, np.ndarray]:
        """Each mean difference and its variance, from the simulations alone."""
        visits = np.maximum(self.visits, 1e-9)
        scatter = self._squares - self._sums**2 / visits + _NOISE_PRIOR_DEALS * _USUAL_NOISE**2
        return self._sums / visits, scatter / (visits + _NOISE_PRIOR_DEALS) / visits

    def believed(self) -> tuple[np.ndarray, np.ndarray]:
        """The same, with the prior weighed in."""
        mean, variance = self.measured()
        weight = self._doubt / (self._doubt + variance)
        return self._prior + weight * (mean - self._prior), weight * variance

    def contenders(self, margin: float) -> np.ndarray:
        """The moves that may yet prove best. The favourite stays in, as the yardstick."""
        mean, variance = self.believed()
        hopeful = mean + margin * np.sqrt(variance) > mean.max()
        hopeful[0] = True
        return np.flatnonzero(hopeful)


class MctsAgent:
    """`mcts`: the expert gives the priors and plays the simulations out.

    A move takes up to `simulations`, or `seconds` if that is given, and less once it is clear.
    """

    _SIMULATIONS = 160
    _STYLE = Style(8, 1.0, 0.35, 6.0, 0.0, 0.0)
    _BELIEFS = Beliefs(0.7, 0.45, 0.15)

    def __init__(
        self,
        simulations: int | None = None,
        seconds: float | None = None,
        threads: int | str = 1,
        guesses: int | None = None,
    ) -> None:
        if seconds is not None:
            if isinstance(seconds, bool | str) or not 0 < seconds < math.inf:
                raise AgentError(f"seconds must be a number above 0, not {brief(seconds)}")
            if simulations is not None:
                raise AgentError("give simulations or seconds, not both")
        if simulations is None:
            simulations = MAX_SIMULATIONS if seconds else self._SIMULATIONS
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._seconds, self._threads = seconds, checked_threads(threads)
        self._style = self._STYLE
        if guesses is not None:
            self._style = self._style._replace(guesses=whole_number("guesses", guesses, 0, 1000))
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._seed, self._stages = seed_word(seed), 0

    def _networks(self, view: View) -> np.ndarray:
        return NO_NETWORKS

    def act(self, view: View) -> int:
        root, settled = self._consider(view)
        actions, leads = (each[:_MOST_CANDIDATES] for each in _ranked(root))
        if settled:
            return int(actions[0])
        tally = _Tally(leads, self._BELIEFS)
        self._search(view, root, actions, tally, pruning=True)
        return int(actions[tally.believed()[0].argmax()])

    def analyse(self, view: View) -> list[MoveValue]:
        """Rate every move on the same deals, best first. The budget is shared evenly among them.

        Under manual declaring, each card is rated once: declared if that is true, else not.
        """
        root, _ = self._consider(view)
        actions, leads = _ranked(root)
        thrown = {action - 66 * (action >= DECLARE) for action in actions.tolist()}
        rest = [a for a in view.legal_actions if a < DECLARE and a not in thrown]
        actions = np.concatenate([actions, np.array(rest, np.int64)])
        tally = _Tally(np.zeros(len(actions)), self._BELIEFS)
        stages = self._search(view, root, actions, tally, pruning=False)
        results = np.concatenate(stages)
        values = results.mean(axis=0)
        errors = (results - results[:, [values.argmax()]]).std(axis=0, ddof=1) / len(results) ** 0.5
        order = np.argsort(-values, kind="stable").tolist()
        return [MoveValue(int(actions[i]), float(values[i]), len(results), float(errors[i])) for i in order]

    def _consider(self, view: View) -> tuple[np.ndarray, bool]:
        check_turn(view)
        root, networks = np.empty(1, simulation.MIND), self._networks(view)
        return root, simulation.consider_root(view._table, root, networks, self._style, view._packed)

    def _search(
        self, view: View, root: np.ndarray, actions: np.ndarray, tally: _Tally, *, pruning: bool
    ) -> list[np.ndarray]:
        """Simulate in stages. When `pruning`, drop hopeless moves between them."""
        began, budget, stages = time.perf_counter(), self._simulations, []
        # With a larger budget, a move needs less hope to be worth a look.
        margin = 0.5 + 0.2 * math.log(min(budget, 20_000 * (self._seconds or 1e9)) + 1)
        nodes = min(_MOST_NODES, 1 << (2 * budget // self._threads).bit_length())
        position, trees = (view._table, root, view._packed), np.zeros((self._threads, nodes), NODE)
        settings = trees, self._networks(view), self._style
        while True:
            places = tally.contenders(margin) if pruning else np.arange(len(actions))
            done = int(tally.visits[0])
            deals = min(max(_FIRST_STAGE * self._threads, done // 2), _LONGEST_STAGE * self._threads)
            deals = min(deals, (budget - int(tally.visits.sum())) // len(places))
            if self._seconds and done:
                spent = time.perf_counter() - began
                deals = min(deals, int((self._seconds - spent) / spent * done))
            if not pruning and not done:
                deals = max(deals, 2)
            if deals < 1 or (pruning and len(places) == 1):
                return stages
            self._stages += 1
            seed, results = derive(self._seed, SAMPLE, self._stages), np.empty((deals, len(places)))
            arguments = position, seed, actions[places], *settings, results
            run_in_slices(simulation.simulate_deals, deals, min(deals, self._threads), *arguments)
            tally.add(places, results)
            if not pruning:
                stages.append(results)


def _ranked(root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The prior's moves, favourite first, and how many points each is ahead of it (0 or less)."""
    choices = root["choices"][0]
    logits = choices["logit"][: choices["count"]].astype(np.float64)
    order = np.argsort(-logits, kind="stable")
    return choices["action"][order], logits[order] - logits[order[0]]


class ChampionAgent(MctsAgent):
    """`champion`: the trained policy gives the priors and plays; its value cuts simulations short."""

    _SIMULATIONS = 160
    _STYLE = Style(8, 0.25, 0.35, 6.0, 0.5, 0.0)
    _BELIEFS = Beliefs(1.0, 0.3, 0.15)

    def _networks(self, view: View) -> np.ndarray:
        return pretrained_network(view.rules)
