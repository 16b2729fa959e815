"""Read a run's settings from a config and flags."""

import functools
import os
from collections.abc import Mapping
from typing import Any

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.specs import with_files_found
from fivecrowns_env.configs import find_rules
from fivecrowns_env.configs.loading import beside_config, read_config
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.runs.storage.folder import remembered, settings_for
from fivecrowns_env.rules import PRESETS
from fivecrowns_env.train.learners.registry import settings_of
from fivecrowns_env.train.settings import DEFAULT_LEARNER, TrainingSettings
from fivecrowns_env.train.user_code import file_and_class, names_a_file, without_folder


def training_settings(
    config: str | os.PathLike[str] | None = None, /, **flags: Any
) -> TrainingSettings:
    """A config's settings, overridden by each flag that is not None.

    A flag such as `rules.rounds` changes one rule, and keeps the others.
    """
    fields = read_config(config)
    find = functools.partial(beside_config, config=config)
    if (specs := fields.get("opponents")) is not None:
        specs = specs if isinstance(specs, list) else [specs]
        fields["opponents"] = [with_files_found(spec, find) for spec in specs]
    for key in fields.keys() & {"eval_opponent", "teacher"}:
        fields[key] = with_files_found(fields[key], find)
    if isinstance(model := fields.get("start_from"), str):
        fields["start_from"] = find(model)
    for key in fields.keys() & {"learner", "network"}:
        if names_a_file(fields[key]):
            file, class_name = file_and_class(fields[key])
            fields[key] = f"{find(file)}:{class_name}"
    given = {name: value for name, value in flags.items() if value is not None}
    if given.keys() & {"minutes", "steps"}:
        fields |= {"minutes": None, "steps": None}
    fields |= given
    if isinstance(fields.get("rules"), list | tuple):
        if "more_rules" in fields:
            raise FiveCrownsError("give a list of rules or more_rules, not both")
    elif "rules" in fields:
        fields.setdefault("more_rules", [])  # so that a folder's mix does not pass for these rules
    stored = remembered(TrainingSettings.KIND, fields.get("out"))
    learner = fields.get("learner", stored.get("learner", DEFAULT_LEARNER))
    if without_folder(learner) != without_folder(stored.get("learner", learner)):
        raise FileError(
            f"{fields['out']} holds a different training: its learner is "
            f"{brief(stored['learner'])}, "
            f"not {brief(learner)}. Leave that out to carry on, or choose another --out."
        )
    for key in [key for key in given if "." in key]:
        table, _, rule = key.partition(".")
        if table != "rules":
            raise FiveCrownsError(
                f"there is no setting {brief(key)}: only rules has parts, as in rules.rounds"
            )
        fields["rules"] = _as_table(fields.get("rules", stored.get("rules", {}))) | {
            rule: fields.pop(key)
        }
    return settings_for(settings_of(learner), fields, config, ("minutes", "steps"))


def _as_table(rules: Any) -> dict[str, Any]:
    if isinstance(rules, list):
        raise FiveCrownsError("one rule cannot be set for a list of rules: give it in each")
    if isinstance(rules, str) and rules in PRESETS:
        return {"preset": rules}
    return dict(rules) if isinstance(rules, Mapping) else find_rules(rules).to_dict()
