"""Before any game: can every entrant load, connect or greet, where it will run?"""

from collections.abc import Iterable, Mapping, Sequence

from joblib import cpu_count

from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.external.class_bot import ClassBot
from fivecrowns_env.agents.external.faults import HarnessError, Limits, OutsideBot
from fivecrowns_env.agents.external.file_trace import Trace
from fivecrowns_env.agents.external.startup import Refusal, likely_cure, try_together
from fivecrowns_env.agents.specs import build_agent, guarded_agent
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.rules import Rules

LimitsBySpec = Mapping[str, Limits]


def make_entrants(
    specs: Iterable[str], rules: Rules, limits: LimitsBySpec | None, folder: str
) -> tuple[dict[str, OutsideBot], list[Refusal]]:
    """The outside bots, not yet started, and the specs that give no agent for these rules."""
    bots: dict[str, OutsideBot] = {}
    refusals = []
    for spec in dict.fromkeys(specs):
        try:
            agent = guarded_agent(spec, limits[spec], folder) if limits else build_agent(spec)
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
    specs: Sequence[str],
    rules: Rules,
    limits: LimitsBySpec | None,
    folder: str,
    cores: int | None = None,
    traces: dict[str, Trace] | None = None,
) -> list[Refusal]:
    """The specs that cannot start on this machine. Without `limits`, a class loads in-process.

    `traces` is given what each class opened, which saves starting it again to identify it.
    """
    bots, refusals = make_entrants(specs, rules, limits, folder)
    refusals += try_together(bots, cores or cpu_count())
    for spec, bot in bots.items():
        if traces is not None and isinstance(bot, ClassBot) and bot.trace:
            traces[spec] = bot.trace
    return sorted(refusals, key=lambda refusal: specs.index(refusal.spec))


def refuse(refusals: Sequence[Refusal]) -> None:
    """Raise one error for all of them, if there are any."""
    if refusals:
        count = len({refusal.spec for refusal in refusals})
        heading = f"{count} agents cannot start:" if count > 1 else "an agent cannot start:"
        raise AgentError("\n  ".join([heading, *map(str, refusals)]))
