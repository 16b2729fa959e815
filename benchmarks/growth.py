"""How the cost grows with the line-ups in a tournament, and with the moves in a replay."""

import contextlib
import io
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from fivecrowns_env import Game
from fivecrowns_env.actions import action
from fivecrowns_env.app.commands.replay import replay
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.replay.page import replay_page


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def tournament(agents: int) -> tuple[int, float]:
    """One deal of one turn at seven seats, so that little but the overhead is left."""
    settings = {"players": 7, "deals": 1, "workers": 1, "rules": {"rounds": [3], "max_turns": 1}}
    return math.comb(agents, 7), seconds(
        lambda: run_tournament(agents=["random"] * agents, luck=False, **settings)
    )


def long_round(turns: int) -> Game:
    """Each player throws back whatever they draw, until the round is capped."""
    game = Game({"rounds": [13], "max_turns": turns})
    while not game.over:
        game.apply(action("draw"))
        game.apply(action(f"discard {game.view().drawn}"))
    return game


def page(turns: int) -> tuple[int, float]:
    game = long_round(turns)
    return len(game.actions), seconds(lambda: replay_page(game, review(game, search=False)))


def text(turns: int) -> tuple[int, float]:
    game = long_round(turns)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        game.save(record := Path(folder, "game.json"))
        return len(game.actions), seconds(lambda: replay(record))


if __name__ == "__main__":
    for measure, sizes in (
        (tournament, (7, 13, 17)),
        (page, (1, 1000, 10_000)),
        (text, (1, 1000, 10_000)),
    ):
        _warm_up, (few, short), (many, long) = map(measure, sizes)
        print(
            f"{measure.__name__}: {few:,} in {short:.2f} s, {many:,} in {long:.2f} s: "
            f"{many / few:.1f}x the size, {long / short:.1f}x the CPU time",
            flush=True,
        )
