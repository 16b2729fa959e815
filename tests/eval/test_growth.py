"""Work that must not grow with the square of the size, counted in steps and not in seconds."""

import contextlib

from helpers import schedule_of

from fivecrowns_env import Game
from fivecrowns_env.actions import action
from fivecrowns_env.eval.replay.scenes import scene_of
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.game import steps


def database_steps(agents):
    """What it takes SQLite to find one line-up's due deals, when every line-up has played two."""
    schedule, counted = schedule_of(agents, 2, 40), []
    with contextlib.closing(Store(None, schedule)) as store:
        store.seat()
        rows = [(deal, lineup + 1) for deal in (0, 17) for lineup in range(len(schedule.lineups))]
        store.database.write("INSERT INTO deals VALUES (?, ?, '', '')", rows)
        store.database._connection.set_progress_handler(lambda: counted.append(1), 1)
        assert list(store.deals_due(1)) == [deal for deal in range(40) if deal not in (0, 17)]
    return len(counted)


def test_finding_a_line_ups_deals_does_not_read_the_other_line_ups():
    assert database_steps(60) < 2 * database_steps(6)


def test_a_replay_keeps_short_histories_that_draw_the_same_scenes():
    game, scenes = Game({"rounds": [13, 12], "max_turns": 10}, players=3), []
    while not game.over:
        scenes.append(scene_of(view := game.view(), ()))
        game.apply(action("take" if view.phase == "draw" else f"discard {view.drawn}"))
    views = [view for view, _, _ in steps(game)]
    assert [scene_of(view, ()) for view in views] == scenes
    assert max(len(view.history) for view in views) == 6
