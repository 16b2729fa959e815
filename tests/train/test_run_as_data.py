"""A run's curve and checkpoints, and the pattern that puts those in a tournament."""

import csv
import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import SAMPLES, train_in
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

import fivecrowns_env as fc
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.app.cli import application
from fivecrowns_env.configs import find_rules
from fivecrowns_env.eval.exploiting.strategies import strategy_for
from fivecrowns_env.eval.runs.model_patterns import checkpoint_path
from fivecrowns_env.eval.tournament import tournament_settings
from fivecrowns_env.exact.response import best_response
from fivecrowns_env.exact.size import NotExact
from fivecrowns_env.exact.tree import PublicTree
from fivecrowns_env.train import exploitability, run
from fivecrowns_env.train.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from fivecrowns_env.train.progress import Evaluation, Progress

LEARNER = f"{Path(__file__).with_name('counting_learner.py')}:Counting"
QUICK = {"learner": LEARNER, "eval_deals": 2, "threads": 1, "seed": 0, "rules": {"rounds": [3]}}
SMALL_GAME = {"preset": "tiny", "ranks": [5, 8], "suits": 3, "decks": 1, "max_turns": 1}


def column(folder, name):
    with open(folder / "curve.csv", encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def kept_steps(folder):
    return [int(path.stem[5:]) for path in sorted((folder / "checkpoints").iterdir())]


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(run, "draw_curve", lambda *_: None)  # most of a small run's time


def test_each_point_has_a_row_and_a_model_though_the_run_stopped_between_them(
    tmp_path, monkeypatch
):
    def save_and_stop(*arguments):
        write_checkpoint(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run, "write_checkpoint", save_and_stop)
        train_in(tmp_path, steps=120, evaluations=3, eval_opponent="random", **QUICK)
    assert kept_steps(tmp_path) == [0] and column(tmp_path, "steps") == ["0"]

    curve = train_in(tmp_path, threads=1).curve
    assert kept_steps(tmp_path) == list(map(int, column(tmp_path, "steps"))) == [0, 40, 80, 120]
    assert list(map(float, column(tmp_path, "margin"))) == [point.margin for point in curve]
    assert float(column(tmp_path, "margin_low")[0]) < curve[0].margin
    assert column(tmp_path, "opponent") == ["random"] * 4
    assert column(tmp_path, "exploitability") == [""] * 4
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("counting/updates")] == [*range(10, 121, 10)]


def test_a_run_whose_budget_is_cut_ends_on_a_point(tmp_path):
    train_in(tmp_path, steps=10, **QUICK)
    checkpoint = read_checkpoint(tmp_path / run.CHECKPOINT)
    checkpoint.progress.steps = 15  # as if it had been saved between two points
    write_checkpoint(tmp_path / run.CHECKPOINT, checkpoint)
    assert train_in(tmp_path, threads=1).curve[-1].steps == 15
    assert kept_steps(tmp_path) == [0, 10, 15]


def test_a_few_points_of_a_small_game_are_measured_exactly_off_the_clock(tmp_path, monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    trees = []

    def slow_strategy(spec, tree, workers):
        clock.seconds += 1000
        trees.append(tree)
        return strategy_for(spec, tree, workers)

    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    monkeypatch.setattr(exploitability, "strategy_for", slow_strategy)
    keys = QUICK | {"rules": SMALL_GAME, "steps": 40, "evaluations": 4}
    progress = train_in(tmp_path, exact_points=2, **keys)

    tree = PublicTree(find_rules(SMALL_GAME))
    figure = best_response(strategy_for(f"{tmp_path}/model.safetensors", tree)).exploitability
    assert figure > 0
    assert column(tmp_path, "exploitability") == ["", "", str(figure), "", str(figure)]
    assert f"exact exploitability is {figure:.3f}" in progress.summary()
    assert progress.seconds == 0
    assert train_in(tmp_path, exact_points=2, threads=1) == progress
    assert len(trees) == 2 and trees[0] is trees[1]


def test_a_model_that_cannot_be_measured_is_tried_once(tmp_path, monkeypatch):
    attempts = []

    def refuse(*arguments):
        attempts.append(arguments)
        raise NotExact("it has a memory")

    monkeypatch.setattr(exploitability, "strategy_for", refuse)
    train_in(tmp_path, exact_points=2, steps=20, **QUICK | {"rules": SMALL_GAME})
    assert len(attempts) == 1 and column(tmp_path, "exploitability") == [""] * 3


def test_a_slow_checkpoint_is_saved_less_often(tmp_path, monkeypatch):
    seconds = itertools.count()  # each look at the clock takes a second
    saves = []

    def slow_save(path, checkpoint):
        saves.append(checkpoint.progress.updates)
        write_checkpoint(path, checkpoint)

    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    monkeypatch.setattr(run, "write_checkpoint", slow_save)
    train_in(tmp_path, steps=500, evaluations=1, **QUICK)
    assert saves[1] - saves[0] > 20 and saves[-1] == 50


def test_a_checkpoint_holds_more_than_a_model_file_may(tmp_path):
    state = {"weights": np.ones(6_000_000, np.float32)}
    write_checkpoint(tmp_path / "large", Checkpoint(state, Progress(), {}))
    assert read_checkpoint(tmp_path / "large").state["weights"].sum() == 6_000_000


def test_a_checkpoint_of_version_two_opens():
    state, progress, source_digests = read_checkpoint(SAMPLES / "checkpoint-v2.safetensors")
    assert state["updates"] == progress.updates == 1
    assert [point.exploitability is None for point in progress.curve] == [True, False]
    assert list(source_digests) == ["counting_learner.py source"]


@pytest.fixture
def two_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, steps in [("a", 900), ("a", 1000), ("b[1]", 900)]:
        path = checkpoint_path(Path("runs", name), steps, ".safetensors")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(WEIGHTS / "five-crowns.safetensors", path)
    Path("runs/a/checkpoints/notes.txt").touch()


@pytest.mark.parametrize(
    ("agents", "names"),
    [
        (["runs/a/checkpoints/*", "greedy"], ["a/step-900", "a/step-1000", None]),
        ([Path("runs/b[1]/checkpoints/*")], ["b[1]/step-900"]),
        (["runs/*/checkpoints/*900.*"], ["a/step-900", "b[1]/step-900"]),
        ({"old": "runs/b*/checkpoints/*"}, ["old/b[1]/step-900"]),
        (["runs/b*/checkpoints/*"] * 2, [None, None]),
        (["cmd:ls *", "bot.py:Bot:files=*"], [None, None]),
    ],
)
def test_a_pattern_stands_for_its_models(two_runs, agents, names):
    assert [entry.name for entry in tournament_settings(agents=agents).agents] == names


def test_a_pattern_in_a_config_is_found_beside_it_and_passes_its_options_on(two_runs):
    Path("runs/all.toml").write_text('version = 1\nagents = ["a/checkpoints/*:temperature=0"]')
    first, second = tournament_settings("runs/all.toml").agents
    assert Path(first.spec) == Path(
        "runs/a/checkpoints/step-000000000900.safetensors:temperature=0"
    )
    assert second.name == "a/step-1000:temperature=0"
    with pytest.raises(fc.FiveCrownsError, match=r"runs/c/\* matches no"):
        tournament_settings(agents=["runs/c/*"])


def test_the_command_takes_a_pattern_that_the_shell_has_expanded(two_runs):
    files = sorted(map(str, Path("runs/a/checkpoints").glob("step*")))
    flags = ["--agents", "greedy", "--deals", "2", "--workers", "1", "--no-luck", "--json"]
    command = application(["tournament"])
    result = CliRunner().invoke(command, ["tournament", "--agents", *files, *flags])
    names = {agent["name"] for agent in json.loads(result.stdout)["agents"]}
    assert names == {"a/step-900", "a/step-1000", "greedy"}


def test_a_margin_is_told_with_the_steps_at_which_it_was_measured():
    point = Evaluation(steps=2000, seconds=9, win_rate=0.25, win_rate_ci=[0.2, 0.3], margin=-9)
    status = Progress(steps=5000, seconds=30, curve=[point]).status()
    assert status == "5,000 steps; at 2,000 its margin over greedy was -9.0"
