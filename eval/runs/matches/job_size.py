"""How many deals go into one job. No result depends on that."""

import math

from fivecrowns_env.eval.runs.outcomes import Played

_MOST_GAMES = 2000  # in one job
_FIRST_GAMES = 64  # in a line-up's first job, unless a time limit makes a large batch a risk
_BATCHED_JOB_SECONDS = 4.0  # a call has a row for each of the job's deals, so a long job is faster
_BATCH_GROWTH = 8  # from job to job, while larger batches keep making each deal cheaper
_STARTS_IN_A_JOB = 10  # a job should last as long as starting its bots this many times
_LONGEST_JOB_SECONDS = 30.0
_LEAST_SECONDS_A_DEAL = 1e-6


class JobSize:
    """The size of a line-up's next job, which is learned from its speed so far.

    Args:
        players: The number of seats.
        has_bots: Whether the line-up has an outside bot.
        may_stop_early: Whether a rule may end the match before its last deal.

    Attributes:
        deals: The number of deals for the next job.
        patience: The seconds that a job should last to make up for starting its bots.
    """

    def __init__(self, players: int, has_bots: bool, may_stop_early: bool = False) -> None:
        self.deals = 1 if has_bots else _FIRST_GAMES // players
        self.patience = 0.0
        self._may_stop_early = may_stop_early
        self._deals_played = 0
        self._most_deals = _MOST_GAMES // players
        self._last_batched_seconds_a_deal = math.inf

    def learn(self, played: Played, asked: int, job_seconds: float) -> None:
        """Size the next job from how a finished job went.

        Args:
            played: The finished job's games and timings.
            asked: The number of deals that the job was given. It may have played fewer.
            job_seconds: How long a job should last on these workers.
        """
        deals = len(played.deals)
        only_the_batch_failed = played.failed_call and not played.faults and deals == asked
        if only_the_batch_failed:
            self._most_deals = min(self._most_deals, deals // 2)
        restart_seconds = len(played.faults) * job_seconds  # a guess, since a fault ends a bot
        seconds_a_deal = (played.seconds + restart_seconds) / deals
        self.patience = min(_STARTS_IN_A_JOB * played.startup_seconds, _LONGEST_JOB_SECONDS)
        self._deals_played += deals
        if self._may_stop_early:  # a long job would go on playing after the verdict was due
            self.patience = min(self.patience, self._deals_played * seconds_a_deal)
        wanted_seconds = max(_BATCHED_JOB_SECONDS if played.batched else job_seconds, self.patience)
        size = wanted_seconds / max(seconds_a_deal, _LEAST_SECONDS_A_DEAL)
        if played.batched:
            size = max(size, self._fewest_batched_deals(deals, seconds_a_deal))
            self._last_batched_seconds_a_deal = seconds_a_deal
        self.deals = max(1, int(min(size, self._most_deals)))

    def _fewest_batched_deals(self, deals: int, seconds_a_deal: float) -> int:
        """Give the least size for the job after a batched one of this size and speed.

        A network's call may take as long for one row as for a hundred. So a batch never shrinks,
        and it grows for as long as growing halves the cost of a deal.
        """
        if seconds_a_deal < self._last_batched_seconds_a_deal / 2:
            return _BATCH_GROWTH * deals
        return deals
