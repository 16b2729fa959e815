"""Fit a critic on games of `expert`; then let the policy play, and fit both on its games."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from fivecrowns_env._core.rng import DEAL, derive
from fivecrowns_env._util.threads import run_in_slices
from fivecrowns_env.agents.builtin.expert import ExpertAgent
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.agents.compiled import Roster
from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.critic import (
    critic_name,
    read_critic,
    shipped_critic,
    write_critic,
)
from fivecrowns_env.agents.networks.model_file import Model, read_model, write_model
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.learners.guided.experience import (
    Decisions,
    Draws,
    Seating,
    empty_lessons,
    gather,
)
from fivecrowns_env.train.learners.guided.networks import (
    CriticNetwork,
    MasterNetwork,
)
from fivecrowns_env.train.learners.guided.provenance import provenance
from fivecrowns_env.train.learners.guided.student import Student, restore_students, students_state
from fivecrowns_env.train.progress import Progress
from fivecrowns_env.train.settings import SELF

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.guided.settings import GuidedSettings
    from fivecrowns_env.train.logger import Logger

CRITIC_FILE = "critic.safetensors"
_PARTS = 8  # of an update's games; fixed, so that the threads change nothing but the time
_REMEMBERED = 40  # updates whose lessons are used again
_FINAL_RATE = 0.01  # of the first learning rate
_EXPERT = 0  # its place in the roster


def _first_weights(start_from: str, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """A critic and a policy. A model's own critic is used if it still lies beside the model."""
    if start_from == "master":
        return shipped_critic(rules), master_network(rules)
    model, beside = read_model(start_from), Path(start_from).with_name(CRITIC_FILE)
    if model.encoding != "afterstates-v1":
        raise FileError(f"{start_from} was made by another learner than guided")
    if beside.is_file() and critic_name(own := read_critic(beside)) == model.training.get("critic"):
        return own, model.network
    return shipped_critic(rules), model.network


class GuidedLearner(Learner):
    def __init__(self, settings: "GuidedSettings", threads: int) -> None:
        self._settings, self._threads, self._spread = settings, threads, 0.0
        self._rules = dataclasses.replace(settings.rules, tie_break=False)
        use_gpu = settings.device != "cpu" and torch.cuda.is_available()
        critic = CriticNetwork()
        policy = MasterNetwork()
        if settings.start_from is not None:
            first_critic, first_policy = _first_weights(settings.start_from, settings.rules)
            critic.load(first_critic)
            policy.load(first_policy)
        self._critic = Student(critic, 1024, _REMEMBERED, "cuda" if use_gpu else "cpu")
        self._policy = Student(policy, 512, _REMEMBERED, "cuda" if use_gpu else "cpu")
        opponents = [make_agent("expert" if spec == SELF else spec) for spec in settings.opponents]
        self._roster = Roster([ExpertAgent(), *opponents], self._rules)

    def warm_up(self, progress: Progress, seed: int, logger: "Logger") -> None:
        self._seed, self._updates, self._logger = seed, progress.updates, logger
        self._play(self._settings.players[0], 8, teaching=True)  # compiles

    def _seating(self, seats: int, turn: int, *, teaching: bool) -> Seating:
        """A line-up for each opponent. The policy sits at seat 0, and wherever `self` does."""
        opponents = self._settings.opponents
        places = np.repeat(np.arange(1, len(opponents) + 1)[:, None], seats, axis=1)
        learns = np.repeat(np.array([spec == SELF for spec in opponents])[:, None], seats, axis=1)
        places[:, 0], learns[:, 0] = _EXPERT, True
        places, learns = np.roll(places, turn, axis=0), np.roll(learns, turn, axis=0)
        players = self._roster.new_players()[places]
        return Seating(self._roster.rows, players, players.copy(), learns & teaching)

    def _play(
        self, seats: int, draws: int, *, teaching: bool
    ) -> list[tuple[Draws, Decisions, float]]:
        critics, masters = self._critic.network.export(), self._policy.network.export()
        played, rounds = {}, self._rules.rounds

        def play_parts(first: int, stop: int) -> None:
            for part in range(first, stop):
                seed = derive(self._seed, DEAL, self._updates * _PARTS + part)
                # A part may end within its first game, so each starts at another round and line-up.
                turn, start = divmod(seed >> 8, len(rounds))
                rules = dataclasses.replace(self._rules, rounds=rounds[start:] + rounds[:start])
                lessons, decisions = empty_lessons(draws // _PARTS, seats, rules.flush)
                drawn, decided, spread = gather(
                    seed,
                    self._seating(seats, turn, teaching=teaching),
                    critics,
                    masters,
                    self._settings.td_lambda,
                    lessons,
                    decisions,
                    packed_rules(rules, seats),
                )
                lessons = Draws(*(column[:drawn] for column in lessons))
                played[part] = (
                    lessons,
                    Decisions(*(column[:decided] for column in decisions)),
                    spread,
                )

        run_in_slices(play_parts, _PARTS, min(self._threads, _PARTS))
        return [played[part] for part in range(_PARTS)]

    def update(self, share_done: float) -> int:
        settings, left = self._settings, 1 - share_done
        seats = settings.players[self._updates % len(settings.players)]
        teaching = share_done >= settings.critic_share
        draws, decisions, spreads = zip(
            *self._play(seats, settings.draws, teaching=teaching), strict=True
        )
        self._updates += 1
        self._spread += (float(np.mean(spreads)) - self._spread) / min(self._updates, 20)
        rate = settings.learning_rate * max(left**1.5, _FINAL_RATE)
        self._logger.record("critic/loss", self._critic.study(list(draws), settings.replays, rate))
        if teaching:
            rate = settings.learning_rate * max(left / (1 - settings.critic_share), _FINAL_RATE)
            self._logger.record(
                "policy/loss", self._policy.study(list(decisions), settings.replays, rate)
            )
        return settings.draws

    def agent(self) -> AfterstateAgent:
        return AfterstateAgent(self._policy.network.export())

    def write_model(self, path: Path, training: dict[str, Any]) -> None:
        critic, rules = self._critic.network.export(), self._settings.rules
        critic["spread"] = self._spread
        training = training | provenance(critic, rules)
        write_critic(path.with_name(CRITIC_FILE), critic, rules, training)
        write_model(path, Model(self._policy.network.export(), rules, training))

    def _students(self) -> dict[str, Student]:
        return {"critic": self._critic, "policy": self._policy}

    def state(self) -> dict[str, np.ndarray]:
        return {"spread": np.array([self._spread])} | students_state(self._students())

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._spread = float(state["spread"][0])
        restore_students(self._students(), state)
