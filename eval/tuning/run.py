"""Check what is to be tuned, and claim its folder."""

import contextlib
import time
from pathlib import Path
from typing import Any

from fivecrowns_env._util import config_files
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.folders import claim_folder
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.roll import Roll
from fivecrowns_env.agents.specs import parse_spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.runner.dispatch import check_entrants
from fivecrowns_env.eval.runner.luck import critic_for
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.settings import tournament_settings
from fivecrowns_env.eval.tuning.options import signature_of
from fivecrowns_env.eval.tuning.proposals import load_optuna
from fivecrowns_env.eval.tuning.ranges import (
    Params,
    Range,
    fitted_ranges,
    parse_ranges,
)
from fivecrowns_env.eval.tuning.stages import MINUTES, Budget, Stages, Tell
from fivecrowns_env.rules import with_default_rules


def tune(spec: str, params: Params, **settings: Any) -> dict[str, Any]:
    """Return what `fivecrowns tune --json` prints, for `params` such as `{"x": (0.0, 5.0)}`.

    The keywords are the command's flags, such as `against`, `minutes` and `trials`.
    """
    return run_tuning(spec, params, settings, Watcher(), lambda _: None)


def run_tuning(
    spec: str, params: Params, flags: dict[str, Any], watcher: Watcher, tell: Tell
) -> dict[str, Any]:
    began, flags = time.monotonic(), {key: v for key, v in flags.items() if v is not None}
    limits = {key: flags.pop(key) for key in Budget.model_fields if key in flags}
    default = {} if "trials" in limits else {"minutes": MINUTES}
    budget = config_files.checked_settings(Budget, default | limits)
    ranges, against = parse_ranges(params), flags.pop("against", spec)
    for key in flags.keys() & {"agents", "format", "fresh_deals", "live_bots"}:
        raise FiveCrownsError(f"tune takes no {key}")
    if parse_spec(spec).kind not in ("built-in", "class"):
        raise AgentError(
            f"{brief(without_passwords(spec))} has no options. Only a built-in agent or a class "
            "can be tuned, as in my_bot.py:MyBot."
        )
    parse_spec(against)  # which refuses an object
    table = tournament_settings(agents=[spec, against], **flags)
    load_optuna()
    roll = Roll(table.loadable_specs(), table.names(), table.rules, table.limits())
    roll.identify(check_entrants(table, watcher))
    ranges, own = fitted_ranges(ranges, spec, signature_of(spec, table.startup_seconds))
    with contextlib.ExitStack() as stack:
        if folder := None if table.out is None else Path(table.out):
            settings = table.identity() | {"ranges": ranges, "critic": critic_for(table)}
            agents = {"specs": table.specs()} | roll.record()
            stored = stack.enter_context(
                claim_folder(folder, "tuning", settings, with_default_rules, agents)
            )
            for name, each in ranges.items():
                if Range(*stored["ranges"][name]).whole != each.whole:  # which compare as equal
                    raise FileError(
                        f"{folder} holds a different tuning: only one of the two ranges of {name} "
                        "is of whole numbers. Write it as before, or choose another --out."
                    )
            roll.check_stored(folder, "tuning", stored, stored.get("specs", ()), extending=True)
        run = Stages(table, ranges, budget, roll, folder, watcher, tell, began)
        run.search(own)
        return without_passwords(run.result())
