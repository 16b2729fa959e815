"""`BatchEnv.action_values` against `analyse` in a loop, on the positions of whole games.

python benchmarks/action_values.py [GAMES]
"""

import sys
import time

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

if __name__ == "__main__":
    count, master = int(sys.argv[1]) if sys.argv[1:] else 256, make_agent("master")
    games = [fc.Game(seed=seed) for seed in range(count)]
    master.analyse(games[0].view())  # compiles
    seconds, positions = dict.fromkeys(["action_values", "analyse", "thorough analyse"], 0.0), 0
    while games := [game for game in games if not game.over]:
        views = [game.view() for game in games]
        batch, marks = fc.BatchEnv.from_views(views, encoding="history-v1"), []
        batch.action_values(master)  # loads the network
        marks.append(time.process_time())
        values = batch.action_values(master)
        marks.append(time.process_time())
        analysed = [master.analyse(view) for view in views]
        marks.append(time.process_time())
        for view in views:
            master.analyse(view, thorough=True)
        marks.append(time.process_time())
        for name, began, ended in zip(seconds, marks, marks[1:], strict=False):
            seconds[name] += ended - began
        for game, row, moves in zip(games, values, analysed, strict=True):
            assert all(row[move.action] == move.value for move in moves)
            game.apply(moves[0].action)
        positions += len(games)
    for name, spent in seconds.items():
        ratio = spent / seconds["action_values"]
        print(f"{name}: {spent / positions * 1e6:.1f} µs a position, {ratio:.1f} times")
