"""The referee of one game, who asks seats for moves, tells listeners and handles faults."""

from collections.abc import Callable, Mapping, Sequence

from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.listening import Ending
from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.game import Game
from fivecrowns_env.play.seat import Seat, seat_for
from fivecrowns_env.results import SeatFault

FaultHandler = Callable[[int, BotFault], None]  # it gets the seat's number and the fault


def stand_in() -> Seat:
    """Return a new seat for `random`, which plays in the place of a bot that has failed."""
    return seat_for(RandomAgent(), "random")


def ignore_fault(seat_number: int, fault: BotFault) -> None:
    """Handle a fault by letting the game go on, with `random` in the bot's seat."""


def raise_fault(seat_number: int, fault: BotFault) -> None:
    """Handle a fault by raising it, so that nobody stands in for the bot."""
    raise fault


class Referee:
    """Runs one game. If a bot faults, it is stopped, and `random` finishes the game in its seat.

    Args:
        game: The game, which the referee moves on in place.
        seats: The seats that the referee asks for moves, by number. Each is reset now. The moves
            of any other seat, such as a person's or the compiled loop's, come through `apply`.
        seeds: The seed of each seat's agent, by the seat's number.
        on_fault: Called before `random` takes over a seat. It may raise, to abandon the game.

    Attributes:
        game: The game.
        moves: By seat, how many moves the referee has asked for.
        stand_in_moves: By seat, how many of those moves `random` made for a bot.
        nanoseconds: By seat, the time that the seat's own agent took over its moves.
    """

    def __init__(
        self,
        game: Game,
        seats: Mapping[int, Seat],
        seeds: Sequence[int],
        on_fault: FaultHandler,
    ) -> None:
        self.game = game
        self.moves = [0] * game.players
        self.stand_in_moves = [0] * game.players
        self.nanoseconds = [0] * game.players
        self._seats = dict(seats)
        self._seeds = seeds
        self._on_fault = on_fault
        for number, seat in seats.items():
            seat.reset(seeds[number])
        self._listeners = [number for number, seat in seats.items() if seat.listens]
        self._watch_round()

    @property
    def has_listeners(self) -> bool:
        """Whether any of the referee's seats wants to hear how rounds end."""
        return bool(self._listeners)

    def move(self) -> None:
        """Play one move of the seat whose turn it is, which must be one of the referee's.

        Raises:
            IllegalMove: If an agent in this process chooses an illegal action.
        """
        game = self.game
        number = game.player
        try:
            took = self._seats[number].move(game)
        except BotFault as fault:
            self._stop_bot(number, fault)
            took = self._seats[number].move(game)
        self.moves[number] += 1
        if number in game.faults:
            self.stand_in_moves[number] += 1
        else:
            self.nanoseconds[number] += took
        if self._listeners:
            self._tell_listeners()

    def play_own_seats(self) -> None:
        """Play moves until the game is over, or it is the turn of a seat that the referee lacks."""
        game = self.game
        while not game.over and game.player in self._seats:
            self.move()

    def apply(self, action: int) -> None:
        """Play an action that was chosen elsewhere, and tell the listeners if it ends a round.

        Args:
            action: The action of the seat to move.

        Raises:
            IllegalAction: If the action is illegal. Nothing changes then.
        """
        self.game.apply(action)
        if self._listeners:
            self._tell_listeners()

    def forfeit(self, number: int, fault: BotFault) -> None:
        """Record a bot's fault in the game, and give the bot's seat to `random`.

        The bot is left running, since a batched one is still playing other games.

        Args:
            number: The number of the bot's seat. It becomes one of the referee's seats.
            fault: How the bot failed.
        """
        self._on_fault(number, fault)
        moves_before = len(self.game.actions)
        self.game.faults[number] = SeatFault(moves_before, fault.kind.value, fault.cause)
        self._seats[number] = stand_in()
        self._seats[number].reset(self._seeds[number])

    def _stop_bot(self, number: int, fault: BotFault) -> None:
        """Stop the bot that has failed in seat `number`, and make it forfeit the game."""
        self._seats[number].close()
        self.forfeit(number, fault)

    def _watch_round(self) -> None:
        """Hold on to this round's list of events, which the game drops as it deals the next."""
        self._round = len(self.game.round_results)
        self._events = self.game._history

    def _tell_listeners(self) -> None:
        """If the latest move ended a round, tell each listener that has not faulted."""
        game = self.game
        if len(game.round_results) == self._round:
            return
        for number in self._listeners:
            if number in game.faults:
                continue
            try:
                self._seats[number].hear(self._ending_for(number), is_last=game.over)
            except BotFault as fault:
                self._stop_bot(number, fault)
        self._watch_round()

    def _ending_for(self, number: int) -> Ending:
        """Describe the round that has just ended, for the listener in seat `number`."""
        return Ending(
            seat=number,
            round=self._round,
            history=tuple(self._events),
            result=self.game.round_results[self._round],
            totals=self.game.totals,
            winners=self.game.winners,
        )
