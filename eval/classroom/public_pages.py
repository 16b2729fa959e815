"""Write `public/` from a `PublicLeague`, and from nothing else."""

from pathlib import Path

from fivecrowns_env._util.files import make_folder, write_text
from fivecrowns_env.coach.review import review
from fivecrowns_env.eval.classroom.fresh_folders import replacing_folder
from fivecrowns_env.eval.classroom.public_league import PublicLeague
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.eval.report.page import render_with_text


def write_public_pages(league: PublicLeague, folder: Path) -> None:
    """Replace a folder by the league's standings, `index.html`, and its replays in `games/`.

    Args:
        league: What may be shown.
        folder: The folder to publish. All that it held is deleted.

    Raises:
        FileError: The folder cannot be replaced.
    """
    games = {replay.name: replay.game for row in league.rows for replay in row.replays}
    with replacing_folder(folder) as new_folder:
        index = render_with_text("classroom/public.html", league=league)
        write_text(new_folder / "index.html", index)
        games_folder = make_folder(new_folder / "games")
        for name, game in games.items():
            quick_review = review(game, search=False)
            page = replay_page(game, quick_review, back=("../index.html", "Standings"))
            write_text(games_folder / f"{name}.html", page)
