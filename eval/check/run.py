"""Play a few dozen games with one bot, as a league would, and judge its moves."""

import dataclasses
import math
import os
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fivecrowns_env._util.config_files import Flag, checked_settings
from fivecrowns_env._util.files import write_json
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.faults import BotLost, Demands, Limits
from fivecrowns_env.agents.outside.folders import Copy
from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable
from fivecrowns_env.agents.outside.workspace import DEFAULT_MEMORY, Confinement, Workspace, located
from fivecrowns_env.agents.specs import Spec, parse_spec, with_options
from fivecrowns_env.coach.mistakes import mistakes_in
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.check.in_process import InProcessBot
from fivecrowns_env.eval.classroom.entries import is_entry, take_in, why_rejected
from fivecrowns_env.eval.results import summarise
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.admission import CannotStart
from fivecrowns_env.eval.runs.matches.match import Stop
from fivecrowns_env.eval.runs.own_games import sound_games
from fivecrowns_env.eval.runs.settings import Folder, Seconds, Seeded, Table
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Stage, Watcher
from fivecrowns_env.eval.stats.intervals import Estimate, with_intervals
from fivecrowns_env.eval.tournament import played, publish, tournament_settings

VERSION = 1
_NEAR = 0.5  # of a limit, since another machine may be slower
_SHARED = {"rules", "players", "seed", "move_seconds", "startup_seconds", "out"}


class CheckSettings(Seeded, Table):
    against: Annotated[str, Flag(metavar="SPEC")] = Field(
        "expert", description="The agent in every other seat."
    )
    games: int = Field(
        40,
        ge=2,
        le=100_000,
        description="The number of games, rounded up to an equal share in each seat.",
    )
    debug: bool = Field(
        False, description="Play in this process, so that prints and breakpoint() work."
    )
    trust: bool = Field(False, description="Run the bot unconfined, with your own rights.")
    move_seconds: Seconds = Field(Limits.move_seconds, description="Its limit for a move.")
    startup_seconds: Seconds = Field(Limits.startup_seconds, description="Its limit for starting.")
    memory: Annotated[int, Flag(metavar="MB")] = Field(
        DEFAULT_MEMORY, ge=200, description="The most memory that it may use."
    )
    out: Folder = Field(None, description="A folder for the games, their report and check.json.")


def check_bot(bot: str | os.PathLike[str], **settings: Any) -> dict[str, Any]:
    """Return what `fivecrowns check --json` prints. The keywords are the command's flags."""
    return play_check(os.fspath(bot), check_settings(**settings), Watcher())


def check_settings(**keys: Any) -> CheckSettings:
    return checked_settings(CheckSettings, {k: v for k, v in keys.items() if v is not None}, None)


class _AtFirstFault(Stop):
    """So that its traceback is not lost among the prints of later games."""

    def after(self, start: int, outcomes: np.ndarray) -> int | None:
        faulty = np.flatnonzero(outcomes["faulted"].any(axis=1))
        return start + int(faulty[0]) + 1 if len(faulty) else None


class _Gauge(Stage):
    """Keeps the most that the bot needed. Its faults are left for the results to tell."""

    demands = Demands()

    def measured(self, entrant: int, demands: Demands) -> None:
        if entrant == 0:
            self.demands |= demands

    def tell(self, text: str) -> None:
        if "had its first fault" not in text:
            super().tell(text)


def _as_entry(bot: str, confinement: Confinement | None) -> tuple[Spec, Workspace, Copy] | None:
    """None for a spec that no league would take from its folder, such as a built-in agent's."""
    path, given = Path(os.path.expanduser(bot)), Spec("folder", bot)
    if not (is_entry(path) and path.suffix) and (given := parse_spec(bot)).kind not in (
        "class",
        "folder",
    ):
        return None
    if not is_entry(path := Path(os.path.expanduser(given.target))):
        return None
    spec, workspace, copy = take_in(bot, path.resolve(), confinement)
    spec = with_options(spec, given.options)._replace(
        class_name=given.class_name or spec.class_name
    )
    return spec, workspace, copy


def _where_it_lies(bot: str, taken: tuple[Spec, Workspace, Copy] | None) -> tuple[Spec, Workspace]:
    """So that a debugger shows the user's own files. A zip or a notebook has only its copy."""
    try:
        return located(bot)
    except FiveCrownsError:
        if taken is None:
            raise
        return taken[:2]


def _near_limits(demands: Demands, settings: CheckSettings) -> list[str]:
    uses = (
        ("Its slowest move took", demands.move_seconds, settings.move_seconds, "s"),
        ("Starting it took", demands.startup_seconds, settings.startup_seconds, "s"),
        ("Its memory reached", round(demands.megabytes), settings.memory, "MB"),
    )
    return [
        f"{words} {round(used, 2):,g} {unit}, and the limit is {limit:,g} {unit}."
        for words, used, limit, unit in uses
        if used > _NEAR * limit
    ]


def _unstarted(cause: str) -> dict[str, Any]:
    nothing = Estimate.of(np.zeros(0))
    return {
        "started": False,
        "faults": 1,
        "first_faults": [{"kind": "cannot start", "cause": safe_text(cause)}],
        **with_intervals(margin=nothing, given_up=nothing),
        "mistakes": [],
    }


def _judged(table: dict[str, Any], store: Store, watcher: Watcher) -> dict[str, Any]:
    own = next(each for each in table["agents"] if each["name"] == store.schedule.names[0])
    for each in table["withdrawn"]:
        if each["name"] != own["name"]:
            raise FiveCrownsError(f"the opponent {each['name']} cannot play: {each['cause']}")
    watcher.progress(1, "judging the moves")
    lost, mistakes = mistakes_in(sound_games(store, 0, own["games"]))
    return {
        "started": True,
        "classes": own["classes"],
        "games": own["games"],
        "seed": table["seed"],
        "faults": own["faults"],
        "first_faults": own["first_faults"],
        "fault_cost": table["fault_cost"],
        "margin": own["adjusted_margin"],
        "margin_ci": own["adjusted_margin_ci"],
        **with_intervals(given_up=Estimate.of(np.array(lost))),
        "mistakes": mistakes,
    }


def play_check(bot: str, settings: CheckSettings, watcher: Watcher) -> dict[str, Any]:
    if settings.debug and settings.out:
        raise FiveCrownsError("--debug stores nothing, so leave out --out")
    confines = not (settings.debug or settings.trust or why_unconfinable())
    results: dict[str, Any] = {
        "version": VERSION,
        "bot": safe_text(bot),
        "against": safe_text(settings.against),
    }
    results |= settings.model_dump(include={"rules", "players"})
    entry: dict[str, Any] = {"spec": bot, "name": bot}
    try:
        taken = _as_entry(bot, Confinement(settings.memory) if confines else None)
        if settings.debug:
            place = _where_it_lies(bot, taken)
            if place[0].kind == "class":
                entry["spec"] = InProcessBot(*place)
    except (FiveCrownsError, OSError) as error:
        return results | _unstarted(str(error))
    seated: list[Entrant] = []

    def placed(entrants: list[Entrant]) -> list[Entrant]:
        seated[:] = entrants
        if taken and entrants[0].agent is None:
            seated[0] = dataclasses.replace(entrants[0], place=taken[:2], copy=taken[2])
        return seated

    match = tournament_settings(
        agents=[entry, settings.against],
        deals=math.ceil(settings.games / settings.players),
        fresh_deals=True,  # as in a league, and so that one process can play them all
        workers=1,
        **{key: getattr(settings, key) for key in _SHARED & settings.model_fields_set},
    )
    gauge, everyone = _Gauge(watcher, "playing", 0, 1), range(match.players)
    try:
        with played(
            match,
            match.agents,
            match.deals,
            gauge,
            _AtFirstFault() if settings.debug else None,
            everyone,
            0,
            placed,
            keep_actions=True,
        ) as store:
            table = summarise(store, match.least_loss(), "round-robin")
            results |= match.model_dump(include={"rules", "players"})
            results |= _judged(table, store, watcher) | {
                "confined": bool(taken and confines),
                "demands": vars(gauge.demands),
                "near_limits": _near_limits(gauge.demands, settings),
            }
            if store.folder:
                write_json(store.folder / "check.json", results)
                publish(table, store, Watcher())
    except CannotStart as error:
        if error.refusals[0].name != seated[0].name:
            raise
        return results | _unstarted(why_rejected(error.refusals[0], seated))
    except BotLost as lost:
        if lost.name != seated[0].name:
            raise
        return results | _unstarted(" ".join(lost.reason.split()))
    return results
