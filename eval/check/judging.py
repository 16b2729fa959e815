"""Judge a checked bot's games: its faults, its two figures, its mistakes and its demands."""

import contextlib
from collections.abc import Sequence

import numpy as np

from fivecrowns_env.agents.outside.outside_bot import PeakUsage
from fivecrowns_env.coach.mistakes import find_mistakes
from fivecrowns_env.coach.verdicts import first_verdicts
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.check.results import Played
from fivecrowns_env.eval.check.settings import CheckSettings
from fivecrowns_env.eval.classroom.marks import forbidden_agents
from fivecrowns_env.eval.runs.matches.agents_used import agents_used
from fivecrowns_env.eval.runs.own_games import sound_games
from fivecrowns_env.eval.runs.run import Run
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.eval.stats.result_types import Results
from fivecrowns_env.game import Game

BOT = 0  # the checked bot's number among the entrants
_NEAR = 0.5  # of a limit, since another machine may be slower


def judge_games(
    run: Run, table: Results, demands: PeakUsage, settings: CheckSettings, *, confined: bool
) -> Played:
    """Compare each of the bot's moves with `master`'s, and gather all that is known of the bot.

    Args:
        run: The run in which the bot has played.
        table: That run's standings.
        demands: The most time and memory that the bot needed.
        settings: The check's settings, which hold the bot's limits.
        confined: Whether the bot was confined.

    Returns:
        The bot's figures, faults and mistakes.
    """
    standing = table.standing(run.entrants[BOT].name)
    mistakes = find_mistakes(sound_games(run.store, BOT, standing.games))
    before_faults = _points_before_faults(run, standing.games, standing.faults)
    uses = agents_used(run.store, BOT)
    return Played(
        classes=standing.classes,
        games=standing.games,
        seed=table.seed,
        faults=standing.faults,
        first_faults=standing.first_faults,
        fault_cost=table.fault_cost,
        margin=standing.adjusted_margin or UNKNOWN,
        given_up=points_given_up(mistakes.given_up, before_faults, table.fault_cost),
        mistakes=mistakes.kinds,
        confined=confined,
        demands=demands,
        near_limits=_near_limits(demands, settings),
        uses=uses,
        forbidden=forbidden_agents(uses, settings.allow_agent),
        left_out_cells=tuple(str(cell) for cell in run.entrants[BOT].left_out_cells),
    )


def _points_before_faults(run: Run, games: int, faults: int) -> list[float]:
    """For each of the bot's faults, add up the points that it had given up earlier in that game."""
    points: list[float] = []
    for number in run.store.first_games_of_deals(BOT, games):
        if len(points) == faults:
            break
        with contextlib.suppress(FileError):
            game = run.store.game(number)
            seat = game.names.index(run.entrants[BOT].name)
            if seat in game.faults:
                points.append(_points_before_fault(game, seat))
    unread_games = faults - len(points)  # a damaged game must still pay its forfeit
    return points + [0.0] * unread_games


def _points_before_fault(game: Game, seat: int) -> float:
    """Add up what a seat's moves lost against `master`'s choices, until the seat's fault."""
    fault_move = game.faults[seat].move
    verdicts = [verdict for verdict, _ in first_verdicts(game, [seat])]
    return sum(verdict.loss for verdict in verdicts if verdict.move < fault_move)


def points_given_up(
    sound_deals: Sequence[float], before_faults: Sequence[float], forfeit: float
) -> Figure:
    """Estimate the points a game that a bot gives up by its moves and by its faults.

    A game with a fault gives up what it had lost until then, the forfeit, and what the bot's usual
    game gives up. Anything less would flatter a bot that crashes just where it plays badly.

    Args:
        sound_deals: The points given up on each deal on which nobody faulted.
        before_faults: For each deal on which the bot faulted, the points given up before the fault.
        forfeit: The least that a fault costs, in points.

    Returns:
        The mean with its interval, which is unknown if there is no sound deal.
    """
    if not sound_deals:
        return UNKNOWN
    faulted_deals = np.array(before_faults) + forfeit + np.mean(sound_deals)
    return Estimate.of(np.concatenate([sound_deals, faulted_deals])).figure()


def _near_limits(demands: PeakUsage, settings: CheckSettings) -> tuple[str, ...]:
    """Write a sentence for each limit of which the bot used more than half."""
    uses = (
        ("Its slowest move took", demands.move_seconds, settings.move_seconds, "s"),
        ("Starting it took", demands.startup_seconds, settings.startup_seconds, "s"),
        ("Its memory reached", round(demands.megabytes), settings.memory, "MB"),
    )
    return tuple(
        f"{opening} {round(used, 2):,g} {unit}, and the limit is {limit:,g} {unit}."
        for opening, used, limit, unit in uses
        if used > _NEAR * limit
    )
