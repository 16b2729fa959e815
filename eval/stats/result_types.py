"""A tournament's results. Each field is a key of what `--json` prints.

A margin is in points a game, and is positive for the agent with fewer points. A rate is from 0
to 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fivecrowns_env.agents.outside.faults import is_between_rounds
from fivecrowns_env.eval.stats.answers import Answer
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.json_form import HIDDEN, INLINE, OPTIONAL, JsonResult
from fivecrowns_env.rules import Rules

RESULTS_VERSION = 2
RatingBound = Literal["lower", "upper"]


@dataclass(frozen=True)
class Withdrawal:
    """A bot that faulted so often that it was taken out of the run.

    Attributes:
        name: The bot's name.
        cause: Why it was withdrawn, as a clause that can follow "because".
    """

    name: str
    cause: str


@dataclass(frozen=True)
class Loss:
    """A game that an agent lost, and in which nobody faulted.

    Attributes:
        game: The game's number, counting from 0.
        margin: The agent's margin in that game.
    """

    game: int
    margin: float


@dataclass(frozen=True)
class FaultReport:
    """One fault, with what the bot's author needs to make it happen again.

    Attributes:
        kind: The kind of fault, such as "crash".
        cause: What went wrong.
        game: The game's number, counting from 0.
        seat: The bot's seat.
        round: The round, counting from 0.
        phase: What was to be done next, or "over" if the game had ended.
        hand: The bot's cards.
        position: A line of Python that makes the bot's view, or None if no line can.
        game_seed: The game's seed, as text because it is too large for JavaScript's numbers.
        agent_seed: The seed that the bot was given for that game.
        actions: The names of all the moves before the fault.
    """

    kind: str
    cause: str
    game: int
    seat: int
    round: int
    phase: str
    hand: tuple[str, ...]
    position: str | None
    game_seed: str
    agent_seed: int
    actions: tuple[str, ...]

    @property
    def is_between_rounds(self) -> bool:
        """Whether the bot failed in `round_over`, just before `round`, and so not at a move."""
        return is_between_rounds(self.cause)


@dataclass(frozen=True)
class RoundFigures:
    """How an agent did in one round of the games in which it did not fault.

    Attributes:
        cards: The number of cards dealt in that round.
        mean_points: The points that the agent was left with.
        went_out_rate: How often the agent went out first.
        zero_rate: How often the agent scored nothing.
    """

    cards: int
    mean_points: Figure
    went_out_rate: Figure
    zero_rate: Figure


@dataclass(frozen=True)
class SeatFigures:
    """How an agent did in one seat, as played.

    Attributes:
        seat: The seat, counting from 0.
        win_rate: The share of games won.
        mean_points: The agent's total in a game.
        margin: The other seats' mean total less the agent's.
    """

    seat: int
    win_rate: Figure
    mean_points: Figure
    margin: Figure


@dataclass(frozen=True)
class Standing:
    """One agent's row of the table.

    Attributes:
        rank: The agent's place, counting from 1. A withdrawn bot has None.
        name: The agent's name.
        spec: The agent's spec, without any password.
        fitted_margin: The figure that ranks the agents.
        behind_leader: How far the fitted margin lies below the leader's.
        clear_of_next: Whether the agent is clearly ahead of the next row. The last row has None.
        games: The number of games that count for the agent.
        faults: The number of those in which it faulted.
        capped_rounds: The number of its rounds that ran into `max_turns`.
        win_rate: The share of games won. A tie splits the win, and a fault never wins.
        mean_points: The agent's total in a game, as played.
        margin: The other seats' mean total less the agent's, as played.
        counted_margin: The margin over rivals that did not fault, less the agent's own charges.
        rating: The agent's Elo.
        rating_bound: The one end of the rating's interval that counts, for an agent that always
            won or always lost, and otherwise None.
        in_rating_centre: Whether the agent is one of those whose mean rating is 0.
        adjusted_margin: The counted margin without the luck, or None if luck was not measured.
        adjusted_win_rate: The win rate without the luck, or None likewise.
        luck: The points of margin that the cards gave, or None likewise.
        rounds: The figures of each round.
        seats: The figures of each seat.
        adjusted_lead: The gap to a gauntlet's first agent, without the luck. It is None in other
            formats, and if luck was not measured.
        worst_loss: The first of `worst_losses`, or None if there are none.
        worst_losses: The agent's few heaviest losses, the worst first.
        first_faults: The agent's first few faults.
        identity: A digest of the agent's options and files, or None if it has none.
        classes: For a bot's file, the class that plays, and then any others that could have.
    """

    rank: int | None = field(metadata=HIDDEN)
    name: str
    spec: str
    fitted_margin: Figure
    behind_leader: Figure
    clear_of_next: bool | None
    games: int
    faults: int
    capped_rounds: int
    win_rate: Figure
    mean_points: Figure
    margin: Figure
    counted_margin: Figure
    rating: Figure
    rating_bound: RatingBound | None
    in_rating_centre: bool
    adjusted_margin: Figure | None = field(metadata=OPTIONAL)
    adjusted_win_rate: Figure | None = field(metadata=OPTIONAL)
    luck: Figure | None = field(metadata=OPTIONAL)
    rounds: tuple[RoundFigures, ...]
    seats: tuple[SeatFigures, ...]
    adjusted_lead: Figure | None = field(metadata=OPTIONAL)
    worst_loss: Loss | None
    worst_losses: tuple[Loss, ...]
    first_faults: tuple[FaultReport, ...]
    identity: str | None
    classes: tuple[str, ...]


@dataclass(frozen=True)
class HeadToHead:
    """How one agent did against another, in the games that they shared.

    Attributes:
        agent: The name of the agent whose figures these are.
        opponent: The other agent's name.
        games: The number of games that they shared.
        score: How often the agent finished above the opponent. A tie counts as a half.
        margin: The opponent's total less the agent's, as played.
        adjusted_margin: The same without the luck, and with each paying for its own faults. It is
            None if luck was not measured.
    """

    agent: str
    opponent: str
    games: int
    score: Figure
    margin: Figure
    adjusted_margin: Figure | None = field(metadata=OPTIONAL)


@dataclass(frozen=True)
class Timing:
    """How fast an agent moved.

    Attributes:
        seconds_per_move: The mean time of the moves that the agent made itself.
    """

    seconds_per_move: Figure


@dataclass(frozen=True)
class Results(JsonResult):
    """All that a tournament found.

    Attributes:
        version: The version of this format.
        answer: Who leads and whether that is clear, and then why any bot was withdrawn.
        agents: Every agent's row, with the best first and the withdrawn last.
        withdrawn: The bots that were withdrawn, in the order of entry.
        head_to_head: The figures of each pair that met, from both sides.
        rules: The rules of the games.
        players: The number of seats at a table.
        format: The kind of run, such as "round-robin" or "league".
        seed: The seed of the deals.
        deals: The number of deals for each line-up.
        games: The number of games that count for anyone.
        moves: The number of moves in those games.
        capped_rounds: The number of their rounds that ran into `max_turns`.
        ranked_by: The name of the figure that ranks the agents.
        fault_cost: The forfeit, in points.
        critic: The name of the critic that measured luck, or None if luck was not measured.
        fresh_deals: Whether every game had a deal of its own.
        timing: Each agent's speed, by name. Only this differs when a run is repeated.
    """

    version: int
    answer: Answer = field(metadata=INLINE)
    agents: tuple[Standing, ...]
    withdrawn: tuple[Withdrawal, ...]
    head_to_head: tuple[HeadToHead, ...]
    rules: Rules
    players: int
    format: str
    seed: int
    deals: int
    games: int
    moves: int
    capped_rounds: int
    ranked_by: str
    fault_cost: float
    critic: str | None
    fresh_deals: bool
    timing: Mapping[str, Timing]

    @property
    def ranked(self) -> tuple[Standing, ...]:
        """The rows of the agents that were not withdrawn, with the best first."""
        return tuple(agent for agent in self.agents if agent.rank is not None)

    def standing(self, name: str) -> Standing:
        """Find an agent's row.

        Args:
            name: The agent's name.

        Returns:
            The row.

        Raises:
            KeyError: No agent has that name.
        """
        for agent in self.agents:
            if agent.name == name:
                return agent
        raise KeyError(name)


@dataclass(frozen=True)
class HistoryRow:
    """What a folder's history keeps of one agent's row.

    Attributes:
        rank: The agent's place, counting from 1. A withdrawn bot has None.
        of: The number of agents that had a rank.
        name: The agent's name.
        identity: A digest of the agent's options and files, or None if it has none.
        games: The number of games that counted for the agent.
        faults: The number of those in which it faulted.
        ranked_by: The name of the figure that ranked the table.
        figure: The agent's value of that figure, which is unknown for a withdrawn bot.
    """

    rank: int | None
    of: int
    name: str
    identity: str | None
    games: int
    faults: int
    ranked_by: str
    figure: Figure
