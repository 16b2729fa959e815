"""Give a checked bot its mark, by the games and the scale that a league uses."""

from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.check.judging import BOT
from fivecrowns_env.eval.check.results import Marking
from fivecrowns_env.eval.check.settings import CheckSettings
from fivecrowns_env.eval.classroom.baselines import mark_scale, play_graded_games
from fivecrowns_env.eval.classroom.grades import Grade, Status
from fivecrowns_env.eval.classroom.grading import with_mark
from fivecrowns_env.eval.runs.matches.agents_used import agents_used
from fivecrowns_env.eval.runs.run import Run

_OPPONENT = BOT + 1


def mark_bot(run: Run, settings: CheckSettings, seed: int) -> Marking:
    """Have the bot and the agents of `--marks` play the opponent on the same deals.

    Args:
        run: The open run in which the bot was checked.
        settings: The check's settings, which have marks.
        seed: Decides the graded deals.

    Returns:
        The mark, and the figures on which it rests.

    Raises:
        AgentError: The opponent or an agent of `--marks` cannot play.
    """
    bot = run.entrants[BOT]
    opponent = run.entrants[_OPPONENT]
    deals = settings.baseline_deals
    scale = mark_scale(run, settings.marks, opponent, deals, seed)
    with play_graded_games(run, [bot], [opponent], deals, seed) as graded:
        if graded.store is None:  # the bot no longer starts
            return Marking(mark=scale.lowest)
        performance = graded.performances[bot.name]
        uses = agents_used(graded.store, performance.number)
    status: Status = "withdrawn" if performance.why_withdrawn else "played"
    unmarked = Grade(bot.name, status, margins=performance.margins, uses=uses)
    grade = with_mark(unmarked, scale, settings.allow_agent)
    if grade.mark is None and not grade.forbidden:
        raise AgentError(f"there is no mark, because {opponent.name} faulted in every graded game")
    return Marking(
        mark=grade.mark,
        margin=performance.margins[opponent.name],
        games=performance.games,
        faults=performance.faults,
        forbidden=grade.forbidden,
    )
