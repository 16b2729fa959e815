import itertools
import json
import math
import re
import secrets
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from helpers import COMMAND, SAMPLES, cli, needs_links, posix_only, wait_until, with_names

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import run_league, run_tournament
from fivecrowns_env.eval.league.draw import further_lineups
from fivecrowns_env.eval.runs.matches import seat_cache
from fivecrowns_env.eval.runs.matches.job_order import waves
from fivecrowns_env.eval.runs.storage.logs import file_stem
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.play import seat

SHORT = {"rounds": [3, 4], "max_turns": 8}
PLAIN = "class Bot:\n    def act(self, view):\n        return view.legal_actions[0]\n"
PROGRAM = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["type"] == "hello":
        print('{"protocol": 1}', flush=True)
    elif message["type"] == "act":
        print(json.dumps({"action": message["view"]["legal_actions"][-1]}), flush=True)
"""
CRASHING = """
class Bot:
    def reset(self, seed):
        self.seed = seed

    def act(self, view):
        print("<b>thinking</b>")
        return {}[self.seed]
"""


def enter(folder, **specs):
    for name, spec in specs.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "bot.toml").write_text(f"spec = '{spec}'")
    return folder


@pytest.fixture
def league(tmp_path, monkeypatch):
    """Runs the league of `tmp_path/bots`. Without `pages`, it skips the slow plots and replays."""

    def run(out="league", pages=False, **keys):
        with monkeypatch.context() as patch:
            if not pages:
                name = "fivecrowns_env.eval.classroom.report.write_pages"
                patch.setattr(name, lambda *_: None)
            keys = {"rules": SHORT, "deals": 2, "workers": 1} | keys
            return run_league(tmp_path / "bots", tmp_path / out, **keys)

    return run


def games_in(folder):
    """The seats' names and the seed of each game."""
    with open_results(folder) as store:
        names = store.schedule.names
        return {
            (tuple(names[each] for each in outcome["entrant"]), int(seed))
            for deal in store.counted_deals()
            for outcome, seed in zip(deal.outcomes, deal.seeds, strict=True)
        }


@pytest.mark.parametrize(("players", "count", "lineups"), [(2, 5, None), (4, 9, 8)])
def test_only_new_and_changed_bots_play(league, tmp_path, players, count, lineups):
    bots = enter(tmp_path / "bots", **{f"b{n}": "greedy" for n in range(1, count + 1)})
    keys, out = {"players": players, "lineups": lineups}, tmp_path / "league"
    first, original = league(**keys), games_in(out)
    assert len(first["agents"]) == count  # identical files are separate entries
    assert first["games_played"] == first["games"] == len({seed for _, seed in original})
    assert league(**keys) == first | {"games_played": 0}

    enter(bots, b2="random")
    edited, games = league(**keys), games_in(out)
    assert original - games == {game for game in original if "b2" in game[0]}
    assert edited["games_played"] == len(games - original) == len(original - games)
    assert edited["agents"][-1]["name"] == "b2"

    enter(bots, a="expert")  # it sorts first, so every other entrant's number moves
    joined, more = league(**keys), games_in(out)
    assert more > games and all("a" in names for names, _ in more - games)
    assert joined["games_played"] == len(more - games)
    assert joined["agents"][-1]["name"] == "b2"

    shutil.rmtree(bots / "a")
    enter(bots, b2="greedy")
    assert league(**keys) == first | {"games_played": 0}
    assert league(**keys, deals=3)["games_played"] == first["games"] // 2
    # The budgets are kept.
    assert league(players=players, deals=None)["games"] == first["games"] * 3 // 2
    with pytest.warns(UserWarning, match="had 3 deals, and only the first 2 count"):
        limited = league(**keys, deals=2, limits={"b2": 9})
    assert limited["games_played"] == edited["games_played"]


def test_the_figures_are_those_of_the_games_replayed(league, tmp_path):
    bots = enter(tmp_path / "bots", m="greedy", n="random", z="expert")
    league(players=3)
    enter(bots, a="random", p="greedy")
    results, margins = league(players=3), Counter()
    with open_results(tmp_path / "league") as store:
        for number in range(results["games"]):
            game, names = with_names(store, number)
            for name, total in zip(names, game.totals, strict=True):
                margins[name] += (sum(game.totals) - 3 * total) / 2
            again = fc.Game(SHORT, 3, game._seed)
            for action in game.actions:  # each name is on the seat that its bot played
                if names[again.view().seat] in ("m", "p"):
                    assert make_agent("greedy").act(again.view()) == action
                again.apply(action)
    for agent in results["agents"]:
        assert agent["margin"] == pytest.approx(margins[agent["name"]] / agent["games"])
    assert {agent["name"] for agent in results["agents"][-2:]} == {"a", "n"}


def test_the_key_decides_the_deals_and_stays_secret(league, tmp_path, monkeypatch):
    monkeypatch.setattr("fivecrowns_env.eval.runs.storage.opening.secrets", secrets)
    enter(tmp_path / "bots", a="greedy", b="random")
    out = tmp_path / "league"
    league(pages=True)
    league("other")
    assert games_in(out).isdisjoint(games_in(tmp_path / "other"))
    key = (out / "secret.key").read_text().strip()
    for file in out.rglob("*"):
        if file.is_file() and file.name != "secret.key":
            assert key.encode() not in file.read_bytes()
            assert bytes.fromhex(key) not in file.read_bytes()
    shutil.copy(tmp_path / "other" / "secret.key", out)
    with pytest.raises(fc.FiveCrownsError, match="another league's key"):
        league()
    (out / "secret.key").unlink()
    with pytest.raises(fc.FiveCrownsError, match=r"secret\.key is missing.*Restore"):
        league()


def test_entries_are_found_as_students_hand_them_in(tmp_path):
    files = {
        "ann.py": "class A:\n  def act(s, v): ...\nclass Ann(A): ...\nclass E(OSError): ...",
        "ann/bot.py": PLAIN,
        "ann/pyproject.toml": "[project]",
        "bo.py": "from _lib import Bot\nclass Bo(Bot): ...",
        "_lib.py": PLAIN,
        "shouting/bot.TOML": "spec = 'Mine.py'",
        "shouting/Mine.py": "from real import Bot",
        "shouting/real.py": PLAIN,
        "cy/entry.toml": "spec = 'cy.py:Cy:depth=2'",
        "cy/cy.py": PLAIN.replace("Bot:", "Cy:\n    def __init__(self, depth): ..."),
        "di.toml": "spec = 'expert:risk=false'",
        "expert.py": "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "net.safetensors": "",
        "two.py": PLAIN + PLAIN.replace("Bot", "Other"),
        "typo.py": "\nclass Bot(:",
        "none.py": "x = 1",
        "empty/notes.txt": "",
        "long.toml": "spec = 'mcts:seconds=600'",
        "wrong.toml": "spek = 'expert'",
        **dict.fromkeys([".DS_Store", "._ann.py", "__pycache__/a.pyc", "_shared.py"], ""),
        **dict.fromkeys(["late.zip", "notes.pdf"], ""),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    results = run_league(tmp_path, tmp_path / "league", ["expert"], rules=SHORT, deals=1, workers=1)
    assert {agent["name"]: list(agent["classes"]) for agent in results["agents"]} == {
        "ann.py": ["Ann", "A"],
        "ann": ["Bot"],
        "bo": ["Bo"],
        "cy": ["Cy"],
        "di.toml": [],
        "expert": [],
        "expert.py": ["Bot"],
        "shouting": ["Bot"],
    }
    causes = {"two": "Bot, Other", "typo": "line 2", "none": "no class", "empty": "notes.txt"}
    causes |= {"wrong.toml": "Did you mean 'spec'", "long.toml": "at most 1"}
    causes |= {"net.safetensors": "net.safetensors"}
    causes |= {"late.zip": "zip"}
    rejected = {entry["name"]: entry["cause"] for entry in results["rejected"]}
    assert rejected.keys() == causes.keys()
    for name, words in causes.items():
        assert words in rejected[name], name
    assert results["ignored"] == ["notes.pdf"]


def test_broken_entries_are_listed_and_an_author_gets_a_page(league, tmp_path):
    bots = enter(tmp_path / "bots", x="greedy", y="expert", misspelt="greddy")
    (bots / "lacking.py").write_text("import not_installed\n" + PLAIN)
    (bots / "r&d.py").write_text(CRASHING)
    league(deals=1, pages=True, forfeit=1000)
    (bots / "lacking.py").unlink()
    results = league(agents=["random"], deals=1, pages=True)  # this moves the entrants' numbers
    assert [entry["name"] for entry in results["rejected"]] == ["misspelt"]
    crashing, out = results["agents"][-1], tmp_path / "league"
    assert (crashing["name"], crashing["faults"], results["games_played"]) == ("r&d", 6, 6)
    assert [agent["faults"] + len(agent["first_faults"]) for agent in results["agents"][:3]] == [
        0
    ] * 3
    page = (out / "bots" / f"{file_stem('r&d')}.html").read_text()
    assert "&lt;b&gt;thinking" in page and "3 of 3" in page and "4 of 4" in page
    for fault in crashing["first_faults"]:
        assert f"agent seed {fault['cause'].split()[1]})" in page  # the key that it lacked
    assert "seed" not in json.dumps(results) + (out / "results.json").read_text()
    assert crashing["fitted_margin"] <= -1000
    assert "Weakest rounds" not in page and crashing["rounds"][0]["mean_points"] is None
    report = (out / "report.html").read_text()
    assert re.search(r'<body>\s*<p class="answer">[^<]*\by\b', report)
    assert f'href="bots/{file_stem("y")}.html"' in report.partition("</table>")[0]
    assert "Did you mean" in (out / "report.html").read_text()
    assert not (out / "bots" / f"{file_stem('lacking')}.html").exists()
    for file in [out / "report.html", *(out / "bots").iterdir()]:
        for link in file.read_text().split('<a href="')[1:]:
            assert (file.parent / link.split('"')[0].split("#")[0]).is_file()


@posix_only
def test_a_league_in_which_nobody_prints_is_published(league, tmp_path):
    enter(tmp_path / "bots", a="greedy", b="random")
    league(deals=1, pages=True)
    shutil.rmtree(public := tmp_path / "league" / "public")
    league(deals=1, pages=True)
    assert (public / "index.html").is_file()


@needs_links
def test_no_one_entry_stops_the_league(league, tmp_path):
    bots, count = enter(tmp_path / "bots", a="greedy", z="expert"), tmp_path / "starts.log"
    once = f"import os\nos.mkdir({str(count)!r})\n"
    (bots / "once.py").write_text(once + PLAIN)
    (bots / "writer.py").write_text(
        PLAIN.replace("return", "open('notes', 'a').write('x'); return")
    )
    (bots / "loop.py").symlink_to("loop.py")
    enter(bots, home="~nobody-here/model.safetensors")
    with pytest.warns(UserWarning, match="goes on without"):
        results = league(trust=True)
    assert {agent["name"] for agent in results["agents"]} == {"a", "z", "writer"}
    causes = {entry["name"]: entry["cause"] for entry in results["rejected"]}
    assert causes.keys() == {"home", "loop", "once"}
    assert causes["once"].startswith("it no longer starts: cannot import once.py: FileExists")
    assert "make_agent" not in causes["once"]


@posix_only
@pytest.mark.filterwarnings("ignore:The league had")
def test_a_killed_league_ends_with_the_same_table(league, tmp_path):
    enter(tmp_path / "bots", a="greedy", b="expert", c="random")
    keys = {"rules": "rules-short", "luck": False}
    league(deals=1, **keys)
    out = shutil.copytree(tmp_path / "league", tmp_path / "killed")
    flags = [
        "--rules",
        "rules-short",
        "--no-luck",
        "--workers",
        "1",
        "--deals",
        "1000000",
        "--trust",
    ]
    command = [*COMMAND, "league", tmp_path / "bots", "--out", out, *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: (out / "results.sqlite").stat().st_size > 150_000)
        process.kill()
    resumed, whole = league("killed", deals=2000, **keys), league(deals=2000, **keys)
    assert resumed["games_played"] < whole["games_played"]
    assert resumed["agents"] == whole["agents"]


def test_a_league_that_cannot_be_played_says_why(tmp_path):
    (tmp_path / "typo.py").write_text("class (")
    flags = "--out", tmp_path / "out", "--agents=greedy", "--baseline-deals=0", "--trust"
    error = cli("league", tmp_path, *flags, status=2).stderr
    assert "needs as many entries" in error and "typo.py, line 1" in error


def test_the_stored_league_opens_and_carries_on(league, tmp_path):
    shutil.copytree(SAMPLES / "league-v1", tmp_path / "league")
    enter(tmp_path / "bots", ann="greedy", bo="expert")
    with open_results(tmp_path / "league") as store:
        assert with_names(store, 3)[0].over
        assert {row["name"] for row in store.history()[0]["standings"]} == {"ann", "bo"}
    assert league()["games_played"] == 0


@pytest.mark.parametrize(("entrants", "players"), [(25, 4), (9, 3), (8, 4), (40, 7)])
def test_drawn_lineups_are_balanced(entrants, players):
    drawn = further_lineups(entrants, players, 24, [], range(entrants), 0)
    assert len(set(drawn)) == len(drawn)
    games = Counter(itertools.chain(*drawn))
    assert len(games) == entrants and 24 <= min(games.values()) <= max(games.values()) <= 27
    met = Counter(pair for each in drawn for pair in itertools.combinations(each, 2))
    assert len(met) == math.comb(entrants, 2) and max(met.values()) - min(met.values()) <= 3


def test_a_bot_whose_opponents_have_left_gets_new_lineups():
    drawn = [(1, 2, 3)]
    added = further_lineups(12, 3, 6, drawn, [], 0)
    assert min(Counter(itertools.chain(*drawn, *added)).values()) == 6


@pytest.mark.parametrize("players", [2, 4])
def test_no_wave_needs_more_bots_than_may_run(players):
    tables, bots = list(itertools.combinations(range(16), players)), range(2, 16)
    groups = waves(tables, bots, 8)
    assert sorted(itertools.chain(*groups)) == list(range(len(tables)))
    for group in groups:
        assert len({each for number in group for each in tables[number]} & {*bots}) <= 8


@pytest.mark.slow
def test_live_bots_are_capped_and_the_results_are_the_same(monkeypatch, tmp_path):
    (tmp_path / "bot.py").write_text(PROGRAM)
    bots, live, start = [f"cmd:{sys.executable} -S {tmp_path / 'bot.py'}"] * 7, [], seat.start_again

    def counting(spec, bot):
        kept = seat_cache._cache.seats.values()
        live.append(sum(each.has_process for each in kept))
        return start(spec, bot)

    monkeypatch.setattr(seat, "start_again", counting)
    keys = {"agents": bots, "rules": SHORT, "deals": 2, "workers": 1, "luck": False, "seed": 0}
    capped = run_tournament(live_bots=4, **keys)
    assert max(live) == 4 and len(live) < 21 * 8  # as it would be with a start for each game
    assert not any(agent["faults"] for agent in capped["agents"])
    assert capped["agents"] == run_tournament(**keys)["agents"]
