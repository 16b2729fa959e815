"""A run's results, as `--json` prints them."""

import itertools
import math
from typing import Any

import numpy as np

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.coach.positions import position_line
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.answers import more_games, too_short
from fivecrowns_env.eval.stats.intervals import ZERO, with_intervals
from fivecrowns_env.eval.stats.ranking import Ranking, is_clear
from fivecrowns_env.eval.stats.statistics import Statistics
from fivecrowns_env.view import View

RESULTS_VERSION = 2


def withdrawals(schedule: Schedule) -> list[dict[str, str]]:
    names = schedule.names
    return [
        {"name": names[each], "cause": cause} for each, cause in sorted(schedule.withdrawn.items())
    ]


def with_withdrawals(withdrawn: list[dict[str, str]], answer: str) -> str:
    """A broken bot's cause is the first thing said."""
    causes = [f"{each['name']} was withdrawn, because {each['cause']}." for each in withdrawn]
    return "\n".join([*causes, answer])


def places_in(ranking: Ranking) -> list[dict[str, Any]]:
    leader, *rest = ranking.order
    gaps = [ranking.gap(leader, each) for each in rest]
    close = max(2, 1 + sum(not is_clear(gap.interval()) for gap in gaps))
    behind = [ZERO, *((max(0.0, gap.mean), gap.interval(close)) for gap in gaps)]
    leads = [ranking.gap(*pair).interval() for pair in itertools.pairwise(rest)]
    clear = [*map(is_clear, [behind[1][1], *leads]), None]
    margins = ((each.mean, each.interval()) for each in map(ranking.margin, ranking.order))
    return [
        with_intervals(fitted_margin=margin, behind_leader=gap) | {"clear_of_next": is_ahead}
        for margin, gap, is_ahead in zip(margins, behind, clear, strict=True)
    ]


def _answer(
    schedule: Schedule, ranking: Ranking, agents: list[dict[str, Any]], games: int
) -> tuple[str, int]:
    # An agent that fills several seats is not its own rival.
    kinds = [
        (e.spec, e.own_limit, id(e.agent))
        for e in map(schedule.entrants.__getitem__, ranking.order)
    ]
    place = next((at for at, kind in enumerate(kinds) if kind != kinds[0]), 1)
    first, second, rival = agents[0], agents[place], ranking.order[place]
    if rival in schedule.withdrawn or not schedule.playing.any():
        return "Too few agents are left to rank.", 0
    gap, interval = second["behind_leader"], second["behind_leader_ci"]
    more = more_games(
        gap, ranking.gap(ranking.order[0], rival).error, interval, games, schedule.rules
    )
    lead = (
        f"{first['name']} leads {second['name']} by {gap:.{1 if gap >= 0.1 else 2}f} points a game"
    )
    if is_clear(interval):
        return f"{lead}, and that is clear.", 0
    if more:
        return f"{lead}, but that is not clear: {too_short(more)}.", more
    return (
        f"{first['name']} and {second['name']} are level: neither leads by as much as "
        f"{math.ceil(interval[1] * 100) / 100:g} points a game.",
        0,
    )


def _position(view: View) -> str | None:
    return (line := position_line(view)) and line[0]


def describe_fault(store: Store, number: int, seat: int) -> dict[str, Any]:
    fault = store.game(number).faults[seat]
    game = store.game(number, fault.move)
    view = game.view(seat)
    return {
        "kind": fault.kind,
        "cause": fault.cause,
        "game": number,
        "seat": seat,
        "round": view.round,
        "phase": "over" if game.over else view.phase,
        "hand": list(view.hand),
        "position": None if game.over or game.player != seat else _position(view),
        "game_seed": str(game._seed),
        "agent_seed": entrant_seed(game._seed or 0, store.entrant_then(number, seat), seat),
        "actions": [ACTION_NAMES[action] for action in game.actions],
    }


def summarise(store: Store, forfeit: float, style: str) -> dict[str, Any]:
    schedule = store.schedule
    ranking = Ranking(schedule, store.windows(), forfeit)
    statistics = Statistics(schedule, store.windows, forfeit, adjusted=bool(store.critic))
    agents, games = [], statistics.total("all_games")
    for number, place in zip(ranking.order, places_in(ranking), strict=True):
        entrant = schedule.entrants[number]
        worst = [{"game": game, "margin": by} for by, game in statistics.worst_losses[number]]
        agents.append(
            {"name": entrant.name, "spec": entrant.shown_spec}
            | place
            | statistics.standing(number)
            | (statistics.lead_over_first(number) if style == "gauntlet" and store.critic else {})
            | {
                "worst_loss": worst[0] if worst else None,
                "worst_losses": worst,
                "first_faults": [
                    describe_fault(store, *at) for at in statistics.first_faults[number]
                ],
                "identity": entrant.shown_identity,
                "classes": list(entrant.classes),
            }
        )
    answer, more = _answer(schedule, ranking, agents, games)
    if schedule.is_withdrawn[np.array(schedule.lineups)[schedule.playing]].any():
        answer += " The empty seats were filled by random."
    return {
        "version": RESULTS_VERSION,
        "answer": with_withdrawals(withdrawals(schedule), answer),
        "more_games": more,
        "agents": agents,
        "withdrawn": withdrawals(schedule),
        "head_to_head": statistics.head_to_head(ranking.order),
        "rules": schedule.rules.to_dict(),
        "players": schedule.players,
        "format": style,
        "seed": schedule.seed,
        "deals": schedule.deals,
        "games": games,
        "moves": statistics.total("all_moves"),
        "capped_rounds": statistics.total("all_capped"),
        "ranked_by": "fitted_margin",
        "fault_cost": forfeit,
        "critic": store.critic,
        "fresh_deals": schedule.fresh,
        # Apart from the rest, because it alone differs from run to run.
        "timing": {schedule.entrants[each].name: statistics.timing(each) for each in ranking.order},
    }


def history_rows(results: dict[str, Any]) -> list[dict[str, Any]]:
    """What the history keeps of a table. `figure` is the one that ranked it."""
    return [
        {"rank": rank, "of": len(results["agents"])}
        | {name: agent[name] for name in ("name", "identity", "games", "faults")}
        | {"ranked_by": "behind_leader", "figure": agent["behind_leader"]}
        | {"figure_ci": agent["behind_leader_ci"]}
        for rank, agent in enumerate(results["agents"], 1)
    ]
