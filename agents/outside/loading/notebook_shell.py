"""IPython's shell, set up to run a notebook's cells with nobody at the keyboard.

IPython is slow to import, so this module is imported only for a notebook.
"""

import ast
import atexit
import contextlib
import re
import subprocess
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils.text import LSString, SList
from traitlets.config import Config

from fivecrowns_env.agents.outside.loading.cells import Cell, NotebookRun
from fivecrowns_env.agents.outside.loading.left_out_cells import WHOLE_CELL, Statement

# These magics only change what is printed, but would make one statement of their whole cell.
_PRINTING_MAGIC = re.compile(r"\A(\s*)%%(?:time|capture)(?:[ \t]+--[\w-]+)*[ \t]*$", re.MULTILINE)
_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*")


class _CellCompiler(CachingCompiler):
    """Gives a cell's code the name of a real file, for tracebacks, debuggers and numba's cache."""

    next_file: Path | None = None

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        """Write the code to `next_file` and return that. Code that a magic runs gets no file."""
        file = self.next_file
        self.next_file = None
        if file is None:
            return super().get_code_name(raw_code, transformed_code, number)
        file.write_text(transformed_code, encoding="utf-8", errors="replace")
        return str(file)


def _shell_config() -> Config:
    """Return the options of a shell that keeps no history, and shows only plain text."""
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.display_page = True  # a pager would wait for a key
    config.DisplayFormatter.active_types = ["text/plain"]
    return config


class NotebookShell(InteractiveShell):
    """Runs cells in a module, one top-level statement at a time, without those that are left out.

    Args:
        module: The module whose globals the cells fill. Its name must be `__main__`.
        run: What to leave out, what the cells may do, and who hears how they fare.
        scratch: A temporary folder, for all that IPython would keep in the user's home.
    """

    def __init__(self, module: ModuleType, run: NotebookRun, scratch: Path) -> None:
        self._notebook_run = run
        self._scratch = scratch
        self._cell = Cell(0, "")
        self._cell_file = Path()
        super().__init__(
            config=_shell_config(),
            ipython_dir=str(scratch),
            user_module=module,
            compiler_class=_CellCompiler,
        )
        atexit.unregister(self.atexit_operations)  # which would empty the bot's globals
        self.user_ns["display"] = display

    @contextlib.contextmanager
    def as_only_shell(self) -> Iterator[None]:
        """Be IPython's one shell, and `__main__`, within a block. The caller may have its own."""
        callers_shell = InteractiveShell._instance
        callers_main = sys.modules["__main__"]
        InteractiveShell._instance = self  # type: ignore[assignment]
        sys.modules["__main__"] = self.user_module
        try:
            yield
        finally:
            InteractiveShell._instance = callers_shell
            sys.modules["__main__"] = callers_main

    def run_notebook_cell(self, cell: Cell, notebook_name: str) -> bool:
        """Run a cell, and tell the run's watcher of each statement and each failure.

        Args:
            cell: The cell.
            notebook_name: The name of the notebook's file, which tracebacks show.

        Returns:
            False if the whole cell is left out.
        """
        self._cell = cell
        self._cell_file = self._scratch / f"{notebook_name[-60:]}, cell {cell.number}"
        if not self._begin(WHOLE_CELL):
            return False
        self.compile.next_file = self._cell_file
        self.execution_count = cell.number
        result = self.run_cell(_PRINTING_MAGIC.sub(r"\1", cell.source), store_history=True)
        error = result.error_before_exec or result.error_in_exec
        if error is not None:
            self._notebook_run.watcher.failed(error)
        return True

    def forget_history(self) -> None:
        """Take IPython's record of inputs and outputs out of the globals. It holds old classes."""
        for name, value in self.user_ns_hidden.items():
            if name != "get_ipython" and self.user_ns.get(name) is value:
                self.user_ns.pop(name, None)

    def _begin(self, statement: Statement) -> bool:
        """Announce a statement of the present cell unless it is left out. Say if it is to run."""
        for cell in self._notebook_run.left_out:
            if cell.number == self._cell.number and statement in cell.statements:
                return False
        self._notebook_run.watcher.begins(self._cell, statement)
        return True

    # All that follows overrides IPython's own methods.

    async def run_ast_nodes(
        self,
        nodelist: list[ast.stmt],
        cell_name: str,
        interactivity: str = "last_expr",
        compiler: Any = compile,
        result: Any = None,
    ) -> bool:
        """Run a cell's statements, going on after one that fails. Say if an error stopped them."""
        if cell_name != str(self._cell_file):  # a magic is running code of its own
            return await super().run_ast_nodes(nodelist, cell_name, interactivity, compiler, result)
        for node in nodelist:
            if not self._begin(Statement(node.lineno, node.col_offset)):
                continue
            shown = interactivity if node is nodelist[-1] else "none"
            await super().run_ast_nodes([node], cell_name, shown, compiler, result)
            error = result.error_before_exec or result.error_in_exec
            result.error_before_exec = result.error_in_exec = None
            if error is not None:
                self._notebook_run.watcher.failed(error)
        return False

    def transform_cell(self, raw_cell: str) -> str:
        """Turn a cell into Python. Its first blank lines stay, so that lines keep their numbers."""
        blank_lines = _BLANK_LINES.match(raw_cell)
        assert blank_lines is not None  # the pattern matches an empty text too
        return "\n" * blank_lines[0].count("\n") + super().transform_cell(raw_cell)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        """Run a cell magic. One that starts a program, such as `%%bash`, counts as a shell line."""
        magic = self.find_cell_magic(magic_name)
        starts_program = getattr(magic, "__module__", "") == "IPython.core.magics.script"
        if starts_program and self._skips(f"%%{magic_name}"):
            return None
        return super().run_cell_magic(magic_name, line, cell)

    def _skips(self, command: str) -> bool:
        """Say whether shell lines are skipped in this run, and if so note this one in the log."""
        if self._notebook_run.is_confined:
            return False
        print(f"[skipped, since the notebook is not confined: {command}]", file=sys.stderr)
        return True

    def system(self, cmd: str) -> None:
        """Run a line such as `!ls`. IPython's own way needs a terminal, which confinement bars."""
        if self._skips(cmd):
            return
        command = self.var_expand(cmd, depth=1)
        self.user_ns["_exit_code"] = subprocess.call(command, shell=True)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        """Run a line such as `files = !ls`, and return its output. A skipped line has none."""
        if self._skips(cmd):
            return SList() if split else LSString()
        return super().getoutput(cmd, split, depth + 1)

    def ask_exit(self) -> None:
        """Make `exit()` fail as `sys.exit()` does."""
        raise SystemExit

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        """Print the present error as Python would, which is quicker and has no colours."""
        traceback.print_exc()

    showsyntaxerror = showindentationerror = showtraceback

    def enable_gui(self, gui: str | None = None) -> None:
        """Run no loop for windows. `%matplotlib` asks for this."""

    def init_sys_modules(self) -> None:
        """Leave `__main__` to `as_only_shell`."""

    def init_prompts(self) -> None:
        """Leave `sys.ps1` unset, since the calling program is no prompt."""

    def init_virtualenv(self) -> None:
        """Leave the import path as it is for any other bot."""
