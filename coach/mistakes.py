"""Sort the points that a player gave up into kinds of mistake."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.coach.advice import first_opinion
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.coach.positions import position_line
from fivecrowns_env.coach.reasons import move_words, plain
from fivecrowns_env.coach.verdicts import Verdict, first_verdicts
from fivecrowns_env.game import Game
from fivecrowns_env.view import View

_EXAMPLES = 3  # of each kind
_CANDIDATES = 10  # for those
_LEAST_POINTS = 0.05  # a game, for a kind to be named

_Case = tuple[Verdict, View, int]  # with its game's number


def by_kind(verdicts: Iterable[Verdict], games: int = 1) -> list[dict[str, Any]]:
    """Costliest first. `points` are a game's, and `count` is of all the moves."""
    losses = defaultdict(list)
    for verdict in verdicts:
        losses[verdict.kind].append(verdict.loss)
    rows: list[dict[str, Any]] = [
        {"kind": kind, "points": sum(own) / games, "count": sum(loss > 0 for loss in own)}
        | KINDS[kind]._asdict()
        for kind, own in losses.items()
        if sum(own) / games >= _LEAST_POINTS
    ]
    return sorted(rows, key=lambda row: -row["points"])


def _clarity(case: _Case) -> float:
    """A small hand is easier to read."""
    verdict, view, _ = case
    return (verdict.loss - verdict.uncertainty) / view.wild


def _examples(cases: list[_Case]) -> Iterator[dict[str, Any]]:
    """Only those whose line keeps the verdict, since it may go into a test."""
    for verdict, view, game in cases:
        played, better = verdict.played.action, verdict.better.action
        if (line := position_line(view)) and first_opinion(line[1])[0].action == better:
            yield {
                "game": game,
                "move": verdict.move + 1,
                "wild": view.wild,
                "hand": list(map(str, view.hand)),
                "top_discard": str(view.discards[-1]) if view.discards else None,
                "played": ACTION_NAMES[played],
                "better": ACTION_NAMES[better],
                "played_words": plain(move_words(view, played)),
                "better_words": plain(move_words(view, better)),
                "loss": verdict.loss,
                "position": line[0],
            }


def mistakes_in(games: Iterable[tuple[int, Game, int]]) -> tuple[list[float], list[dict[str, Any]]]:
    """From numbers, games and seats: the points given up in each, and the kinds with examples."""
    lost, verdicts, clearest = [], [], defaultdict[str, list[_Case]](list)
    for number, game, seat in games:
        lost.append(0.0)
        for verdict, view in first_verdicts(game, [seat]):
            lost[-1] += verdict.loss
            verdicts.append(verdict)
            cases = [*clearest[verdict.kind], (verdict, view, number)]
            clearest[verdict.kind] = heapq.nlargest(_CANDIDATES, cases, _clarity)
    return lost, [
        row | {"examples": list(islice(_examples(clearest[row["kind"]]), _EXAMPLES))}
        for row in by_kind(verdicts, len(lost))
    ]
