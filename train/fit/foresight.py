"""Fit the weights that turn the foresight of `mcts` into points, and store them in the package.

In games of the expert against itself, each close call is played out with the opponent's real
hand. Ridge regression predicts the results from what the seat could know.

    python -m fivecrowns_env.train.fit.foresight five-crowns 600
"""

import json
import sys
from collections import defaultdict

import numba
import numpy as np

import fivecrowns_env as fc
from fivecrowns_env._core.intrinsics import copy_record, scratch
from fivecrowns_env._core.rng import shuffle
from fivecrowns_env._core.state import TABLE
from fivecrowns_env.agents._core.simulation import simulate
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.search import priors
from fivecrowns_env.agents.search.mcts import MctsAgent

PLAYOUTS, FIRST_SEED, RIDGE = 6, 2 * 10**9, 150.0
NO_TREE = np.zeros(1, NODE)
NO_TREE["key"] = -2  # its one slot is taken


@numba.njit
def _play_out(
    tables: np.ndarray,
    position: tuple,
    actions: np.ndarray,
    tree: np.ndarray,
    decision: tuple,
    seed: int,
    count: int,
) -> np.ndarray:
    (_, roots, packed), (networks, params) = position, decision
    totals, deal = np.zeros(len(actions)), scratch(TABLE)
    for playout in range(count):
        copy_record(deal, tables[0])
        shuffle(deal.stock, deal.stock_size, seed * count + playout)
        for place, action in enumerate(actions):
            totals[place] += simulate(deal, action, roots[0], tree, networks, params, packed[0])
    return (totals - totals[0]) / count


def true_leads(
    game: fc.Game, root: priors.Root, actions: np.ndarray, seed: int, count: int
) -> np.ndarray:
    """Each action's lead over the first, in play-outs with the real hands."""
    decision = root.networks, root.params._replace(value_weight=0.0)
    return _play_out(game._table, root.position, actions, NO_TREE, decision, seed, count)


def collect(preset: str, games: int) -> dict[str, list[np.ndarray]]:
    agent, rows = MctsAgent(), defaultdict(list)
    for number in range(games):
        game = fc.Game(preset, 2, FIRST_SEED + number)
        while not game.over:
            root, seed = agent._root(game.view()), number * 10_000 + len(game.actions)
            if root.candidates > 1 and not root.goes_out:
                leads = true_leads(game, root, root.actions[: root.candidates], seed, PLAYOUTS)
                rows[root.case].append(np.column_stack([priors.foresight_terms(root, seed), leads]))
            game.apply(int(root.actions[0]))
    return rows


def fit(decisions: list[np.ndarray]) -> np.ndarray:
    rows = np.concatenate([decision[1:] for decision in decisions])
    scale = np.sqrt((rows[:, :-1] ** 2).mean(axis=0)) + 1e-9
    terms = rows[:, :-1] / scale
    penalty = RIDGE * np.diag([0.0] + [1.0] * (terms.shape[1] - 1))  # none on the prior itself
    return np.linalg.solve(terms.T @ terms + penalty, terms.T @ rows[:, -1]) / scale


def held_out_gain(decisions: list[np.ndarray], folds: int = 5) -> np.ndarray:
    gains = []
    for fold in range(folds):
        weights = fit([each for index, each in enumerate(decisions) if index % folds != fold])
        gains += [each[(each[:, :-1] @ weights).argmax(), -1] for each in decisions[fold::folds]]
    return np.array(gains)


if __name__ == "__main__":
    games, fitted = int(sys.argv[2]), {}
    for case, decisions in collect(sys.argv[1], games).items():
        gains = held_out_gain(decisions)
        gain, error = gains.sum() / games / 2, 1.96 * np.linalg.norm(gains) / games / 2
        print(
            f"{case}: {len(decisions)} decisions, {gain:.2f} +- {error:.2f} points a game held out"
        )
        fitted[case] = fit(decisions).round(4).tolist()
        foreseen = sum((each[:, :-1] @ fitted[case]).max() for each in decisions) / games / 2
        print(f"  the fit itself expects {foreseen:.2f}")
    stored = json.loads(priors.FORESIGHT_FILE.read_text()) | fitted
    lines = (f'  "{case}": {json.dumps(stored[case])}' for case in sorted(stored))
    priors.FORESIGHT_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
