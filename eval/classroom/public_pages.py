"""Write `public/` from a `PublicLeague`, and from nothing else."""

from pathlib import Path

from fivecrowns_env._util.files import make_folder, write_text
from fivecrowns_env._util.threads import map_in_threads
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval.classroom.fresh_folders import replacing_folder
from fivecrowns_env.eval.classroom.public_league import PublicLeague
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.eval.report.page import render_with_text
from fivecrowns_env.game import Game


def write_public_pages(league: PublicLeague, folder: Path, threads: int | None) -> None:
    """Replace a folder by the league's standings, `index.html`, and its replays in `games/`.

    Args:
        league: What may be shown.
        folder: The folder to publish. All that it held is deleted.
        threads: How many cores may review the games, or None for all.

    Raises:
        FileError: The folder cannot be replaced.
    """
    games = {replay.name: replay.game for row in league.rows for replay in row.replays}
    with replacing_folder(folder) as new_folder:
        index = render_with_text("classroom/public.html", league=league)
        write_text(new_folder / "index.html", index)
        games_folder = make_folder(new_folder / "games")
        with map_in_threads(_reviewed_replay, games.values(), threads) as pages:
            for name, page in zip(games, pages, strict=True):
                write_text(games_folder / f"{name}.html", page)


def _reviewed_replay(game: Game) -> str:
    """Make a game's page, with a review that needs no search."""
    return replay_page(game, review(game, search=False), back=("../index.html", "Standings"))
