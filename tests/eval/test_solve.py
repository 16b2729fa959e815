"""`solve`, and the agent that it leaves."""

import copy
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import contents
from typer.testing import CliRunner

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.model_file import read_model
from fivecrowns_env.agents.networks.solved_file import FORMAT, VERSION
from fivecrowns_env.agents.networks.tensor_file import MAX_MODEL_BYTES, read_tensors, write_tensors
from fivecrowns_env.app.cli import application
from fivecrowns_env.envs.gymnasium.seat_options import seat_options
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval import run_tournament, solve
from fivecrowns_env.eval.solving import checkpoints
from fivecrowns_env.exact.response import best_response, expected_margin
from fivecrowns_env.exact.size import NotExact
from fivecrowns_env.exact.solver import Solver

RULES = fc.Rules.preset("tiny", ranks=[4, 7], max_turns=1)
TARGET = 0.002
SAMPLE = Path(__file__).parents[1] / "samples" / "solve-v1"
FIGURES = ("value", "exploitability", "decisions", "iterations")


def figures(result):
    return {key: result[key] for key in FIGURES}


def tables(result):
    arrays = safetensors.numpy.load_file(result["model"])
    return {name: array.tobytes() for name, array in arrays.items()}


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    return solve(rules=RULES, out=tmp_path_factory.mktemp("solved"), threads=1)


@pytest.fixture
def iterations(monkeypatch):
    """The iterations that run in a test. A function in `after[n]` is called after the nth."""

    class Iterations:
        count = 0
        after = {}  # noqa: RUF012

    iterate = Solver.iterate

    def counted(solver):
        iterate(solver)
        Iterations.count += 1
        Iterations.after.get(Iterations.count, lambda: None)()

    monkeypatch.setattr(Solver, "iterate", counted)
    return Iterations


def test_the_figures_are_those_of_the_saved_file(solved):
    strategy = make_agent(solved["model"]).strategy
    assert solved["exploitability"] == best_response(strategy).exploitability <= TARGET
    assert solved["value"] == expected_margin(strategy, strategy)
    assert solved["decisions"] == strategy.tree.decisions


def test_the_command_makes_a_folder_and_answers_first(solved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.toml").write_text('preset = "tiny"\nranks = [4, 7]\nmax_turns = 1\n')
    app = application(["solve"])
    printed = CliRunner().invoke(app, ["solve", "--rules", "small.toml", "--threads", "2"])
    assert printed.stdout.splitlines()[0] == solved["answer"]
    assert "Iteration 1: value" in printed.stderr
    again = CliRunner().invoke(app, ["solve", "--out", "runs/solve-1", "--json"])
    assert figures(json.loads(again.stdout)) == figures(solved)


def test_a_game_that_is_not_exact_is_refused_before_any_folder_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NotExact):
        solve(rules="five-crowns")
    with pytest.raises(FiveCrownsError, match="target"):
        solve(rules=RULES, target=0)
    assert not os.listdir()


def test_a_finished_run_does_nothing_again_and_keeps_its_rules(solved, iterations):
    folder = Path(solved["model"]).parent
    before = contents(folder)
    assert figures(solve(out=folder)) == figures(solved)
    with pytest.raises(FileError, match="holds a different solve"):
        solve(out=folder, rules="tiny")
    assert iterations.count == 0
    assert contents(folder) == before


def test_a_smaller_target_extends_a_run(solved, iterations, tmp_path):
    rough = solve(rules=RULES, out=tmp_path, target=0.1)
    assert rough["iterations"] < solved["iterations"]
    extended = solve(out=tmp_path, target=TARGET)
    assert iterations.count == solved["iterations"]
    assert figures(extended) == figures(solved)
    assert tables(extended) == tables(solved)


def test_ctrl_c_inside_an_iteration_loses_nothing(solved, iterations, tmp_path, monkeypatch):
    iterate_at = Solver._iterate_at

    def interrupted(solver, root):
        iterate_at(solver, root)
        if solver.iterations == 3:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Solver, "_iterate_at", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve(rules=RULES, out=tmp_path, threads=1)
    assert tables(solve(out=tmp_path)) == tables(solved)
    assert iterations.count == solved["iterations"]


def test_a_killed_run_carries_on_from_its_last_checkpoint(
    solved, iterations, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    iterations.after[3] = lambda: shutil.copytree(tmp_path / "live", tmp_path / "killed")
    solve(rules=RULES, out=tmp_path / "live")
    iterations.count = 10**6
    assert tables(solve(out=tmp_path / "killed")) == tables(solved)
    assert iterations.count - 10**6 == solved["iterations"] - 2


def test_a_kill_between_the_last_checkpoint_and_the_model_costs_nothing(solved, tmp_path):
    folder = shutil.copytree(Path(solved["model"]).parent, tmp_path / "run")
    (folder / "model.safetensors").unlink()
    assert figures(solve(out=folder)) == figures(solved)


def test_the_limit_on_a_network_file_does_not_hold_for_a_solved_game(tmp_path):
    path = tmp_path / "large.safetensors"
    header = {"format": FORMAT, "version": VERSION}
    write_tensors(path, {"table": np.zeros(MAX_MODEL_BYTES, np.uint8)}, header)
    arrays, _ = read_tensors(path, FORMAT, VERSION, limit=path.stat().st_size)
    assert len(arrays["table"]) == MAX_MODEL_BYTES


def mixed_view(agent):
    """Find a position in which the agent is far from sure of its move."""
    for seed in range(2000):
        game = fc.Game(RULES, seed=seed)
        while not game.over:
            if agent.probabilities(game.view()).max() < 0.8:
                return game.view()
            game.apply(agent.act(game.view()))
    raise AssertionError("the agent never mixes")


def test_the_agent_draws_by_its_probabilities_from_its_seed(solved):
    agent = make_agent(solved["model"])
    view = mixed_view(agent)

    def moves(player, seed):
        player.reset(seed)
        return [player.act(view) for _ in range(1000)]

    first = moves(agent, 1)
    assert first == moves(agent, 1) != moves(agent, 2)
    shares = np.bincount(first, minlength=RULES.action_count) / len(first)
    assert shares == pytest.approx(agent.probabilities(view), abs=0.05)

    twin = copy.deepcopy(agent)
    assert [twin.act(view) for _ in range(50)] == [agent.act(view) for _ in range(50)]
    assert twin.strategy is agent.strategy is make_agent(solved["model"]).strategy


def test_the_agent_refuses_any_other_game(solved):
    agent = make_agent(solved["model"])
    with pytest.raises(AgentError, match=r"solved for ranks = \[4, 7\]"):
        agent.act(fc.Game(fc.Rules.preset("tiny", max_turns=1)).view())
    with pytest.raises(AgentError, match="solved for 2 players, not for 3"):
        agent.act(fc.Game(RULES, players=3).view())
    with pytest.raises(FileError, match="holds no network"):
        read_model(solved["model"])


def test_the_agent_plays_in_a_tournament(solved):
    agents = {"solved": solved["model"], "random": "random"}
    result = run_tournament(agents=agents, rules=RULES, deals=200, seed=1, workers=1, luck=False)
    assert result["agents"][0]["name"] == "solved"


def test_another_table_size_is_refused_before_play(solved):
    with pytest.raises(AgentError, match=r"cannot start:\s+.*solved for 2 players"):
        run_tournament(agents=[solved["model"], "random", "greedy"], rules=RULES, players=3)
    with pytest.raises(AgentError, match="solved for 2 players"):
        seat_options(RULES, solved["model"], players=3)


def rewritten(path, change):
    """Change a model's arrays or header, and keep its checksum right."""
    arrays, header = read_tensors(path, FORMAT, VERSION)
    change(arrays, header)
    write_tensors(path, arrays, header)


DAMAGE = {
    "cut off": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "a changed byte": lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\x01"),
    "no tables": lambda path: rewritten(path, lambda arrays, _: arrays.clear()),
    "no probabilities": lambda path: rewritten(
        path, lambda arrays, _: arrays.update({key: arrays[key] * np.nan for key in arrays})
    ),
    "large rules": lambda path: rewritten(path, lambda _, header: header.update(rules="{}")),
    "no rules": lambda path: rewritten(path, lambda _, header: header.update(rules="7")),
    "no figures": lambda path: rewritten(path, lambda _, header: header.update(measurement="[]")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_refused_even_after_a_sound_reading(solved, tmp_path, damage):
    path = Path(shutil.copy(solved["model"], tmp_path))
    make_agent(path)
    DAMAGE[damage](path)
    with pytest.raises(FileError, match=r"model\.safetensors is damaged"):
        make_agent(path)


def test_a_folder_of_version_1_still_plays_and_extends(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    stored = solve(out=folder)
    strategy = make_agent(stored["model"]).strategy
    assert best_response(strategy).exploitability == pytest.approx(stored["exploitability"], 1e-4)
    extended = solve(out=folder, target=TARGET)
    fresh = solve(rules=stored["rules"], out=tmp_path / "fresh")
    assert extended["iterations"] == fresh["iterations"] > stored["iterations"]
    assert extended["exploitability"] == pytest.approx(fresh["exploitability"], abs=1e-5)
