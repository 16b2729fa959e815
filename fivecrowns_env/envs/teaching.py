"""The agents and the critic that a batch consults. It imports this only when it needs them."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._util import call_tally
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.threads import run_in_slices
from fivecrowns_env.agents.compiled import Roster, is_compiled
from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.envs._core import teaching
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules

# A batch's `TABLE` records, each table's kind, and the packed rules of each kind.
BatchState = tuple[np.ndarray, np.ndarray, np.ndarray]


class _Networks(NamedTuple):
    """The weights of one network for each preset, and each kind of table's place among them."""

    weights: np.ndarray
    places: np.ndarray


def _networks_by_preset(
    network_for: Callable[[Rules], np.ndarray], rule_sets: Sequence[Rules]
) -> _Networks:
    """Call `network_for` once for each preset among the rules, which are by kind of table."""
    presets = {rules.name: rules for rules in rule_sets}
    weights = np.concatenate([network_for(rules) for rules in presets.values()])
    names = list(presets)
    return _Networks(weights, np.array([names.index(rules.name) for rules in rule_sets]))


def made_if_ours(given: Any) -> Any:
    """Make the agent for a built-in's or a model's spec. Return anything else as it was given."""
    is_spec = isinstance(given, str | os.PathLike)
    if is_spec and located(given).spec.kind in ("built-in", "model"):
        return make_agent(given)
    return given


def compiled_agent(given: Any) -> Any:
    """Return the compiled agent for an agent or a spec, without running any of a user's code.

    Raises:
        AgentError: If the agent does not play in compiled code.
    """
    agent = made_if_ours(given)
    if not is_compiled(agent):
        raise AgentError(
            f"{brief(given)} does not play in compiled code. Give random, greedy, expert, ppo, "
            "master, or a model file on features-v1 or from the guided learner."
        )
    return agent


class Teachers:
    """Gives a batch the moves and values of compiled agents, and the critic's measure of luck.

    Args:
        rule_sets: The rules of each kind of table.
        threads: The number of threads.
    """

    def __init__(self, rule_sets: Sequence[Rules], threads: int) -> None:
        self._rule_sets = rule_sets
        self._threads = threads

    def actions(
        self, agent: Any, state: BatchState, rows: np.ndarray, streams: np.ndarray
    ) -> np.ndarray:
        """Return a compiled agent's action at each of some tables.

        Args:
            agent: The compiled agent.
            state: The batch's arrays.
            rows: The tables' numbers, none of which is there twice.
            streams: Every table's stream of random numbers, of which those rows use one each.
        """
        agent.note_call()
        presets = {rules.name: rules for rules in self._rule_sets}
        rosters = {name: Roster([agent], rules) for name, rules in presets.items()}
        roster_by_kind = np.concatenate([rosters[rules.name].rows for rules in self._rule_sets])
        actions = np.empty(len(rows), np.int64)
        arguments = (state, roster_by_kind, rows, streams, actions)
        run_in_slices(teaching.choose_actions, len(rows), self._threads, *arguments)
        return actions

    def values(self, given: Any, state: BatchState, action_count: int, gaps: bool) -> np.ndarray:
        """Return an agent's value of each action, in points, of shape (tables, `action_count`).

        Raises:
            AgentError: If `given` is neither `master` nor a guided model, nor the spec of one.
        """
        agent = made_if_ours(given)
        if not isinstance(agent, AfterstateAgent):
            raise AgentError(
                f"{brief(given)} has no values of moves. Give master or a guided model."
            )
        agent.note_call()
        networks = _networks_by_preset(agent.parameters, self._rule_sets)
        tables, _, _ = state
        values = np.empty((len(tables), action_count))
        self._run(teaching.value_tables, state, networks.weights, networks.places, gaps, values)
        return values

    def measure_deal_luck(self, state: BatchState, due: np.ndarray, luck: np.ndarray) -> None:
        """Put in `luck`, of shape (tables, seats), that of the deal just made at `due` tables."""
        call_tally.note_call("critic")
        self._run(teaching.measure_luck, state, *self._critics, due, True, luck)

    def measure_draw_luck(self, state: BatchState, due: np.ndarray, luck: np.ndarray) -> None:
        """Put in `luck`, of shape (tables, seats), that of the draw to come at `due` tables."""
        call_tally.note_call("critic")
        self._run(teaching.measure_luck, state, *self._critics, due, False, luck)

    @functools.cached_property
    def _critics(self) -> _Networks:
        """The shipped critics of the batch's presets."""
        return _networks_by_preset(shipped_critic, self._rule_sets)

    def _run(self, kernel: Callable[..., None], state: BatchState, *arguments: Any) -> None:
        """Call `kernel(start, stop, state, *arguments)` over all the tables, on all the threads."""
        tables, _, _ = state
        run_in_slices(kernel, len(tables), self._threads, state, *arguments)
