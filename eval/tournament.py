"""Run a tournament, or carry one on, and sum it up."""

import functools
import os
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.agents.specs import with_files_found
from fivecrowns_env.configs.loading import beside_config, read_config
from fivecrowns_env.eval.publishing import publish
from fivecrowns_env.eval.results import results_of
from fivecrowns_env.eval.runs.entrants import Entries, Entry
from fivecrowns_env.eval.runs.model_patterns import pattern_found, with_patterns_expanded
from fivecrowns_env.eval.runs.run import MatchSettings, entrants_for, open_run
from fivecrowns_env.eval.runs.schedule import every_lineup
from fivecrowns_env.eval.runs.settings import Deals
from fivecrowns_env.eval.runs.storage.folder import settings_for
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.result_types import Results

Config = str | os.PathLike[str] | None


class TournamentSettings(MatchSettings):
    """A tournament's config keys and flags. Each field has its own description."""

    KIND: ClassVar[str] = "tournament"

    agents: Annotated[
        Entries,
        AfterValidator(with_patterns_expanded),
        Flag(list[str], default="greedy and random"),
    ] = Field(
        [Entry(spec="greedy"), Entry(spec="random")],
        min_length=1,
        description="An agent's spec, or a pattern of models with * in it.",
    )
    deals: Deals = Field(500, description="The number of deals for each line-up.")
    format: Annotated[
        str, AfterValidator(lambda style: one_of("format", style, ("round-robin", "gauntlet")))
    ] = Field(
        "round-robin", description="round-robin, or gauntlet: the first agent against the rest."
    )


def run_tournament(config: Config = None, **settings: Any) -> dict[str, Any]:
    """Play every deal in every rotation of the seats, and rank the agents.

    This does what `fivecrowns tournament` does.

    Args:
        config: A TOML file of settings, or the name of a shipped config.
        **settings: The command's flags, which override the config. The most used are `agents`,
            which is a list of specs or agent objects, and `deals`, `rules`, `players`, `seed` and
            `out`.

    Returns:
        The dictionary that `--json` prints. `answer` says in a sentence who leads. `agents` has a
            dictionary for each agent, best first, with its `name`, `fitted_margin`,
            `margin`, `win_rate` and `faults`. The ranking is by `fitted_margin`. `head_to_head`
            compares each pair of agents, and `games` counts the games.

    Raises:
        FiveCrownsError: If a setting is wrong, an agent cannot start, or the folder cannot be used.

    Examples:
        >>> results = run_tournament(agents=["random", "expert"], deals=20, seed=0)
        >>> [agent["name"] for agent in results["agents"]]
        ['expert', 'random']
    """
    return play_tournament(tournament_settings(config, **settings), Watcher()).to_json()


def tournament_settings(config: Config = None, **flags: Any) -> TournamentSettings:
    """Make a tournament's settings from a config, the flags and what the folder remembers.

    Args:
        config: A config file, or the name of a shipped config.
        **flags: Keys that override the config's. A key whose value is None counts as not given.

    Returns:
        The checked settings.

    Raises:
        FiveCrownsError: The config cannot be read, or a setting is wrong.
    """
    fields = read_config(config)
    agents = fields.get("agents")
    if isinstance(agents, list):
        fields["agents"] = [_found_beside(config, agent) for agent in agents]
    elif isinstance(agents, dict):
        fields["agents"] = {name: _found_beside(config, agent) for name, agent in agents.items()}
    given = {name: value for name, value in flags.items() if value is not None}
    return settings_for(TournamentSettings, fields | given, config)


def _found_beside(config: Config, agent: Any) -> Any:
    """Point a config's agent, a spec or a table with one, at its files beside the config."""
    if isinstance(agent, dict) and "spec" in agent:
        return agent | {"spec": _found_beside(config, agent["spec"])}
    find = functools.partial(beside_config, config=config)
    if isinstance(agent, str):
        agent = pattern_found(agent, find)
    return with_files_found(agent, find)


def play_tournament(settings: TournamentSettings, watcher: Watcher) -> Results:
    """Play the games that a tournament lacks, rank the agents and write any reports.

    Args:
        settings: The tournament's settings.
        watcher: Hears how the run goes, and then its results.

    Returns:
        The results.

    Raises:
        FiveCrownsError: An agent cannot start, the folder cannot be used, or the machine failed.
    """
    entrants = entrants_for(settings)
    hosts = 1 if settings.format == "gauntlet" else 0
    lineups = every_lineup(len(entrants), settings.players, hosts)
    with open_run(settings, watcher) as run:
        run.admit(entrants)
        run.play(settings.deals, lineups)
        results = results_of(run.store, run.forfeit, settings.format)
        publish(run, results)
        return results
