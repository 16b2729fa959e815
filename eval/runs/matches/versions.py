"""A bot is known by its files and by its moves, which see what no file shows."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from joblib import cpu_count

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env.agents.outside.identity import MOVES
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat
from fivecrowns_env.eval.runs.storage import upgrades
from fivecrowns_env.eval.runs.storage.store import PastEntrant, Store
from fivecrowns_env.game import Game
from fivecrowns_env.play.referee import Referee, stand_in
from fivecrowns_env.rules import Rules

_MOST_GAMES, _ENOUGH_MOVES = 8, 200
_CANNOT_BE_REPEATED = ("timeout", "withdrawn", "over limit")


class _Witness(NamedTuple):
    """A game that a bot must repeat. These are stored, so that every run asks for the same."""

    players: int
    game_seed: int
    seat: int
    agent_seed: int
    actions: list[int]
    fault: int | None  # the number of actions before one that it must have again


def _witness(store: Store, entrant: int, number: int) -> _Witness:
    game = store.game(number)
    seat, seed = game.names.index(store.schedule.entrants[entrant].name), game._seed or 0
    actions, move = list(game.actions), None
    if fault := game.faults.get(seat):
        move = None if fault.kind in _CANNOT_BE_REPEATED else fault.move
        del actions[fault.move + (move is not None) :]
    own_seed = entrant_seed(seed, store.entrant_then(number, seat), seat)
    return _Witness(game.players, seed, seat, own_seed, actions, move)


def _are_enough(games: Collection[_Witness]) -> bool:
    moves = sum(len(each.actions) // each.players for each in games)
    return moves >= _ENOUGH_MOVES or len(games) >= _MOST_GAMES


def _chosen(store: Store, entrant: int) -> list[_Witness]:
    """Its first few games, and the first in which it crashed."""
    chosen: dict[int, _Witness] = {}
    for game in store.first_games(entrant, _MOST_GAMES):
        if not _are_enough(chosen.values()):
            chosen[game] = _witness(store, entrant, game)
    for game in store.first_fault(entrant, _CANNOT_BE_REPEATED):
        chosen[game] = _witness(store, entrant, game)
    return list(chosen.values())


def _key(entrant: Entrant) -> str:
    return json.dumps([entrant.slot, entrant.own_limit, entrant.version, entrant.retries])


def _stored(store: Store, entrant: Entrant) -> list[_Witness] | None:
    """None if it has not been asked yet, and none at all if it cannot repeat itself."""
    rows = store.database.documents("SELECT games FROM witnesses WHERE entrant = ?", _key(entrant))
    return list(map(_Witness._make, rows[0][0])) if rows else None


def _keep(store: Store, entrant: Entrant, games: list[_Witness]) -> None:
    store.database.rows("REPLACE INTO witnesses VALUES (?, ?)", _key(entrant), json.dumps(games))


def _repeats(rules: Rules, entrant: Entrant, games: Sequence[_Witness]) -> bool:
    """Whether it plays them as it did, in a throwaway process. Only a move or a fault says no."""
    with contextlib.suppress(FiveCrownsError), contextlib.closing(new_seat(entrant)) as bot:
        for players, game_seed, seat, agent_seed, actions, fault in games:
            game = Game(rules, players, game_seed)
            bot.prepare([game_seed])
            referee = Referee(game, {seat: bot}, [agent_seed] * players, lambda *_: None)
            for action in actions:
                referee.move() if game.player == seat else referee.apply(action)
                if game.faults:
                    break
                if game.actions[-1] != action:
                    return False
            now = game.faults.get(seat)
            if not (now and now.kind in _CANNOT_BE_REPEATED) and (now and now.move) != fault:
                return False
    return True


def _each_repeats(rules: Rules, trials: list[tuple[Entrant, list[_Witness]]]) -> list[bool]:
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(lambda trial: not trial[1] or _repeats(rules, *trial), trials))


def match_stored_versions(store: Store, entrants: Sequence[Entrant]) -> list[Entrant]:
    """Give each the stored games that are still its own."""
    blank, past, known = store.schedule, store.past_entrants(), list(entrants)
    candidates = {}  # by entrant: each stored version that it may be, as it last played
    for number, entrant in enumerate(entrants):
        latest: dict[str | None, PastEntrant] = {}
        for each in past:
            if (each.entrant.slot, each.entrant.own_limit) == (entrant.slot, entrant.own_limit):
                latest.setdefault(each.entrant.version, each)
        candidates[number] = [
            each
            for each in latest.values()
            if each.entrant.identity == entrant.identity
            or upgrades.may_have_been(each.entrant, entrant)
        ]
        version = entrant.version
        while version in latest:  # in case it is none of them
            version = hashlib.sha256(str(version).encode()).hexdigest()[:16]
        known[number] = dataclasses.replace(entrant, version=version)
    while trying := {number: left.pop(0) for number, left in candidates.items() if left}:
        trials, seen = [], None
        for number, old in trying.items():
            is_checked = entrants[number].can_fault and not old.was_withdrawn
            if (games := _stored(store, old.entrant) if is_checked else []) is None:
                if seen != old.run:
                    store.look_at_run(seen := old.run)
                games = _chosen(store, old.number)
            trials.append((entrants[number], games))
        verdicts = _each_repeats(blank.rules, trials)
        for (number, old), (_, games), is_same in zip(
            trying.items(), trials, verdicts, strict=True
        ):
            if is_same:
                known[number] = dataclasses.replace(
                    entrants[number],
                    version=old.entrant.version,
                    retries=old.entrant.retries,
                    was_withdrawn=old.was_withdrawn,
                )
                candidates[number].clear()
                if games and entrants[number].identity != old.entrant.identity:
                    _keep(store, old.entrant, games)
    store.schedule = blank
    return known


def keep_witnesses(store: Store, numbers: set[int]) -> list[str]:
    """Keep the games that these entrants are seen to repeat, and name those that repeat none."""
    schedule, trials, firsts = store.schedule, [], []
    for number in sorted(numbers - schedule.withdrawn.keys()):
        entrant = schedule.entrants[number]
        kept = _stored(store, entrant) if entrant.can_fault else []
        if kept == [] or (kept and _are_enough(kept) and any(g.fault is not None for g in kept)):
            continue
        if len(games := _chosen(store, number)) > len(kept or ()):
            trials.append((entrant, games))
            firsts.append(kept is None)
    verdicts = _each_repeats(schedule.rules, trials)
    for (entrant, games), is_first, repeats in zip(trials, firsts, verdicts, strict=True):
        if repeats or is_first:
            _keep(store, entrant, games if repeats else [])
    return [
        e.name
        for (e, _), *own in zip(trials, firsts, verdicts, strict=True)
        if own == [True, False]
    ]


def _moves_digest(rules: Rules, players: int, entrant: Entrant) -> str:
    with contextlib.closing(new_seat(entrant)) as bot:
        bot.start()
        game, seats = Game(rules, players, 0), {seat: stand_in() for seat in range(players)}
        referee = Referee(game, seats | {0: bot}, [0] * players, lambda *_: None)
        while not (game.over or game.faults) and referee.moves[0] < _ENOUGH_MOVES:
            referee.move()
    is_slow = any(fault.kind in _CANNOT_BE_REPEATED for fault in game.faults.values())
    return "" if is_slow else hashlib.sha256(bytes(game.actions)).hexdigest()[:16]


def add_moves(entrants: Sequence[Entrant], rules: Rules, players: int) -> None:
    """For a run that stores no games: add a digest of one to each bot that can repeat it."""
    for entrant in entrants:
        if entrant.can_fault and entrant.content:
            with contextlib.suppress(FiveCrownsError):  # it may start only on a cluster
                first, again = (_moves_digest(rules, players, entrant) for _ in range(2))
                entrant.content.parts |= {MOVES: first} if first and first == again else {}
