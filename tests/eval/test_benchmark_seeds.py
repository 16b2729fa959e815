"""An unclear benchmark says whether more games or more training seeds would settle it."""

import shutil

import numpy as np
import pytest
from helpers import ROOT, lay_out

import fivecrowns_env as fc
from fivecrowns_env.eval import run_benchmark
from fivecrowns_env.eval.benchmark import run
from fivecrowns_env.eval.benchmark.answer import benchmark_answer, remedy_for
from fivecrowns_env.eval.benchmark.protocol import Reading, over_seeds

BOT = "class Bot:\n    def act(self, view):\n        return view.legal_actions[0]\n"


def answer_for(means, reach):
    agents = [Reading(mean, reach) for mean in means]
    return benchmark_answer("It", "v2", "expert", agents, games=len(means) * 7200, deals=300)


def test_seeds_that_differ_widely_ask_for_seeds_and_no_games():
    answer, more_seeds = answer_for([-29.5, -0.5, 2.0], reach=0.4)
    assert answer.more_games == 0 and 20 < more_seeds < 40
    assert f"about {more_seeds} more training seeds would." in answer.text


def test_seeds_that_agree_ask_for_games_and_no_seeds():
    answer, more_seeds = answer_for([1.4, 1.5, 1.6], reach=3)
    assert more_seeds == 0
    assert f"about {answer.more_games:,} more games would." in answer.text


def test_noisy_seeds_that_also_differ_ask_for_both():
    answer, more_seeds = answer_for([-3, 2, 7], reach=3)
    assert more_seeds > 0 and answer.more_games > 0
    assert "more training seeds would, with --deals " in answer.text


@pytest.mark.parametrize(("spread", "error"), [(6, 0.2), (0, 2), (4, 2)])
def test_the_remedy_shows_a_true_score_about_four_times_in_five(spread, error):
    """Each seed's skill has the deviation `spread`, and all of them share one luck of `error`."""
    truth, random = 2.0, np.random.default_rng(0)
    remedy = remedy_for([Reading(truth + side * spread, 1.96 * error) for side in (-1, 0, 1)])
    error /= remedy.times_the_games**0.5
    shown = 0
    for _ in range(300):
        scores = truth + random.normal(0, error) + random.normal(0, spread, 3 + remedy.more_seeds)
        method = over_seeds([Reading(score, 1.96 * error) for score in scores.tolist()])
        shown += method.figure().is_above_zero
    assert 0.72 < shown / 300 < 0.92


def test_one_bad_seed_of_three_is_not_mended_by_games():
    results = run_benchmark(["greedy", "expert", "master"], deals=4, workers=1, seed=1)
    assert results["more_seeds"] > 0 and "more games would" not in results["answer"]


def test_a_copy_of_a_model_does_not_pass_for_another_seed(tmp_path):
    model = ROOT / "agents" / "weights" / "five-crowns.safetensors"
    copy = shutil.copy(model, tmp_path / "copy.safetensors")
    with pytest.raises(fc.AgentError, match="is the same agent as"):
        run_benchmark([str(model), "greedy", str(copy)], deals=1, workers=1, out=tmp_path / "out")
    assert not list((tmp_path / "out").glob("*.json"))


def test_a_copy_is_refused_in_a_used_folder_unless_it_is_stored_there(tmp_path, monkeypatch):
    keys = {"deals": 1, "workers": 1, "out": tmp_path}
    monkeypatch.setattr("fivecrowns_env.eval.report.files.write_reports", lambda *_: None)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(run, "_refuse_copies", lambda _: None)
        stored = run_benchmark(["greedy", "greedy"], **keys)
    assert run_benchmark(["greedy", "greedy"], **keys)["score"] == stored["score"]
    with pytest.raises(fc.AgentError, match="is the same agent as"):
        run_benchmark(["expert", "expert"], **keys)


def test_the_same_code_beside_other_weights_is_another_seed(tmp_path):
    lay_out(tmp_path, {"1/bot.py": BOT, "1/w.txt": "1", "2/bot.py": BOT, "2/w.txt": "2"})
    specs = [str(tmp_path / seed / "bot.py") for seed in "12"]
    assert len(run_benchmark(specs, deals=1, workers=1)["agents"]) == 2


@pytest.mark.parametrize("again", ["./bot.py", "twin.py"])
def test_the_same_code_in_the_same_folder_is_no_other_seed(tmp_path, monkeypatch, again):
    lay_out(tmp_path, {"bot.py": BOT, "twin.py": BOT})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fc.AgentError, match="is the same agent as"):
        run_benchmark(["bot.py", again], deals=1, workers=1)


def test_a_copy_is_refused_after_a_run_that_was_stopped_before_its_games(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    keys = {"deals": 1, "workers": 1, "out": tmp_path}
    with monkeypatch.context() as stopped, pytest.raises(KeyboardInterrupt):
        stopped.setattr(run, "admit_to_suite", interrupt)
        run_benchmark(["greedy", "greedy"], **keys)
    with pytest.raises(fc.AgentError, match="is the same agent as"):
        run_benchmark(["greedy", "greedy"], **keys)
