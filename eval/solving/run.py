"""A run of `solve`: iterate, measure now and then, and leave the strategy as a model."""

import math
import time
from pathlib import Path
from typing import Any

from fivecrowns_env._util.threads import checked_threads
from fivecrowns_env.agents.networks.solved import PLAYERS
from fivecrowns_env.agents.networks.solved_file import (
    Measurement,
    SolvedModel,
    read_solved_model,
    shared_tree,
    write_solved_model,
)
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.storage.folder import folder_or_new, open_folder, settings_for
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.solving.checkpoints import CheckpointedSolver
from fivecrowns_env.eval.solving.results import Solution, answer_text, points_text
from fivecrowns_env.eval.solving.settings import SolveSettings
from fivecrowns_env.eval.stats.result_types import RESULTS_VERSION
from fivecrowns_env.exact.response import best_response, expected_margin
from fivecrowns_env.exact.size import check_exact
from fivecrowns_env.exact.strategy import Strategy

MODEL = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"


def solve(**settings: Any) -> dict[str, Any]:
    """Find an equilibrium of a small game, and save it as a model, as `fivecrowns solve` does.

    Args:
        **settings: The command's flags, which are `rules`, `target`, `threads` and `out`. The
            default rules are "tiny", and `target` is the exploitability at which to stop.

    Returns:
        The dictionary that `--json` prints. `model` is the path of the solved agent's file, and
            `exploitability` is what a best response wins from that agent, in points a game. `value`
            is seat 0's margin when that agent plays both seats, and `decisions` counts the
            positions in which a player has to choose.

    Raises:
        FiveCrownsError: If a setting is wrong, the game cannot be solved exactly, or `out` holds
            another run.
    """
    with folder_or_new(solve_settings(**settings), "solve") as checked:
        return run_solve(checked, Watcher()).to_json()


def solve_settings(**keys: Any) -> SolveSettings:
    """Check the settings of `solve`, and add those that its folder remembers.

    Args:
        **keys: The command's flags. One that is None counts as left out.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: A setting is wrong, or the game is not exact.
    """
    settings = settings_for(SolveSettings, keys)
    check_exact(settings.rules, PLAYERS)
    return settings


def run_solve(settings: SolveSettings, watcher: Watcher) -> Solution:
    """Solve a game in `settings.out`, or carry on. A model that meets the target is left alone.

    Args:
        settings: The game, the target and the folder.
        watcher: Hears how the run goes.

    Returns:
        The game's value, and the model with its exploitability.

    Raises:
        FileError: The folder is in use or damaged, or holds another run.
    """
    began = time.monotonic()
    path = Path(settings.out or "", MODEL)
    with open_folder(settings) as folder:
        watcher.progress(0, "building the game's tree")
        model = _stored_model(path, settings)
        folder.remember()
        if model is None or model.measurement.exploitability > settings.target:
            model = _Solving(settings, watcher).run()
            write_solved_model(path, model)
    measurement = model.measurement
    return Solution(
        version=RESULTS_VERSION,
        answer=answer_text(settings.rules, measurement, settings.target),
        value=measurement.value,
        exploitability=measurement.exploitability,
        decisions=model.strategy.tree.decisions,
        iterations=measurement.iterations,
        target=settings.target,
        rules=settings.rules,
        model=str(path),
        seconds=time.monotonic() - began,
    )


def _stored_model(path: Path, settings: SolveSettings) -> SolvedModel | None:
    """Read the folder's model, if there is one. Raise `FileError` if it is not of this game."""
    if not path.exists():
        return None
    model = read_solved_model(path)
    if model.strategy.tree.rules != settings.rules:
        raise FileError(f"{path} was solved for other rules than its folder's. Move it away.")
    return model


def _is_measured(iterations: int) -> bool:
    """Say whether the strategy is measured after this many iterations: 1, 4, 9, 16 and so on.

    A measurement costs about two iterations, so the gaps grow as the run does. Neither the clock
    nor the target has a say, so a run that was stopped or extended ends as any other would.
    """
    return iterations > 0 and math.isqrt(iterations) ** 2 == iterations


class _Solving:
    """Iterates from the folder's checkpoint, or from the start, until the target is met."""

    def __init__(self, settings: SolveSettings, watcher: Watcher) -> None:
        self._target = settings.target
        self._threads = checked_threads(settings.threads or "all")
        self._tree = shared_tree(settings.rules)
        checkpoint = Path(settings.out or "", CHECKPOINT)
        self._checkpointed = CheckpointedSolver(self._tree, self._threads, checkpoint)
        self._solver = self._checkpointed.solver
        self._watcher = watcher
        self._latest: Measurement | None = None

    def run(self) -> SolvedModel:
        """Return the first measured model that meets the target. Ctrl-C saves the checkpoint."""
        try:
            model = self._iterate_to_target()
        except KeyboardInterrupt:
            self._checkpointed.save()
            raise
        self._checkpointed.save()
        return model

    def _iterate_to_target(self) -> SolvedModel:
        """Iterate and measure. A checkpoint may itself be due for measuring, so that is first."""
        while True:
            if _is_measured(self._solver.iterations):
                model = self._measured_model()
                if model.measurement.exploitability <= self._target:
                    return model
            self._watcher.progress(self._share_done(), f"iteration {self._solver.iterations + 1:,}")
            self._checkpointed.iterate()

    def _measured_model(self) -> SolvedModel:
        """Measure the solver's strategy as a file would hold it, and tell the watcher."""
        strategy = self._solver.strategy()
        as_saved = Strategy.from_arrays(self._tree, strategy.to_arrays())
        exploitability = float(best_response(as_saved, self._threads).exploitability)
        self._latest = Measurement(
            iterations=self._solver.iterations,
            value=float(expected_margin(as_saved, as_saved)),
            exploitability=max(exploitability, 0.0),  # rounding can leave it a hair below
        )
        self._watcher.tell(
            f"Iteration {self._latest.iterations:,}: "
            f"value {points_text(self._latest.value, self._target)}, "
            f"exploitability {points_text(self._latest.exploitability, self._target)}."
        )
        return SolvedModel(strategy, self._latest)

    def _share_done(self) -> float:
        """Estimate the share that is done, if exploitability falls with the iterations' square."""
        if self._latest is None:
            return 0.0
        needed = self._latest.iterations * math.sqrt(self._latest.exploitability / self._target)
        return min(self._solver.iterations / needed, 1.0)
