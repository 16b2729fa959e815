"""Play several candidates against one opponent, all on the same deals."""

import contextlib
from collections.abc import Sequence

import numpy as np

from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.entrants import Entry, entrants_of, needs_fresh_deals
from fivecrowns_env.eval.runs.matches.admission import examine
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.runs.matches.match import Stop, play_match, refuse_withdrawn
from fivecrowns_env.eval.runs.outcomes import counted_margins, means_by_deal
from fivecrowns_env.eval.runs.schedule import Schedule, every_lineup
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tuning.settings import TuningSettings

Results = list[np.ndarray | str]  # for each candidate: its margin on each deal, or how it failed


def play_gauntlet(
    settings: TuningSettings,
    specs: Sequence[str],
    seed: int,
    deals: int,
    stop: Stop | None,
    watcher: Watcher,
) -> Results:
    """Copies of the opponent fill all seats but one, and each candidate takes that in turn."""
    hosts, rules = range(settings.players - 1), settings.rules
    entries = [Entry(spec=spec) for spec in [*[settings.opponent] * len(hosts), *specs]]
    # All stay running, so that they advance together and the clock can stop them at any time.
    machines = settings.model_copy(update={"live_bots": len(specs) * settings.players**2})
    entrants, refusals = examine(entrants_of(entries, machines), rules, settings.scheduler, watcher)
    specs_by_name = {entrant.name: entrant.spec for entrant in entrants}
    causes = {specs_by_name[each.name]: f"it cannot start: {each.cause}" for each in refusals}
    if settings.opponent in causes:
        raise AgentError(f"{entrants[0].name}: {causes[settings.opponent]}")
    seated = [each for each in entrants if each.spec not in causes]
    results: dict[str, np.ndarray | str] = dict(causes)
    if len(seated) > len(hosts):
        with contextlib.closing(
            Store(None, Schedule(rules, (), (), deals, seed, needs_fresh_deals(entries)))
        ) as store:
            store.seat(
                entrants=seated, lineups=every_lineup(len(seated), settings.players, len(hosts))
            )
            store.critic = critic_for(rules, settings.luck)
            play_match(store, machines, watcher, stop, hosts)
            refuse_withdrawn(store.schedule, hosts, "Mend it, or choose another with --against.")
            margins = np.hstack(
                [_margins(each, store.schedule, settings) for each in store.windows()]
            )
            for number, own in enumerate(margins, len(hosts)):
                unmeasured = "its opponent faulted in every game" * bool(np.isnan(own).all())
                results[seated[number].spec] = (
                    store.schedule.withdrawn.get(number) or unmeasured or own
                )
    return [results[spec] for spec in specs]


def _margins(outcomes: np.ndarray, schedule: Schedule, settings: TuningSettings) -> np.ndarray:
    """`[candidate, deal]`, rounded so that twins tie."""
    margins, has_one = counted_margins(outcomes, settings.least_loss(), adjusted=True)
    own = (has_one & (outcomes["entrant"] == lineup[-1]) for lineup in schedule.lineups)
    return np.array([means_by_deal(margins, each) for each in own]).round(9)
