"""Split a game's result into luck and play, and find the moves that cost most."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.networks.critic import luck
from fivecrowns_env.coach.advice import refined
from fivecrowns_env.coach.comparison import why_better
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.coach.mistakes import by_kind
from fivecrowns_env.coach.reasons import Reasons, move_words, reasons
from fivecrowns_env.coach.verdicts import SMALLEST_MISTAKE, Verdict, first_verdicts
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game, steps
from fivecrowns_env.view import View

_MOST_SEARCHED = 400  # moves of a game, so that a very long one stays quick


def review(
    game: Game,
    search: bool = True,
    progress: Callable[[float], None] = lambda _: None,
    viewer: int | None = None,
) -> dict[str, Any]:
    """Review a game, and return what `fivecrowns replay --json` prints.

    With a `viewer`, the other seats' moves in a round that is still being played are left out.
    """
    if not isinstance(game, Game):
        raise TypeError(f"expected a Game, not {type(game).__name__}")
    if game._seed is None:
        raise FiveCrownsError("a game made by view.sample has no deal, so it has no review")
    verdicts = {
        each.move: each
        for each, view in first_verdicts(game, range(game.players))
        if viewer in (None, view.seat) or view.round < len(game.round_results)
    }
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
                "mistakes": _explained(game, mistakes, name),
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
    views, actions = dict(_views(game, [each.move for each in mistakes])), game.actions
    whom = "you" if name == "You" else "the player"

    def side(view: View, action: int, found: Reasons) -> dict[str, Any]:
        words = move_words(view, action)
        return {"action": ACTION_NAMES[action], "words": words, "facts": found.facts}

    def explained(mistake: Verdict) -> dict[str, Any]:
        view, following = views[mistake.move], mistake.move + 1
        is_own = following < len(actions) and view.seat not in game._replaced_by(following + 1)
        played = reasons(view, mistake.played.action, whom, actions[following] if is_own else None)
        better = reasons(view, mistake.better.action, whom)
        return {
            "move": following,
            "round": view.round + 1,
            "wild": view.wild,
            "kind": mistake.kind,
            "title": KINDS[mistake.kind].title,
            "loss": mistake.loss,
            "uncertainty": mistake.uncertainty,
            "played": side(view, mistake.played.action, played),
            "better": side(view, mistake.better.action, better),
            "why": why_better(view, better, played, "The move played"),
        }

    return list(map(explained, mistakes))
