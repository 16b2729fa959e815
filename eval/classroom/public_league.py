"""The list of all that anyone may see of a league. What has no field here is not published."""

import datetime
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fivecrowns_env.eval.classroom.class_ranks import ClassRank, ranks_over_time
from fivecrowns_env.eval.report.formatting import rules_text
from fivecrowns_env.eval.report.history import History
from fivecrowns_env.eval.runs.game_names import game_name
from fivecrowns_env.eval.runs.own_games import sound_games
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.result_types import Results, Standing
from fivecrowns_env.game import Game


@dataclass(frozen=True)
class PublicReplay:
    """One of the league's own games. Nobody faulted in it, so it holds no text from any bot.

    Attributes:
        name: The game's lasting name.
        game: The game, whose page shows the players' names, the cards and the moves.
        seat: The seat of the entry for which the game is listed.
        opponents: The names in the other seats.
    """

    name: str
    game: Game
    seat: int
    opponents: tuple[str, ...]


@dataclass(frozen=True)
class PublicRow:
    """An entry or a baseline in the standings.

    Attributes:
        name: The name, which holds no id and no option.
        rank: The place among the entries, or None for a baseline.
        behind_leader: The points a game by which it is behind the first row.
        win_rate: The share of its games that it won.
        games: The number of its games.
        past_ranks: Its ranks among the present entries, oldest first. A baseline has none.
        replays: Some of its games. A baseline has none of its own.
    """

    name: str
    rank: int | None
    behind_leader: Figure
    win_rate: Figure
    games: int
    past_ranks: tuple[ClassRank, ...]
    replays: tuple[PublicReplay, ...]


@dataclass(frozen=True)
class PublicLeague:
    """A league as it is published.

    Attributes:
        title: The assignment's title.
        date: The day of the run.
        rules: The rules' name, with any house rules.
        players: The number of seats at a table.
        games: The number of games that count.
        tables: The number of tables that the league has had.
        rows: The standings, best first. A rejected or withdrawn entry has no row.
    """

    title: str
    date: datetime.date
    rules: str
    players: int
    games: int
    tables: int
    rows: tuple[PublicRow, ...]


def public_league(
    title: str, table: Results, store: Store, history: History, entries: Collection[str]
) -> PublicLeague:
    """Pick out what may be published of a league.

    Args:
        title: The assignment's title.
        table: The league's standings.
        store: The league's own games, and never the graded ones.
        history: The league's tables so far.
        entries: The names of the present entries. Anyone else in the table is a baseline.

    Returns:
        The league's public side.
    """
    ranks = ranks_over_time(history, entries)
    ranked_entries = [agent.name for agent in table.ranked if agent.name in entries]
    rows = []
    for agent in table.ranked:
        is_entry = agent.name in entries
        row = PublicRow(
            name=agent.name,
            rank=ranked_entries.index(agent.name) + 1 if is_entry else None,
            behind_leader=agent.behind_leader,
            win_rate=agent.win_rate,
            games=agent.games,
            past_ranks=tuple(ranks.get(agent.name, ())),
            replays=_replays(agent, store) if is_entry else (),
        )
        rows.append(row)
    return PublicLeague(
        title=title,
        date=datetime.date.today(),
        rules=rules_text(table.rules),
        players=table.players,
        games=table.games,
        tables=history.tables,
        rows=tuple(rows),
    )


def _replays(entry: Standing, store: Store) -> tuple[PublicReplay, ...]:
    """Gather the replays of an entry's games that are shown."""
    replays = []
    for number in _shown_games(entry, store):
        game = store.game(number)
        opponents = tuple(name for name in game.names if name != entry.name)
        name = game_name(store.schedule, number)
        replays.append(PublicReplay(name, game, game.names.index(entry.name), opponents))
    return tuple(replays)


def _shown_games(entry: Standing, store: Store) -> Sequence[int]:
    """List an entry's worst losses, or its first game if it lost none. None has a fault."""
    if entry.worst_losses:
        return [loss.game for loss in entry.worst_losses]
    entrant = store.schedule.names.index(entry.name)
    return [number for number, _, _ in sound_games(store, entrant, most=1)]
