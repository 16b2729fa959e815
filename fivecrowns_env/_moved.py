"""Module paths that users' files name: pickles, Stable-Baselines3 zips and Gymnasium specs."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "fivecrowns_env.batch_env": "fivecrowns_env.envs.batch",
    "fivecrowns_env.agents.seat_env": "fivecrowns_env.envs.gymnasium.seat",
    "fivecrowns_env.agents.vector_env": "fivecrowns_env.envs.gymnasium.vector",
    "fivecrowns_env.envs.seat": "fivecrowns_env.envs.gymnasium.seat",
    "fivecrowns_env.envs.gym_vector": "fivecrowns_env.envs.gymnasium.vector",
    "fivecrowns_env.train.learners.ppo.muon": "fivecrowns_env.train.learners.muon",
    "fivecrowns_env.train.policy": "fivecrowns_env.train.learners.ppo.policy",
}


class MovedModules:
    """An import hook that answers each old path with the module that took its place."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
