"""Whom an entry plays like, judged by its moves in the graded games and never by its code."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.eval.runs.own_games import without_faults
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.game import steps

_KNOWN_PLAYERS = ("greedy", "expert", "ppo", "master")
_SAME_SHARE = 0.98  # the closest two of those agree on about 90% of moves
_FEWEST_MOVES = 50
_GAMES_COMPARED = 5  # and more, if those hold too few moves
_GAMES_TRIED = 100


def same_as(store: Store) -> dict[str, tuple[str, ...]]:
    """Find the entries that made the same moves as each other in every graded game.

    Every entry meets the same baselines on the same deals with the same seeds, so two that choose
    alike have identical games. Each entry's games are read once, and no two are compared.

    Args:
        store: The graded games. Each line-up is an entry, and then the copies of one baseline.

    Returns:
        By each entry's name, the names of the others that are the same, in alphabetical order.
        An entry that was withdrawn, or has no games, is left out.
    """
    names_by_digest: dict[bytes, list[str]] = defaultdict(list)
    names = store.schedule.names
    for entry, lineups in _lineups_by_entry(store).items():
        names_by_digest[_digest_of_moves(store, lineups)].append(names[entry])
    twins = {}
    for group in names_by_digest.values():
        group.sort()
        for name in group:
            twins[name] = tuple(other for other in group if other != name)
    return twins


def _lineups_by_entry(store: Store) -> dict[int, list[int]]:
    """List the places of each entry's line-ups, leaving out any that has a withdrawn member."""
    schedule = store.schedule
    lineups = defaultdict(list)
    for place, members in enumerate(schedule.lineups):
        if schedule.deals and schedule.withdrawn.keys().isdisjoint(members):
            lineups[members[0]].append(place)
    return lineups


def _digest_of_moves(store: Store, lineups: Iterable[int]) -> bytes:
    """Hash every action in these line-ups' games, with who faulted in each game."""
    digest = hashlib.sha256()
    for lineup in lineups:
        for deal in range(store.schedule.deals):
            table = store.table(lineup, deal)
            digest.update(table.actions[0])
            digest.update(table.outcomes["faulted"].tobytes())
    return digest.digest()


def plays_like(store: Store, entrant: int) -> str:
    """Find the built-in agent that would have made nearly all of an entry's moves.

    Args:
        store: The graded games, of which the entry's first few without a fault are compared.
        entrant: The entry's number in the store's schedule.

    Returns:
        The agent's name. It is empty if there is no such agent, or too few moves to tell.
    """
    agents = [make_agent(name) for name in _KNOWN_PLAYERS]
    agreed = []  # `[move, agent]`: whether the agent would have made that move
    numbers = store.first_games(entrant, _GAMES_TRIED)
    games = without_faults(store, numbers, store.schedule.names[entrant])
    for games_compared, (_, game, seat) in enumerate(games, start=1):
        for view, action, _ in steps(game):
            if view.seat == seat:
                agreed.append([agent.act(view) == action for agent in agents])
        if games_compared >= _GAMES_COMPARED and len(agreed) >= _FEWEST_MOVES:
            break
    if len(agreed) < _FEWEST_MOVES:
        return ""
    shares = np.mean(agreed, axis=0)
    if shares.max() < _SAME_SHARE:
        return ""
    return _KNOWN_PLAYERS[shares.argmax()]
