import ctypes
import json
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent, specs
from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.outcomes import figures_type
from fivecrowns_env.eval.runs.schedule import Schedule, every_lineup
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.config import training_settings

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"
PRESETS = ["five-crowns", "three-thirteen", "three-thirteen-classic"]
BUILT_IN = list(specs.BUILT_IN)
COMMAND = [sys.executable, str(ROOT / "tests" / "seeded_command.py")]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or modes")
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="few users may make links there")
IS_WINE = sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def not_under_wine(lack):
    """For a test that Wine fails without any code of ours, and that Windows should pass."""
    return pytest.mark.skipif(IS_WINE, reason=f"under Wine, {lack}")


needs_gloo = not_under_wine("torch.distributed's all_reduce never returns")
needs_dask = not_under_wine("Dask's scheduler never finishes calibrating its clock")
confining = pytest.mark.skipif(bool(why_unconfinable()), reason=str(why_unconfinable()))

MELD_RULES = {
    "decks": st.integers(1, 3),
    "jokers": st.sampled_from([0, 1, 3, 10]),
    "flush": st.booleans(),
    "max_wilds": st.sampled_from(["any", 0, 1, 2, 3]),
    "all_wild": st.booleans(),
    "wild_points": st.sampled_from(["face", 0, 1, 20, 60]),
    "court_points": st.sampled_from([[10, 10, 10], [11, 12, 13], [25, 3, 0], [1, 40, 7]]),
    "joker_points": st.sampled_from([0, 2, 50]),
}


@st.composite
def tables(draw):
    """Any rules for a short game, and a number of players that the pack can serve."""
    rules = fc.Rules.preset(
        draw(st.sampled_from(PRESETS)),
        **draw(st.fixed_dictionaries({}, optional=MELD_RULES)),
        rounds=draw(st.lists(st.integers(3, 13), min_size=1, max_size=3)),
        last_turn=draw(st.booleans()),
        declare=draw(st.sampled_from(["auto", "manual"])),
        tie_break=draw(st.booleans()),
        max_turns=draw(st.sampled_from([1, 4, 25])),
    )
    fitting = [n for n in range(2, 9) if n * max(rules.rounds) + 1 < len(rules.pack(n))]
    return rules, draw(st.sampled_from(fitting))


def dealt(*hands, then="", rules="five-crowns", seed=0, **changes):
    """A game whose first round deals these hands, then turns up and stacks the cards of `then`."""
    rows = [hand.split() for hand in hands]
    stack = [card for lap in zip(*rows, strict=True) for card in lap] + then.split()
    rules = fc.Rules.preset(rules, **{"rounds": [len(rows[0])]} | changes)
    return fc.Game(rules, len(hands), seed, stack=stack)


def play(game, moves):
    for move in moves.split(","):
        game.apply(fc.action(move))
    return game


def positions(game, seed=0, greediness=0.5):
    """Yield the game before each move of a mix of random and greedy play."""
    dice, greedy = random.Random(seed), make_agent("greedy")
    while not game.over:
        yield game
        view = game.view()
        game.apply(
            greedy.act(view) if dice.random() < greediness else dice.choice(view.legal_actions)
        )


def finished(game, seed=0):
    for _ in positions(game, seed, 0.9):
        pass
    return game


def cli(*arguments, status=0, traceback=False, **options):
    command = [*COMMAND, *map(str, arguments)]
    seconds = 3600 if IS_WINE else 600
    result = subprocess.run(command, capture_output=True, text=True, timeout=seconds, **options)
    assert result.returncode == status, result.stderr
    assert ("Traceback" in result.stderr) == traceback, result.stderr
    return result


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def without_timing(results):
    return {key: value for key, value in results.items() if key != "timing"}


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def cards_in(page, where):
    shown = page.locator(f"{where} [data-card]")
    return sorted(shown.evaluate_all("all => all.map(c => c.dataset.card)"))


def totals_in(page):
    return tuple(map(int, page.locator(".totals td").all_text_contents()))


def schedule_of(entrants, players, deals, *, hosts=0, rounds=(3,), **fields):
    field = [Entrant(str(number), "random", number) for number in range(entrants)]
    lineups = fields.pop("lineups", None) or every_lineup(entrants, players, hosts)
    return Schedule(fc.Rules(rounds=rounds), field, lineups, deals, **fields)


def blank_games(schedule):
    """`[deal, game]` outcomes with the schedule's seats, for a test to fill in."""
    deals, lineups = range(schedule.deals), enumerate(schedule.lineups)
    seated = np.hstack([np.array(each)[schedule.seatings(at, deals)] for at, each in lineups])
    games = np.zeros(seated.shape[:2], figures_type(schedule.players, len(schedule.rules.rounds)))
    games["entrant"], games["counts"] = seated, True
    return games


def set_faults(games, failed):
    games["faulted"] = failed @ (1 << np.arange(failed.shape[-1]))


def named(game, names, faults=None):
    game.names, game.faults = tuple(names), faults or {}
    return game


def with_names(store, number):
    game = store.game(number)
    return game, list(game.names)


def train_in(folder, config=None, **flags):
    from fivecrowns_env.train.run import run_training  # torch is slow to import

    flags.setdefault("exact_points", 0)  # each takes seconds
    return run_training(training_settings(config, out=folder, **flags), Watcher())


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, newline="")
        (folder / name).chmod(0o755)


def python_run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


IN_SIGHT = """(all) => {
  if (all.some((node) => !node.isConnected)) return null;
  return all.length > 0 && all.every((node) => {
    const { left, top, right, bottom } = node.getBoundingClientRect();
    const over = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    const room = Math.min(left, top, innerWidth - right, innerHeight - bottom);
    return room >= 0 && node.contains(over);
  });
}"""


def is_in_sight(page, selector):
    """Wholly on the screen, with nothing over its middle."""
    answer = None
    while answer is None:  # the page may redraw a node between its finding and its measuring
        answer = page.locator(selector).evaluate_all(IN_SIGHT)
    return answer


def children_running(words, parent):
    """The living children of a process that have these words in their command."""
    # `process_iter` allows for a process that has ended, whose command cannot be read.
    processes = psutil.process_iter(["ppid", "cmdline"], ad_value=[])
    children = [each for each in processes if each.info["ppid"] == parent]
    return [each for each in children if words in " ".join(each.info["cmdline"])]
