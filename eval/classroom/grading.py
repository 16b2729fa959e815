"""Give each entry of a league its grade."""

import dataclasses
from collections.abc import Mapping, Sequence

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.eval.classroom.baselines import GradedGames
from fivecrowns_env.eval.classroom.field import LeagueField
from fivecrowns_env.eval.classroom.grades import Grade
from fivecrowns_env.eval.classroom.likeness import plays_like, same_as
from fivecrowns_env.eval.classroom.marks import MarkScale, forbidden_agents
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.agents_used import agents_used
from fivecrowns_env.eval.stats.figures import UNKNOWN
from fivecrowns_env.eval.stats.result_types import Results


def grade_entries(
    field: LeagueField,
    admitted: Sequence[Entrant],
    rejected: Mapping[str, str],
    games: GradedGames,
) -> list[Grade]:
    """Grade each entry by its own games against the baselines.

    Args:
        field: Everyone who has entered.
        admitted: The entrants that started.
        rejected: Why each entry that has no graded games cannot play, by name.
        games: The graded games, whose store is open.

    Returns:
        The grades in order of name, with no marks or ranks yet.
    """
    entrant_by_name = {entrant.name: entrant for entrant in admitted}
    twins = same_as(games.store) if games.store else {}
    grades = []
    for source in sorted(field.entries.sources, key=str.casefold):
        name = safe_text(source)
        submission = field.entries.submissions.get(source)
        grade = Grade(
            entry=name,
            status="rejected" if name in rejected else "played",
            cause=rejected.get(name, ""),
            students=field.entries.students(source),
            late=submission.late if submission else False,
            margins=dict.fromkeys(field.baselines, UNKNOWN),
            same_as=twins.get(name, ()),
        )
        if name in entrant_by_name:
            grade = _with_files(grade, entrant_by_name[name])
        if name in games.performances:
            grade = _with_graded_games(grade, games)
        grades.append(grade)
    return grades


def _with_files(grade: Grade, entrant: Entrant) -> Grade:
    """Add which file an entry played from, and which cells of a notebook were left out."""
    file = safe_text(entrant.redacted(entrant.located().spec.target))
    return dataclasses.replace(grade, file=file, left_out_cells=tuple(entrant.left_out_cells))


def _with_graded_games(grade: Grade, games: GradedGames) -> Grade:
    """Add how an entry did against the baselines, and whose moves it made there."""
    assert games.store is not None
    performance = games.performances[grade.entry]
    grade = dataclasses.replace(
        grade,
        games=performance.games,
        faults=performance.faults,
        first_faults=performance.first_faults,
        margins={**grade.margins, **performance.margins},
        uses=agents_used(games.store, performance.number),
    )
    if performance.why_withdrawn:
        return dataclasses.replace(grade, status="withdrawn", cause=performance.why_withdrawn)
    return dataclasses.replace(grade, plays_like=plays_like(games.store, performance.number))


def with_mark(grade: Grade, scale: MarkScale, allowed: Sequence[str]) -> Grade:
    """Give a grade the mark for its margin over the first baseline.

    Args:
        grade: The grade.
        scale: The mark for each margin.
        allowed: The names that `--allow-agent` gave.

    Returns:
        The grade. A rejected or withdrawn entry has the lowest mark. An entry has none if it uses
        a forbidden agent, or has no margin because the baseline faulted in all their games.
    """
    if grade.status != "played":
        return dataclasses.replace(grade, mark=scale.lowest)
    if forbidden := forbidden_agents(grade.uses, allowed):
        return dataclasses.replace(grade, forbidden=forbidden)
    margin, *_ = grade.margins.values()
    if margin.value is None:
        return grade
    return dataclasses.replace(grade, mark=scale.mark(margin.value))


def with_ranks(grades: Sequence[Grade], table: Results) -> list[Grade]:
    """Give each grade its entry's place in the table, without counting the baselines.

    Args:
        grades: Every entry's grade.
        table: The league's table.

    Returns:
        The grades. An entry that the table does not rank has no rank.
    """
    entries = {grade.entry for grade in grades}
    ranked_entries = [agent.name for agent in table.ranked if agent.name in entries]
    rank_by_name = {name: rank for rank, name in enumerate(ranked_entries, start=1)}
    return [
        dataclasses.replace(grade, rank=rank_by_name.get(grade.entry), ranked=len(rank_by_name))
        for grade in grades
    ]


def with_table_status(grade: Grade, table: Results) -> Grade:
    """Report an entry's faults and withdrawal from the table, in a league with no graded games.

    Args:
        grade: The entry's grade.
        table: The league's table.

    Returns:
        The grade, with the table's faults, status and cause.
    """
    for agent in table.agents:
        if agent.name == grade.entry:
            grade = dataclasses.replace(grade, faults=agent.faults)
    for withdrawal in table.withdrawn:
        if withdrawal.name == grade.entry:
            grade = dataclasses.replace(grade, status="withdrawn", cause=withdrawal.cause)
    return grade
