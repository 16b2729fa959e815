"""A league's results. Each field is a key of what `--json` prints."""

from dataclasses import dataclass, field
from typing import Any

from fivecrowns_env.eval.classroom.grade_files import grade_rows
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.stats.json_form import HIDDEN, INLINE, JsonResult
from fivecrowns_env.eval.stats.result_types import Results

_SEED_KEYS = ("seed", "game_seed", "agent_seed")


@dataclass(frozen=True)
class Rejection:
    """An entry that cannot play.

    Attributes:
        name: The entry's name.
        cause: What is wrong, and what its author can do.
    """

    name: str
    cause: str


@dataclass(frozen=True)
class LeagueResults(JsonResult):
    """All that a run of a league found.

    Attributes:
        table: The standings of those who played, as a tournament's, or None if no table was played.
        lineups: The number of line-ups.
        games_played: The number of the table's games that this run had to play.
        rejected: The entries that cannot play, in order of name.
        ignored: The names of the files among the entries that are no entries.
        baseline_games_played: The number of games against the baselines that this run played.
        grades: Each entry's grade. In JSON these are the rows of `grades.csv`, unrounded.
    """

    table: Results | None = field(metadata=INLINE)
    lineups: int
    games_played: int
    rejected: tuple[Rejection, ...]
    ignored: tuple[str, ...]
    baseline_games_played: int
    grades: tuple[Grade, ...] = field(metadata=HIDDEN)

    def to_json(self) -> dict[str, Any]:
        """Return the results as `--json` prints them: without seeds, which give away the cards."""
        document = super().to_json()
        shown = _without_seeds(document)
        if self.table:  # the keys of `timing` are the agents' names, and one may be called "seed"
            shown["timing"] = document["timing"]
        return shown | {"grades": grade_rows(self.grades)}


def _without_seeds(value: Any) -> Any:
    """Copy a JSON value, leaving out every key that holds a seed, at any depth."""
    if isinstance(value, dict):
        return {key: _without_seeds(item) for key, item in value.items() if key not in _SEED_KEYS}
    if isinstance(value, list):
        return [_without_seeds(item) for item in value]
    return value
