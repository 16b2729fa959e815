"""What a tuning run found, in a sentence."""

from fivecrowns_env.eval.stats.answers import (
    Answer,
    judge,
    rounded_up,
    times_more,
    too_short,
)
from fivecrowns_env.eval.tuning.results import Findings


def tuning_answer(findings: Findings) -> Answer:
    """Say what the best values gain on the untuned agent, and whether that is clear.

    Args:
        findings: The figures of a finished run.

    Returns:
        The sentence. Without a clear gain, it says whether a longer search or a longer confirmation
        could find one, and how many more games that would take.
    """
    best, untuned, gain = findings.best_spec, findings.spec, findings.gain
    if gain.value is None:
        return Answer(
            f"The best is {best}, and its gain is not known, because {untuned} failed "
            f"({findings.untuned_failure})."
        )

    verdict = judge(gain, findings.deals * findings.players, findings.rules)
    gains = f"gains {gain.value:z.2f} points a game on {untuned}"
    found = f"The best found, {best}, {gains}"
    if gain.low == gain.high == 0:  # as when the best values are the defaults
        found = f"The best found, {best}, played just as {untuned} did"
    nothing_better = f"{found}, so these trials found nothing better."
    if findings.improved:
        return verdict.answer(f"{best} {gains}", if_level=nothing_better)

    # No gain in the confirmation says little if the search was too rough to find one.
    growth = times_more(0, findings.trial_error or 0, findings.rules)
    if growth > 1:
        return _search_too_short(found, findings, growth, verdict.more_games)
    if verdict.is_clear:  # the best found is clearly worse than the untuned agent
        return Answer(nothing_better)
    return verdict.answer(found, if_level=nothing_better)


def _search_too_short(
    found: str, findings: Findings, growth: float, confirmation_games: int
) -> Answer:
    """Ask for `growth` times the deals in each trial, besides the confirmation's further games."""
    trial_deals = rounded_up(findings.trial_deals * growth)
    search_games = (trial_deals - findings.trial_deals) * len(findings.trials) * findings.players
    more_games = rounded_up(search_games + confirmation_games)
    return Answer(
        f"{found}, which is no clear gain: {too_short(more_games)}. "
        f"To play those games, start a new run with --deals {trial_deals}.",
        more_games,
    )
