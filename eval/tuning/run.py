"""Tune an agent: check what is to be tuned, claim the folder, search, and confirm the winner."""

import time
from typing import Any

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.eval.runs.entrants import Entry, entrants_of
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.matches.held_versions import holding_versions, watch_original_folder
from fivecrowns_env.eval.runs.storage.folder import RunFolder, open_folder, settings_for
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tuning.answer import tuning_answer
from fivecrowns_env.eval.tuning.confirmation import confirm_best
from fivecrowns_env.eval.tuning.options import search_space, signature_of
from fivecrowns_env.eval.tuning.progress import Progress
from fivecrowns_env.eval.tuning.proposals import load_optuna
from fivecrowns_env.eval.tuning.ranges import Params
from fivecrowns_env.eval.tuning.results import TuningResult
from fivecrowns_env.eval.tuning.search import search
from fivecrowns_env.eval.tuning.settings import DEFAULT_DEALS, TuningSettings
from fivecrowns_env.eval.tuning.stages import Stages


def tune(spec: str, params: Params | None = None, **settings: Any) -> dict[str, Any]:
    """Search an agent's numeric options, and confirm the best values on fresh deals.

    This does what `fivecrowns tune` does, and needs the `tune` extra.

    Args:
        spec: The spec of the built-in agent or the class to tune.
        params: The lowest and the highest value of each option, as in `{"x": (0.0, 5.0)}`.
        **settings: The command's flags, such as `against`, `minutes`, `trials`, `seed` and `out`.

    Returns:
        The dictionary that `--json` prints. `best` has the best value of each option, and
            `best_spec` is the spec with those values. `margin` is the tuned agent's lead over the
            opponent, and `gain` is how much better it did than the untuned agent, both in points a
            game. `improved` says whether the gain's interval lies above zero.

    Raises:
        FiveCrownsError: If a setting is wrong, an agent cannot play, or `out` holds another run.
    """
    keys = {"param": params} | settings
    return run_tuning(tuning_settings(spec, **keys), Watcher()).to_json()


def tuning_settings(spec: str, **keys: Any) -> TuningSettings:
    """Check the settings of a tuning run, and add those that its folder remembers.

    Args:
        spec: The built-in agent or the class to tune.
        **keys: The command's flags. One that is None counts as left out.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: If a setting is wrong, or the agent is of a kind that takes no options.
    """
    if located(spec).spec.kind not in ("built-in", "class"):
        raise AgentError(
            f"{brief(without_passwords(spec))} has no options. Only a built-in agent or a class "
            "can be tuned, as in my_bot.py:MyBot."
        )
    return settings_for(TuningSettings, keys | {"spec": spec}, exclusive=("minutes", "trials"))


def run_tuning(settings: TuningSettings, watcher: Watcher) -> TuningResult:
    """Start a tuning run, or carry on the one in `settings.out`.

    A finished run's findings stand, and nothing is played, until it is given a larger budget.

    Args:
        settings: What to tune, against whom, and for how long.
        watcher: Hears how the run goes.

    Returns:
        The findings, and the answer that sums them up.

    Raises:
        FiveCrownsError: If an agent cannot play or has changed, a range does not fit its option,
            or the folder holds another run.
    """
    began = time.monotonic()
    load_optuna()  # so that its absence is told before any work
    entrants = entrants_of([Entry(spec=settings.spec), Entry(spec=settings.opponent)], settings)
    entrants = admit(entrants, settings.rules, settings.scheduler, watcher, settings.players)
    for entrant in entrants:
        watch_original_folder(entrant)  # which each match copies afresh
    signature = signature_of(settings.spec, settings.startup_seconds)
    space = search_space(settings.param, settings.spec, signature)
    settings = settings.model_copy(update={"param": space.ranges})

    with open_folder(settings) as folder:
        progress = _load_progress(folder, settings)
        with holding_versions(folder, entrants, settings.rules, settings.players, settings):
            if progress.result is None or settings.budget.exceeds(progress.result.budget):
                untuned, opponent = entrants
                stages = Stages(settings, untuned, opponent, progress, watcher, began)
                search(stages, space, folder)
                progress.result = confirm_best(stages)
                progress.save(folder)
    return TuningResult(tuning_answer(progress.result), progress.result)


def _load_progress(folder: RunFolder, settings: TuningSettings) -> Progress:
    """Read the folder's progress, and settle a trial's deals unless the clock is to do that."""
    progress = Progress.load(folder.path)
    if progress.deals is None:
        progress.deals = settings.deals
    elif settings.deals not in (None, progress.deals):
        raise FileError(
            f"the trials in {folder.path} have {progress.deals} deals each, not {settings.deals}. "
            "Leave out --deals to carry on, or choose another --out."
        )
    if progress.deals is None and settings.budget.minutes is None:
        progress.deals = DEFAULT_DEALS
    return progress
