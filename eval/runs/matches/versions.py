"""Keep the versions of each bot apart in a run's store.

A bot is known by its files, and by its moves, which show what no file does. A lone bot that never
repeats its moves is known by the files beside it too.
"""

import dataclasses
import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from joblib import cpu_count

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env._util.checks import brief
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.evidence import (
    Evidence,
    LoneBotChecks,
    Repeatability,
    cannot_tell,
    changed_in_mid_run,
    listed,
)
from fivecrowns_env.eval.runs.matches.recorded_games import (
    CHANCE_FAULTS,
    MOST_GAMES,
    RecordedGame,
    are_enough,
    record_of,
)
from fivecrowns_env.eval.runs.storage import upgrades
from fivecrowns_env.eval.runs.storage.store import PastEntrant, Store
from fivecrowns_env.eval.runs.version_choices import VersionChoices


def check_unedited(entrants: Iterable[Entrant]) -> None:
    """Stop a run in which a bot's file was edited. Call this before what was played counts.

    Args:
        entrants: The entrants that have just played.

    Raises:
        FileError: A file that one of them is known by was written, replaced or removed since the
            entrant was identified, even if the edit has been undone.
    """
    for entrant in entrants:
        file = entrant.content.edited_file() if entrant.content else None
        if file is not None:
            raise FileError(
                f"{file} changed while {brief(entrant.name)} was playing. The run stopped, and no "
                "later game counts. If the bot itself writes that file, leave it out of the spec."
            )


class _StoredVersion(NamedTuple):
    """A version of a bot that has played in the store, and that an entrant may still be.

    Attributes:
        past: The entrant as the last run of that version had it.
        evidence: What the store keeps about that version.
        games_to_repeat: The games that the entrant must repeat to be that version.
    """

    past: PastEntrant
    evidence: Evidence
    games_to_repeat: Sequence[RecordedGame]


def match_stored_versions(
    store: Store, entrants: Sequence[Entrant], choices: VersionChoices
) -> list[Entrant]:
    """Find which stored version, if any, each entrant still is.

    An entrant keeps a version's games if its files are the same and it repeats that version's
    moves. Otherwise it gets a new version, and plays again.

    Args:
        store: The run's store, before today's schedule is seated.
        entrants: Today's entrants, with their identities.
        choices: What the user has said about bots that the run cannot tell apart.

    Returns:
        The entrants, each with the version under which its games are stored.

    Raises:
        FileError: A lone bot never repeats its moves, a file beside it has changed, and the user
            has not said whether it is the same bot.
    """
    choices = choices.with_copies({entrant.name: entrant.spec for entrant in entrants})
    past_entrants = store.past_entrants()
    if store.folder is None or not past_entrants:
        return list(entrants)
    matcher = _VersionMatcher(store, entrants, past_entrants, choices)
    return matcher.matched_entrants()


def has_changed_unseen(store: Store, entrant: Entrant, choices: VersionChoices) -> bool:
    """Find out whether a bot has changed since it last played with the identity that it has now.

    Args:
        store: The store of a run that has a folder, before today's schedule is seated.
        entrant: The bot, with its identity.
        choices: What the user has said about bots that the run cannot tell apart.

    Returns:
        Whether the bot is not the latest of the versions that its files allow. It is False if
        there is no such version, or all have been retired.

    Raises:
        FileError: There is no telling, and the user has not said.
    """
    for past in _versions_with_same_files(store, entrant):
        if not _load_evidence(store, past).is_retired:
            (matched,) = match_stored_versions(store, [entrant], choices)
            return matched.version != past.version
    return False


def retire_versions(entrant_by_store: Mapping[Store, Entrant]) -> None:
    """Make sure that no game counts again that a changed bot played with its present files.

    Args:
        entrant_by_store: The bot as it is entered in each of the stores that make up one result.
    """
    versions = [
        (store, past)
        for store, entrant in entrant_by_store.items()
        for past in _versions_with_same_files(store, entrant)
    ]
    # In two passes, so that the next run still finds the change if this one is killed half way.
    for store, past in versions:
        _save_evidence(store, past, dataclasses.replace(_load_evidence(store, past), is_mixed=True))
    for store, past in versions:
        retired = dataclasses.replace(_load_evidence(store, past), is_retired=True)
        _save_evidence(store, past, retired)


def _versions_with_same_files(store: Store, entrant: Entrant) -> list[Entrant]:
    """List the stored versions that an entrant's files do not rule out, the latest first."""
    versions = [past.entrant for past in _last_runs(store.past_entrants(), entrant).values()]
    return [
        past
        for past in versions
        if past.identity == entrant.identity or upgrades.may_have_been(past, entrant)
    ]


def _last_runs(
    past_entrants: Sequence[PastEntrant], entrant: Entrant
) -> dict[str | None, PastEntrant]:
    """Map each version that has held an entrant's place to its last run, the latest first."""
    last_runs: dict[str | None, PastEntrant] = {}
    for past in past_entrants:
        if past.entrant.slot == entrant.slot and past.entrant.own_limit == entrant.own_limit:
            last_runs.setdefault(past.entrant.version, past)
    return last_runs


class _VersionMatcher:
    """The steps of `match_stored_versions`, for a store that already holds a run."""

    def __init__(
        self,
        store: Store,
        entrants: Sequence[Entrant],
        past_entrants: Sequence[PastEntrant],
        choices: VersionChoices,
    ) -> None:
        self._store = store
        self._entrants = entrants
        self._past_entrants = past_entrants
        self._choices = choices
        self._todays_schedule = store.schedule
        self._run_in_view: int | None = None
        store.look_at_run(None)  # today's schedule has no seats yet
        self._checks = _checks_for(store, entrants)

    def matched_entrants(self) -> list[Entrant]:
        """Give every entrant its version. Nothing is stored unless all of them can be told."""
        try:
            candidates = [self._candidates(entrant) for entrant in self._entrants]
        finally:
            self._store.schedule = self._todays_schedule
        with ThreadPoolExecutor(cpu_count()) as pool:
            candidates = list(pool.map(self._without_other_moves, self._entrants, candidates))
        versions = list(map(self._choose, self._entrants, candidates))
        return list(map(self._settle, self._entrants, versions))

    def _candidates(self, entrant: Entrant) -> list[_StoredVersion]:
        """List the stored versions that an entrant may be by its files, the latest first."""
        if entrant.name in self._choices.changed_bot:
            return []
        candidates = []
        for past in _last_runs(self._past_entrants, entrant).values():
            evidence = _load_evidence(self._store, past.entrant)
            if evidence.is_mixed:
                continue
            has_same_files = past.entrant.identity == entrant.identity
            moves_can_tell = evidence.repeatability is not Repeatability.NEVER_REPEATS
            if has_same_files or (moves_can_tell and upgrades.may_have_been(past.entrant, entrant)):
                games = self._games_to_repeat(entrant, past, evidence)
                candidates.append(_StoredVersion(past, evidence, games))
        return candidates

    def _games_to_repeat(
        self, entrant: Entrant, past: PastEntrant, evidence: Evidence
    ) -> Sequence[RecordedGame]:
        """Return the games of a stored version that an entrant must repeat to be that version.

        A bot that was withdrawn has none, because the match tries such a bot again by itself.
        """
        if not entrant.can_fault or past.was_withdrawn:
            return []
        if evidence.repeatability is not Repeatability.UNTESTED:
            return evidence.games
        if self._run_in_view != past.run:
            self._store.look_at_run(past.run)
            self._run_in_view = past.run
        return _stored_games_of(self._store, past.number)

    def _without_other_moves(
        self, entrant: Entrant, candidates: Sequence[_StoredVersion]
    ) -> list[_StoredVersion]:
        """Drop the versions whose games an entrant fails to repeat, and all after a success."""
        remaining = []
        for version in candidates:
            if not version.games_to_repeat:
                remaining.append(version)
            elif self._checks.repeats(entrant, version.games_to_repeat):
                remaining.append(version)
                break
        return remaining

    def _choose(
        self, entrant: Entrant, candidates: Sequence[_StoredVersion]
    ) -> _StoredVersion | None:
        """Return the first candidate that an entrant is sure to be, or None if there are none.

        If changed files put every candidate in doubt, the user's `same_bot` picks the latest.
        Without that choice, FileError is raised.
        """
        doubts = []
        for version in candidates:
            changed_files = self._files_in_doubt(entrant, version)
            if not changed_files:
                return version
            doubts.append(changed_files)
        if not candidates:
            return None
        if entrant.name in self._choices.same_bot:
            return candidates[0]
        raise _must_choose(entrant, doubts[0], self._checks)

    def _files_in_doubt(self, entrant: Entrant, version: _StoredVersion) -> list[str]:
        """Name the changed files beside an entrant that its moves cannot speak for."""
        never_repeats = version.evidence.repeatability is Repeatability.NEVER_REPEATS
        if not never_repeats and not version.evidence.files_in_doubt:
            return self._checks.changed_inputs(entrant, version.evidence)
        return self._checks.changed_since_it_played(entrant, version.evidence)

    def _settle(self, entrant: Entrant, version: _StoredVersion | None) -> Entrant:
        """Return an entrant as the stored version, whose evidence is renewed, or as a new one."""
        if version is None:
            new_version = _unused_version(entrant.version, _last_runs(self._past_entrants, entrant))
            return dataclasses.replace(entrant, version=new_version)
        past = version.past
        evidence = self._checks.with_present_files(entrant, version.evidence)
        if version.games_to_repeat:
            evidence = evidence.with_repeated_games(version.games_to_repeat)
        _save_evidence(self._store, past.entrant, evidence)
        return dataclasses.replace(
            entrant,
            version=past.entrant.version,
            retries=past.entrant.retries,
            was_withdrawn=past.was_withdrawn,
        )


def _must_choose(bot: Entrant, file_names: Sequence[str], checks: LoneBotChecks) -> FileError:
    """Make the error that asks the user whether a bot has changed with these files beside it."""
    if_changed = f'run once with --changed-bot "{bot.name}", and it plays again'
    return cannot_tell(bot, file_names, checks.run_folder, if_changed)


def _unused_version(version: str | None, used_versions: Collection[str | None]) -> str | None:
    """Return a version's name, hashed again and again until it is none of the used versions."""
    while version in used_versions:
        version = hashlib.sha256(str(version).encode()).hexdigest()[:16]
    return version


def keep_evidence(store: Store, played: Collection[int]) -> list[str]:
    """Store what a later run needs to tell whether the outside bots have changed.

    Args:
        store: The store of a run that has a folder, with the schedule being played.
        played: The numbers of the entrants that have played since the last call.

    Returns:
        Sentences for the user, such as that a bot is found not to repeat its moves.

    Raises:
        FileError: A file beside a lone bot changed in mid-run, and the bot makes other moves or
            has no moves to tell by.
    """
    schedule = store.schedule
    bots = {
        number: entrant
        for number, entrant in enumerate(schedule.entrants)
        if number in played and entrant.can_fault and number not in schedule.withdrawn
    }
    if not bots:
        return []
    checks = _checks_for(store, schedule.entrants)
    notes = check_files_beside(store, schedule.entrants, list(bots.values()))
    notes += _keep_repeated_games(store, bots)
    for bot in bots.values():  # last, since the checks may have made the bots write files
        _save_evidence(store, bot, checks.after_play(bot, _load_evidence(store, bot)))
    return notes


def check_files_beside(
    store: Store, entrants: Sequence[Entrant], bots: Sequence[Entrant]
) -> list[str]:
    """Look for files beside some bots that have changed since the store last recorded them.

    Args:
        store: The store of a run that has a folder, with a seated schedule.
        entrants: All the run's entrants.
        bots: Those of the entrants that are to be checked.

    Returns:
        A note for the user about each bot whose changed files may be only its own logs.

    Raises:
        FileError: A bot now makes other moves, or has no moves to tell by. Every such bot is first
            marked in the store, which keeps the old state of its files.
    """
    checks = _checks_for(store, entrants)
    all_changes = [checks.changes_in_play(bot, _load_evidence(store, bot)) for bot in bots]
    for bot, changes in zip(bots, all_changes, strict=True):
        _save_evidence(store, bot, changes.evidence)
    notes = []
    for bot, (evidence, file_names) in zip(bots, all_changes, strict=True):
        if evidence.is_mixed:
            raise changed_in_mid_run(bot, file_names, "Run the same command, and it plays again.")
        if evidence.files_in_doubt:
            raise _must_choose(bot, evidence.files_in_doubt, checks)
        if file_names and not evidence.games:
            notes.append(
                f"{listed(file_names)} changed while {bot.name} was playing. If the bot has "
                f'changed with that, run once with --changed-bot "{bot.name}".'
            )
    return notes


class _Trial(NamedTuple):
    """Games from the store that a bot is about to be asked to repeat, and its evidence so far."""

    bot: Entrant
    evidence: Evidence
    games: list[RecordedGame]


def _keep_repeated_games(store: Store, bots: dict[int, Entrant]) -> list[str]:
    """Ask the bots, given by number, to repeat stored games, and keep the games they repeat.

    A note for the user is returned for each bot that fails the first time that it is asked.
    """
    trials = []
    for number, bot in sorted(bots.items()):
        evidence = _load_evidence(store, bot)
        if evidence.repeatability is Repeatability.NEVER_REPEATS:
            continue
        games = _stored_games_of(store, number)
        if _strength(games) > _strength(evidence.games):
            trials.append(_Trial(bot, evidence, games))
    checks = _checks_for(store, store.schedule.entrants)
    with ThreadPoolExecutor(cpu_count()) as pool:
        verdicts = list(pool.map(lambda trial: checks.repeats(trial.bot, trial.games), trials))
    notes = []
    for trial, has_passed in zip(trials, verdicts, strict=True):
        if has_passed:
            _save_evidence(store, trial.bot, trial.evidence.with_repeated_games(trial.games))
        elif trial.evidence.repeatability is Repeatability.UNTESTED:
            _save_evidence(store, trial.bot, trial.evidence.with_repeated_games([]))
            name = trial.bot.name
            notes.append(f"{name} does not repeat its moves, so it is known by its files alone.")
    return notes


def _strength(games: Collection[RecordedGame]) -> tuple[int, int]:
    """Rank a set of games as evidence: first by their different deals, and then by their number."""
    deals = {game.game_seed for game in games}
    return len(deals), len(games)


def _stored_games_of(store: Store, entrant: int) -> list[RecordedGame]:
    """Record an entrant's first few games, from different deals if it can, and its first crash."""
    games: dict[int, RecordedGame] = {}
    for number in store.first_games(entrant, MOST_GAMES):
        if are_enough(games.values()):
            break
        games[number] = _record_stored_game(store, entrant, number)
    for number in store.first_fault(entrant, CHANCE_FAULTS):
        games[number] = _record_stored_game(store, entrant, number)
    return list(games.values())


def _record_stored_game(store: Store, entrant: int, game_number: int) -> RecordedGame:
    """Record a stored game for one of its entrants to repeat, with the seed that it had then."""
    game = store.game(game_number)
    seat = game.names.index(store.schedule.entrants[entrant].name)
    number_when_played = store.entrant_number_when_played(game_number, seat)
    assert game._seed is not None  # a stored game is dealt from its seed
    agent_seed = entrant_seed(game._seed, number_when_played, seat)
    return record_of(game, seat, agent_seed)


def _checks_for(store: Store, entrants: Sequence[Entrant]) -> LoneBotChecks:
    """Make the checks of these entrants' files, for a store with a folder and a seated schedule."""
    assert store.folder is not None
    return LoneBotChecks(entrants, store.schedule.rules, store.schedule.players, store.folder)


def _key(entrant: Entrant) -> str:
    """Return the text under which a store keeps the evidence about one version of an entrant."""
    return json.dumps([entrant.slot, entrant.own_limit, entrant.version, entrant.retries])


def _load_evidence(store: Store, entrant: Entrant) -> Evidence:
    """Read what a store keeps about one version of an entrant, which may be nothing yet."""
    fields = store.files_beside(_key(entrant)) or {}
    games = store.witness_games(_key(entrant))
    return Evidence.from_json(fields | {"games": games}, store.folder)


def _save_evidence(store: Store, entrant: Entrant, evidence: Evidence) -> None:
    """Store the evidence about one version of an entrant, unless the store has it already."""
    if evidence == _load_evidence(store, entrant):
        return
    fields = evidence.to_json()
    games = fields.pop("games")  # which earlier releases kept too, in a table of their own
    if games is not None:
        store.keep_witness_games(_key(entrant), games)
    store.keep_files_beside(_key(entrant), fields)
