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

__version__ = "0.4.0"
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
    """The PettingZoo AEC environment, with the agents `player_0`, `player_1` and so on."""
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
    """PettingZoo's parallel form of `env`. Each step plays the action of the agent to move."""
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
