"""A user's bot in this process, where a debugger and prints work."""

import bdb
import contextlib
import os
import traceback
from collections.abc import Iterator, Sequence

from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.listening import Ending, Relay, listens, tell
from fivecrowns_env.agents.making import as_agent, build_agent
from fivecrowns_env.agents.outside.diagnosis import diagnose
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.agents.outside.loading.user_classes import (
    describe_failure,
    load_user_agent,
)
from fivecrowns_env.agents.outside.local_agents import find_left_out_cells
from fivecrowns_env.agents.outside.outside_bot import Limits, OutsideBot
from fivecrowns_env.agents.outside.servers.seeding import seed_generators, start_game
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.agents.specs import Spec, is_file_name, is_notebook, parse_options
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.view import View


class InProcessBot(OutsideBot, Relay):
    """A class that is loaded as `make_agent` loads it, but is treated as in a process of its own.

    It works in its own folder with seeded generators, so it plays the same games. Its failures are
    faults, and do not end the check.

    Attributes:
        left_out_cells: The cells that a notebook is run without.
    """

    def __init__(self, spec: Spec, workspace: Workspace, limits: Limits | None = None) -> None:
        """Load the class.

        Args:
            spec: A spec of the kind `class`.
            workspace: The folder that the spec's path starts from.
            limits: The limits by which a notebook's cell is too slow. Nothing else is timed.

        Raises:
            AgentError: If the class cannot be loaded.
        """
        super().__init__(None)
        self._folder = workspace.folder
        self._has_failed = False
        self._new_game_seed: int | None = None  # from `reset` until the game's first call
        if is_file_name(spec.target):
            path = os.path.abspath(os.path.join(workspace.folder, os.path.expanduser(spec.target)))
            spec = spec._replace(target=path)
            self._folder = os.path.dirname(path)
        self.left_out_cells: Sequence[LeftOutCell] = ()
        with contextlib.chdir(self._folder):
            self._agent = as_agent(self._load(spec, limits))
        self.listens = listens(self._agent)

    def _load(self, spec: Spec, limits: Limits | None) -> Agent:
        """Make the agent with seeded generators, having first tried a notebook's cells."""
        if not is_notebook(spec.target):
            seed_generators(0)
            return build_agent(spec)
        self.left_out_cells = find_left_out_cells(spec.target, limits)
        options = parse_options(spec.options)
        seed_generators(0)
        return load_user_agent(spec.target, spec.class_name, options, lambda _: self.left_out_cells)

    @contextlib.contextmanager
    def _running_bots_code(self) -> Iterator[None]:
        """Enter the bot's folder, start its game if one is due, and turn its errors into faults.

        Only the first error's traceback is printed. Quitting the debugger acts as Ctrl-C.
        """
        try:
            with contextlib.chdir(self._folder):
                self._start_game_if_due()
                yield
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except (Exception, SystemExit) as error:
            if not self._has_failed:
                traceback.print_exc()
            self._has_failed = True
            detail = describe_failure(error)
            raise BotFault(FaultKind.CRASH, detail, diagnosis=diagnose(error)) from None

    def _start_game_if_due(self) -> None:
        """Seed and reset the bot, if `reset` has announced a game that it has not yet started."""
        seed = self._new_game_seed
        if seed is not None:
            self._new_game_seed = None
            start_game(self._agent, seed)

    def reset(self, seed: int) -> None:
        """Announce a new game. The bot is reset at its first call, where a failure is a fault.

        Args:
            seed: The bot's seed for the game.
        """
        self._new_game_seed = seed

    def act(self, view: View) -> int:
        """Ask the bot for a move.

        Args:
            view: What the bot's seat knows.

        Returns:
            The number of the bot's action, which need not be legal in this position.

        Raises:
            BotFault: If the bot raises, or its answer is no action.
        """
        with self._running_bots_code():
            answer = self._agent.act(view)
        try:
            return checked_action(answer)
        except IllegalAction as error:
            raise BotFault(FaultKind.ILLEGAL_MOVE, str(error)) from None

    def round_over(self, ending: Ending) -> None:
        """Tell the bot how a round ended, and raise `BotFault` if the bot then raises."""
        with self._running_bots_code():
            tell(self._agent, "round_over", ending)

    def game_over(self, ending: Ending) -> None:
        """Tell the bot how the game ended, and raise `BotFault` if the bot then raises."""
        with self._running_bots_code():
            tell(self._agent, "game_over", ending)
