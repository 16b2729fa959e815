"""What several runs of one command have found out about a bot, so that it seldom has to start.

The games that count never use these processes. Each run starts its own, so that what a bot keeps
from one run cannot reach another's figures.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from fivecrowns_env.agents.outside.files_beside import FilesBeside
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.recorded_games import (
    RecordedGame,
    repeats_game,
    unless_bot_cannot_start,
)
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat
from fivecrowns_env.play.seat import Seat
from fivecrowns_env.rules import Rules


class Start(NamedTuple):
    """What a bot's start showed: the fields of `Entrant` that have the same names."""

    classes: Sequence[str]
    left_out_cells: Sequence[LeftOutCell]


class SharedTrials:
    """The trials of one agent: whether it starts, and whether it repeats its games. Close it."""

    def __init__(self) -> None:
        self._starts: dict[Hashable, Start] = {}  # by spec, identity and preset
        self._repeated: set[Hashable] = set()  # each is a state of the bot, rules and a game
        self._seat: Seat | None = None
        self._state_of_seat: Hashable = None

    def known_start(self, bot: Entrant, rules: Rules) -> Start | None:
        """Return what the bot's start showed, if it has started for the preset of these rules.

        Each preset needs a start, since a class that extends one of our agents may refuse one.
        """
        return self._starts.get((bot.spec, bot.identity, rules.name))

    def note_start(self, bot: Entrant, rules: Rules) -> None:
        """Remember that a bot has started for these rules, with the classes and cells it has."""
        self._starts[bot.spec, bot.identity, rules.name] = Start(bot.classes, bot.left_out_cells)

    def repeats(
        self, bot: Entrant, rules: Rules, games: Sequence[RecordedGame], files_beside: FilesBeside
    ) -> bool:
        """Answer as `recorded_games.repeats` does, in the process of the last trial if it can.

        Args:
            bot: The bot.
            rules: The rules of the games.
            games: The games to repeat.
            files_beside: The present files beside a lone bot. Any change to them voids the trials.

        Raises:
            HarnessError: The machine is too full or too busy to run the bot.
        """
        state = (bot.spec, bot.identity, tuple(files_beside.items()))
        keys = [(state, rules, repr(game)) for game in games]
        untried = [game for game, key in zip(games, keys, strict=True) if key not in self._repeated]
        if not untried:
            return True
        with unless_bot_cannot_start():
            if self._state_of_seat != state or not self._seat_repeats(rules, untried):
                # A bot may keep something from other rules, so only a new process can fail it.
                self.close()
                self._seat = new_seat(bot)
                self._state_of_seat = state
                if not self._seat_repeats(rules, games):
                    self.close()
                    return False
            self._repeated.update(keys)
        return True

    def close(self) -> None:
        """Stop the bot's process. What the trials have found is kept."""
        if self._seat is not None:
            self._seat.close()
        self._seat = None
        self._state_of_seat = None

    def _seat_repeats(self, rules: Rules, games: Sequence[RecordedGame]) -> bool:
        """Return whether the present process repeats these games."""
        assert self._seat is not None
        return all(repeats_game(self._seat, rules, game) for game in games)
