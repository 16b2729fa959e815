"""The graded games, in which each entry meets the baselines and no other entry has a part.

Every entry gets the same deals, and its games depend on nothing but itself and the baseline. The
agents of `--marks` play those deals too.
"""

import contextlib
import dataclasses
import hmac
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.faults import BotLost
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.classroom.grades import GradedFault
from fivecrowns_env.eval.classroom.marks import OUT_OF_ORDER, Anchor, MarkScale, scale_text
from fivecrowns_env.eval.results import report_fault
from fivecrowns_env.eval.runs.entrants import Entrant, Entry, entrants_of
from fivecrowns_env.eval.runs.game_names import game_name
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.run import Run, open_side_run
from fivecrowns_env.eval.runs.schedule import Lineup, seed_from_digest
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Stage
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.margins import MarginSums, margin_sums
from fivecrowns_env.eval.stats.notable_games import FaultedSeat, NotableGames

# The folders of the two side runs. The first name also goes into the seed, so it cannot change.
_BASELINES = "baselines"
_MARKS = "marks"


@dataclass(frozen=True)
class Performance:
    """How one entry did in its graded games.

    Attributes:
        number: The entry's number in the schedule of those games.
        why_withdrawn: Why it was withdrawn from them, or None if it was not.
        games: The number of its games.
        faults: The number of its faults.
        first_faults: The first few of those.
        margins: Its margin over each baseline, by name. A withdrawn entry's are all unknown.
    """

    number: int
    why_withdrawn: str | None
    games: int
    faults: int
    first_faults: tuple[GradedFault, ...]
    margins: Mapping[str, Figure]


@dataclass(frozen=True)
class GradedGames:
    """All the entries' games against the baselines. The default has none.

    Attributes:
        store: The games, or None if no entry played any.
        performances: How each entry did, by name.
        lost: Why each entry that started at first, and then no longer did, cannot play.
        newly_played: The number of these games that this run had to play.
    """

    store: Store | None = None
    performances: Mapping[str, Performance] = dataclasses.field(default_factory=dict)
    lost: Mapping[str, str] = dataclasses.field(default_factory=dict)
    newly_played: int = 0


def graded_seed(league: Run) -> int:
    """Derive the seed of a league's graded deals from its key.

    Args:
        league: The open league.

    Returns:
        The seed, which is as secret as the key.
    """
    return seed_from_digest(hmac.digest(league.schedule.key, _BASELINES.encode(), "sha256"))


@contextlib.contextmanager
def play_graded_games(
    parent: Run, entries: Sequence[Entrant], baselines: Sequence[Entrant], deals: int, seed: int
) -> Iterator[GradedGames]:
    """Play the graded games that are not stored yet, and keep them open until the block ends.

    Args:
        parent: An open run, whose settings the games share. They are kept in its folder, if any.
        entries: Every entry that starts, whatever became of it in the league's table.
        baselines: The baselines.
        deals: The number of deals for each entry and baseline.
        seed: Decides the deals.

    Yields:
        The games. There are none without an entry, a baseline or a deal.

    Raises:
        HarnessError: The machine failed, or a baseline no longer starts.
    """
    if not (entries and baselines and deals):
        yield GradedGames()
        return
    stage = Stage(parent.watcher, "grades", start=0, length=1)
    with open_side_run(parent, _BASELINES, seed, stage) as run:
        deals_before = run.store.deals_stored()
        lost = _play_all_that_start(run, entries, baselines, deals)
        newly_played = (run.store.deals_stored() - deals_before) * run.settings.players
        if len(lost) == len(entries):
            yield GradedGames(lost=lost, newly_played=newly_played)
        else:
            yield GradedGames(run.store, _performances(run), lost, newly_played)


def mark_scale(
    run: Run, marks: Mapping[str, float], baseline: Entrant, deals: int, seed: int
) -> MarkScale:
    """Have the agents of `--marks` play a baseline as entries do, and make the scale of marks.

    Args:
        run: An open run, whose settings these games share. They are kept in its folder, if any.
        marks: The mark for playing as well as each agent, by its spec.
        baseline: Their opponent, which has been admitted.
        deals: The number of deals for each agent.
        seed: Decides the deals.

    Returns:
        The scale. The run's watcher is warned if the agents did not finish in their marks' order.

    Raises:
        AgentError: One of the agents cannot start, or has no margin over the baseline.
    """
    settings = run.settings
    stage = Stage(run.watcher, "marks", start=0, length=1)
    entries = [Entry(spec=spec, name=f"{spec} of --marks") for spec in marks]
    agents = [
        dataclasses.replace(agent, slot=safe_text(agent.spec))  # so that the order is no matter
        for agent in entrants_of(entries, settings)
    ]
    agents = admit(agents, settings.rules, settings.scheduler, stage, settings.players)
    with open_side_run(run, _MARKS, seed, stage) as side_run:
        _play(side_run, agents, [baseline], deals)
        performances = _performances(side_run)
    anchors = []
    for agent in agents:
        performance = performances[agent.name]
        margin = performance.margins[baseline.name].value
        if margin is None:
            cause = performance.why_withdrawn or f"{baseline.name} faulted in every game"
            raise AgentError(f"{agent.name} has no margin to set a mark by, because {cause}")
        anchors.append(Anchor(margin, marks[agent.spec]))
    run.watcher.tell(scale_text([agent.spec for agent in agents], anchors, baseline.name))
    scale = MarkScale(anchors)
    if not scale.is_in_order:
        run.watcher.warn(OUT_OF_ORDER)
    return scale


def _play_all_that_start(
    run: Run, entries: Sequence[Entrant], baselines: Sequence[Entrant], deals: int
) -> dict[str, str]:
    """Play the entries' games, and return why each one that no longer starts was left out."""
    lost: dict[str, str] = {}
    remaining = {entry.name: entry for entry in entries}
    while remaining:
        try:
            _play(run, list(remaining.values()), baselines, deals)
            break
        except BotLost as loss:
            if loss.name not in remaining:
                raise
            lost[loss.name] = loss.cause
            del remaining[loss.name]
    return lost


def _play(run: Run, entries: Sequence[Entrant], baselines: Sequence[Entrant], deals: int) -> None:
    """Play a line-up for each entry and baseline. Copies of the baseline fill the other seats."""
    entrants = list(entries)
    seats_of_baselines: list[Lineup] = []
    for baseline in baselines:
        first_seat = len(entrants)
        entrants.append(baseline)
        for copy in range(2, run.settings.players):
            entrants.append(dataclasses.replace(baseline, name=f"{baseline.name} #{copy}"))
        seats_of_baselines.append(tuple(range(first_seat, len(entrants))))
    lineups = [(entry, *seats) for entry in range(len(entries)) for seats in seats_of_baselines]
    run.enter(_as_last_graded(run.store, entrants))
    run.play(deals, lineups)


def _as_last_graded(store: Store, entrants: Sequence[Entrant]) -> list[Entrant]:
    """Give each entrant the withdrawal and retries of its graded games, and not the table's."""
    latest_runs = {}
    for past in reversed(store.past_entrants()):
        latest_runs[past.entrant.slot, past.entrant.version, past.entrant.own_limit] = past
    resumed = []
    for entrant in entrants:
        last = latest_runs.get((entrant.slot, entrant.version, entrant.own_limit))
        retries = last.entrant.retries if last else 0
        was_withdrawn = last.was_withdrawn if last else False
        resumed.append(dataclasses.replace(entrant, retries=retries, was_withdrawn=was_withdrawn))
    return resumed


def _performances(run: Run) -> dict[str, Performance]:
    """Sum up the games of each entry of a side run that has played, by the entry's name."""
    schedule = run.schedule
    names = schedule.names
    notable_games = NotableGames(len(names))
    for window in run.store.windows():
        notable_games.add(window)
    performances = {}
    for entry, sums_by_baseline in _margin_sums(run).items():
        why_withdrawn = schedule.withdrawn.get(entry)
        performances[names[entry]] = Performance(
            number=entry,
            why_withdrawn=why_withdrawn,
            games=sum(int(sums.games.sum()) for sums in sums_by_baseline.values()),
            faults=sum(int(sums.faults.sum()) for sums in sums_by_baseline.values()),
            first_faults=tuple(
                _graded_fault(run.store, fault) for fault in notable_games.first_faults[entry]
            ),
            margins={
                names[baseline]: UNKNOWN if why_withdrawn else sums.estimate().figure()
                for baseline, sums in sums_by_baseline.items()
            },
        )
    return performances


def _margin_sums(run: Run) -> dict[int, dict[int, MarginSums]]:
    """Add up each entry's games against each baseline, by the numbers of the two."""
    lineups = run.schedule.lineups
    adjusted = bool(run.store.critic)
    parts: dict[Lineup, list[MarginSums]] = {lineup: [] for lineup in lineups}
    for window in run.store.windows():
        by_lineup = window.reshape(len(window), len(lineups), -1)
        for place, lineup in enumerate(lineups):
            # A copy is laid out alike in any class, so its sums round alike too.
            games = np.ascontiguousarray(by_lineup[:, place])
            is_entry = games["entrant"] == lineup[0]
            parts[lineup].append(margin_sums(games, is_entry, run.forfeit, adjusted=adjusted))
    sums: dict[int, dict[int, MarginSums]] = {}
    for (entry, baseline, *_), windows in parts.items():
        sums.setdefault(entry, {})[baseline] = MarginSums.joined(windows)
    return sums


def _graded_fault(store: Store, fault: FaultedSeat) -> GradedFault:
    """Describe a fault without its game's seed and moves, which would give the deal away."""
    schedule = store.schedule
    report = report_fault(store, fault.game, fault.seat)
    _, lineup, _ = schedule.place_of(fault.game)
    baseline = schedule.lineups[lineup][1]
    return GradedFault(
        baseline=schedule.entrants[baseline].name,
        game_name=game_name(schedule, fault.game),
        kind=report.kind,
        cause=report.cause,
        traceback=store.traceback(fault.game, fault.seat),
        seat=report.seat,
        round=report.round,
        phase=report.phase,
        hand=report.hand,
        position=report.position,
    )
