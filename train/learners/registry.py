"""Every learner, by name. Its module is imported only when it is chosen."""

import pkgutil

from fivecrowns_env._util.checks import one_of
from fivecrowns_env.train.settings import TrainingSettings

# Each names a subclass of `TrainingSettings`, whose `make_learner` builds the learner.
LEARNERS = {
    "ppo": "fivecrowns_env.train.learners.ppo.settings:PPOSettings",
    "guided": "fivecrowns_env.train.learners.guided.settings:GuidedSettings",
    "distill": "fivecrowns_env.train.learners.distill.settings:DistillSettings",
}


def settings_of(learner: str) -> type[TrainingSettings]:
    return pkgutil.resolve_name(LEARNERS[one_of("learner", learner, LEARNERS)])
