"""Game records: the seed and the moves, as versioned JSON, with the scores as a check."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from fivecrowns_env._checks import brief
from fivecrowns_env._files import PathLike, read_text, write_text
from fivecrowns_env.actions import ACTION_NAMES, action
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules

FORMAT = "fivecrowns-game"
VERSION = 1
MAX_RECORD_BYTES = 20_000_000


class Record(NamedTuple):
    game: Game
    names: tuple[str, ...]


def seat_names(players: int) -> tuple[str, ...]:
    return tuple(f"seat {seat}" for seat in range(players))


def _outcome(game: Game) -> dict[str, Any]:
    return {
        "round_scores": [list(scores) for scores in game.round_scores],
        "went_out": [result.went_out for result in game.round_results],
        "capped": [result.capped for result in game.round_results],
        "totals": list(game.totals),
        "winners": list(game.winners),
    }


def record_text(game: Game, names: Sequence[str] | None = None) -> str:
    if game._seed is None:
        raise FileError("a game made by view.sample has no deal to record; pickle it instead")
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "rules": game.rules.to_dict(),
        "players": game.players,
        "names": list(names or seat_names(game.players)),
        # As text, because JavaScript and jq round integers above 2**53.
        "seed": str(game._seed),
        "stack": list(game._stack),
        "actions": [ACTION_NAMES[number] for number in game.actions],
        **_outcome(game),
    }
    lines = (f'  "{key}": {json.dumps(value)}' for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def save_record(game: Game, path: PathLike, names: Sequence[str] | None = None) -> None:
    text = record_text(game, names)
    if len(text) > MAX_RECORD_BYTES:
        raise FileError(f"the record would pass the limit of {MAX_RECORD_BYTES / 1e6:g} MB")
    write_text(path, text)


def load_record(path: PathLike) -> Record:
    text = read_text(path, MAX_RECORD_BYTES)
    try:
        return _replay(json.loads(text))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise FileError(f"{path} is damaged or cut off at {place}: {error.msg}") from None
    except RecursionError:
        raise FileError(f"{path} is not a game record: it is nested too deeply") from None
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None


def _field(fields: dict[str, Any], key: str, *kinds: type) -> Any:
    if key not in fields:
        raise FileError(f"the field {key!r} is missing")
    if type(fields[key]) not in kinds:
        raise FileError(f"the field {key!r} cannot be {brief(fields[key])}")
    return fields[key]


def _replay(fields: Any) -> Record:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise FileError(f"not a game record: its 'format' field should be {FORMAT!r}")
    if (version := _field(fields, "version", int)) != VERSION:
        advice = " Upgrade fivecrowns-env." if version > VERSION else ""
        raise FileError(f"record version {version}; this release reads version {VERSION}.{advice}")
    seed = _field(fields, "seed", str, int)
    game = Game(
        Rules.from_dict(_field(fields, "rules", dict)),
        _field(fields, "players", int),
        int(seed) if isinstance(seed, str) and seed.isdecimal() else seed,
        _field(fields, "stack", list),
    )
    names = _field(fields, "names", list)
    if len(names) != game.players or not all(isinstance(name, str) for name in names):
        raise FileError(f"the field 'names' should hold {game.players} names")
    for number, text in enumerate(_field(fields, "actions", list), 1):
        try:
            game.apply(action(text))
        except FiveCrownsError as error:
            raise FileError(f"action {number}, in round {game.round + 1}: {error}") from None
    for key, replayed in _outcome(game).items():
        if (stored := _field(fields, key, list)) != replayed:
            pairs = enumerate(zip(stored, replayed, strict=False))
            at = next((i for i, (a, b) in pairs if a != b), min(len(stored), len(replayed)))
            said, real = (
                brief(row[at]) if at < len(row) else "nothing" for row in (stored, replayed)
            )
            raise FileError(f"{key}[{at}] says {said}, but the actions give {real}")
    return Record(game, tuple(names))
