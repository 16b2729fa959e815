import json
import shutil
import sys

import pytest
from helpers import ROOT, SAMPLES, contents
from typer.testing import CliRunner

import fivecrowns_env as fc
from fivecrowns_env.agents import specs
from fivecrowns_env.agents.builtin.greedy import GreedyAgent
from fivecrowns_env.agents.outside import identity
from fivecrowns_env.agents.outside.loading.constructor_options import Option, Signature
from fivecrowns_env.app.cli import application
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs import run
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tuning import gauntlet, search
from fivecrowns_env.eval.tuning.options import search_space, signature_of, with_values
from fivecrowns_env.eval.tuning.ranges import Range, parse_ranges
from fivecrowns_env.eval.tuning.run import run_tuning, tune, tuning_settings

SHORT = {"rules": fc.Rules.preset("five-crowns", rounds=[4]), "workers": 1, "seed": 0}
FRAGILE = """
from fivecrowns_env.agents import make_agent

class Base:
    def __init__(self, depth=1, weight: float = 1, style="bold"):
        print("hello")
        self.depth, self.greedy = depth, make_agent("greedy")

class Bot(Base):
    def act(self, view):
        return self.greedy.act(view) // (self.depth != 3)
"""


class Idle(GreedyAgent):
    def __init__(self, x=0.5):
        if x > 0.8:
            raise AgentError("x is too large")
        super().__init__()


@pytest.fixture(autouse=True)
def built_in_test_agents(monkeypatch):
    """As built-in agents they need no process for each trial."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from planted import Planted

    known, own = specs.built_in_class, {"planted": Planted, "idle": Idle}
    for module in (specs, identity):
        monkeypatch.setattr(module, "built_in_class", lambda name: own.get(name) or known(name))
    for name in own:
        monkeypatch.setitem(specs.BUILT_IN, name, "")


def test_it_recovers_a_planted_value():
    result = tune("planted", {"x": (0, 10)}, trials=12, deals=60, **SHORT)
    assert abs(result["best"]["x"] - 7) < 1.5
    assert result["improved"] and result["gain_ci"] == result["margin_ci"]
    assert result["trials"][0]["values"] == {"x": 2.0}


def test_an_idle_option_shows_no_gain_though_some_trials_look_good():
    result = tune("planted", ["idle=0:10"], trials=16, deals=10, **SHORT)
    assert max(trial["margin"] for trial in result["trials"]) > result["margin_ci"][1]
    assert result["margin_ci"][0] < 0 < result["margin_ci"][1] and not result["improved"]


def test_beating_another_agent_is_no_gain_and_refused_values_cannot_win():
    result = tune("idle", "x=0:1", against="random", trials=8, deals=3, **SHORT)
    assert result["margin_ci"][0] > 0 and result["gain_ci"] == [0, 0] and not result["improved"]
    assert result["best"] == {"x": 0.5}
    failures = {t["failure"] for t in result["trials"] if t["values"]["x"] > 0.8}
    assert failures == {"it cannot start: x is too large"}


def test_a_tournament_repeats_the_confirmation_whose_deals_are_new(monkeypatch):
    seeds, play = [], run.play_match

    def noting(store, *others):
        seeds.append(set(store.schedule.seeds(0, range(200)).ravel()))
        return play(store, *others)

    monkeypatch.setattr(run, "play_match", noting)
    spec, table = "expert:lookahead=false,wilds=true", SHORT | {"players": 3}
    result = tune(spec, ["lookahead=0:1", "risk=0:1"], against="greedy", trials=9, deals=6, **table)
    assert len(result["trials"]) == 4 and result["deals"] == 60
    assert len(seeds) == 3 and len(set.union(*seeds)) == 600

    def margin(agent):
        again = {"seed": result["confirmation_seed"], "deals": result["deals"]}
        rows = run_tournament(agents=["greedy", "greedy", agent], **table | again)["agents"]
        return next(row for row in rows if row["spec"] == agent)

    tuned, untuned = margin(result["best_spec"]), margin(spec)
    assert result["margin_ci"] == pytest.approx(tuned["adjusted_margin_ci"])
    assert result["gain"] == pytest.approx(tuned["adjusted_margin"] - untuned["adjusted_margin"])
    assert result["gain"] != 0


def test_a_stopped_run_carries_on_to_the_same_result(tmp_path, monkeypatch):
    flags = SHORT | {"trials": 12, "deals": 2}
    whole, flags = tune("planted", "x=0:10", **flags), flags | {"out": tmp_path}

    proposed, propose = [], search.propose

    def interrupt(ranges, trials, *others):
        proposed.append(len(trials))
        if proposed == [0, 8]:
            raise KeyboardInterrupt
        return propose(ranges, trials, *others)

    monkeypatch.setattr(search, "propose", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tune("planted", "x=0:10", **flags)
    assert tune("planted", "x=0:10", **flags) == whole and proposed == [0, 8, 8]
    longer = tune("planted", "x=0:10", **flags | {"trials": 13})
    assert longer["trials"][:12] == whole["trials"] and len(longer["trials"]) == 13

    monkeypatch.setattr(run, "play_match", None)
    assert tune("planted", "x=0:10", **flags | {"trials": 13}) == longer
    assert tune("planted", "x=0:10", **flags | {"trials": 2, "deals": None}) == longer
    before = contents(tmp_path)
    for spec, param, change, message in [
        ("planted", "x=0:9", {}, "its param.x"),
        ("planted:idle=1", "x=0:10", {}, "in the place of"),
        ("planted", "x=0:10", {"deals": 4}, "2 deals each"),
    ]:
        with pytest.raises(FiveCrownsError, match=message):
            tune(spec, param, **flags | change)
    assert contents(tmp_path) == before


def test_a_folder_tells_whole_numbers_from_others_and_warns_of_a_short_first_run(tmp_path):
    (tmp_path / "bot.py").write_text(FRAGILE)
    spec, flags = f"{tmp_path}/bot.py:Bot", SHORT | {"out": tmp_path / "class"}
    tune(spec, "depth=1:2", trials=1, deals=2, **flags)
    with pytest.raises(FiveCrownsError, match=r"param.depth is .*1, .*not .*1\.0"):
        tune(spec, "depth=1.0:2.0", trials=2, deals=2, **flags)

    def stop(text):
        raise KeyboardInterrupt(text)

    flags, watcher = SHORT | {"out": tmp_path / "short"}, Watcher()
    tune("expert", "risk=0:1", minutes=1e-9, **flags)
    watcher.warn = stop
    with pytest.raises(KeyboardInterrupt, match="keeps the 32 deals"):
        run_tuning(tuning_settings("expert", minutes=1000, **flags), watcher)


def test_the_sample_of_version_1_carries_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "tuning-v1", tmp_path / "run")
    stored = json.loads((folder / "trials.json").read_text())
    result = tune("expert", ["lookahead=0:1", "risk=0:1"], trials=3, out=folder, **SHORT)
    assert result["trials"][:2] == stored["trials"] and len(result["trials"]) == 3
    (folder / "trials.json").write_text(json.dumps(stored | {"version": 2}))
    with pytest.raises(FiveCrownsError, match="newer release"):
        tune("expert", ["lookahead=0:1", "risk=0:1"], trials=3, out=folder, **SHORT)


def test_a_clock_that_has_run_out_still_gives_a_confirmed_result():
    result = tune("expert", "risk=0:1", minutes=1e-9, **SHORT)
    assert len(result["trials"]) == 2 and result["deals"] >= 20


def test_the_command_claims_no_gain_and_counts_the_failures():
    flags = "--against random --trials 8 --deals 2 --workers 1 --no-luck --rules rules-short"
    ran = CliRunner().invoke(application(), ["tune", "idle", "--param", "x=0:1", *flags.split()])
    assert "idle:x=0.5, played just as idle did" in ran.stdout
    assert "failed and could not win" in ran.stdout and "x is too large" in ran.stdout


def test_a_class_that_crashes_plays_no_more_deals(tmp_path):
    (tmp_path / "bot.py").write_text(FRAGILE)
    candidates, settings = (
        [f"{tmp_path}/bot.py:Bot:depth=3", "greedy"],
        tuning_settings("greedy", param="x=0:1", **SHORT),
    )
    crash, twin = gauntlet.play_gauntlet(settings, candidates, 0, 10, None, Watcher())
    assert crash.cause.startswith("it faulted on 8 of 8 deals (crash: ZeroDivisionError")
    assert twin.margins.tolist() == [0] * 10


def test_a_classs_own_options_decide_what_is_whole(tmp_path):
    (tmp_path / "bot.py").write_text(FRAGILE)
    spec = f"{tmp_path}/bot.py:Bot"
    signature = signature_of(spec, 300)

    def whole(param, options=""):
        (only,) = search_space(parse_ranges(param), spec + options, signature).ranges.values()
        return only.whole

    assert whole("depth=1:5") and not whole("depth=1.0:5") and not whole("weight=1:5")
    assert not whole("depth=1:5", ":depth=1.5")
    for param, message in [("dept=1:5", "Did you mean 'depth'"), ("style=0:1", "only a number")]:
        with pytest.raises(FiveCrownsError, match=message):
            whole(param)
    assert search_space(parse_ranges("any=0:1"), spec, Signature({"x": Option()}, False))


def test_values_stay_in_their_range_and_keep_the_other_options():
    assert {Range(1, 3).at(share / 9) for share in range(10)} == {1, 2, 3}
    assert Range(1e-6, 1.0, log=True).at(0.5) == 0.001
    assert Range(0.123456789, 1.0).at(0) >= 0.123456789
    assert with_values("a/b.py:Bot:f=c:/d, x=1", {"x": 2.0}) == "a/b.py:Bot:f=c:/d,x=2.0"


@pytest.mark.parametrize(
    ("spec", "param", "flags", "message"),
    [
        ("mcts", "simulation=1:9", {}, "Did you mean 'simulations'"),
        ("idle", "x", {}, "NAME=LOW:HIGH"),
        ("idle", "x=1", {}, "NAME=LOW:HIGH"),
        ("idle", "x=1:0", {}, "low end must come first"),
        ("idle", "x=0:nan", {}, "must be numbers"),
        ("idle", "x=0:1:log", {}, "above 0"),
        ("idle", "x=0:1:2", {}, "only 'log'"),
        ("idle", ["x=0:1", "x=0:2"], {}, "two ranges"),
        ("idle", [], {}, "options to tune"),
        ("idle", "x=0:1", {"minutes": 0}, "minutes"),
        ("idle", "x=0:1", {"trials": 10**9}, "trials"),
        ("idle", "x=1:2", {}, "every trial failed.*too large"),
        ("idle", "x=0:1", {"against": "gredy"}, "Did you mean 'greedy'"),
        ("cmd:bot", "x=0:1", {}, "has no options"),
    ],
)
def test_bad_requests_are_refused(spec, param, flags, message):
    with pytest.raises(FiveCrownsError, match=message):
        tune(spec, param, **SHORT | flags)


def test_it_says_how_to_get_optuna(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(FiveCrownsError, match=r"pip install .*tune"):
        tune("expert", "risk=0:1")
