"""The agents and the critic that a batch consults. It imports this only when it needs them."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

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

State = tuple[np.ndarray, np.ndarray, np.ndarray]  # the tables, their kinds and the packed rules


def _by_preset(network_for: Callable[[Rules], Any], rules: Sequence[Rules]) -> tuple[Any, Any]:
    """Each preset's network once, and each kind's place among them."""
    presets = {each.name: each for each in rules}
    networks = np.concatenate([network_for(each) for each in presets.values()])
    return networks, np.array([list(presets).index(each.name) for each in rules])


def _made(given: Any) -> Any:
    """A spec that would run a user's code stays a spec."""
    is_spec = isinstance(given, str | os.PathLike)
    is_ours = is_spec and located(given)[0].kind in ("built-in", "model")
    return make_agent(given) if is_ours else given


def compiled_agent(given: Any) -> Any:
    if not is_compiled(agent := _made(given)):
        raise AgentError(
            f"{brief(given)} does not play in compiled code. Give random, greedy, expert, ppo, "
            "master, or a model file on features-v1 or from the guided learner."
        )
    return agent


class Teachers:
    """`rules` are by kind of table."""

    def __init__(self, rules: Sequence[Rules], threads: int) -> None:
        self._rules, self._threads = rules, threads
        self._critics: tuple[Any, Any] | None = None

    def _run(self, kernel: Callable[..., None], state: State, *arguments: Any) -> None:
        run_in_slices(kernel, len(state[0]), self._threads, state, *arguments)

    def actions(self, given: Any, state: State, seed: int, drawn: int) -> np.ndarray:
        agent, actions = compiled_agent(given), np.empty(len(state[0]), np.int64)
        rosters = {name: Roster([agent], r) for name, r in {r.name: r for r in self._rules}.items()}
        rows = np.concatenate([rosters[each.name].rows for each in self._rules])
        self._run(teaching.choose_actions, state, rows, seed, drawn, actions)
        return actions

    def values(self, given: Any, state: State, action_count: int) -> np.ndarray:
        if not isinstance(agent := _made(given), AfterstateAgent):
            raise AgentError(
                f"{brief(given)} has no values of moves. Give master or a guided model."
            )
        values = np.empty((len(state[0]), action_count))
        self._run(teaching.value_tables, state, *_by_preset(agent.parameters, self._rules), values)
        return values

    def measure_luck(self, state: State, due: np.ndarray, dealing: bool, luck: np.ndarray) -> None:
        self._critics = self._critics or _by_preset(shipped_critic, self._rules)
        self._run(teaching.measure_luck, state, *self._critics, due, dealing, luck)
