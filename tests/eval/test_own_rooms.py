"""A bot starts as it would alone, sees no deal twice, and is known by its files and moves."""

import subprocess
import sys

import pytest
from helpers import lay_out, needs_links, without_timing

import fivecrowns_env as fc
from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import compare, run_league, run_tournament, tune

SHORT = {"rules": {"rounds": [3, 4], "max_turns": 5}, "luck": False, "workers": 1, "seed": 1}
BOT = """
import os, pickle, random, time
from pathlib import Path
{top}

class Bot:
    def act(self, view):
        {move}
        return view.legal_actions[0]
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bot(move="pass", top=""):
    return BOT.format(move=move, top=top)


def own_row(results):
    return next(agent for agent in results["agents"] if agent["name"] != "greedy")


@pytest.mark.parametrize("spec", ["a, b/Mine.py", "a, b/Mine.py:Bot", "a, b"])
def test_a_bot_starts_as_python_would_start_it_in_its_folder(tmp_path, spec):
    top = "import enum\nclass Suit(enum.Enum): STARS = 1\nassert __name__ == 'Mine'"
    move = "pickle.loads(pickle.dumps(self)); open('data.txt'); Path('cache').write_text(str(view))"
    lay_out(tmp_path / "a, b", {"Mine.py": bot(move, top), "data.txt": "", "pyproject.toml": ""})
    keys = SHORT | {"agents": [spec, "greedy"], "deals": 2, "out": "out"}
    first = run_tournament(**keys)
    assert own_row(first)["faults"] == 0
    assert run_tournament(**keys) == first  # whatever it wrote
    assert (tmp_path / "a, b/cache").exists() == (spec != "a, b")


def test_the_same_bot_and_seed_give_the_same_games_though_it_seeds_nothing(tmp_path):
    move = (
        "return random.choice([fc.action(name) for name in set(map(fc.action_name, "
        "view.legal_actions))])"
    )
    lay_out(tmp_path, {"dice.py": bot(move, "import fivecrowns_env as fc")})
    keys = SHORT | {"agents": ["dice.py", "greedy"], "deals": 6}
    one, two = (without_timing(run_tournament(**keys | {"workers": n})) for n in (1, 2))
    assert one == two and own_row(one)["faults"] == 0


def test_a_choice_of_classes_is_stated_or_refused(tmp_path):
    lay_out(tmp_path, {"one.py": bot() + "class Trial(Bot): pass"})
    lay_out(tmp_path, {"two.py": bot() + "class A(Bot): pass\nclass B(Bot): pass"})
    results = run_tournament(agents=["one.py", "greedy"], deals=1, **SHORT)
    assert list(own_row(results)["classes"]) == ["Trial", "Bot"]
    with pytest.raises(fc.AgentError, match="2 agent classes: A, B"):
        make_agent("two.py")


@pytest.mark.parametrize(("players", "rivals"), [(2, ["greedy", "random"]), (3, ["greedy"] * 2)])
def test_no_process_is_given_a_deal_twice(tmp_path, players, rivals):
    move = """if not any(event.seat == view.seat for event in view.history):
            print(os.getpid(), view.seat, *sorted(view.hand), file=open("seen", "a"))"""
    lay_out(tmp_path, {"bot.py": bot(move)})
    keys = SHORT | {"rules": {"rounds": [13], "max_turns": 1, "tie_break": False}}
    run_tournament(agents=["bot.py", *rivals], players=players, deals=5, **keys)
    games = [fc.Game(fc.Rules.from_dict(keys["rules"]), players, deal_seed(1, n)) for n in range(5)]
    deals = {
        tuple(sorted(game.view(seat).hand)): number
        for number, game in enumerate(games)
        for seat in range(players)
    }
    lines = [line.split() for line in (tmp_path / "seen").read_text().splitlines()]
    seen = [(process, deals[tuple(hand)]) for process, _, *hand in lines]
    assert len(seen) == len(set(seen)) == 5 * players * (2 if players == 2 else 1)


def test_an_object_gets_fresh_deals_unless_told_otherwise():
    class Mine:
        def act(self, view):
            return view.legal_actions[0]

    keys = SHORT | {"max_deals": 2}
    assert compare(Mine(), "greedy", **keys)["fresh_deals"]
    assert not compare(Mine(), "greedy", fresh_deals=False, **keys)["fresh_deals"]
    assert not compare("expert", "greedy", **keys)["fresh_deals"]


def test_a_change_that_no_file_shows_is_seen_in_its_moves(tmp_path, monkeypatch):
    move = "return view.legal_actions[int(os.environ.get('PICK', 0))]"
    lay_out(tmp_path / "bots", {"bot.py": bot(move)})
    keys = {key: SHORT[key] for key in ("rules", "luck", "workers")} | {"deals": 3, "trust": True}

    def played():
        results = run_league("bots", "out", ["greedy"], **keys)
        return results["games_played"], own_row(results)["margin"]

    games, margin = played()
    assert (games, played()) == (6, (0, margin))
    monkeypatch.setenv("PICK", "-1")
    assert [played()[0], played()[0]] == [6, 0]
    monkeypatch.delenv("PICK")
    assert played() == (0, margin)


def test_a_bot_that_never_repeats_itself_keeps_its_games(tmp_path):
    lay_out(tmp_path, {"bot.py": bot("return random.SystemRandom().choice(view.legal_actions)")})
    keys = SHORT | {"agents": ["bot.py", "greedy"], "deals": 4, "out": "out"}
    assert run_tournament(**keys) == run_tournament(**keys)


def test_a_resubmission_changes_nothing_in_that_run(tmp_path):
    move = f"Path({str(tmp_path / 'mine/bot.py')!r}).write_text('broken(')"
    lay_out(tmp_path, {"mine/bot.py": bot(move)})
    assert own_row(run_tournament(agents=["mine", "greedy"], deals=3, **SHORT))["faults"] == 0


def test_a_timeout_says_where_the_bot_was(tmp_path):
    lay_out(tmp_path, {"slow.py": bot("time.sleep(9)")})
    results = run_tournament(agents=["slow.py", "greedy"], deals=1, move_seconds=0.2, **SHORT)
    assert "(slow.py, line 8)" in own_row(results)["first_faults"][0]["cause"]


def test_a_bot_with_a_memory_keeps_its_games_when_the_field_changes(tmp_path):
    move = "return DICE.choice(view.legal_actions)"
    lay_out(tmp_path / "bots", {"bot.py": bot(move, "DICE = random.Random(1)")})
    keys = {"rules": SHORT["rules"], "luck": False, "workers": 1, "deals": 1, "trust": True}
    run_league("bots", "out", ["greedy", "random"], **keys)
    for _ in range(2):
        assert run_league("bots", "out", ["random"], **keys)["games_played"] == 0


@needs_links
def test_a_copy_has_empty_folders_and_both_names_of_a_linked_one(tmp_path):
    move = "open('logs/x', 'w'); open('v2/w'); open('current/w')"
    lay_out(tmp_path / "mine", {"bot.py": bot(move), "logs/.gitkeep": "", "v2/w": ""})
    (tmp_path / "mine/current").symlink_to("v2")
    (tmp_path / "mine/v2/up").symlink_to("..")
    assert own_row(run_tournament(agents=["mine", "greedy"], deals=1, **SHORT))["faults"] == 0


def test_a_pickle_that_the_bot_saved_as_a_script_loads(tmp_path):
    top = "class Model: pass\nif __name__ == '__main__': pickle.dump(Model(), open('m', 'wb'))"
    lay_out(tmp_path, {"bot.py": bot("pickle.load(open('m', 'rb'))", top)})
    subprocess.run([sys.executable, "bot.py"], check=True)
    assert own_row(run_tournament(agents=["bot.py", "greedy"], deals=1, **SHORT))["faults"] == 0


def test_tune_refuses_a_bot_whose_moves_have_changed(tmp_path):
    source = bot("return view.legal_actions[int(open('w').read())]")
    lay_out(tmp_path, {"bot.py": source + "    def __init__(self, x=0): ...", "w": "0"})
    keys = SHORT | {"against": "greedy", "trials": 2, "deals": 2, "out": "out"}
    assert (
        tune("bot.py", {"x": (0, 1)}, **keys)["best"]
        == tune("bot.py", {"x": (0, 1)}, **keys)["best"]
    )
    (tmp_path / "w").write_text("-1")
    with pytest.raises(fc.FileError, match="it makes other moves"):
        tune("bot.py", {"x": (0, 1)}, **keys)
