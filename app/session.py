"""One game between a person in seat 0 and some bots, for the browser or the terminal."""

import functools
import secrets
from collections.abc import Callable, Sequence
from typing import Any

from fivecrowns_env._seeds import agent_seed
from fivecrowns_env._util.names import distinct_names, printable
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.actions import ACTION_NAMES, action_card
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.outside.faults import BotFault, Stage
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.coach.counting import left_by
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.eval.replay import scenes
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat
from fivecrowns_env.game import Game
from fivecrowns_env.play.referee import Referee, stand_in
from fivecrowns_env.play.seat import Seat
from fivecrowns_env.results import Event, SeatFault
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

HUMAN = 0
DEFAULT_OPPONENT = "expert"


class Session:
    """A person's game against bots, which goes on one turn at a time so that each can be shown.

    Args:
        rules: The rules.
        specs: The opponents, from the person's left.
        seed: The game's seed, or None for a random one.
        limits: The outside bots' time limits, or None for the default ones.
        earlier: A game to carry on, which these rules, specs and seed began.

    Attributes:
        game: The whole game, with the hidden cards.
        ended_round: The moves of a round that has just ended, for as long as the person is being
            shown its hands. It is None during a round.

    Raises:
        AgentError: If an opponent cannot be made, or cannot play these rules.
        HarnessError: If an outside bot does not start.
    """

    def __init__(
        self,
        rules: Rules,
        specs: Sequence[str],
        seed: int | None,
        limits: Limits | None = None,
        earlier: Game | None = None,
    ) -> None:
        if seed is None:
            seed = secrets.randbits(63)
        stack = earlier._stack if earlier else None
        self.game = Game(rules, len(specs) + 1, seed, stack)
        self.game.names = tuple(distinct_names(["You", *specs]))
        self.game._opponents = without_passwords(list(specs))
        self.ended_round: tuple[Event, ...] | None = None
        self._scored_moves = 0  # those of the finished rounds, whose cards are all public
        self._output: list[str] = []
        self._seats: dict[int, Seat] = {}
        if earlier:
            self._replay(earlier)
        try:
            self._start_opponents(specs, limits or Limits())
        except BaseException:
            self.close()
            raise
        seeds = [agent_seed(seed, number) for number in range(self.game.players)]
        self._referee = Referee(self.game, self._seats, seeds, self._note_fault)

    @property
    def awaits_human(self) -> bool:
        """Whether the person is to move, and is not looking at the end of a round."""
        return self.ended_round is None and self.game.player == HUMAN

    @property
    def notices(self) -> list[str]:
        """A sentence for each bot's fault. It gives only the kind, as a cause could name cards."""
        notices = []
        for seat, fault in self.game.faults.items():
            failure = f"{self.game.names[seat]} failed ({printable(fault.kind)})"
            if self.game._failed_after_last_move(seat):
                notices.append(f"{failure} after the last move.")
            else:
                notices.append(f"{failure}, so random plays for it.")
        return notices

    def move(self, action: int) -> None:
        """Play the person's action.

        Raises:
            IllegalAction: If it is not the person's turn, or the action is illegal.
        """
        self.own_turn()
        self._play(functools.partial(self._referee.apply, action))

    def carry_on(self) -> None:
        """Go on from the end of a round to the next deal, or else let one bot take its turn.

        Raises:
            IllegalAction: If the game is over, or it is the person's turn.
        """
        if self.game.over:
            raise IllegalAction("the game is over")
        if self.awaits_human:
            raise IllegalAction("it is your turn")
        if self.ended_round is not None:
            self.ended_round = None
            return
        if self.game.view().phase == "draw":  # or else an error cut the bot's turn short
            self._play(self._referee.move)
        self._play(self._referee.move)

    def own_turn(self) -> View:
        """Return the person's view, or raise `IllegalAction` if it is not the person's turn."""
        if not self.awaits_human:
            raise IllegalAction("it is not your turn")
        return self.game.view(HUMAN)

    def state(self) -> dict[str, Any]:
        """Return all that the person may see, as the JSON object that the table's page draws."""
        game = self.game
        view = game.view(HUMAN)
        if self.ended_round is None:
            scene = scenes.scene_of(view, game.faults)
        else:
            scene = scenes.round_end_scene(game.round_results, self.ended_round, game.faults)
        legal = view.legal_actions if self.awaits_human else ()
        throws = legal if view.phase == "discard" else ()
        going_out = [throw for throw in throws if left_by(view, throw).points == 0]
        return {
            "scene": scene,
            "sheet": scenes.score_sheet(game),
            "legal": [ACTION_NAMES[action] for action in legal],
            "goesOut": [action_card(throw) for throw in going_out],
            "over": game.over,
            "rules": game.rules.to_dict(),
            "notices": self.notices,
            "causes": [self._cause_if_public(fault) for fault in game.faults.values()],
        }

    def take_output(self) -> list[str]:
        """Return the lines that the bots have printed since the last call, and why any failed.

        The lines may name the bots' cards, so they are for the console and not for the page.
        """
        for number, seat in self._seats.items():
            self._note(number, seat.take_log())
        lines = self._output
        self._output = []
        return lines

    def close(self) -> None:
        """Stop the outside bots."""
        for seat in self._seats.values():
            seat.close()

    def _replay(self, earlier: Game) -> None:
        """Bring this session's new game to where an earlier one stood, with the same faults."""
        self.game.faults = dict(earlier.faults)
        for action in earlier.actions:
            self._play(functools.partial(self.game.apply, action))

    def _start_opponents(self, specs: Sequence[str], limits: Limits) -> None:
        """Seat and start an agent for each spec. `random` replaces one that has already faulted."""
        for number, spec in enumerate(specs, start=1):
            if number in self.game.faults:
                seat = stand_in()
            else:
                seat = new_seat(Entrant(self.game.names[number], spec, number, limits=limits))
            self._seats[number] = seat
            check_agent(seat.agent, self.game.rules, self.game.players)
            seat.start()

    def _cause_if_public(self, fault: SeatFault) -> str | None:
        """Return a fault's cause once its round is over. Until then it could give cards away."""
        if self.game.over or fault.move < self._scored_moves:
            return printable(fault.cause)
        return None

    def _note(self, seat: int, text: str) -> None:
        """Add each line of a text to the output, under the name of the bot in this seat."""
        for line in text.splitlines():
            self._output.append(printable(f"[{self.game.names[seat]}] {line}"))

    def _note_fault(self, seat: int, fault: BotFault) -> None:
        """Add to the output what the bot in this seat last printed, and how it failed."""
        self._note(seat, self._seats[seat].take_log())
        when = f" at move {len(self.game.actions) + 1}" if fault.stage is Stage.MOVE else ""
        self._note(seat, f"failed{when}: {fault}")

    def _play(self, make_move: Callable[[], None]) -> None:
        """Call a function that plays one move, and note in `ended_round` if that ends a round."""
        view_before = self.game.view()
        make_move()
        self.ended_round = None
        if len(self.game.round_results) > len(view_before.round_results):
            self.ended_round = scenes.history_with(view_before, self.game.actions[-1])
            self._scored_moves = len(self.game.actions)
