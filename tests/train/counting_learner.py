"""A user's learner that learns nothing, and notes what each of its processes was given."""

import os
import random
import shutil

import numpy as np
import torch
import torch.distributed as dist

from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.train import Learner, TrainingSettings

COLUMNS = ("share", "seed", "draw", "first_weight", "known_updates", "threads", "process")


class CountingSettings(TrainingSettings):
    FREE = TrainingSettings.FREE | {"failing_rank"}

    failing_rank: int = -1

    def process_count(self, threads):
        return threads


class Counting(Learner):
    """Each update takes 10 steps in rank 0, 11 in rank 1, and so on."""

    Settings = CountingSettings
    parallel = True

    def __init__(self, settings, threads):
        self.settings = settings
        self.rank = dist.get_rank() if dist.is_initialized() else 0
        self.first_weight = torch.rand(()).item()
        self.updates = 0
        self.notes = []  # [update since the last start, rank, column]

    def warm_up(self, progress, seed, logger):
        self.seed = seed % 2**50
        self.logger = logger

    def update(self, share_done):
        if self.rank == self.settings.failing_rank:
            raise KeyError("planted")
        note = [share_done, self.seed, random.random(), self.first_weight, self.updates]
        notes = [torch.tensor([*note, torch.get_num_threads(), os.getpid()], dtype=torch.float64)]
        if dist.is_initialized():
            own = notes[0]
            notes = [torch.empty_like(own) for _ in range(dist.get_world_size())]
            dist.all_gather(notes, own)
        self.notes.append(torch.stack(notes).numpy())
        self.updates += 1
        self.logger.record("counting/updates", self.updates)
        return 10 + self.rank

    def agent(self):
        return make_agent("greedy")

    def write_model(self, path, training):
        shutil.copyfile(WEIGHTS / "five-crowns.safetensors", path)

    def state(self):
        return {"notes": np.array(self.notes), "updates": np.array(self.updates)}

    def restore(self, state):
        self.updates = int(state["updates"])


class Solitary(Counting):
    parallel = False
