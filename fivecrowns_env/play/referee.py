"""One game, played a move at a time, with what follows a fault."""

from collections.abc import Callable, Mapping, Sequence

from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.listening import RoundWatch
from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.game import Game
from fivecrowns_env.play.seat import Seat, seat_for
from fivecrowns_env.results import SeatFault


def stand_in() -> Seat:
    return seat_for(RandomAgent(), "random")


class Referee:
    """A bot that faults is stopped, `on_fault` is told, and `random` finishes the game for it.

    `seats` and `seeds` are by the seat's number. A person's seat is left out, and uses `apply`.
    """

    def __init__(
        self,
        game: Game,
        seats: Mapping[int, Seat],
        seeds: Sequence[int],
        on_fault: Callable[[int, BotFault], None],
    ) -> None:
        self.game, self._seats, self._seeds, self._on_fault = game, dict(seats), seeds, on_fault
        # By seat: all its moves, and the number and time of those that its own agent made.
        self.moves, self.own_moves, self.nanoseconds = ([0] * game.players for _ in range(3))
        for number, seat in seats.items():
            seat.reset(seeds[number])
        self._listeners = [number for number, seat in seats.items() if seat.listens]
        self._watch = RoundWatch(game)

    def move(self) -> None:
        """Play one move of the agent whose turn it is."""
        number = self.game.player
        try:
            took = self._seats[number].move(self.game)
        except BotFault as fault:
            self._forfeit(number, fault)
            took = self._seats[number].move(self.game)
        self.moves[number] += 1
        if number not in self.game.faults:
            self.own_moves[number] += 1
            self.nanoseconds[number] += took
        if self._listeners:
            self._tell_listeners()

    def apply(self, action: int) -> None:
        self.game.apply(action)
        self._tell_listeners()

    def _tell_listeners(self) -> None:
        if self._watch.ended:
            for number in [each for each in self._listeners if each not in self.game.faults]:
                try:
                    self._watch.tell(number, self._seats[number].agent)
                except BotFault as fault:
                    self._forfeit(number, fault)
            self._watch = RoundWatch(self.game)

    def _forfeit(self, number: int, fault: BotFault) -> None:
        self._seats[number].close()
        self._on_fault(number, fault)
        self.game.faults[number] = SeatFault(len(self.game.actions), fault.kind, fault.cause)
        self._seats[number] = stand_in()
        self._seats[number].reset(self._seeds[number])
