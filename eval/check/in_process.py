"""A user's bot in this process, where a debugger and prints work."""

import bdb
import contextlib
import os
import traceback
from collections.abc import Callable
from typing import Any

from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.base import reset_agent
from fivecrowns_env.agents.listening import Ending, Relay, listens, tell
from fivecrowns_env.agents.making import as_agent, build_agent
from fivecrowns_env.agents.outside.faults import BotFault, OutsideBot
from fivecrowns_env.agents.outside.loading.user_classes import describe_failure
from fivecrowns_env.agents.outside.servers.class_server import seed_generators
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.agents.specs import Spec, is_file_name
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.view import View


class InProcessBot(OutsideBot, Relay):
    """It plays the games that its own process would, and its failures are faults just the same."""

    def __init__(self, spec: Spec, workspace: Workspace) -> None:
        super().__init__(None)
        self._folder, self._has_failed = workspace.folder, False
        self._seed: int | None = None
        if is_file_name(spec.target):
            path = os.path.abspath(os.path.join(workspace.folder, os.path.expanduser(spec.target)))
            spec, self._folder = spec._replace(target=path), os.path.dirname(path)
        with contextlib.chdir(self._folder):
            seed_generators(0)
            self._agent = as_agent(build_agent(spec))
        self.listens = listens(self._agent)

    def _guarded(self, call: Callable[[], Any]) -> Any:
        try:
            with contextlib.chdir(self._folder):
                if (seed := self._seed) is not None:
                    self._seed = None
                    seed_generators(seed)
                    reset_agent(self._agent, seed)
                return call()
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except (Exception, SystemExit) as error:
            if not self._has_failed:
                traceback.print_exc()
            self._has_failed = True
            raise BotFault("crash", describe_failure(error)) from None

    def reset(self, seed: int) -> None:
        self._seed = seed

    def act(self, view: View) -> int:
        try:
            return checked_action(self._guarded(lambda: self._agent.act(view)))
        except IllegalAction as error:
            raise BotFault("illegal move", str(error)) from None

    def round_over(self, ending: Ending) -> None:
        self._guarded(lambda: tell(self._agent, "round_over", ending))

    def game_over(self, ending: Ending) -> None:
        self._guarded(lambda: tell(self._agent, "game_over", ending))
