"""Sort the points that a player gave up into kinds of mistake."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from fivecrowns_env._util.threads import map_in_threads
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.coach.advice import first_opinion
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.coach.positions import position_line
from fivecrowns_env.coach.reasons import reasons
from fivecrowns_env.coach.verdicts import Verdict, first_verdicts
from fivecrowns_env.coach.wording import move_words, plain
from fivecrowns_env.game import Game
from fivecrowns_env.view import View

_EXAMPLES_OF_A_KIND = 3
_CANDIDATES_OF_A_KIND = 10  # more than are shown, since not every position fits on a line
_LEAST_LOSS_SHOWN = 0.05  # a smaller loss would be printed as 0.0
_LEAST_POINTS_A_GAME = 0.05  # a kind that costs less is not named


class SeatedGame(NamedTuple):
    """A game, and the seat in it whose moves are to be judged.

    Attributes:
        number: The game's number in its run.
        game: The finished game.
        seat: The seat of the player that is judged.
    """

    number: int
    game: Game
    seat: int


@dataclass(frozen=True)
class Example:
    """One position in which a player made a mistake.

    Attributes:
        game: The game's number in its run.
        move: The move's number in the game, counted from 1.
        wild: The wild rank.
        hand: The player's cards.
        top_discard: The top card of the discard pile, or None if the pile is empty.
        played: The name of the action that was played.
        better: The name of the action that the coach prefers.
        played_words: The played action, in plain words.
        better_words: The better action, in plain words.
        reason: Why the better action is better, in the game's words. It is empty if no single
            feature of the hand says so.
        loss: The points that the played action gave up.
        position: A line of Python that builds the position.
    """

    game: int
    move: int
    wild: int
    hand: tuple[str, ...]
    top_discard: str | None
    played: str
    better: str
    played_words: str
    better_words: str
    reason: str
    loss: float
    position: str


@dataclass(frozen=True)
class KindCost:
    """What one kind of mistake cost a player.

    Attributes:
        kind: The kind's key in `KINDS`.
        points: The points that the kind cost in an average game.
        count: The number of such moves, in all the games together.
        title: The kind's name in plain words.
        advice: How to avoid the kind.
    """

    kind: str
    points: float
    count: int
    title: str
    advice: str


@dataclass(frozen=True)
class MistakeKind(KindCost):
    """What one kind of mistake cost a player, with examples.

    Attributes:
        examples: Up to three positions with different hands, clearest first.
    """

    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Mistakes:
    """What a player gave up against `master`'s choices, in one game from each of some deals.

    Attributes:
        given_up: The points given up on each deal. These are independent samples.
        kinds: The kinds of mistake that are worth naming, costliest first.
    """

    given_up: tuple[float, ...]
    kinds: tuple[MistakeKind, ...]

    @property
    def deals(self) -> int:
        """The number of deals that were judged."""
        return len(self.given_up)


class _Candidate(NamedTuple):
    """A mistaken move that may become an example."""

    verdict: Verdict
    view: View
    game_number: int


def find_mistakes(games: Iterable[SeatedGame], threads: int | None = 1) -> Mistakes:
    """Judge a player's moves against `master`'s, and group the losses by kind of mistake.

    Args:
        games: The games to judge. Each must come from a different deal, because several games
            of one deal repeat the same hands and are only one sample.
        threads: How many games to judge at once, or None for one on every core.

    Returns:
        The points given up in each game, and the kinds of mistake with their examples.
    """
    given_up = []
    verdicts = []
    candidates_by_kind: dict[str, list[_Candidate]] = defaultdict(list)
    with map_in_threads(_candidates_in, games, threads) as judged_games:
        for judged_moves in judged_games:
            given_up.append(sum((candidate.verdict.loss for candidate in judged_moves), 0.0))
            for candidate in judged_moves:
                kind = candidate.verdict.kind
                verdicts.append(candidate.verdict)
                candidates = [*candidates_by_kind[kind], candidate]
                candidates_by_kind[kind] = _clearest_with_different_hands(candidates)
    kinds = [
        MistakeKind(**vars(cost), examples=_examples_from(candidates_by_kind[cost.kind]))
        for cost in _costs_by_kind(verdicts, len(given_up))
    ]
    return Mistakes(tuple(given_up), tuple(kinds))


def _candidates_in(seated: SeatedGame) -> list[_Candidate]:
    """Judge the player's moves in one game, and list those that were not the coach's choice."""
    judged = first_verdicts(seated.game, [seated.seat])
    return [_Candidate(verdict, view, seated.number) for verdict, view in judged]


def by_kind(verdicts: Iterable[Verdict]) -> list[dict[str, Any]]:
    """Add up what each kind of mistake cost a player in one game, for a review's JSON.

    Args:
        verdicts: The coach's verdicts on the player's moves in that game.

    Returns:
        The fields of a `KindCost` for each kind that is worth naming, costliest first.
    """
    return [dataclasses.asdict(cost) for cost in _costs_by_kind(verdicts, games=1)]


def _costs_by_kind(verdicts: Iterable[Verdict], games: int) -> list[KindCost]:
    """Average each kind's losses over the games, and list those that matter, costliest first."""
    losses_by_kind = defaultdict(list)
    for verdict in verdicts:
        losses_by_kind[verdict.kind].append(verdict.loss)
    costs = []
    for kind, losses in losses_by_kind.items():
        points_a_game = sum(losses) / games
        if points_a_game >= _LEAST_POINTS_A_GAME:
            costly_moves = len([loss for loss in losses if loss > 0])
            title, advice = KINDS[kind]
            costs.append(KindCost(kind, points_a_game, costly_moves, title, advice))
    return sorted(costs, key=lambda cost: cost.points, reverse=True)


def _clarity(candidate: _Candidate) -> float:
    """Rate a mistake as an example: a sure, large loss is best, and so is a small hand."""
    sure_loss = candidate.verdict.loss - candidate.verdict.uncertainty
    cards_dealt = candidate.view.wild
    return sure_loss / cards_dealt


def _clearest_with_different_hands(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """Keep the few clearest candidates, clearest first, and only one for any hand of cards.

    A player that is stuck makes the same mistake with the same hand, turn after turn.
    """
    clearest_by_hand: dict[tuple[str, ...], _Candidate] = {}
    for candidate in sorted(candidates, key=_clarity, reverse=True):
        clearest_by_hand.setdefault(candidate.view.hand, candidate)
    return list(clearest_by_hand.values())[:_CANDIDATES_OF_A_KIND]


def _examples_from(candidates: Iterable[_Candidate]) -> tuple[Example, ...]:
    """Turn the first few candidates that a line of Python can reproduce into examples."""
    examples = []
    for candidate in candidates:
        if candidate.verdict.loss < _LEAST_LOSS_SHOWN:
            continue
        position = _reproducing_line(candidate)
        if position is not None:
            examples.append(_example(candidate, position))
        if len(examples) == _EXAMPLES_OF_A_KIND:
            break
    return tuple(examples)


def _reproducing_line(candidate: _Candidate) -> str | None:
    """Return a line of Python that builds the position, or None if no line keeps the verdict.

    A line leaves out the order of the turns, which can change the coach's choice. Users put these
    lines into their tests, so the choice must stand.
    """
    line_and_view = position_line(candidate.view)
    if line_and_view is None:
        return None
    line, rebuilt_view = line_and_view
    best_move = first_opinion(rebuilt_view)[0]
    if best_move.action != candidate.verdict.better.action:
        return None
    return line


def _example(candidate: _Candidate, position: str) -> Example:
    """Describe a mistaken move, whose position the given line of Python builds."""
    verdict, view, game_number = candidate
    reason = next(reasons(view, verdict.better.action, verdict.played.action), None)
    return Example(
        game=game_number,
        move=verdict.move + 1,
        wild=view.wild,
        hand=tuple(str(card) for card in view.hand),
        top_discard=str(view.discards[-1]) if view.discards else None,
        played=ACTION_NAMES[verdict.played.action],
        better=ACTION_NAMES[verdict.better.action],
        played_words=plain(move_words(view, verdict.played.action)),
        better_words=plain(move_words(view, verdict.better.action)),
        reason=plain(reason.words) if reason else "",
        loss=verdict.loss,
        position=position,
    )
