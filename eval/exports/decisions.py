"""Write an `.npz` with a row for each decision, by replaying batches of stored games."""

import json
import os
import pickle
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.envs.batch import BatchEnv
from fivecrowns_env.errors import FileError, IllegalAction
from fivecrowns_env.eval.runs.outcomes import margins, win_shares
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.store import StoredDeal
from fivecrowns_env.game import Game

FORMAT = "fivecrowns-decisions"
VERSION = 1
_BATCH_MOVES = 16_000  # the most moves whose observations are held at once
_CHEAPEST_ENCODING = "history-v1"  # for the replay that wants only the masks and the movers


class DamagedGameError(FileError):
    """A stored game cannot be played again. The message names the game, but not its folder."""


class _Games(NamedTuple):
    """Some stored games, as arrays.

    Attributes:
        numbers: `[game]`: each game's number in the run.
        seeds: `[game]`: each game's seed.
        outcomes: `[game]`: each game's record of `figures_type`.
        replaced_at: `[game, seat]`: the move from which `random` played the seat, or else the
            game's number of moves.
        actions: `[move]`: the actions of all the games, one game after another.
    """

    numbers: np.ndarray
    seeds: np.ndarray
    outcomes: np.ndarray
    replaced_at: np.ndarray
    actions: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        """`[game]`: each game's number of moves."""
        return self.outcomes["moves"].sum(axis=1)

    @property
    def starts(self) -> np.ndarray:
        """`[game]`: the index in `actions` of each game's first move."""
        return self.lengths.cumsum() - self.lengths


class _Rows(NamedTuple):
    """The export's rows for a batch of games, without their observations.

    Attributes:
        games: The batch.
        has_row: `[move]`: whether each of the batch's actions gets a row.
        columns: The export's arrays by name, each `[row, ...]`. `agent` has entrants' numbers.
    """

    games: _Games
    has_row: np.ndarray
    columns: dict[str, np.ndarray]


def write_decisions(
    path: Path,
    deals: Iterable[StoredDeal],
    schedule: Schedule,
    is_wanted: np.ndarray,
    encoding: Encoding,
) -> int:
    """Write an `.npz` file with a row for each move that a wanted entrant made itself.

    An archive takes one array at a time, and needs the array's length first. So the small columns
    wait in a temporary file, and a second replay sends the observations straight to the archive.

    Args:
        path: The file to write.
        deals: The stored games, which are read once. There must be at least one deal.
        schedule: The run's schedule, which gives the rules and the names.
        is_wanted: `[entrant]`: whether the entrant's moves get rows.
        encoding: The encoding of the observations.

    Returns:
        The number of rows.

    Raises:
        DamagedGameError: If a game has an illegal move, or does not give its stored scores.
    """
    names = np.array(schedule.names)
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        tempfile.TemporaryFile(dir=path.parent) as spool,  # the usual folder may be in memory
    ):
        row_count = 0
        for games in _batches(deals):
            rows = _rows_of(games, schedule, is_wanted)
            pickle.dump(rows, spool)
            row_count += int(rows.has_row.sum())
        _write_header(archive, schedule, encoding)
        for column in rows.columns:
            blocks = (batch.columns[column] for batch in _read_spool(spool))
            if column == "agent":
                blocks = (names[entrants] for entrants in blocks)
            _write_array(archive, column, row_count, blocks)
        observations = _observations(_read_spool(spool), schedule, encoding)
        _write_array(archive, "observation", row_count, observations)
    return row_count


def _single_games(deal: StoredDeal) -> Iterator[_Games]:
    """Split a stored deal into its games, each as a batch of one.

    Raises:
        DamagedGameError: If the deal's actions do not match its games' numbers of moves.
    """
    lengths = deal.outcomes["moves"].sum(axis=1)
    actions = np.frombuffer(deal.actions, np.uint8)
    if len(actions) != lengths.sum() or lengths.min() < 1:
        raise DamagedGameError(f"the moves of game {deal.first_game} cannot be read")
    players = deal.outcomes["entrant"].shape[1]
    replaced_at = lengths[:, None].repeat(players, axis=1)
    for fault in deal.faults:
        replaced_at[fault.rotation, fault.seat] = fault.move
    actions_by_game = np.split(actions, lengths.cumsum()[:-1])
    for rotation, game_actions in enumerate(actions_by_game):
        yield _Games(
            numbers=np.array([deal.first_game + rotation]),
            seeds=deal.seeds[[rotation]],
            outcomes=deal.outcomes[[rotation]],
            replaced_at=replaced_at[[rotation]],
            actions=game_actions,
        )


def _batches(deals: Iterable[StoredDeal]) -> Iterator[_Games]:
    """Group the games into batches of at most `_BATCH_MOVES` moves, or of one longer game."""
    batch: list[_Games] = []
    moves_in_batch = 0
    for deal in deals:
        for game in _single_games(deal):
            if batch and moves_in_batch + len(game.actions) > _BATCH_MOVES:
                yield _joined(batch)
                batch = []
                moves_in_batch = 0
            batch.append(game)
            moves_in_batch += len(game.actions)
    yield _joined(batch)


def _joined(batches: Sequence[_Games]) -> _Games:
    """Join several batches of games into one, field by field."""
    arrays_by_field = zip(*batches, strict=True)
    return _Games._make(np.concatenate(arrays) for arrays in arrays_by_field)


def _replay(
    games: _Games, schedule: Schedule, encoding: str, fields: Sequence[str]
) -> Iterator[dict[str, np.ndarray]]:
    """Play a batch of games again, side by side, and collect what each mover was shown.

    Args:
        games: The batch.
        schedule: The run's schedule, which gives the rules and the number of seats.
        encoding: The name of the observations' encoding.
        fields: The fields of `Step` to collect, as they stand before each action.

    Yields:
        Blocks with an array `[move, ...]` for each field, in the order of `games.actions`. There
        is one block, unless the batch is a single game of more than `_BATCH_MOVES` moves.

    Raises:
        DamagedGameError: If a game has an illegal move, or does not give its stored scores.
    """
    lengths = games.lengths
    starts = games.starts
    seeds = games.seeds.astype(np.uint64).tolist()
    tables = BatchEnv(
        len(seeds),
        schedule.rules,
        schedule.players,
        seeds,
        encoding,
        reuse_arrays=True,
        autoreset=False,
    )
    step = tables.reset()
    shown = {field: getattr(step, field) for field in fields}  # each step overwrites these
    for block_start in range(0, lengths.max(), _BATCH_MOVES):
        block_size = min(len(games.actions) - block_start, _BATCH_MOVES)
        block = {
            field: np.empty((block_size, *array.shape[1:]), array.dtype)
            for field, array in shown.items()
        }
        for move in range(block_start, min(block_start + _BATCH_MOVES, lengths.max())):
            is_playing = move < lengths
            action_indices = starts + np.minimum(move, lengths - 1)
            for field, array in shown.items():
                block[field][action_indices[is_playing] - block_start] = array[is_playing]
            try:
                step = tables.step(games.actions[action_indices], is_playing)
            except IllegalAction as error:
                raise DamagedGameError(_first_illegal_move(games, schedule) or error) from None
        yield block
    stored_totals = games.outcomes["scores"].sum(axis=1)
    is_whole = step.terminated & (step.totals == stored_totals).all(axis=1)
    if not is_whole.all():
        raise DamagedGameError(f"game {games.numbers[~is_whole][0]} does not give its scores")


def _first_illegal_move(games: _Games, schedule: Schedule) -> str | None:
    """Play a batch's games one at a time, and describe the first illegal move, if there is one."""
    actions_by_game = np.split(games.actions, games.starts[1:])
    for number, seed, actions in zip(games.numbers, games.seeds, actions_by_game, strict=True):
        game = Game(schedule.rules, schedule.players, int(seed))
        try:
            for action in actions.tolist():
                game.apply(action)
        except IllegalAction as error:
            return f"in game {number}, {error}"
    return None


def _rows_of(games: _Games, schedule: Schedule, is_wanted: np.ndarray) -> _Rows:
    """Work out which of a batch's moves get a row, and all of those rows but the observations.

    A move gets a row if a wanted entrant made the move itself, in a game that counts for it.
    """
    blocks = list(_replay(games, schedule, _CHEAPEST_ENCODING, ["player", "action_mask"]))
    outcomes = games.outcomes
    # These three arrays say, for each of the batch's actions, where it was played.
    seat = np.concatenate([block["player"] for block in blocks])
    game = np.arange(len(outcomes)).repeat(games.lengths)
    move = np.arange(len(game)) - games.starts[game]
    columns = {
        "mask": np.concatenate([block["action_mask"] for block in blocks]),
        "action": games.actions.astype(np.int64),
        "agent": outcomes["entrant"][game, seat],
        "outcome": margins(outcomes)[game, seat].astype(np.float32),
        "win": win_shares(outcomes)[game, seat].astype(np.float32),
        "faulted": outcomes["faulted"][game] != 0,
        "game": games.numbers[game].astype(np.int64),
        "seat": seat.astype(np.int8),
        "move": move.astype(np.int32),
    }
    is_own_move = move < games.replaced_at[game, seat]
    has_row = is_wanted[columns["agent"]] & is_own_move & outcomes["counts"][game, seat]
    return _Rows(games, has_row, {name: column[has_row] for name, column in columns.items()})


def _observations(
    batches: Iterable[_Rows], schedule: Schedule, encoding: Encoding
) -> Iterator[np.ndarray]:
    """Replay each batch, and yield the observations of the moves that have rows, block by block."""
    for games, has_row, _ in batches:
        start = 0
        for block in _replay(games, schedule, encoding.name, ["observation"]):
            stop = start + len(block["observation"])
            yield block["observation"][has_row[start:stop]]
            start = stop


def _read_spool(spool: IO[bytes]) -> Iterator[_Rows]:
    """Read back, from the start, every batch of rows that was pickled into our temporary file."""
    end = spool.seek(0, os.SEEK_END)
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)


def _write_header(archive: zipfile.ZipFile, schedule: Schedule, encoding: Encoding) -> None:
    """Add the single values that describe the export: its format, encoding, rules and seats."""
    values = {
        "format": FORMAT,
        "version": VERSION,
        "encoding": encoding.name,
        "rules": json.dumps(schedule.rules.to_dict()),
        "players": schedule.players,
    }
    for name, value in values.items():
        with archive.open(f"{name}.npy", "w") as member:
            np.lib.format.write_array(member, np.array(value))


def _write_array(
    archive: zipfile.ZipFile, name: str, row_count: int, blocks: Iterable[np.ndarray]
) -> None:
    """Add one array to an `.npz` archive, a block at a time, so that it is never whole in memory.

    The blocks share their type and the shape of a row, and hold `row_count` rows between them.
    """
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        for index, block in enumerate(blocks):
            if index == 0:
                header = {
                    "descr": np.lib.format.dtype_to_descr(block.dtype),
                    "fortran_order": False,
                    "shape": (row_count, *block.shape[1:]),
                }
                np.lib.format.write_array_header_1_0(member, header)
            member.write(block.ravel().view(np.uint8).data)
