"""Keep a solver's state in a file, so that a stopped run can carry on."""

import contextlib
import json
import time
from pathlib import Path

from fivecrowns_env._util.platforms import uninterrupted
from fivecrowns_env.agents.networks.tensor_file import read_tensors, write_tensors
from fivecrowns_env.errors import FileError
from fivecrowns_env.exact.solver import Solver
from fivecrowns_env.exact.tree import PublicTree
from fivecrowns_env.rules import Rules

FORMAT = "fivecrowns-solver"
VERSION = "1"
CHECKPOINT_SECONDS = 10.0


class CheckpointedSolver:
    """A solver that starts from its checkpoint, if there is one, and saves it now and then.

    Args:
        tree: The game.
        threads: The number of threads to solve on.
        path: The checkpoint's file.

    Attributes:
        solver: The solver. Advance it only by `iterate`.

    Raises:
        FileError: The checkpoint is damaged, or is of another game.
    """

    def __init__(self, tree: PublicTree, threads: int, path: Path) -> None:
        self.solver = Solver(tree, threads)
        self._rules = tree.rules
        self._path = path
        self._has_unsaved_work = False
        if path.exists():
            self._load()
        self._saved_at = time.monotonic()

    def iterate(self) -> None:
        """Run one iteration, and save the checkpoint if it is due."""
        # Half an iteration cannot be saved, so Ctrl-C waits for its end if work is at stake.
        with uninterrupted() if self._has_unsaved_work else contextlib.nullcontext():
            self.solver.iterate()
        self._has_unsaved_work = True
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self.save()

    def save(self) -> None:
        """Write the checkpoint, unless it already holds every whole iteration.

        Raises:
            FileError: The file cannot be written.
        """
        if not self._has_unsaved_work:
            return
        header = {"format": FORMAT, "version": VERSION, "rules": json.dumps(self._rules.to_dict())}
        write_tensors(self._path, self.solver.to_arrays(), header)
        self._has_unsaved_work = False
        self._saved_at = time.monotonic()

    def _load(self) -> None:
        """Restore the solver from the checkpoint, or raise `FileError`."""
        path = self._path
        arrays, header = read_tensors(path, FORMAT, VERSION, limit=path.stat().st_size)
        try:
            if Rules.from_dict(json.loads(header["rules"])) != self._rules:
                raise FileError("it is of other rules")
            self.solver.load(arrays)
        except (ValueError, KeyError, TypeError) as error:
            raise FileError(f"{path} is damaged: {error}") from None
