"""Play several candidates against one opponent, all on the same deals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.entrants import Entry
from fivecrowns_env.eval.runs.matches.stopping import Stop
from fivecrowns_env.eval.runs.run import MatchSettings, Run, entrants_for, open_run
from fivecrowns_env.eval.runs.schedule import every_lineup
from fivecrowns_env.eval.runs.settings import Machines, Scoring
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.eval.stats.margins import gaps_by_game, margin_of
from fivecrowns_env.eval.tuning.settings import TuningSettings

_DECIMALS = 9  # so that candidates who make the same moves tie exactly


@dataclass(frozen=True)
class Measured:
    """How a candidate did on each deal. The two arrays are equal if nobody faulted.

    Attributes:
        margins: `[deal]`: its margin, in which it pays for its own faults and gains nothing by the
            opponent's.
        gaps: `[deal]`: its gap to the opponent, in which both pay for their own faults.
        measured_deals: The number of deals with a game in which the opponent did not fault.
    """

    margins: np.ndarray
    gaps: np.ndarray
    measured_deals: int

    def margin(self) -> Estimate:
        """Estimate the candidate's margin, as a tournament on the same deals gives it."""
        return Estimate.of(self.margins).resting_on(self.measured_deals)


@dataclass(frozen=True)
class Failed:
    """A candidate that has no margin.

    Attributes:
        cause: Why not, as a clause such as "it cannot start: ...".
    """

    cause: str


Performance = Measured | Failed


def play_gauntlet(
    settings: TuningSettings,
    specs: Sequence[str],
    seed: int,
    deals: int,
    stop: Stop | None,
    watcher: Watcher,
) -> list[Performance]:
    """Let each candidate in turn take the one seat that copies of the opponent leave free.

    Args:
        settings: The run's settings, which name the opponent and the table.
        specs: The candidates' specs.
        seed: The seed of the deals.
        deals: The most deals that each candidate plays.
        stop: What may end the match sooner, or None to play all the deals.
        watcher: Hears how the match goes.

    Returns:
        How each candidate did, in the order of `specs`.

    Raises:
        AgentError: If the opponent cannot start, or is withdrawn.
    """
    match = _match_settings(settings, specs, seed)
    opponents = range(settings.players - 1)  # their numbers among the entrants
    by_spec: dict[str, Performance] = {}
    with open_run(match, watcher) as run:
        entrants = entrants_for(match)
        specs_by_name = {entrant.name: entrant.spec for entrant in entrants}
        for refusal in run.admit_those_that_start(entrants):
            spec = specs_by_name[refusal.name]
            cause = f"it cannot start: {refusal.cause}"
            if spec == settings.opponent:
                raise AgentError(f"{refusal.name}: {cause}")
            by_spec[spec] = Failed(without_passwords(cause))

        candidates = range(len(opponents), len(run.entrants))
        if candidates:
            lineups = every_lineup(len(run.entrants), settings.players, len(opponents))
            run.play(deals, lineups, stop, needed=opponents)
            run.refuse_withdrawn(opponents, "Mend it, or choose another with --against.")
        for candidate in candidates:
            by_spec[run.entrants[candidate].spec] = _performance(run, candidate)
    return [by_spec[spec] for spec in specs]


def _match_settings(settings: TuningSettings, specs: Sequence[str], seed: int) -> MatchSettings:
    """Describe a match that keeps nothing, with the opponent's copies first and then `specs`."""
    opponents = [settings.opponent] * (settings.players - 1)
    keys = settings.model_dump(include={*Machines.model_fields, *Scoring.model_fields})
    # All stay running, so that they advance together and the clock can stop them at any time.
    keys["live_bots"] = len(specs) * settings.players**2
    agents = [Entry(spec=spec) for spec in [*opponents, *specs]]
    return MatchSettings(agents=agents, seed=seed, **keys)


def _performance(run: Run, candidate: int) -> Performance:
    """Read from a finished gauntlet how the entrant with this number did, or why it failed."""
    if candidate in run.schedule.withdrawn:
        return Failed(without_passwords(run.schedule.withdrawn[candidate]))
    games = np.concatenate([_games_of(window, candidate) for window in run.store.windows()])
    sums = margin_of([games], candidate, run.forfeit, adjusted=True)
    measured_deals = int(np.count_nonzero(sums.measured_games))
    if measured_deals == 0:
        return Failed("its opponent faulted in every game")
    gaps = gaps_by_game(games, candidate, run.forfeit, adjusted=True).mean(axis=1)
    return Measured(sums.by_deal().round(_DECIMALS), gaps.round(_DECIMALS), measured_deals)


def _games_of(outcomes: np.ndarray, entrant: int) -> np.ndarray:
    """Keep only those of the `[deal, game]` outcomes in which an entrant had a seat."""
    has_seat = (outcomes["entrant"] == entrant).any(axis=-1)
    return outcomes[has_seat].reshape(len(outcomes), -1)
