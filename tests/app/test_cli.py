import os
import subprocess
import sys

import pytest
from helpers import ROOT, SAMPLES, cli, cli_json, dealt, named, play, without_timing

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import advise, compare, run_tournament
from fivecrowns_env.results import SeatFault


def python(source, **options):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, **options)


def test_score():
    expected = {"points": 13, "melds": [["9D", "7C", "JD"]], "loose": ["KS"]}
    assert cli_json("score", "--wild", 7, "9♦,", "7c", "JD KS") == expected
    assert "points: 13" in cli("score", "--wild", 7, "9D", "7C", "JD", "KS").stdout


def test_odds():
    assert "10.5" in cli("odds", "--deals", 1000).stdout.splitlines()[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score --wild 3 9X", "unknown card '9X'"),
        ("score --wild 3 --rules three-thirten 9H", "Did you mean 'three-thirteen'"),
        ("tournament --agents gredy", "Did you mean 'greedy'"),
        ("tournament --players 9", "from 2 to 8"),
        ("tournament --deals 0", "deals should be greater"),
        ("tournament --move-seconds nan", "move_seconds"),
        ("tournament quik", "Did you mean 'quick'"),
        ("tournament typo.toml", "Did you mean 'deals'"),
        ("tournament --out typo.toml", "cannot use"),
        ("compare greedy random --alpha 2", "alpha"),
        ("train --out run --minutes 1 --steps 1", "not both"),
        ("replay typo.toml", "line 1, column 1"),
        ("play --games typo.toml", "not a folder"),
        ("advise --wild 3 --hand KD,KD,4S --discards KD", "3 copies of KD"),
        ("advise --wild 3 --hand KD,KD,4S --discards 5S --known 8S", "SEAT:CARDS"),
        ("play --against nobody.py:Bot", "cannot find"),
    ],
)
def test_bad_input_exits_with_two_and_names_the_cause(tmp_path, arguments, message):
    (tmp_path / "typo.toml").write_text("deal = 5")
    assert message in cli(*arguments.split(), status=2, cwd=tmp_path).stderr


def flags(settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def test_tournament_passes_on_its_flags():
    settings = {"rules": "three-thirteen", "players": 3, "deals": 2, "seed": 5, "workers": 1}
    settings["format"] = "gauntlet"
    printed = cli_json("tournament", "--agents=expert", "--agents=greedy", *flags(settings))
    expected = run_tournament(agents=["expert", "greedy"], **settings)
    assert without_timing(printed) == without_timing(expected)


def test_compare_passes_on_its_flags_and_prints_the_verdict():
    settings = {"rules": "three-thirteen", "players": 3, "seed": 5, "workers": 1}
    settings |= {"smallest": 40, "alpha": 0.01, "beta": 0.2, "max_deals": 60}
    result = compare("greedy", "random", **settings)
    assert (result["verdict"], result["games"]) == ("better", 3 * result["deals"])
    assert cli_json("compare", "greedy", "random", *flags(settings)) == result
    text = cli("compare", "greedy", "random", "--details", *flags(settings)).stdout
    assert text.startswith("greedy is better than random by")
    assert f"  {result['adjusted_margin']:.1f} [" in text
    assert f"As played, greedy has a margin of {result['margin']:.1f} [" in text
    assert "at most 1% of the time, and misses 40 points a game at most 20%" in text


def test_only_training_needs_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    agents = ["--agents", "champion", "--agents", "ppo", "--deals", 1, "--workers", 1]
    assert (
        "ppo" in cli("tournament", *agents, env=os.environ | {"PYTHONPATH": str(tmp_path)}).stdout
    )
    source = "import sys; sys.modules['torch'] = None; sys.argv += ['train', '--out', 'run']"
    refusal = python(f"{source}; import fivecrowns_env.__main__", cwd=tmp_path)
    assert refusal.returncode == 2 and "pip install" in refusal.stderr


def test_another_process_plays_the_same_game_from_the_cache():
    arguments = [
        "tournament",
        "--agents",
        "mcts",
        "--agents",
        "random",
        "--deals",
        1,
        "--workers",
        1,
        "--json",
        "--seed=0",
    ]
    first = cli(*arguments)
    second = cli(*arguments, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert "Compiling" not in second.stderr
    assert first.stdout.split('"timing"')[0] == second.stdout.split('"timing"')[0]


@pytest.mark.slow
def test_it_compiles_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    result = cli(
        "score", "--wild", 3, "KS", env=os.environ | {"NUMBA_CACHE_DIR": f"{tmp_path}/file/cache"}
    )
    assert "Compiling" in result.stderr and "points: 13" in result.stdout


@pytest.mark.parametrize("name", ["agents", "app", "configs", "eval", "train"])
def test_the_short_package_names_refuse_to_load(name):
    assert f"as fivecrowns_env.{name}" in python(f"import {name}", cwd=ROOT).stderr


def test_replay_prints_a_checked_game():
    game = fc.Game.load(SAMPLES / "game-v1.json")
    output = cli("replay", SAMPLES / "game-v1.json").stdout
    assert output.count(", from ") == len(game.actions) // 2
    assert f"seat 3 {game.totals[3]}" in output


def test_analysis_finds_a_blunder_and_its_cost(tmp_path):
    game = play(dealt("7S 7H 7D", "JK 4S 9H", then="KD"), "take, discard KD, draw")
    kept = list(game.view().hand)
    kept.remove("4S")
    loss = fc.score(kept, 3).points - fc.best_discard(game.view().hand, 3)[1].points
    play(game, "discard 4S").save(tmp_path / "game.json")
    output = cli("replay", tmp_path / "game.json", "--analyse").stdout
    assert f"{loss}.0 +-0.0  round 1, move 4, seat 1: discard 4S." in output
    assert "discard 4S. Misplayed the last turn. Better: discard JK." in output


def test_a_whole_game_in_the_terminal(tmp_path):
    (tmp_path / "short.toml").write_text("rounds = [3, 4]")
    game, greedy = fc.Game(tmp_path / "short.toml", 2, seed=4), make_agent("greedy")
    typed = ["nonsense", "", "hint"]
    while not game.over:
        action = greedy.act(game.view())
        if game.player == 0:
            typed.append({0: "d", 1: "T"}.get(action) or fc.action_name(action).split()[1].lower())
        game.apply(action)
    arguments = ["play", "--terminal", "--against", "greedy", "--rules", "short.toml", "--seed", 4]
    arguments += ["--games", "kept"]
    output = cli(*arguments, "--save", "game.json", input="\n".join(typed), cwd=tmp_path).stdout
    assert f"Totals: You {game.totals[0]}, greedy {game.totals[1]}" in output
    assert "unknown action 'nonsense'" in output and "Higher is better" in output
    assert fc.Game.load(tmp_path / "game.json").actions == game.actions
    (kept,) = (tmp_path / "kept").iterdir()
    assert fc.Game.load(kept).actions == game.actions and "You: a margin of" in output
    assert "left the game" in cli(*arguments, input="", cwd=tmp_path).stdout


def test_advise_passes_on_the_position_and_says_what_it_assumed():
    arguments = ["advise", "--wild=3", "--hand=9h 10h kd", "--discards=4D,J♥", "--players=3"]
    arguments += ["--known=2:8S", "--known=2:8H", "--went-out=1"]
    moves = cli_json(*arguments)["moves"]
    facts = {"players": 3, "known": {2: "8S 8H"}, "went_out": 1}
    view = fc.View.from_position(wild=3, hand="9H 10H KD", discards="4D JH", **facts)
    expected = [(fc.action_name(m.action), m.value, m.error) for m in advise(view)]
    assert [(m["action"], m["value"], m["error"]) for m in moves] == expected
    output = cli(*arguments).stdout
    assert output.startswith("Best: take JH.") and "Assumed:" in output
    assert cli(*arguments, "--wild=3s").stdout == output
    assert "in quotes" in cli("advise", "--wild=3", "--hand", "9H", "10H", status=2).stderr


def test_the_terminal_and_a_printed_replay_tell_of_a_false_declaration_and_a_fault(tmp_path):
    (tmp_path / "rules.toml").write_text('rounds = [9]\ndeclare = "manual"\nmax_turns = 2')
    (tmp_path / "bot.py").write_text("class Bot:\n def act(self, view): raise KeyError('oops')")
    card, arguments = (
        fc.Game({"rounds": [9]}).view().hand,
        ["--seed=0", "--no-keep", "--save=g.json"],
    )
    arguments += ["--terminal", "--against=bot.py:Bot", "--rules=rules.toml"]
    typed = f"d\ndeclare {card[0]}\nd\n{card[1]}"
    played = cli("play", *arguments, input=typed, cwd=tmp_path).stdout
    replayed = cli("replay", "g.json", cwd=tmp_path).stdout
    for output in (played, replayed):
        assert "is false: it costs 20 points" in output and "for declaring falsely" in output
        assert "failed at move 3" in output and "Won by: You\n" in output
    assert played.index("oops") > played.index("within the turn limit")
    for output in (played, replayed):
        assert output.count("bot.py:Bot: d") == output.count("place of bot.py:Bot: d")
        assert "place of bot.py:Bot:" in output and "bot.py:Bot (forfeited)" in output
    cut_short = named(fc.Game(), ["a", "b"], {0: SeatFault(0, "crash", "oops")})
    cut_short.save(tmp_path / "cut.json")
    assert "failed at move 1" in cli("replay", "cut.json", cwd=tmp_path).stdout
    arguments.remove("--no-keep")
    assert "oops" not in cli("play", *arguments, input=f"d\n{card[0]}\nq", cwd=tmp_path).stdout
