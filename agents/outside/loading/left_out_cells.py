"""The cells of a notebook that its bot is built without, because they fail or take too long."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Statement(NamedTuple):
    """The place of one top-level statement in a cell.

    Attributes:
        line: The statement's first line, counted from 1. It is 0 in `WHOLE_CELL`.
        column: Where on that line the statement starts.
    """

    line: int
    column: int


WHOLE_CELL = Statement(0, 0)  # stands for a cell that cannot be split into statements


class LeftOutCell(NamedTuple):
    """A cell that is left out, in whole or in part. `str` gives a sentence that says so.

    The texts come from the notebook, so they are for its author and the teacher alone.

    Attributes:
        number: The cell's number, as Jupyter shows it after "Restart and run all".
        first_line: The cell's first line, to know it by.
        why: What went wrong first, such as `"NameError: name 'x' is not defined"`.
        statements: The statements that are skipped. The cell's other statements still run.
    """

    number: int
    first_line: str
    why: str
    statements: tuple[Statement, ...] = (WHOLE_CELL,)

    @property
    def lines(self) -> list[int]:
        """The line on which each skipped statement starts, or no lines if the whole cell is."""
        if WHOLE_CELL in self.statements:
            return []
        return sorted({statement.line for statement in self.statements})

    def __str__(self) -> str:
        """Return a sentence that names the cell, the part that is left out and the reason."""
        cell = f"Cell {self.number} ({self.first_line})"
        lines = ", ".join(map(str, self.lines))
        if not lines:
            return f"{cell} is left out: {self.why}"
        if len(self.lines) == 1:
            return f"{cell} runs without its statement at line {lines}: {self.why}"
        return f"{cell} runs without its statements at lines {lines}: {self.why}"

    def to_json(self) -> dict[str, Any]:
        """Return the cell's `number`, `first_line`, `why` and `lines`."""
        return {
            "number": self.number,
            "first_line": self.first_line,
            "why": self.why,
            "lines": self.lines,
        }


def merged(cells: Iterable[LeftOutCell]) -> tuple[LeftOutCell, ...]:
    """Combine all that has been found about a notebook's cells.

    Args:
        cells: The findings, among which a cell may come several times.

    Returns:
        Each cell once, in the notebook's order, with its first reason and all its statements.
    """
    by_number: dict[int, LeftOutCell] = {}
    for cell in cells:
        first = by_number.get(cell.number, cell)
        statements = sorted({*first.statements, *cell.statements})
        by_number[cell.number] = first._replace(statements=tuple(statements))
    return tuple(sorted(by_number.values()))
