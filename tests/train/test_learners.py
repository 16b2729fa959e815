import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import SAMPLES, contents, train_in
from pydantic import Field

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.model_file import shipped_network
from fivecrowns_env.agents.networks.tensor_file import read_tensors, write_tensors
from fivecrowns_env.app.commands.train import train as train_command
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.learners.registry import LEARNERS
from fivecrowns_env.train.run import CHECKPOINT, CURVE, MODEL, run_training
from fivecrowns_env.train.settings import TrainingSettings

TINY = SAMPLES / "training-v1.toml"


class ToySettings(TrainingSettings):
    stride: int = Field(10, description="Steps in an update.")

    def make_learner(self, threads):
        return Toy(self.stride)


class Toy(Learner):
    """It notes the share and seed of each update, and plays well from its third."""

    def __init__(self, stride):
        self.stride, self.shares, self.seeds = stride, [], []

    def warm_up(self, progress, seed, logger):
        self.seed = seed

    def update(self, share_done):
        self.shares.append(share_done)
        self.seeds.append(self.seed)
        return self.stride

    def agent(self):
        return make_agent("expert" if len(self.shares) > 2 else "random")

    def write_model(self, path, training):
        write_tensors(path, self.state(), {"format": "toy", "version": "1"})

    def state(self):
        return {"shares": np.array(self.shares), "seeds": np.array(self.seeds)}

    def restore(self, state):
        self.shares, self.seeds = state["shares"].tolist(), state["seeds"].tolist()


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(LEARNERS, "toy", f"{__name__}:ToySettings")
    return {"learner": "toy", "rules": {"rounds": [3]}, "eval_deals": 20, "threads": 1}


def test_a_new_learner_is_run_interrupted_and_resumed(tmp_path, toy):
    class Interrupt(Watcher):
        def progress(self, share, _):
            if share == 0.5:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_training(
            training_settings(out=tmp_path, steps=20, stride=5, evaluations=2, **toy), Interrupt()
        )
    progress = train_in(tmp_path, steps=20, stride=5, evaluations=2, **toy)
    model, _ = read_tensors(tmp_path / MODEL, "toy", "1")
    assert model["shares"].tolist() == [0, 0.25, 0.5, 0.75]
    assert model["seeds"][0] == model["seeds"][1] != model["seeds"][2] == model["seeds"][3]
    assert (progress.steps, progress.updates) == (20, 4)
    assert [point.steps for point in progress.curve] == [0, 10, 20]
    assert progress.curve[1].win_rate < 0.25 < progress.curve[2].win_rate
    assert (tmp_path / CURVE).exists()


def test_the_command_chooses_the_learner(tmp_path, toy):
    train_command(out=tmp_path, learner="toy", steps=10, threads=1, rules="three-thirteen")
    assert read_tensors(tmp_path / MODEL, "toy", "1")[0]["shares"].tolist() == [0]


def test_a_setting_or_rule_newer_than_the_run_has_its_default(tmp_path, toy):
    train_in(tmp_path, steps=10, **toy)
    manifest = json.loads((tmp_path / "training.json").read_text())
    stored = manifest["settings"]
    del stored["stride"], stored["rules"]["max_turns"]
    (tmp_path / "training.json").write_text(json.dumps(manifest))
    with pytest.raises(fc.FileError, match="its stride is 10, not 3"):
        train_in(tmp_path, steps=20, stride=3, **toy)
    assert train_in(tmp_path, steps=20, **toy).updates == 2


def test_a_released_run_belongs_to_ppo(tmp_path, toy):
    out = shutil.copytree(SAMPLES / "training-v1", tmp_path / "out")
    before = contents(out)
    with pytest.raises(fc.FileError, match="its learner is 'ppo', not 'toy'"):
        train_in(out, **toy)
    assert contents(out) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"learner": "pop"}, "learner 'pop'"),
        ({"learner": ["ppo"]}, "learner"),
        ({"learner": "toy", "entropy": 0.1}, "setting 'entropy'"),
        ({"stride": 1}, "setting 'stride'"),
        ({"minutes": 0}, "minutes should be greater than 0"),
    ],
)
def test_bad_settings_are_refused(toy, flags, message):
    with pytest.raises(fc.FiveCrownsError, match=message):
        training_settings(**flags)


def test_settings_are_checked_without_torch():
    code = (
        "import sys; sys.modules['torch'] = None\n"
        "from fivecrowns_env.train.config import training_settings\n"
        "training_settings('train-selfplay')"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("others", [[], ["mcts:simulations=1"]], ids=["compiled", "looped"])
def test_a_snapshot_reaches_tables_that_are_already_playing(others):
    settings = training_settings(opponents=["self", *others], rules={"rounds": [5]}, tables=8)

    def reward_against_self():
        step, total = learner._tables.reset(0), 0
        for _ in range(60):
            step, _ = learner._tables.play(step.action_mask.argmax(axis=1))
            total += step.reward.sum()
        return total

    learner = settings.make_learner(1)
    before = reward_against_self()
    assert reward_against_self() == before
    learner._pool[:] = shipped_network(settings.rules.name)
    assert reward_against_self() < before


def test_ppo_puts_its_snapshots_in_the_pool(tmp_path):
    train_in(tmp_path, TINY, pool_size=2, steps=256)
    state, _ = read_tensors(tmp_path / CHECKPOINT, "fivecrowns-checkpoint", "2")
    first, snapshot = state["pool.row_bias"]
    assert np.array_equal(snapshot, state["policy.row.bias"])
    assert not np.array_equal(snapshot, first)
