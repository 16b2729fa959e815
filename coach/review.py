"""Split a game's result into luck and play, and find the moves that cost most."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env._util.threads import map_in_threads
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.networks.critic import luck
from fivecrowns_env.coach.advice import refined
from fivecrowns_env.coach.explanation import explanation
from fivecrowns_env.coach.facts import facts
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.coach.mistakes import by_kind
from fivecrowns_env.coach.verdicts import SMALLEST_MISTAKE, Verdict, first_verdict, first_verdicts
from fivecrowns_env.coach.wording import move_words
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game, steps
from fivecrowns_env.view import View

Progress = Callable[[float], None]
Judged = tuple[Verdict, View]

# So that any game stays quick, its moves share a budget of deals, which shrinks with more seats.
_MOST_SEARCHED, _DEALS_A_GAME = 400, 48_000
_FEWEST_DEALS, _MOST_DEALS = 8, 96  # for a move. One that is then undecided gets as many again.


def review(
    game: Game,
    search: bool = True,
    progress: Progress = lambda _: None,
    viewer: int | None = None,
) -> dict[str, Any]:
    """Find each seat's mistakes in a game, and split its result into luck and play.

    A move is judged only on what its player knew.

    Args:
        game: The game, finished or not.
        search: Whether playouts check the first opinion of the agent `master`. Without them the
            review is quicker, and lists fewer mistakes.
        progress: A function that is called with the share of the search that is done, from 0 to 1.
        viewer: The seat for which the review is meant. If it is given, the other seats' moves in an
            unfinished round are left out, so that their hands stay hidden.

    Returns:
        The dictionary that `fivecrowns replay --json` prints. Its `seats` has a dictionary for each
            seat. There, `margin` is the seat's result, which is the sum of `luck` and `play`.
            `lost` is the points given up against the coach's choices, and `mistakes` describes each
            mistake, costliest first.

    Raises:
        FiveCrownsError: If the game came from `View.sample`.
    """
    if not isinstance(game, Game):
        raise TypeError(f"expected a Game, not {type(game).__name__}")
    if game._seed is None:
        raise FiveCrownsError("a game made by view.sample has no deal, so it has no review")
    judged = [
        (verdict, view)
        for verdict, view in first_verdicts(game, range(game.players))
        if viewer in (None, view.seat) or view.round < len(game.round_results)
    ]
    if search:
        judged = _searched(judged, progress)
    replaced = game._replaced_by(len(game.actions))
    seats = []
    for seat, name in enumerate(game.names):
        own = [(verdict, view) for verdict, view in judged if verdict.seat == seat]
        seats.append(
            {"seat": seat, "name": name, "faulted": seat in game.faults}
            | {"against_random": any(other != seat for other in replaced)}
            | result_of(game, seat)
            | _findings(own, "you" if name == "You" else "the player")
        )
    return {"version": 1, "searched": search, "seats": seats}


def review_moves(moves: Iterable[tuple[View, int]], progress: Progress) -> dict[str, Any]:
    """Review the reader's own moves, each given as a view and its action, with a search.

    Returns:
        The keys of a seat's review that need no deal: `lost`, `kinds`, `mistake_count` and
        `mistakes`.
    """
    judged = []
    for move, (view, action) in enumerate(moves):
        verdict = first_verdict(view, action, move)
        if verdict:
            judged.append((verdict, view))
    return _findings(_searched(judged, progress), "you")


def _searched(judged: Sequence[Judged], progress: Progress) -> list[Judged]:
    """Play out the costliest moves and their better ones, on every core."""
    by_loss = sorted(judged, key=lambda each: each[0].loss, reverse=True)
    doubtful, searched = by_loss[:_MOST_SEARCHED], []

    def search(each: Judged) -> Judged:
        verdict, view = each
        share = _DEALS_A_GAME // (view.players + 2) // len(doubtful)
        deals = min(max(share, _FEWEST_DEALS), _MOST_DEALS)

        def again_if_undecided(leads: np.ndarray, errors: np.ndarray) -> tuple[list[int], int]:
            is_undecided = abs(-leads[1] - SMALLEST_MISTAKE) < 3 * errors[1]
            return [1] if is_undecided else [], deals

        pair = verdict.better, verdict.played
        ratings = refined(view, pair, [lambda *_: ([1], deals), again_if_undecided])
        found = {rating.action: rating for rating in ratings}
        return verdict._replace(better=found[pair[0].action], played=found[pair[1].action]), view

    with map_in_threads(search, doubtful, None) as results:
        for each in results:
            searched.append(each)
            progress(len(searched) / len(doubtful))
    return sorted([*searched, *by_loss[_MOST_SEARCHED:]], key=lambda each: each[0].move)


def _findings(judged: Sequence[Judged], whom: str) -> dict[str, Any]:
    """Sum up one seat's moves. One that the search found to be the best after all loses nothing."""
    losing = [verdict for verdict, _ in judged if verdict.loss > 0]
    mistakes = [(verdict, view) for verdict, view in judged if verdict.is_mistake]
    mistakes.sort(key=lambda each: each[0].loss, reverse=True)
    return {
        "lost": sum(verdict.loss for verdict in losing),
        "kinds": by_kind(losing),
        "mistake_count": len(mistakes),
        "mistakes": [_explained(verdict, view, whom) for verdict, view in mistakes],
    }


def result_of(game: Game, seat: int) -> dict[str, Any]:
    """Luck and play, over the finished rounds that the seat's own agent played to their end."""
    rows = []
    scores = game.round_scores
    if seat in game._replaced_by(len(game.actions)):
        view, _, _ = next(itertools.islice(steps(game), game.faults[seat].move, None))
        scores = scores[: view.round]
    for cards, points, fortune in zip(game.rules.rounds, scores, luck(game), strict=False):
        margin = (sum(points) - points[seat]) / (game.players - 1) - points[seat]
        split = {"luck": fortune[seat], "play": margin - fortune[seat]}
        rows.append({"cards": cards, "margin": margin} | split)
    totals = {key: sum(row[key] for row in rows) for key in ("margin", "luck", "play")}
    return totals | {"rounds": rows}


def _explained(mistake: Verdict, view: View, whom: str) -> dict[str, Any]:
    def side(action: int) -> dict[str, Any]:
        words, counted = move_words(view, action), facts(view, action, whom)
        return {"action": ACTION_NAMES[action], "words": words, "facts": counted}

    return {
        "move": mistake.move + 1,
        "round": view.round + 1,
        "wild": view.wild,
        "hand": view.hand,
        "top_discard": view.discards[-1] if view.discards else None,
        "kind": mistake.kind,
        "title": KINDS[mistake.kind].title,
        "loss": mistake.loss,
        "uncertainty": mistake.uncertainty,
        "played": side(mistake.played.action),
        "better": side(mistake.better.action),
    } | explanation(view, mistake.better, mistake.played, whom)
