"""Try to start agents on this machine."""

from collections.abc import Mapping

from joblib import cpu_count

from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.bots.faults import HarnessError, Limits, OutsideBot
from fivecrowns_env.agents.bots.file_trace import Trace
from fivecrowns_env.agents.bots.startup import Refusal, likely_cure, try_together
from fivecrowns_env.agents.specs import guarded_agent
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import Rules

LimitsBySpec = Mapping[str, Limits]


def make_agents(
    limits: LimitsBySpec, rules: Rules, folder: str
) -> tuple[dict[str, OutsideBot], list[Refusal]]:
    """The outside bots, not yet started, and the specs that give no agent for these rules."""
    bots: dict[str, OutsideBot] = {}
    refusals = []
    for spec in limits:
        try:
            agent = guarded_agent(spec, limits[spec], folder)
            check_agent(agent, rules)
        except HarnessError:
            raise
        except FiveCrownsError as error:
            cause = str(error).removeprefix(f"{spec}: ")
            refusals.append(Refusal(spec, cause, likely_cure(cause)))
        else:
            if isinstance(agent, OutsideBot):
                bots[spec] = agent
    return bots, refusals


def refusals_here(
    limits: LimitsBySpec,
    rules: Rules,
    folder: str,
    cores: int | None = None,
    traces: dict[str, Trace] | None = None,
) -> list[Refusal]:
    """`traces` is given what each class opened, which saves starting it again to identify it."""
    bots, refusals = make_agents(limits, rules, folder)
    refusals += try_together(bots, cores or cpu_count())
    for spec, bot in bots.items():
        if traces is not None and (trace := getattr(bot, "trace", None)):
            traces[spec] = trace
    return sorted(refusals, key=lambda refusal: list(limits).index(refusal.spec))
