"""Read a run's settings from a config and flags."""

import functools
import os
from typing import Any

from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env.agents.specs import with_files_found
from fivecrowns_env.configs.loading import beside_config, read_config
from fivecrowns_env.train.learners.registry import settings_of
from fivecrowns_env.train.settings import DEFAULT_LEARNER, TrainingSettings


def training_settings(
    config: str | os.PathLike[str] | None = None, **flags: Any
) -> TrainingSettings:
    """A config's settings, overridden by each flag that is not None."""
    fields = read_config(config)
    find = functools.partial(beside_config, config=config)
    if (specs := fields.get("opponents")) is not None:
        specs = specs if isinstance(specs, list) else [specs]
        fields["opponents"] = [with_files_found(spec, find) for spec in specs]
    if isinstance(model := fields.get("start_from"), str):
        fields["start_from"] = find(model)
    given = {name: value for name, value in flags.items() if value is not None}
    if given.keys() & {"minutes", "steps"}:
        fields |= {"minutes": None, "steps": None}
    fields |= given
    return checked_settings(settings_of(fields.get("learner", DEFAULT_LEARNER)), fields, config)
