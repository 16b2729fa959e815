"""One game between a person in seat 0 and some bots, for the browser or the terminal."""

import os
import secrets
from collections.abc import Sequence
from typing import Any

from fivecrowns_env._seeds import agent_seed
from fivecrowns_env.actions import ACTION_NAMES
from fivecrowns_env.agents.base import check_agent, reset_agent
from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.external.faults import BotFault, Limits, OutsideBot, checked_move
from fivecrowns_env.agents.external.startup import start_again
from fivecrowns_env.agents.listening import RoundWatch, listeners_among
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.search.mcts import ChampionAgent
from fivecrowns_env.agents.specs import guarded_agent
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.eval.replay import scenes
from fivecrowns_env.eval.settings import distinct_names
from fivecrowns_env.game import Game
from fivecrowns_env.results import Event
from fivecrowns_env.rules import Rules

HUMAN = 0
DEFAULT_OPPONENT = "expert"
_HINT_SIMULATIONS = 4000


class Session:
    def __init__(self, rules: Rules, specs: Sequence[str], seed: int | None) -> None:
        seed = secrets.randbits(63) if seed is None else seed
        self.game = Game(rules, len(specs) + 1, seed)
        self.names = distinct_names(["You", *specs])
        self.notices: list[str] = []
        # The history of a round that has just ended, until the person has seen its hands.
        self.ended_round: tuple[Event, ...] | None = None
        self._bots = {
            seat: guarded_agent(spec, Limits(), os.getcwd()) for seat, spec in enumerate(specs, 1)
        }
        for seat, bot in self._bots.items():
            check_agent(bot, rules)
            reset_agent(bot, agent_seed(seed, seat))
            if isinstance(bot, OutsideBot):
                start_again(specs[seat - 1], bot)

    @property
    def awaits_human(self) -> bool:
        return self.ended_round is None and self.game.player == HUMAN

    def move(self, action: int) -> None:
        self._check_turn()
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

    def hint(self) -> list[MoveValue]:
        self._check_turn()
        return ChampionAgent(_HINT_SIMULATIONS).analyse(self.game.view(HUMAN))

    def state(self) -> dict[str, Any]:
        """All that the person may see."""
        game, view = self.game, self.game.view(HUMAN)
        if self.ended_round is None:
            scene = scenes.scene_of(view)
        else:
            scene = scenes.round_end_scene(game.round_results, self.ended_round)
        return {
            "scene": scene,
            "sheet": scenes.score_sheet(game, self.names),
            "legal": [ACTION_NAMES[each] for each in view.legal_actions if self.awaits_human],
            "over": game.over,
            "notices": self.notices,
        }

    def close(self) -> None:
        for bot in self._bots.values():
            if isinstance(bot, OutsideBot):
                bot.close()

    def _check_turn(self) -> None:
        if not self.awaits_human:
            raise IllegalAction("it is not your turn")

    def _bot_action(self) -> int:
        seat, view = self.game.player, self.game.view()
        try:
            return checked_move(self._bots[seat], view)
        except BotFault as fault:
            self._replace_bot(seat, fault)
            return self._bots[seat].act(view)

    def _replace_bot(self, seat: int, fault: BotFault) -> None:
        # Only the kind: a cause could name the bot's cards.
        sequel = " after the last move" if self.game.over else ", so random plays for it"
        self.notices.append(f"{self.names[seat]} failed ({fault.kind}){sequel}.")
        self._bots[seat] = RandomAgent()

    def _apply(self, action: int) -> None:
        view, watch = self.game.view(), RoundWatch(self.game)
        self.game.apply(action)
        if not watch.ended:
            return
        self.ended_round = scenes.history_with(view, action)
        for seat, listener in listeners_among(self._bots).items():
            try:
                watch.tell(seat, listener)
            except BotFault as fault:
                self._replace_bot(seat, fault)
