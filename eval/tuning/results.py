"""What a tuning run finds. Each field is a key of what `--json` prints."""

from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import pydantic

from fivecrowns_env.eval.stats.answers import Answer
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.json_form import INLINE, JsonResult
from fivecrowns_env.eval.tuning.ranges import Range, Values
from fivecrowns_env.rules import Rules

FINDINGS_VERSION = 1


class Trial(NamedTuple):
    """One set of values, and how the agent did with them.

    Attributes:
        values: The value of each tuned option.
        margin: The agent's margin over the opponent, or None if the trial failed.
        failure: Why the trial failed, or None if it has a margin.
    """

    values: Values
    margin: float | None
    failure: str | None = None


class Budget(NamedTuple):
    """The limits of a run.

    Attributes:
        minutes: The time for the whole run, or None if there is no clock.
        trials: The most sets of values to try, or None if only the clock decides.
        deals: The deals for each trial, or None if the user left that open.
    """

    minutes: float | None
    trials: int | None
    deals: int | None

    def exceeds(self, earlier: "Budget") -> bool:
        """Tell whether this budget extends a run that has used up an earlier one.

        Args:
            earlier: The budget under which the run finished.

        Returns:
            Whether this one names more minutes or more trials.
        """
        has_more_minutes = (self.minutes or 0) > (earlier.minutes or 0)
        has_more_trials = (self.trials or 0) > (earlier.trials or 0)
        return has_more_minutes or has_more_trials


@dataclass(frozen=True, kw_only=True)
class Findings:
    """All that a finished run measured. A folder stores it in `trials.json`.

    Attributes:
        version: The version of this format.
        spec: The agent's spec, untuned.
        against: The opponent's spec.
        identities: The digests of those two agents.
        best: The values that won.
        best_spec: The agent's spec with those values.
        margin: The tuned agent's margin over the opponent, in the confirmation.
        gain: How much better the tuned agent did there than the untuned one. It is unknown if the
            untuned agent failed.
        improved: Whether the gain's interval lies above zero.
        untuned_failure: Why the untuned agent failed, or None if it did not.
        deals: The number of deals in the confirmation.
        confirmation_seed: The seed with which a tournament repeats the confirmation.
        critic: The name of the critic that measured luck, or None if luck was left in.
        rules: The rules of the games.
        players: The number of seats.
        seed: The seed of the whole run.
        budget: The limits under which the run finished.
        ranges: The range in which each option was searched.
        trial_deals: The number of deals in each trial of the search.
        trial_error: The standard error of a typical trial's margin, or None if it is not known.
        trials: Every trial of the search, in order.
        finalists: The best few trials, with their margins after the play-off.
    """

    version: int
    spec: str
    against: str
    identities: tuple[str | None, ...]
    best: Values
    best_spec: str
    margin: Figure
    gain: Figure
    improved: bool
    untuned_failure: str | None
    deals: int
    confirmation_seed: int
    critic: str | None
    rules: Annotated[Rules, pydantic.PlainValidator(Rules.from_dict)]
    players: int
    seed: int
    budget: Budget
    ranges: dict[str, Range]
    trial_deals: int
    trial_error: float | None = None  # which the first release did not store
    trials: tuple[Trial, ...]
    finalists: tuple[Trial, ...]

    @classmethod
    def from_json(cls, stored: Any) -> "Findings":
        """Read back the findings that a folder stores.

        Args:
            stored: What `to_json` gave for them.

        Returns:
            The findings.

        Raises:
            ValueError: If a key is missing, or its value has the wrong form.
        """
        fields = pydantic.TypeAdapter(dict[str, Any]).validate_python(stored)
        two_ends = pydantic.TypeAdapter(tuple[float | None, float | None])
        for name in ("margin", "gain"):
            low, high = two_ends.validate_python(fields.get(f"{name}_ci"))
            fields[name] = {"value": fields.get(name), "low": low, "high": high}
        return pydantic.TypeAdapter(cls).validate_python(fields)


@dataclass(frozen=True)
class TuningResult(JsonResult):
    """All that `tune` prints.

    Attributes:
        answer: What the best values gain, and whether that is clear.
        findings: The figures behind the answer.
    """

    answer: Answer = field(metadata=INLINE)
    findings: Findings = field(metadata=INLINE)
