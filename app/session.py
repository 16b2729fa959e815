"""One game between a person in seat 0 and some bots, for the browser or the terminal."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

from fivecrowns_env._seeds import agent_seed
from fivecrowns_env._util.names import distinct_names, printable
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.actions import ACTION_NAMES, action_card
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.outside.faults import BotFault, Limits
from fivecrowns_env.coach.counting import left_by
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.eval.replay import scenes
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat
from fivecrowns_env.game import Game
from fivecrowns_env.play.referee import Referee, stand_in
from fivecrowns_env.play.seat import Seat
from fivecrowns_env.results import Event
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

HUMAN = 0
DEFAULT_OPPONENT = "expert"


class Session:
    """`earlier` is a game to carry on, which these rules, specs and seed began."""

    def __init__(
        self,
        rules: Rules,
        specs: Sequence[str],
        seed: int | None,
        limits: Limits | None = None,
        earlier: Game | None = None,
    ) -> None:
        seed = secrets.randbits(63) if seed is None else seed
        self.game = game = Game(rules, len(specs) + 1, seed, earlier._stack if earlier else None)
        game.names, game._opponents = (
            tuple(distinct_names(["You", *specs])),
            without_passwords([*specs]),
        )
        game.faults = dict(earlier.faults) if earlier else {}
        # The history of a round that has just ended, until the person has seen its hands.
        self.ended_round: tuple[Event, ...] | None = None
        self._scored_moves = 0  # those of the finished rounds, whose cards are all public
        self._output: list[str] = []
        self._seats: dict[int, Seat] = {}
        for action in earlier.actions if earlier else ():
            self._play(game.apply, action)
        try:
            for number, spec in enumerate(specs, 1):
                entrant = Entrant(game.names[number], spec, number, limits=limits or Limits())
                seat = stand_in() if number in game.faults else new_seat(entrant)
                self._seats[number] = seat
                check_agent(seat.agent, rules)
                seat.start()
        except BaseException:
            self.close()
            raise
        seeds = [agent_seed(seed, number) for number in range(game.players)]
        self._referee = Referee(game, self._seats, seeds, self._note_fault)

    @property
    def awaits_human(self) -> bool:
        return self.ended_round is None and self.game.player == HUMAN

    @property
    def notices(self) -> list[str]:
        """Only each fault's kind: a cause could name the bot's cards."""
        is_late = self.game._failed_after_last_move
        return [
            f"{self.game.names[seat]} failed ({printable(fault.kind)})"
            + (" after the last move." if is_late(seat) else ", so random plays for it.")
            for seat, fault in self.game.faults.items()
        ]

    def move(self, action: int) -> None:
        self.own_turn()
        self._play(self._referee.apply, action)

    def carry_on(self) -> None:
        """Deal the next round, or let one bot take its turn."""
        if self.game.over or self.awaits_human:
            raise IllegalAction("the game is over" if self.game.over else "it is your turn")
        if self.ended_round is not None:
            self.ended_round = None
            return
        if self.game.view().phase == "draw":  # or else an error cut its turn short
            self._play(self._referee.move)
        self._play(self._referee.move)

    def own_turn(self) -> View:
        if not self.awaits_human:
            raise IllegalAction("it is not your turn")
        return self.game.view(HUMAN)

    def state(self) -> dict[str, Any]:
        """All that the person may see."""
        game, view = self.game, self.game.view(HUMAN)
        if self.ended_round is None:
            scene = scenes.scene_of(view, game.faults)
        else:
            scene = scenes.round_end_scene(game.round_results, self.ended_round, game.faults)
        legal = view.legal_actions if self.awaits_human else ()
        throws = legal if view.phase == "discard" else ()
        return {
            "scene": scene,
            "sheet": scenes.score_sheet(game),
            "legal": [ACTION_NAMES[each] for each in legal],
            "goesOut": [action_card(each) for each in throws if not left_by(view, each).points],
            "over": game.over,
            "rules": game.rules.to_dict(),
            "notices": self.notices,
            "causes": [
                printable(fault.cause) if game.over or fault.move < self._scored_moves else None
                for fault in game.faults.values()
            ],
        }

    def take_output(self) -> list[str]:
        """What the bots have printed, and why any failed. It may name their cards."""
        for number, seat in self._seats.items():
            self._note(number, seat.take_log())
        lines, self._output = self._output, []
        return lines

    def close(self) -> None:
        for seat in self._seats.values():
            seat.close()

    def _note(self, seat: int, text: str) -> None:
        self._output += [
            printable(f"[{self.game.names[seat]}] {line}") for line in text.splitlines()
        ]

    def _note_fault(self, seat: int, fault: BotFault) -> None:
        self._note(seat, self._seats[seat].take_log())
        self._note(seat, f"failed at move {len(self.game.actions) + 1}: {fault}")

    def _play(self, move: Callable[..., None], *action: int) -> None:
        view = self.game.view()
        move(*action)
        self.ended_round = None
        if len(self.game.round_results) > len(view.round_results):
            self.ended_round = scenes.history_with(view, self.game.actions[-1])
            self._scored_moves = len(self.game.actions)
