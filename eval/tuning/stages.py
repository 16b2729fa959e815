"""The three stages of tuning, with the deals and the time that each one gets."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.eval.runs.entrants import Entrant, Entry, needs_fresh_deals
from fivecrowns_env.eval.runs.matches.stopping import TimeLimit
from fivecrowns_env.eval.runs.matches.versions import check_unedited
from fivecrowns_env.eval.runs.watcher import Stage, Watcher
from fivecrowns_env.eval.stats.sequential import MIN_DEALS
from fivecrowns_env.eval.tuning.gauntlet import Performance, play_gauntlet
from fivecrowns_env.eval.tuning.progress import Progress
from fivecrowns_env.eval.tuning.settings import MOST_DEALS, TuningSettings


class TuningStage(NamedTuple):
    """One stage of a tuning run.

    Attributes:
        number: The stage's place in the run, from which its seed is derived.
        name: What the progress bar calls the stage.
        start: The share of the run's time that has passed when the stage is due to begin.
        share: The share of the run's time that the stage gets.
        deal_multiple: The most deals that it plays, as a multiple of a trial's.
        fewest_deals: The deals that it plays whatever the clock says.
    """

    number: int
    name: str
    start: float
    share: float
    deal_multiple: int
    fewest_deals: int


SEARCH = TuningStage(0, "search", start=0, share=0.6, deal_multiple=1, fewest_deals=4)
PLAY_OFF = TuningStage(1, "play-off", start=0.6, share=0.15, deal_multiple=3, fewest_deals=4)
CONFIRMATION = TuningStage(
    2, "confirmation", start=0.75, share=0.25, deal_multiple=10, fewest_deals=MIN_DEALS
)
_FIRST_SPARE_SEED = CONFIRMATION.number + 1


class Stages:
    """Keeps a tuning run's clock, and plays the matches of its stages.

    Attributes:
        settings: The run's settings.
        untuned: The agent as it was given.
        opponent: The agent in every other seat.
        progress: What the run has found so far.
        watcher: Hears how the whole run goes.
    """

    def __init__(
        self,
        settings: TuningSettings,
        untuned: Entrant,
        opponent: Entrant,
        progress: Progress,
        watcher: Watcher,
        began: float,
    ) -> None:
        """Start the clock, on which the time of any earlier search has passed already.

        Args:
            settings: The run's settings.
            untuned: The agent as it was given, with its identity.
            opponent: The agent in every other seat, with its identity.
            progress: What the run has found so far.
            watcher: Hears how the whole run goes.
            began: The `time.monotonic()` at which this command began.
        """
        self.settings = settings
        self.untuned = untuned
        self.opponent = opponent
        self.progress = progress
        self.watcher = watcher
        self._clock_start = began - progress.seconds

    @property
    def has_clock(self) -> bool:
        """Whether the run's time is limited."""
        return self.settings.budget.minutes is not None

    def seconds_spent(self) -> float:
        """Give the time that the run has taken, including any earlier command's search."""
        return time.monotonic() - self._clock_start

    def seconds_left(self, stage: TuningStage) -> float:
        """Work out how long a stage may still take.

        Args:
            stage: The stage that is being played, or is about to be.

        Returns:
            The seconds until the stage is due to end, which are infinite without a clock. They are
            negative for a search that is overdue, but a later stage always gets half its share.
        """
        minutes = self.settings.budget.minutes
        if minutes is None:
            return math.inf
        whole_run = 60 * minutes
        until_due = whole_run * (stage.start + stage.share) - self.seconds_spent()
        if stage is SEARCH:
            return until_due
        return max(until_due, whole_run * stage.share / 2)

    def seed(self, number: int) -> int:
        """Derive one of the run's independent seeds.

        Args:
            number: A stage's number, or any higher one for a further seed.

        Returns:
            A seed that is small enough for any reader of JSON to hold.
        """
        return deal_seed(self.settings.seed, number) % 2**53

    def play(
        self,
        stage: TuningStage,
        specs: Sequence[str],
        seconds: float,
        share_done: float = 0,
        share: float = 1,
    ) -> list[Performance]:
        """Play one match of a stage, with every candidate on the same deals.

        Args:
            stage: The stage that the match belongs to.
            specs: The candidates' specs.
            seconds: The time for the match. It is ignored if a number of deals has been settled
                for a search, or if the run has no clock.
            share_done: The share of the stage that was done before this match.
            share: The share of the stage that this match makes up.

        Returns:
            How each candidate did, in the order of `specs`.

        Raises:
            AgentError: If the opponent cannot play.
            FileError: If a file of either agent has changed since the run began.
        """
        trial_deals = self.progress.deals
        must_match_earlier_trials = stage is SEARCH and trial_deals is not None
        stop = None
        if self.has_clock and not must_match_earlier_trials:
            stop = TimeLimit(seconds, stage.fewest_deals)
        if trial_deals and (must_match_earlier_trials or self.settings.trials):
            most_deals = trial_deals * stage.deal_multiple
        else:
            most_deals = MOST_DEALS * stage.deal_multiple

        start = stage.start + stage.share * share_done
        watcher = Stage(self.watcher, stage.name, start, stage.share * share)
        seed = self._match_seed(stage)
        performances = play_gauntlet(self.settings, specs, seed, most_deals, stop, watcher)
        check_unedited([self.untuned, self.opponent])
        return performances

    def _match_seed(self, stage: TuningStage) -> int:
        """Give a stage's one seed, unless the opponent would recall the last generation's deals."""
        remembers_deals = needs_fresh_deals([Entry(spec=self.settings.opponent)])
        if stage is SEARCH and remembers_deals:
            return self.seed(_FIRST_SPARE_SEED + len(self.progress.trials))
        return self.seed(stage.number)
