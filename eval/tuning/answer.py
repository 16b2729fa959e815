"""What a tuning run found, in a sentence."""

from typing import Any

from fivecrowns_env.eval.stats.answers import more_games, rounded_up, times_more, too_short
from fivecrowns_env.rules import Rules


def with_answer(result: dict[str, Any]) -> dict[str, Any]:
    """No gain in the confirmation says little if the search was too rough to find one."""
    best, spec, gain, interval = (result[key] for key in ("best_spec", "spec", "gain", "gain_ci"))
    rules, more = Rules.from_dict(result["rules"]), 0
    if gain is None:
        answer = (
            f"The best is {best}, and its gain is not known, because {spec} failed "
            f"({result['untuned_failure']})."
        )
    elif result["improved"]:
        answer = f"{best} gains {gain:.2f} points a game on {spec}, and that is clear."
    else:
        error = 0.0 if interval[0] is None else (gain - interval[0]) / 1.96
        more = more_games(gain, error, interval, result["deals"] * result["players"], rules)
        times = times_more(0, result.get("trial_error") or 0, rules)
        found = f"The best found, {best}, gains {gain:z.2f} points a game on {spec}"
        if times > 1:
            deals = rounded_up(result["trial_deals"] * times)
            searched = (deals - result["trial_deals"]) * len(result["trials"]) * result["players"]
            more = rounded_up(more + searched)
            answer = f"{found}, but better values may exist: {too_short(more)} (--deals {deals})."
        elif more:
            answer = f"{found}, but that is not clear: {too_short(more)}."
        else:
            answer = f"{found}, so these trials found nothing better."
    return {"answer": answer, "more_games": more} | result
