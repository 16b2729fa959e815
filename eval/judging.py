"""The names that `fivecrowns_env.eval` offers from the layers below it."""

from fivecrowns_env.agents.networks.critic import luck
from fivecrowns_env.coach.advice import advise
from fivecrowns_env.coach.review import review

__all__ = ["advise", "luck", "review"]
