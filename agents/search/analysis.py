"""Find the moves of a game that lost the most expected points."""

from collections.abc import Callable
from typing import NamedTuple

from fivecrowns_env.agents.search.mcts import ChampionAgent
from fivecrowns_env.game import Game, steps
from fivecrowns_env.view import View

_QUICK_SIMULATIONS, _CAREFUL_SIMULATIONS = 300, 6000
_SECOND_LOOKS, _MOST_MISTAKES = 20, 10
_SMALLEST_LOSS = 0.5  # points


class Mistake(NamedTuple):
    move: int  # how many actions came before it
    seat: int
    round: int
    played: int
    better: int
    loss: float  # in the round's expected margin
    uncertainty: float  # half of a 95% interval


def _judge(search: ChampionAgent, move: int, view: View, played: int) -> Mistake:
    values = search.analyse(view)
    best, own = values[0], next(value for value in values if value.action == played)
    loss = best.value - own.value
    return Mistake(move, view.seat, view.round, played, best.action, loss, 1.96 * own.error)


def find_mistakes(game: Game, progress: Callable[[float], None] = lambda _: None) -> list[Mistake]:
    """The worst moves, judged by what their player knew, where the loss is beyond the noise.

    The suspects of a quick pass are measured again on fresh deals, since the largest of many noisy
    losses is mostly noise.
    """
    quick, careful = ChampionAgent(_QUICK_SIMULATIONS), ChampionAgent(_CAREFUL_SIMULATIONS)
    careful.reset(1)
    suspects: list[tuple[Mistake, View]] = []
    moves = len(game.actions)
    for move, (view, action, _) in enumerate(steps(game)):
        if (verdict := _judge(quick, move, view, action)).loss > 0:
            suspects.append((verdict, view))
            suspects.sort(key=lambda each: each[0].uncertainty / 2 - each[0].loss)
            del suspects[_SECOND_LOOKS:]
        progress(0.5 * move / moves)
    mistakes = []
    for done, (suspect, view) in enumerate(suspects, 1):
        verdict = _judge(careful, suspect.move, view, suspect.played)
        if verdict.loss > max(_SMALLEST_LOSS, verdict.uncertainty):
            mistakes.append(verdict)
        progress(0.5 + 0.5 * done / len(suspects))
    return sorted(mistakes, key=lambda mistake: -mistake.loss)[:_MOST_MISTAKES]
