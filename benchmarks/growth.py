"""How the cost grows with the line-ups in a tournament, and with the moves in a replay."""

import contextlib
import io
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env import Game
from fivecrowns_env.actions import action
from fivecrowns_env.app.commands.replay import replay
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.replay.page import replay_page

SEATS = 7


class Cost(NamedTuple):
    """One measurement.

    Attributes:
        size: The number of line-ups, or of moves.
        seconds: The CPU time that they took.
    """

    size: int
    seconds: float


def _cpu_seconds(work: Callable[[], object]) -> float:
    """Do some work, and return the CPU time that this process spent on it."""
    began = time.process_time()
    work()
    return time.process_time() - began


def tournament(agents: int) -> Cost:
    """Time a tournament of one deal of one turn, so that little but the overhead is left.

    Args:
        agents: The number of `random` agents, who meet in every line-up of seven.

    Returns:
        The number of line-ups, and their time.
    """
    settings = {
        "agents": ["random"] * agents,
        "players": SEATS,
        "rules": {"rounds": [3], "max_turns": 1},
        "deals": 1,
        "workers": 1,
        "luck": False,
    }
    return Cost(math.comb(agents, SEATS), _cpu_seconds(lambda: run_tournament(**settings)))


def _long_round(turns: int) -> Game:
    """Play one round in which each player throws back every card drawn, for this many turns."""
    game = Game({"rounds": [13], "max_turns": turns})
    while not game.over:
        game.apply(action("draw"))
        game.apply(action(f"discard {game.view().drawn}"))
    return game


def page(turns: int) -> Cost:
    """Time the review and the replay page of one long round.

    Args:
        turns: The number of turns for each player.

    Returns:
        The number of moves, and their time.
    """
    game = _long_round(turns)
    seconds = _cpu_seconds(lambda: replay_page(game, review(game, search=False)))
    return Cost(len(game.actions), seconds)


def text(turns: int) -> Cost:
    """Time `fivecrowns replay` as it prints one long round.

    Args:
        turns: The number of turns for each player.

    Returns:
        The number of moves, and their time.
    """
    game = _long_round(turns)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        record = Path(folder, "game.json")
        game.save(record)
        return Cost(len(game.actions), _cpu_seconds(lambda: replay(record)))


def _print_growth(measure: Callable[[int], Cost], warm_up: int, small: int, large: int) -> None:
    """Run a measurement once to compile, and then print how its cost grows from small to large."""
    measure(warm_up)
    few = measure(small)
    many = measure(large)
    print(
        f"{measure.__name__}: {few.size:,} in {few.seconds:.2f} s, "
        f"{many.size:,} in {many.seconds:.2f} s: {many.size / few.size:.1f}x the size, "
        f"{many.seconds / few.seconds:.1f}x the CPU time",
        flush=True,
    )


if __name__ == "__main__":
    _print_growth(tournament, warm_up=7, small=13, large=17)
    _print_growth(page, warm_up=1, small=1000, large=10_000)
    _print_growth(text, warm_up=1, small=1000, large=10_000)
