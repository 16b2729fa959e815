"""A notebook's code cells, and the terms on which they are run."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.files import read_json
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell, Statement
from fivecrowns_env.errors import FileError

IN_CELL_VARIABLE = "FIVECROWNS_IN_CELL"  # is in the environment while a notebook's cells run
_MOST_BYTES = 100_000_000
_MOST_FIRST_LINE_CHARACTERS = 60


class Cell(NamedTuple):
    """A code cell that is not empty.

    Attributes:
        number: The cell's number, as Jupyter shows it after "Restart and run all".
        source: The cell's text, in IPython's syntax.
    """

    number: int
    source: str

    @property
    def _heading(self) -> str:
        """The first line that is not blank."""
        return self.source.lstrip().partition("\n")[0].strip()

    @property
    def first_line(self) -> str:
        """The start of the first line that is not blank, by which a person knows the cell."""
        return self._heading[:_MOST_FIRST_LINE_CHARACTERS]

    @property
    def written_file(self) -> Path | None:
        """The file that the cell writes with `%%writefile`, or None for any other cell."""
        if not self._heading.startswith(("%%writefile ", "%%file ")):
            return None
        try:
            return Path(shlex.split(self._heading)[-1])
        except ValueError:  # IPython will say what is wrong
            return None


def read_cells(path: Path) -> list[Cell]:
    """Read the cells that "Run all" would run.

    Args:
        path: The notebook's file.

    Returns:
        The code cells that are not empty, in order.

    Raises:
        FileError: If the file is no notebook.
    """
    try:
        cells = read_json(path, _MOST_BYTES)["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (FileError, KeyError, TypeError):
        raise FileError(f"{path.name} is not a notebook that can be read. Save it again.") from None
    sources = [source for source in sources if source.strip()]
    return [Cell(number, source) for number, source in enumerate(sources, start=1)]


class CellWatcher:
    """Hears how a notebook's statements fare. This one lets the first failure end the notebook."""

    def begins(self, cell: Cell, statement: Statement) -> None:
        """Hear that a statement is about to run, or for `WHOLE_CELL` that a cell is to be read."""

    def failed(self, error: BaseException) -> None:
        """Hear that what last began has raised an error. The notebook goes on if this returns."""
        raise error

    def finished(self) -> None:
        """Hear that no more statements will be announced."""


class NotebookRun(NamedTuple):
    """The terms on which a notebook's cells are run.

    Attributes:
        left_out: The cells and statements to skip.
        is_confined: Whether this process is confined. Only then do shell lines run.
        is_in_copy: Whether the working folder is a throwaway copy, in which cells may write.
        watcher: Hears of each statement and each failure.
    """

    left_out: Sequence[LeftOutCell] = ()
    is_confined: bool = False
    is_in_copy: bool = False
    watcher: CellWatcher = CellWatcher()
