"""One game between a person in seat 0 and some bots, for the browser or the terminal."""

import os
import secrets
from collections.abc import Sequence
from typing import Any

from fivecrowns_env._seeds import agent_seed
from fivecrowns_env._util.names import printable
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.actions import ACTION_NAMES, action_card
from fivecrowns_env.agents.base import Agent, check_agent, reset_agent
from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.coach.counting import left_by
from fivecrowns_env.agents.external.faults import BotFault, Limits, OutsideBot, checked_move
from fivecrowns_env.agents.external.startup import start_again
from fivecrowns_env.agents.listening import RoundWatch, listeners_among
from fivecrowns_env.agents.specs import guarded_agent
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.eval.replay import scenes
from fivecrowns_env.eval.settings import distinct_names
from fivecrowns_env.game import Game, NamedGame
from fivecrowns_env.records import Record, SeatFault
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
        earlier: NamedGame | None = None,
    ) -> None:
        seed = secrets.randbits(63) if seed is None else seed
        self.game = Game(rules, len(specs) + 1, seed, earlier.game._stack if earlier else None)
        self.specs, self.names = list(specs), distinct_names(["You", *specs])
        self.faults: dict[int, SeatFault] = dict(earlier.faults) if earlier else {}
        # The history of a round that has just ended, until the person has seen its hands.
        self.ended_round: tuple[Event, ...] | None = None
        self._scored_moves = 0  # those of the finished rounds, whose cards are all public
        self._output: list[str] = []
        self._bots: dict[int, Agent] = {}
        for action in earlier.game.actions if earlier else ():
            self._apply(action)
        try:
            for seat, spec in enumerate(specs, 1):
                self._seat("random" if seat in self.faults else spec, seat, limits or Limits())
        except BaseException:
            self.close()
            raise

    def _seat(self, spec: str, seat: int, limits: Limits) -> None:
        bot = self._bots[seat] = guarded_agent(spec, limits, os.getcwd())
        check_agent(bot, self.game.rules)
        reset_agent(bot, agent_seed(self.game._seed or 0, seat))
        if isinstance(bot, OutsideBot):
            start_again(spec, bot)

    @property
    def awaits_human(self) -> bool:
        return self.ended_round is None and self.game.player == HUMAN

    @property
    def named_game(self) -> NamedGame:
        return NamedGame(self.game, self.names, self.faults)

    @property
    def notices(self) -> list[str]:
        """Only each fault's kind: a cause could name the bot's cards."""
        is_late = self.named_game.failed_after_last_move
        return [
            f"{printable(self.names[seat])} failed ({printable(fault.kind)})"
            + (" after the last move." if is_late(seat) else ", so random plays for it.")
            for seat, fault in self.faults.items()
        ]

    def record(self) -> Record:
        return self.named_game.record()._replace(opponents=without_passwords(self.specs))

    def move(self, action: int) -> None:
        self.own_turn()
        self._apply(action)

    def carry_on(self) -> None:
        """Deal the next round, or let one bot take its turn."""
        if self.game.over or self.awaits_human:
            raise IllegalAction("the game is over" if self.game.over else "it is your turn")
        if self.ended_round is not None:
            self.ended_round = None
            return
        if self.game.view().phase == "draw":  # or else an error cut its turn short
            self._apply(self._bot_action())
        self._apply(self._bot_action())

    def own_turn(self) -> View:
        if not self.awaits_human:
            raise IllegalAction("it is not your turn")
        return self.game.view(HUMAN)

    def state(self) -> dict[str, Any]:
        """All that the person may see."""
        game, view = self.game, self.game.view(HUMAN)
        if self.ended_round is None:
            scene = scenes.scene_of(view, self.faults)
        else:
            scene = scenes.round_end_scene(game.round_results, self.ended_round, self.faults)
        legal = view.legal_actions if self.awaits_human else ()
        throws = legal if view.phase == "discard" else ()
        return {
            "scene": scene,
            "sheet": scenes.score_sheet(self.named_game),
            "legal": [ACTION_NAMES[each] for each in legal],
            "goesOut": [action_card(each) for each in throws if not left_by(view, each).points],
            "over": game.over,
            "notices": self.notices,
            "causes": [
                printable(fault.cause) if game.over or fault.move < self._scored_moves else None
                for fault in self.faults.values()
            ],
        }

    def take_output(self) -> list[str]:
        """What the bots have printed, and why any failed. It may name their cards."""
        for seat in self._bots:
            self._collect_log(seat)
        lines, self._output = self._output, []
        return lines

    def close(self) -> None:
        for bot in self._bots.values():
            if isinstance(bot, OutsideBot):
                bot.close()

    def _note(self, seat: int, text: str) -> None:
        self._output += [printable(f"[{self.names[seat]}] {line}") for line in text.splitlines()]

    def _collect_log(self, seat: int) -> None:
        if isinstance(bot := self._bots[seat], OutsideBot):
            self._note(seat, bot.take_log())

    def _bot_action(self) -> int:
        seat, view = self.game.player, self.game.view()
        try:
            return checked_move(self._bots[seat], view)
        except BotFault as fault:
            self._replace_bot(seat, fault)
            return self._bots[seat].act(view)

    def _replace_bot(self, seat: int, fault: BotFault) -> None:
        if isinstance(bot := self._bots[seat], OutsideBot):
            bot.close()
        self._collect_log(seat)
        self._note(seat, f"failed at move {len(self.game.actions) + 1}: {fault}")
        cause = without_passwords(fault.cause)
        self.faults[seat] = SeatFault(len(self.game.actions), fault.kind, cause)
        self._bots[seat] = RandomAgent()

    def _apply(self, action: int) -> None:
        view, watch = self.game.view(), RoundWatch(self.game)
        self.game.apply(action)
        self.ended_round = scenes.history_with(view, action) if watch.ended else None
        if not watch.ended:
            return
        self._scored_moves = len(self.game.actions)
        for seat, listener in listeners_among(self._bots).items():
            try:
                watch.tell(seat, listener)
            except BotFault as fault:
                self._replace_bot(seat, fault)
