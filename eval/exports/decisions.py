"""Write an `.npz` with a row for each decision, by replaying batches of stored games."""

import json
import pickle
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.envs.batch import BatchEnv
from fivecrowns_env.errors import FileError, IllegalAction
from fivecrowns_env.eval.runs.outcomes import margins, win_shares
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.store import StoredDeal

FORMAT, VERSION = "fivecrowns-decisions", 1
_BATCH_MOVES = 16_000  # whose observations are held at once
_CHEAPEST_ENCODING = "history-v1"  # for the replay that wants only the masks and the movers


class _Games(NamedTuple):
    """The arrays have a row for each game."""

    numbers: np.ndarray
    seeds: np.ndarray
    outcomes: np.ndarray
    own_until: np.ndarray  # by seat: the move from which `random` played it, or else the end
    actions: np.ndarray  # of the games, one after another


def _games(deal: StoredDeal) -> Iterator[_Games]:
    lengths = deal.outcomes["moves"].sum(axis=1)
    actions = np.frombuffer(deal.actions, np.uint8)
    if len(actions) != lengths.sum() or lengths.min() < 1:
        raise IllegalAction(f"the moves of game {deal.first_game} cannot be read")
    own_until = lengths[:, None].repeat(len(lengths), axis=1)
    for fault in deal.faults:
        own_until[fault.rotation, fault.seat] = fault.move
    by_game = deal.first_game + np.arange(len(lengths)), deal.seeds, deal.outcomes, own_until
    for game, own in enumerate(np.split(actions, lengths.cumsum()[:-1])):
        yield _Games._make([*(column[[game]] for column in by_game), own])


def _batches(deals: Iterable[StoredDeal]) -> Iterator[_Games]:
    """Each has at most `_BATCH_MOVES`, or else is one game."""
    batch: list[_Games] = []
    moves = 0
    for game in (game for deal in deals for game in _games(deal)):
        if batch and moves + len(game.actions) > _BATCH_MOVES:
            yield _Games(*map(np.concatenate, zip(*batch, strict=True)))
            batch, moves = [], 0
        batch.append(game)
        moves += len(game.actions)
    yield _Games(*map(np.concatenate, zip(*batch, strict=True)))


def _replay(
    games: _Games, schedule: Schedule, encoding: str, fields: tuple[str, ...]
) -> Iterator[list[np.ndarray]]:
    """Those fields of the step before each action, in the actions' order and in blocks."""
    lengths, rules = games.outcomes["moves"].sum(axis=1), schedule.rules
    seeds, starts = games.seeds.astype(np.uint64).tolist(), lengths.cumsum() - lengths
    tables = BatchEnv(
        len(seeds), rules, schedule.players, seeds, encoding, reuse_arrays=True, autoreset=False
    )
    step = tables.reset()
    arrays = [getattr(step, field) for field in fields]  # which each step overwrites
    for first in range(0, lengths.max(), _BATCH_MOVES):  # only a lone game needs a second block
        rows = min(len(games.actions) - first, _BATCH_MOVES)
        block = [np.empty((rows, *array.shape[1:]), array.dtype) for array in arrays]
        for move in range(first, min(first + _BATCH_MOVES, lengths.max())):
            active, places = move < lengths, starts + np.minimum(move, lengths - 1)
            for column, array in zip(block, arrays, strict=True):
                column[places[active] - first] = array[active]
            step = tables.step(games.actions[places], active)
        yield block
    right = step.terminated & (step.totals == games.outcomes["scores"].sum(axis=1)).all(axis=1)
    if not right.all():
        raise IllegalAction(f"game {games.numbers[right.argmin()]} does not give its scores")


def _columns(
    games: _Games, schedule: Schedule, wanted: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Which actions get a row, and all of those rows but the observations."""
    blocks = _replay(games, schedule, _CHEAPEST_ENCODING, ("player", "action_mask"))
    seat, mask = map(np.concatenate, zip(*blocks, strict=True))
    outcomes, lengths = games.outcomes, games.outcomes["moves"].sum(axis=1)
    game = np.arange(len(lengths)).repeat(lengths)
    move = np.arange(len(game)) - (lengths.cumsum() - lengths)[game]
    columns = {
        "mask": mask,
        "action": games.actions.astype(np.int64),
        "agent": outcomes["entrant"][game, seat],
        "outcome": margins(outcomes)[game, seat].astype(np.float32),
        "win": win_shares(outcomes)[game, seat].astype(np.float32),
        "faulted": outcomes["faulted"][game] != 0,
        "game": games.numbers[game].astype(np.int64),
        "seat": seat.astype(np.int8),
        "move": move.astype(np.int32),
    }
    kept = (
        wanted[columns["agent"]]
        & (move < games.own_until[game, seat])
        & outcomes["counts"][game, seat]
    )
    return kept, {name: column[kept] for name, column in columns.items()}


def _observations(
    games: _Games, kept: np.ndarray, schedule: Schedule, encoding: Encoding
) -> Iterator[np.ndarray]:
    for (block,) in _replay(games, schedule, encoding.name, ("observation",)):
        yield block[kept[: len(block)]]
        kept = kept[len(block) :]


def _write_array(
    archive: zipfile.ZipFile, name: str, rows: int, blocks: Iterable[np.ndarray]
) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        for place, block in enumerate(blocks):
            if place == 0:
                descr, shape = np.lib.format.dtype_to_descr(block.dtype), (rows, *block.shape[1:])
                header = {"descr": descr, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
            member.write(block.ravel().view(np.uint8).data)


def _spooled(spool: IO[bytes]) -> Iterator[tuple[_Games, np.ndarray, dict[str, np.ndarray]]]:
    spool.seek(0)
    while batch := pickle.load(spool):
        yield batch


def write_decisions(
    path: Path,
    deals: Iterable[StoredDeal],
    schedule: Schedule,
    wanted: np.ndarray,
    encoding: Encoding,
    folder: Path,
) -> int:
    """Write the decisions of the entrants that are `wanted`, and return their number.

    An archive takes one array at a time, and needs its length first. So the small columns wait
    in a temporary file, and a second replay sends the observations straight to the archive.
    """
    names, rows = np.array(schedule.names), 0
    notes = {"format": FORMAT, "version": VERSION, "encoding": encoding.name}
    notes |= {"rules": json.dumps(schedule.rules.to_dict()), "players": schedule.players}
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        tempfile.TemporaryFile(dir=path.parent) as spool,  # the usual folder may be in memory
    ):
        try:
            for games in _batches(deals):
                kept, columns = _columns(games, schedule, wanted)
                pickle.dump((games, kept, columns), spool)
                rows += int(kept.sum())
        except IllegalAction as error:
            cause = str(error).partition(": ")[2] or error  # without the batch's own table number
            raise FileError(f"{folder} is damaged: {cause}") from None
        pickle.dump(None, spool)
        for name, note in notes.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, np.array(note))
        for name in columns:
            blocks = (batch[name] for _, _, batch in _spooled(spool))
            _write_array(
                archive, name, rows, map(names.take, blocks) if name == "agent" else blocks
            )
        replays = (_observations(*batch[:2], schedule, encoding) for batch in _spooled(spool))
        _write_array(archive, "observation", rows, (block for each in replays for block in each))
    return rows
