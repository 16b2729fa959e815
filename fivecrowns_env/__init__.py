"""Five Crowns and Three Thirteen: an exact, compiled engine with RL environments around it."""

import sys
from pathlib import Path

import gymnasium
import pettingzoo

from fivecrowns_env._moved import MovedModules
from fivecrowns_env.actions import action, action_name
from fivecrowns_env.beliefs import hand_chances
from fivecrowns_env.cards import Card
from fivecrowns_env.discard_ratings import DiscardRating, rate_discards
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, observe
from fivecrowns_env.encodings.registry import encoding_named as encoding
from fivecrowns_env.encodings.state import split_state
from fivecrowns_env.envs.advantages import advantages
from fivecrowns_env.envs.batch import BatchEnv, Step
from fivecrowns_env.envs.pettingzoo.aec import TableEnv
from fivecrowns_env.envs.pettingzoo.parallel import ParallelTableEnv
from fivecrowns_env.envs.pool import Pool
from fivecrowns_env.envs.snapshot import Snapshot
from fivecrowns_env.errors import (
    AgentError,
    CardError,
    FileError,
    FiveCrownsError,
    IllegalAction,
    RulesError,
)
from fivecrowns_env.game import Game
from fivecrowns_env.results import Event, RoundResult
from fivecrowns_env.rules import Rules, RulesLike, as_rules
from fivecrowns_env.scoring import Layout, best_discard, score
from fivecrowns_env.view import View, action_mask

__version__ = "0.5.0"
__all__ = [
    "AgentError",
    "BatchEnv",
    "Card",
    "CardError",
    "DiscardRating",
    "Event",
    "FileError",
    "FiveCrownsError",
    "Game",
    "IllegalAction",
    "Layout",
    "Pool",
    "RoundResult",
    "Rules",
    "RulesError",
    "Snapshot",
    "Step",
    "View",
    "action",
    "action_mask",
    "action_name",
    "advantages",
    "best_discard",
    "encoding",
    "env",
    "hand_chances",
    "observe",
    "parallel_env",
    "rate_discards",
    "score",
    "split_state",
]


def env(
    rules: RulesLike = "five-crowns",
    players: int = 2,
    encoding: str = DEFAULT_ENCODING,
    reward: str = "margin",
    render_mode: str | None = None,
    on_illegal: str = "raise",
    max_cycles: int | None = None,
    preset: str = "five-crowns",
) -> TableEnv:
    """Make a PettingZoo environment in which the agents move one at a time (an AEC environment).

    The agents are `player_0`, `player_1` and so on, and an episode is one whole game. An
    observation is a dictionary with the keys `observation` and `action_mask`.

    Args:
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a TOML file.
        players: The number of seats, from 2 to 8.
        encoding: The name of the observations' encoding.
        reward: "margin" pays the others' mean points minus the seat's own after each round, and
            "points" pays minus the seat's own. Ten points make a reward of 1. "win" pays the seat's
            share of the win, less 1/players.
        render_mode: "human", "ansi", "rgb_array" or None.
        on_illegal: "raise" raises `IllegalAction` for an illegal action, and "replace" plays the
            lowest legal action in its place.
        max_cycles: The number of cycles after which a game is truncated, or None for no limit. A
            cycle is as many steps as there are players.
        preset: The preset that a dictionary or a file of house rules changes, if it names none.

    Returns:
        The environment. Call its `reset` before the first step.

    Raises:
        FiveCrownsError: If an option has a wrong value.
    """
    return TableEnv(
        as_rules(rules, preset), players, encoding, reward, render_mode, on_illegal, max_cycles
    )


def parallel_env(
    rules: RulesLike = "five-crowns",
    players: int = 2,
    encoding: str = DEFAULT_ENCODING,
    reward: str = "margin",
    render_mode: str | None = None,
    on_illegal: str = "replace",
    max_cycles: int | None = None,
    preset: str = "five-crowns",
) -> ParallelTableEnv:
    """Make a PettingZoo parallel environment, for libraries that step all agents together.

    Each step plays only the action of the agent that is to move. A waiting agent's mask allows
    `draw` alone, and its action is ignored. The agents and their observations are as in `env`.

    Args:
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a TOML file.
        players: The number of seats, from 2 to 8.
        encoding: The name of the observations' encoding.
        reward: "margin", "points" or "win", as in `env`.
        render_mode: "human", "ansi", "rgb_array" or None.
        on_illegal: "replace" plays the lowest legal action in the place of an illegal one, and
            "raise" raises `IllegalAction`.
        max_cycles: The number of steps after which a game is truncated, or None for no limit.
        preset: The preset that a dictionary or a file of house rules changes, if it names none.

    Returns:
        The environment. Call its `reset` before the first step.

    Raises:
        FiveCrownsError: If an option has a wrong value.
    """
    table = TableEnv(as_rules(rules, preset), players, encoding, reward, render_mode, on_illegal)
    return ParallelTableEnv(table, max_cycles)


# Where git made no symlinks, as on Windows, a clone has the other packages beside this one.
if Path(__path__[0], "agents").is_file():
    __path__.append(str(Path(__path__[0]).parent))
sys.meta_path.append(MovedModules())

for _id, _preset in (("FiveCrowns-v0", "five-crowns"), ("ThreeThirteen-v0", "three-thirteen")):
    gymnasium.register(
        _id,
        entry_point="fivecrowns_env.envs.gymnasium.seat:SeatEnv",
        vector_entry_point="fivecrowns_env.envs.gymnasium.vector:make_vector_env",
        kwargs={"rules": _preset, "preset": _preset},
    )
    if hasattr(pettingzoo, "register"):  # it has had a registry since 1.27
        for _form, _maker in (("aec", "env"), ("parallel", "parallel_env")):
            pettingzoo.register(
                _form,
                f"fivecrowns/{_preset.replace('-', '_')}-v0",
                entry_point=f"fivecrowns_env:{_maker}",
                kwargs={"rules": _preset, "preset": _preset, "on_illegal": "replace"},
            )
