"""Load a user's class in the caller's process, which a notebook's bad cell must not hang or end."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.agents.outside.loading.user_classes import load_user_agent
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.workspace import Workspace


def find_left_out_cells(notebook: str, limits: Limits | None = None) -> Sequence[LeftOutCell]:
    """Try a notebook in processes of its own, before it is run in this one.

    Args:
        notebook: The notebook's path. It runs in the working folder, with the user's rights.
        limits: The limits that say how long its cells may take, or None for the defaults.

    Returns:
        The cells that fail or take too long.

    Raises:
        AgentError: If the notebook cannot be run even without those.
    """
    bot = ClassBot(os.path.abspath(notebook), "", {}, limits, Workspace(os.getcwd()))
    bot.survey()
    return bot.left_out_cells


def _find_and_name_left_out_cells(notebook: Path) -> Sequence[LeftOutCell]:
    """Find a notebook's left-out cells, and name each on standard error."""
    cells = find_left_out_cells(str(notebook))
    for cell in cells:
        print(f"{notebook.name}: {cell}", file=sys.stderr)
    return cells


def load_local_agent(source: str, class_name: str, options: dict[str, Any]) -> Agent:
    """Make a user's class into an agent in this process. A notebook is first tried elsewhere.

    Args:
        source: The path of a Python file or a notebook, or a module's dotted name.
        class_name: The class that the spec names, or an empty string to find the only one.
        options: The constructor's keyword arguments.

    Returns:
        The agent, as `load_user_agent` makes it.

    Raises:
        AgentError: If the import or the constructor fails, or there is no such agent class.
    """
    return load_user_agent(source, class_name, options, _find_and_name_left_out_cells)
