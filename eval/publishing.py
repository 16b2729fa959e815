"""End a command: show its results, and then write them down."""

from collections.abc import Callable

from fivecrowns_env.eval.results import history_of
from fivecrowns_env.eval.runs.run import Run
from fivecrowns_env.eval.runs.watcher import AnyResults, Watcher
from fivecrowns_env.eval.stats.json_form import JsonResult, to_json
from fivecrowns_env.eval.stats.result_types import Results


def tell_and_write(watcher: Watcher, results: AnyResults, write: Callable[[], object]) -> None:
    """Tell the watcher the results, and then write their files, which takes time and may fail.

    Args:
        watcher: Hears the results.
        results: The command's results.
        write: Writes the files. It is called even if the watcher fails, as on a closed pipe.
    """
    try:
        watcher.summed_up(results)
    finally:
        write()


def publish(
    run: Run,
    table: Results,
    shown: JsonResult | None = None,
    write_reports: Callable[[], object] | None = None,
) -> None:
    """Add a run's table to its history, tell its watcher, and write any folder's reports.

    Args:
        run: The run, which has played.
        table: The run's standings.
        shown: The command's own results, for the watcher and `results.json`. By default, `table`.
        write_reports: Writes other reports in the place of a tournament's, as a league does.

    Raises:
        FileError: The history or a report cannot be written.
    """
    results = table if shown is None else shown

    def write_tournament_reports() -> None:
        if run.store.folder:
            from fivecrowns_env.eval.report import files  # slow to import

            files.write_reports(table, run.store, run.store.folder, results, run.settings.workers)

    run.store.add_standings([to_json(row) for row in history_of(table)])
    tell_and_write(run.watcher, results, write_reports or write_tournament_reports)
