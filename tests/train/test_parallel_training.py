"""Training in several processes, which the run starts itself or which torchrun has started."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
import torch.distributed as dist
from counting_learner import COLUMNS
from helpers import ROOT, children_running, needs_gloo, train_in

import fivecrowns_env as fc
from fivecrowns_env._util import platforms
from fivecrowns_env.train import train
from fivecrowns_env.train.checkpoint import read_checkpoint
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.parallel.team import Place
from fivecrowns_env.train.parallel.torchrun import check_parallel
from fivecrowns_env.train.process import open_learner

FILE = Path(__file__).with_name("counting_learner.py")
QUICK = {"rules": {"rounds": [3]}, "evaluations": 1, "eval_deals": 2, "seed": 0}


def notes_in(folder):
    """Each of the learner's columns, as `[update, rank]`."""
    notes = read_checkpoint(folder / "checkpoint.safetensors").state["notes"]
    return dict(zip(COLUMNS, notes.transpose(2, 0, 1), strict=True))


def followers():
    return children_running("parallel.follower", os.getpid())


@needs_gloo
def test_two_processes_carry_on_one_run(tmp_path):
    keys = QUICK | {"learner": f"{FILE}:Counting"}
    environment = dict(os.environ)
    train_in(tmp_path, steps=20, threads=1, **keys)
    progress = train_in(tmp_path, steps=62, threads=2, **keys)

    notes = notes_in(tmp_path)
    assert (progress.steps, progress.updates) == (62, 4)
    assert notes["share"].T.tolist() == [[20 / 62, 41 / 62]] * 2
    assert notes["known_updates"].T.tolist() == [[2, 3]] * 2
    assert len(set(notes["seed"].flat)) == 2
    assert len(set(notes["draw"].flat)) == 4
    assert len(set(notes["first_weight"].flat)) == 1
    assert set(notes["threads"].flat) == {1}
    assert not followers() and not dist.is_initialized() and os.environ == environment


@needs_gloo
def test_a_followers_error_ends_the_run_with_its_line(tmp_path):
    message = r"^training failed: KeyError: 'planted' \(counting_learner.py, line \d+\)$"
    with pytest.raises(fc.AgentError, match=message):
        train_in(tmp_path, learner=f"{FILE}:Counting", threads=2, failing_rank=1, **QUICK)
    assert not followers() and not dist.is_initialized()


@pytest.mark.parametrize(
    ("windows", "keys", "count"), [(0, {}, 4), (1, {}, 1), (1, {"threads": 4}, 4)]
)
def test_windows_trains_in_one_process_unless_it_is_asked(monkeypatch, windows, keys, count):
    monkeypatch.setattr(platforms, "WINDOWS", windows)
    assert training_settings(minutes=1, device="cpu", **keys).process_count(4) == count


def test_our_networks_train_on_one_thread_of_each_process():
    for learner in ("ppo", "distill"):
        with open_learner(training_settings(learner=learner, steps=1, tables=8, seed=0), 2):
            assert torch.get_num_threads() == 1
    users_learner = training_settings(learner=f"{ROOT}/train/learners/selfplay.py:SelfPlayLearner")
    assert users_learner.torch_threads(2) == 2


def test_a_learner_of_one_process_is_refused_under_torchrun():
    second_machine = Place(rank=1, size=2, local_rank=0, local_size=1)
    check_parallel(training_settings(learner=f"{FILE}:Counting"), second_machine)
    check_parallel(training_settings(learner="ppo", steps=1), second_machine)
    for learner in ("guided", f"{FILE}:Solitary"):
        with pytest.raises(fc.FiveCrownsError, match="trains in one process"):
            check_parallel(training_settings(learner=learner), second_machine)


@needs_gloo
def test_a_second_machine_follows_the_first_ones_settings(tmp_path, monkeypatch):
    """The variables are those of torchrun, whose own two processes would double the cost."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    loopback = next(name for name in psutil.net_if_addrs() if name.lower().startswith("lo"))
    variables = {"TORCHELASTIC_RUN_ID": "test", "GLOO_SOCKET_IFNAME": loopback}
    variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    for name, value in (variables | {"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}).items():
        monkeypatch.setenv(name, value)
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    monkeypatch.chdir(first)
    monkeypatch.setenv("RANK", "0")

    command = [sys.executable, "-m", "fivecrowns_env", "train", "--steps", "1"]
    environment = os.environ | {"RANK": "1"}
    with subprocess.Popen(command, cwd=second, env=environment, stdout=subprocess.PIPE) as other:
        try:
            model = train(learner=f"{FILE}:Counting", steps=42, threads=1, **QUICK)
            assert other.communicate(timeout=60)[0] == b"" and other.returncode == 0
        finally:
            other.kill()
    assert model == Path("runs/train-1/model.safetensors")
    assert set(notes_in(model.parent)["process"][:, 0]) == {os.getpid()}
    assert notes_in(model.parent)["share"].tolist() == [[0, 0], [0.5, 0.5]]
    assert not list(second.iterdir()) and not dist.is_initialized()
