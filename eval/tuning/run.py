"""Check what is to be tuned, and claim its folder."""

import time
from typing import Any

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.entrants import Entry, entrants_of
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.matches.versions import add_moves
from fivecrowns_env.eval.runs.storage.folder import open_folder, settings_for
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tuning.options import signature_of
from fivecrowns_env.eval.tuning.proposals import load_optuna
from fivecrowns_env.eval.tuning.ranges import Params, fitted_ranges
from fivecrowns_env.eval.tuning.settings import TuningSettings
from fivecrowns_env.eval.tuning.stages import Stages


def tune(spec: str, params: Params | None = None, **settings: Any) -> dict[str, Any]:
    """Return what `fivecrowns tune --json` prints, for `params` such as `{"x": (0.0, 5.0)}`.

    The keywords are the command's flags, such as `against`, `minutes` and `trials`.
    """
    return run_tuning(tuning_settings(spec, **{"param": params} | settings), Watcher())


def tuning_settings(spec: str, **keys: Any) -> TuningSettings:
    if located(spec)[0].kind not in ("built-in", "class"):
        raise AgentError(
            f"{brief(without_passwords(spec))} has no options. Only a built-in agent or a class "
            "can be tuned, as in my_bot.py:MyBot."
        )
    return settings_for(TuningSettings, keys | {"spec": spec}, exclusive=("minutes", "trials"))


def run_tuning(settings: TuningSettings, watcher: Watcher) -> dict[str, Any]:
    began, spec = time.monotonic(), settings.spec
    load_optuna()
    pair = entrants_of([Entry(spec=spec), Entry(spec=settings.opponent)], settings)
    pair = admit(pair, settings.rules, settings.scheduler, watcher)
    ranges, own = fitted_ranges(settings.param, spec, signature_of(spec, settings.startup_seconds))
    settings = settings.model_copy(update={"param": ranges})
    with open_folder(settings) as folder:
        run = Stages(settings, pair, folder, watcher, began)
        if folder.path:
            add_moves(pair, settings.rules, settings.players)
        folder.hold_to(pair)
        run.search(own)
        return without_passwords(run.result())
