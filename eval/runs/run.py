"""The one way to open a run, which every command that plays games takes.

with open_run(settings, watcher) as run:
    run.admit()
    run.play(deals=100)
    ...  # read run.store, while the folder is still held
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env._util.files import make_folder
from fivecrowns_env.agents.outside.startup import Refusal
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.entrants import Entrant, Entries, entrants_of, needs_fresh_deals
from fivecrowns_env.eval.runs.matches.admission import Examination, examine, refuse
from fivecrowns_env.eval.runs.matches.luck import critic_for
from fivecrowns_env.eval.runs.matches.match import play_match
from fivecrowns_env.eval.runs.matches.stopping import Stop
from fivecrowns_env.eval.runs.matches.versions import match_stored_versions
from fivecrowns_env.eval.runs.schedule import Lineup, Schedule, every_lineup
from fivecrowns_env.eval.runs.settings import PlaySettings, Scoring, Seeded
from fivecrowns_env.eval.runs.storage.folder import RunFolder, check_limits, open_folder
from fivecrowns_env.eval.runs.storage.opening import open_store
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher


class MatchSettings(PlaySettings, Seeded, Scoring):  # `Scoring` again puts its flags before --seed
    """The settings of a run whose agents are listed, and whose cards come from a seed."""

    KIND: ClassVar[str] = "match"

    agents: Entries
    fresh_deals: Annotated[bool, Flag(default="on with an object or a web bot")] = Field(
        default_factory=lambda given: needs_fresh_deals(given.get("agents", ())),
        description="Give every game a deal of its own.",
    )


def entrants_for(settings: MatchSettings) -> list[Entrant]:
    """Make the entrants of a run's agents. The last agent fills any seats that are left.

    Args:
        settings: The run's settings.

    Returns:
        The entrants, not yet started or identified.

    Raises:
        FiveCrownsError: The agents cannot enter together, or a limit names none of them.
    """
    entrants = entrants_of(settings.agents, settings, settings.limits, settings.players)
    check_limits(settings, [entrant.name for entrant in entrants])
    return entrants


class Run:
    """A run that admits its entrants, plays what its store lacks, and is then read.

    `open_run` makes one.

    Attributes:
        settings: The run's settings.
        watcher: Hears how the run goes.
        folder: The folder that the run holds.
        entrants: Those who have been admitted. An entrant's number is its place in this list.
    """

    def __init__(
        self,
        settings: PlaySettings,
        watcher: Watcher,
        folder: RunFolder,
        store_opener: Callable[[], Store],
    ) -> None:
        self.settings = settings
        self.watcher = watcher
        self.folder = folder
        self.entrants: list[Entrant] = []
        self._store_opener = store_opener
        self._refusals: Sequence[Refusal] = ()  # that matter only if games are left to play

    @functools.cached_property
    def store(self) -> Store:
        """The run's games. It opens when first used, so that a refused run leaves no files."""
        store = self._store_opener()
        store.critic = critic_for(self.settings.rules, self.settings.luck)
        return store

    @property
    def schedule(self) -> Schedule:
        """The schedule that was last played, which says who was withdrawn."""
        return self.store.schedule

    @property
    def forfeit(self) -> float:
        """The least by which a game with a fault is lost, in points."""
        return self.settings.forfeit_points()

    def admit(self, entrants: Sequence[Entrant] | None = None) -> None:
        """Check that all the entrants start, and find which stored version each one is.

        A stored run that is finished needs no bot to start, so in a folder that already holds a
        run the error is left for `play`.

        Args:
            entrants: Who is to play. The default is the agents of the run's `MatchSettings`.

        Raises:
            CannotStart: Some entrants cannot load, connect or greet.
            FileError: There is no telling whether a bot is the version that played before.
        """
        if entrants is None:
            assert isinstance(self.settings, MatchSettings)
            entrants = entrants_for(self.settings)
        examination = self._examine(entrants)
        if self.folder.is_new:
            refuse(examination.refusals)
        self._refusals = examination.refusals
        self._enter_as_stored(examination.entrants)

    def admit_those_that_start(self, entrants: Sequence[Entrant]) -> list[Refusal]:
        """Admit the entrants that start, and leave out the rest with their copies in other seats.

        Args:
            entrants: Who is to play.

        Returns:
            Why each agent that was left out cannot start.

        Raises:
            FileError: There is no telling whether a bot is the version that played before.
        """
        examination = self._examine(entrants)
        self._enter_as_stored(examination.able_to_start())
        return examination.refusals

    def _examine(self, entrants: Sequence[Entrant]) -> Examination:
        """Identify the entrants, try to start them where they will play, and list any refusals."""
        self.settings.check_names([entrant.name for entrant in entrants])
        settings = self.settings
        return examine(entrants, settings.rules, settings.scheduler, self.watcher, settings.players)

    def _enter_as_stored(self, identified: Sequence[Entrant]) -> None:
        """Enter each entrant as the stored version that it still is, or else as a new version."""
        self.enter(match_stored_versions(self.store, identified, self.settings))

    def enter(self, entrants: Sequence[Entrant]) -> None:
        """Take entrants that were admitted earlier, in the place of any others. Nothing starts.

        Args:
            entrants: Who is to play.
        """
        self.entrants = list(entrants)

    def play(
        self,
        deals: int,
        lineups: Sequence[Lineup] | None = None,
        stop: Stop | None = None,
        needed: Collection[int] = (),
    ) -> None:
        """Seat the entrants, withdraw any broken bots, and play the games that the store lacks.

        Args:
            deals: The number of deals for each line-up.
            lineups: Who shares a table, by the entrants' numbers. The default is every line-up.
            stop: A rule that may end the match early.
            needed: The numbers of the entrants whose withdrawal ends the match at once.

        Raises:
            CannotStart: Games are left to play, and an entrant cannot start.
            HarnessError: The machine or the cluster failed, or a bot no longer starts.
            FileError: A bot's files changed, or the games cannot be stored.
        """
        store = self.store
        if lineups is None:
            lineups = every_lineup(len(self.entrants), self.settings.players)
        if self._refusals and not self._is_finished(lineups, deals):
            refuse(self._refusals)
        self.folder.remember()
        store.seat(entrants=self.entrants, lineups=lineups, deals=deals, withdrawn={}, screening=())
        try:
            play_match(store, self.settings, self.watcher, stop, needed)
        finally:  # a league plays again, and must know what became of each entrant
            self.entrants = [
                dataclasses.replace(entrant, was_withdrawn=number in store.schedule.withdrawn)
                for number, entrant in enumerate(store.schedule.entrants)
            ]

    def _is_finished(self, lineups: Sequence[Lineup], deals: int) -> bool:
        """Say whether the store already has every game of these line-ups on this many deals."""
        store = self.store
        schedule = dataclasses.replace(
            store.schedule, entrants=self.entrants, lineups=lineups, deals=deals
        )
        store.look_at(schedule)
        return store.games_done() == store.games_wanted()

    def refuse_withdrawn(self, needed: Collection[int], consequence: str) -> None:
        """Raise an error if an entrant that the command cannot do without was withdrawn.

        Args:
            needed: The numbers of those entrants.
            consequence: A sentence to end the error with, such as what to do.

        Raises:
            AgentError: One of those entrants was withdrawn. The error gives the first one's cause.
        """
        schedule = self.schedule
        if withdrawn := schedule.withdrawn.keys() & needed:
            first = min(withdrawn)
            cause = schedule.withdrawn[first]
            raise AgentError(f"{schedule.entrants[first].name} cannot play: {cause}. {consequence}")


@contextlib.contextmanager
def open_run(
    settings: PlaySettings, watcher: Watcher, *, keep_actions: bool = False
) -> Iterator[Run]:
    """Open a run, and hold its folder until the block ends.

    Args:
        settings: The run's settings. `MatchSettings` deal from their seed. Any others deal from a
            secret key in their folder, as a league does.
        watcher: Hears how the run goes.
        keep_actions: Whether a run with no folder must still be able to replay its games.

    Yields:
        The run, with no entrants yet.

    Raises:
        FileError: The folder is in use, is damaged, or holds something else.
    """
    with open_folder(settings) as folder, contextlib.ExitStack() as stack:

        def store_opener() -> Store:
            if isinstance(settings, MatchSettings):
                blank = Schedule.blank(
                    settings.rules, seed=settings.seed, fresh=settings.fresh_deals
                )
                store = stack.enter_context(open_store(folder, blank))
            else:
                blank = Schedule.blank(settings.rules)
                store = stack.enter_context(open_store(folder, blank, keyed=True))
            store.keeps_actions |= keep_actions
            return store

        yield Run(settings, watcher, folder, store_opener)


@contextlib.contextmanager
def open_side_run(parent: Run, name: str, seed: int, watcher: Watcher) -> Iterator[Run]:
    """Open a second run inside another's folder, whose games stay out of that run's results.

    Every line-up gets the same deals, and plays the same games whoever else has entered.

    Args:
        parent: The open run, whose settings the side run shares.
        name: The name of the side run's folder. If `parent` has no folder, nothing is kept.
        seed: Decides the cards. It must be the same whenever that folder is opened.
        watcher: Hears how the side run goes.

    Yields:
        The side run, with no entrants yet.
    """
    blank = Schedule.blank(parent.settings.rules, seed=seed, independent=True)
    path = make_folder(parent.folder.path / name) if parent.folder.path else None
    with contextlib.closing(Store(path, blank)) as store:
        yield Run(parent.settings, watcher, parent.folder, lambda: store)
