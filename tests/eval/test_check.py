import json
import re
import runpy
import shlex

import pytest
from helpers import ROOT, cli, cli_json, confining, dealt, lay_out, play

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.coach.reasons import kind_of
from fivecrowns_env.eval import check_bot, compare, review, run_tournament, stored_games

FLAWED = ROOT / "benchmarks" / "flawed_masters.py"
SHORT = {"rounds": [3, 4]}
PLAIN = """
from fivecrowns_env.agents import make_agent
class Bot:
    def __init__(self):
        self.greedy = make_agent("greedy")
    def act(self, view):
        {}
        return self.greedy.act(view)
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("flaw", ["bad_take", "missed_take", "threw_wild", "last_turn"])
@pytest.mark.slow
def test_a_planted_flaw_comes_first_with_about_its_cost(flaw):
    first = check_bot(f"{FLAWED}:Flawed:flaw={flaw}", debug=True)["mistakes"][0]
    bot = runpy.run_path(FLAWED)["Flawed"](flaw)
    worse = run_tournament(agents=[bot, "master"], deals=100, fresh_deals=False)["agents"][1]
    assert first["kind"] == flaw
    assert 0.5 < first["points"] / worse["behind_leader"] < 2
    assert first["examples"]
    for example in first["examples"]:
        view = eval(example["position"], {"fc": fc})
        assert list(view.hand) == example["hand"]
        assert fc.action_name(make_agent("master").act(view)) != example["played"]


@pytest.mark.parametrize("players", [2, 4])
def test_it_finds_nothing_in_master(players):
    results = check_bot("master", players=players)
    assert (results["mistakes"], results["given_up"], results["faults"]) == ([], 0, 0)


@pytest.mark.parametrize(
    ("hand", "drawn", "played", "better", "kind"),
    [
        ("9H 10H JH 5S KD", "3C", "discard 5S", "discard KD", "threw_wild"),
        ("9H 10H JH QH KH", "3C", "discard KH", "declare 3C", "missed_out"),
        ("9H 10H JH 4S KD", "3C", "discard JH", "discard KD", "broke_meld"),
        ("9H 10H JH 4S KD", "3C", "discard 3C", "discard KD", "kept_points"),
        ("KH KS 8H 4S 7D", "3C", "discard KH", "discard 8H", "broke_pair"),
        ("KH KS 8H 4S 7D", "3C", "declare 8H", "discard 8H", "false_declare"),
        ("9H 10H JH QH KH", "3C", "discard 3C", "declare 3C", "missed_out"),
    ],
)
def test_each_discard_has_its_kind(hand, drawn, played, better, kind):
    game = play(dealt(hand, "3T 4T 6S 8C QD", then=f"7T {drawn}", declare="manual"), "draw")
    assert kind_of(game.view(), fc.action(better), fc.action(played)) == kind


@pytest.mark.slow
def test_the_starter_gains_by_its_first_advice(tmp_path):
    next_command = cli("new").stdout.splitlines()[-1].split()
    assert "exists already" in cli("new", status=2).stderr
    screen = cli(*next_command[1:], "--seed=0").stdout
    assert f"1. {KINDS['bad_take'].title}" in screen and "its class Bot" in screen
    assert "favours master" in " ".join(screen.split()) and len(screen.splitlines()) <= 32
    starter = (tmp_path / "bot.py").read_text()
    advised = starter.replace(
        "after.points < now.points", "(card.is_wild(view.wild) or card not in after.loose)"
    )
    (tmp_path / "advised.py").write_text(advised)
    assert compare("advised.py", "bot.py", workers=1)["verdict"] == "better"


def test_a_fault_has_its_line_and_position_and_the_command_repeats_it(tmp_path):
    crash = "assert 'KD' not in view.hand or random.random() < 0.8"
    lay_out(
        tmp_path, {"bot.py": "import random" + PLAIN.format(crash), "r.toml": "rounds = [3, 4]"}
    )
    screen = cli("check", "bot.py", "--rules", "r.toml", status=1).stdout
    assert "AssertionError: (bot.py, line 7)" in " ".join(screen.split())
    assert "KD" in eval(re.search("view = (.*)", screen)[1], {"fc": fc}).hand
    again = cli(
        *shlex.split(re.search("To repeat it: fivecrowns (.*)", screen)[1]),
        "--json",
        status=1,
        traceback=True,
    )
    assert f'{tmp_path / "bot.py"}", line 7' in again.stderr
    fault = json.loads(again.stdout)["first_faults"][0]
    assert f"Game {fault['game']}, move {len(fault['actions']) + 1}:" in " ".join(screen.split())


def test_a_breakpoint_and_prints_reach_the_user(tmp_path):
    lay_out(tmp_path, {"bot.py": PLAIN.format("print('thinking'); breakpoint()")})
    printed = cli("check", "bot.py", "--debug", input="p view.wild + 100\nq\n", status=130).stdout
    assert "thinking" in printed and "103" in printed


@pytest.mark.parametrize(
    ("text", "cause"), [("def act(:", "SyntaxError"), ("x = 1", "no class"), (None, "cannot find")]
)
def test_a_bot_that_cannot_start_exits_with_one(tmp_path, text, cause):
    lay_out(tmp_path, {"bot.py": text} if text else {})
    results = cli_json("check", "bot.py", status=1)
    assert cause in results["first_faults"][0]["cause"]
    assert (results["faults"], results["margin"], results["mistakes"]) == (1, None, [])


@confining
def test_it_is_confined_as_in_a_league(tmp_path):
    peek = f"open({str(tmp_path / 'secret.txt')!r})"
    lay_out(tmp_path, {"bot.py": PLAIN.format(peek), "secret.txt": ""})
    assert "PermissionError" in check_bot("bot.py", rules=SHORT)["first_faults"][0]["cause"]
    assert not check_bot("bot.py", rules=SHORT, trust=True)["faults"]


@confining
def test_time_and_memory_near_their_limits_are_told(tmp_path):
    heavy = "import time\nHELD, SLOW = b'x' * 300_000_000, [0.6]"
    lay_out(tmp_path, {"bot.py": heavy + PLAIN.format("time.sleep(SLOW.pop() if SLOW else 0)")})
    near = check_bot("bot.py", rules=SHORT, games=2, move_seconds=1.1, memory=700)["near_limits"]
    assert [line.split()[1] for line in near] == ["slowest", "memory"]
    assert not check_bot("bot.py", rules=SHORT, games=2)["near_limits"]


def test_logs_mark_the_game_and_the_move_and_reports_show_the_kinds(tmp_path):
    lay_out(tmp_path, {"bot.py": PLAIN.format("print(*view.hand)")})
    results = check_bot("bot.py", rules={"rounds": [7]}, games=10, out="out")
    (log,) = (tmp_path / "out" / "logs").iterdir()
    marked = re.findall(r"\[game (\d+), move (\d+)]\n(.*)", log.read_text())
    games = [each.game for each in stored_games("out")]
    assert 2 * len(marked) == len(log.read_text().splitlines()) > 40
    for number, move, hand in marked:
        again = fc.Game(games[0].rules, seed=games[int(number)]._seed)
        for action in games[int(number)].actions[: int(move) - 1]:
            again.apply(action)
        assert " ".join(again.view().hand) == hand
    first = results["mistakes"][0]
    shown = f"{first['title']}: {first['points']:.1f} points a game"
    assert shown in (tmp_path / "out" / "report.html").read_text()
    seats = [review(game, search=False)["seats"][game.names.index("bot.py")] for game in games]
    reviewed = [k["points"] for seat in seats for k in seat["kinds"] if k["kind"] == first["kind"]]
    assert sum(reviewed) / 10 == pytest.approx(first["points"], abs=0.05)
