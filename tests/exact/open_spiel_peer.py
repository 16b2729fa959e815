"""OpenSpiel's own exploitability, through our adapter."""

import json
import tempfile
from pathlib import Path

import pyspiel

import fivecrowns_env.openspiel  # noqa: F401, since importing it registers the game


def open_spiel_exploitabilities(rules, policies):
    """Measure each policy, in points, on the game with these rules."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.toml")
        lines = [f"{rule} = {json.dumps(value)}" for rule, value in rules.to_dict().items()]
        path.write_text("\n".join(lines))
        game = pyspiel.load_game("five_crowns", {"rules": str(path), "in_points": True})
    views = {}
    _gather_views(game.new_initial_state(), views)
    return [pyspiel.exploitability(game, _table_of(policy, views)) for policy in policies]


def _gather_views(state, views):
    """Note the view at each information state from this state on."""
    if state.is_player_node():
        views.setdefault(state.information_state_string(), state.view())
    for action in state.legal_actions():
        _gather_views(state.child(action), views)


def _table_of(policy, views):
    """Write a policy out as OpenSpiel's table of actions and probabilities."""
    table = {}
    for information_state, view in views.items():
        odds = policy(view)
        table[information_state] = [(action, odds[action]) for action in view.legal_actions]
    return table
