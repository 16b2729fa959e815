"""Split a game's result into luck and play, and find the moves that cost most."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.networks.critic import luck
from fivecrowns_env.coach.advice import refined
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.coach.mistakes import by_kind
from fivecrowns_env.coach.reasons import move_words, reasons
from fivecrowns_env.coach.verdicts import SMALLEST_MISTAKE, Verdict, first_verdicts
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game, steps
from fivecrowns_env.view import View

_MOST_SEARCHED = 400  # moves of a game, so that a very long one stays quick
_MOST_LISTED = 8  # mistakes of a seat


def review(
    game: Game, search: bool = True, progress: Callable[[float], None] = lambda _: None
) -> dict[str, Any]:
    """Return what `fivecrowns replay --json` prints."""
    if not isinstance(game, Game):
        raise TypeError(f"expected a Game, not {type(game).__name__}")
    if game._seed is None:
        raise FiveCrownsError("a game made by view.sample has no deal, so it has no review")
    verdicts = {each.move: each for each, _ in first_verdicts(game, range(game.players))}
    if search:
        doubtful = heapq.nlargest(_MOST_SEARCHED, verdicts, lambda move: verdicts[move].loss)
        for done, (move, view) in enumerate(_views(game, doubtful), 1):
            verdicts[move] = _searched(view, verdicts[move])
            progress(done / len(doubtful))
    replaced = game._replaced_by(len(game.actions))
    seats = []
    for seat, name in enumerate(game.names):
        own = [verdict for verdict in verdicts.values() if verdict.seat == seat]
        mistakes = sorted((each for each in own if each.is_mistake), key=lambda each: -each.loss)
        seats.append(
            {"seat": seat, "name": name, "faulted": seat in game.faults}
            | {"against_random": any(other != seat for other in replaced)}
            | result_of(game, seat)
            | {
                "lost": sum(verdict.loss for verdict in own),
                "kinds": by_kind(own),
                "mistake_count": len(mistakes),
                "mistakes": _explained(game, mistakes[:_MOST_LISTED], name),
            }
        )
    return {"version": 1, "searched": search, "seats": seats}


def _views(game: Game, moves: Sequence[int]) -> Iterator[tuple[int, View]]:
    wanted = set(moves)
    for move, (view, _, _) in zip(range(max(wanted, default=-1) + 1), steps(game), strict=False):
        if move in wanted:
            yield move, view


def _if_undecided(leads: np.ndarray, errors: np.ndarray) -> tuple[list[int], int]:
    return [1] * bool(abs(-leads[1] - SMALLEST_MISTAKE) < 3 * errors[1]), 128


def _searched(view: View, verdict: Verdict) -> Verdict:
    pair = verdict.better, verdict.played
    found = {m.action: m for m in refined(view, pair, [lambda *_: ([1], 48), _if_undecided])}
    return verdict._replace(better=found[pair[0].action], played=found[pair[1].action])


def result_of(game: Game, seat: int) -> dict[str, Any]:
    """Luck and play, over the finished rounds that the seat's own agent played to their end."""
    rows = []
    scores = game.round_scores
    if seat in game._replaced_by(len(game.actions)):
        scores = scores[: next(_views(game, [game.faults[seat].move]))[1].round]
    for cards, points, fortune in zip(game.rules.rounds, scores, luck(game), strict=False):
        margin = (sum(points) - points[seat]) / (game.players - 1) - points[seat]
        split = {"luck": fortune[seat], "play": margin - fortune[seat]}
        rows.append({"cards": cards, "margin": margin} | split)
    totals = {key: sum(row[key] for row in rows) for key in ("margin", "luck", "play")}
    return totals | {"rounds": rows}


def _explained(game: Game, mistakes: Sequence[Verdict], name: str) -> list[dict[str, Any]]:
    views = dict(_views(game, [each.move for each in mistakes]))

    def side(view: View, action: int) -> dict[str, Any]:
        facts = reasons(view, action, "you" if name == "You" else "the player")
        return {"action": ACTION_NAMES[action], "words": move_words(view, action), "facts": facts}

    return [
        {
            "move": each.move + 1,
            "round": views[each.move].round + 1,
            "wild": views[each.move].wild,
            "kind": each.kind,
            "title": KINDS[each.kind].title,
            "loss": each.loss,
            "uncertainty": each.uncertainty,
            "played": side(views[each.move], each.played.action),
            "better": side(views[each.move], each.better.action),
        }
        for each in mistakes
    ]
