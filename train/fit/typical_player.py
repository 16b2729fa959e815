"""Fit the typical player of every preset, or of those named, to the built-in agents' moves.

python -m fivecrowns_env.train.fit.typical_player [PRESET]...
"""

import sys
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from torch import nn

from fivecrowns_env._core import typical_player
from fivecrowns_env._core.intrinsics import bit_count, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import (
    CARDS,
    DISCARD,
    DRAW,
    MAX_HAND,
    NO_CARD,
    NOBODY,
    Array,
    insert_card,
    record,
    top_discard,
)
from fivecrowns_env._core.typical_player import THROWS, Situation, describe_throws
from fivecrowns_env.agents.networks.tensor_file import tensors_of
from fivecrowns_env.envs.batch import BatchEnv
from fivecrowns_env.rules import FULL_GAMES, Rules, packed_rules
from fivecrowns_env.train.learners.guided.networks import DenseLayers
from fivecrowns_env.typical_player import weights_file

# Who plays, at how many seats, and at how many tables. The weaker agents keep the fit broad.
_GAMES = (
    ("master", 2, 1024),
    ("master", 4, 256),
    ("master", 7, 128),
    ("expert", 2, 128),
    ("ppo", 2, 64),
    ("greedy", 2, 64),
)
_MOVES_A_TABLE, _SEED = 300, 1
_UPDATES, _BATCH, _FIRST_RATE = 6000, 512, 0.03
_NEVER = -1e4  # the logit of a throw that is ruled out
_HAND = record(cards=("i1", MAX_HAND))


class Moves(NamedTuple):
    """Moves that agents made.

    Attributes:
        throws: `[move]`: a `THROWS` record.
        is_played: `[move, throw]`: whether the move agrees with the throw. Taking the offered card
            agrees with every throw of another card.
    """

    throws: np.ndarray
    is_played: np.ndarray


@compiled
def _describe(tables: Array, actions: Array, moves: Moves, packed: Array) -> None:
    cards = scratch(_HAND).cards
    for row in range(len(tables)):
        table, throws, action = tables[row], moves.throws[row], actions[row]
        for index in range(MAX_HAND):
            cards[index] = table.hands[table.seat, index]
        offered = NO_CARD
        if table.drawn == NO_CARD:
            offered = top_discard(table)
            insert_card(cards, table.wild, offered)
        seats, is_last_turn = bit_count(table.playing), table.went_out != NOBODY
        situation = Situation(int(table.wild), table.turns // seats, seats, is_last_turn)
        describe_throws(cards, offered, situation, throws, packed[0])
        for place in range(throws.count):
            card = throws.card[place]
            if offered == NO_CARD:
                moves.is_played[row, place] = card == (action - DISCARD) % CARDS
            else:
                moves.is_played[row, place] = (card == offered) == (action == DRAW)


def watch_agents(rules: Rules, moves_a_table: int, seed: int) -> Moves:
    """Let the built-in agents play, and write down every move."""
    parts: list[Moves] = []
    for spec, seats, tables in _GAMES:
        batch = BatchEnv(tables, rules, seats, encoding="raw-v1")
        batch.reset(seed=seed + len(parts))
        # A table of many seats takes longer to reach the late rounds, so some moves go unwatched.
        for step in range(moves_a_table * seats // 2):
            actions = batch.actions_of(spec)
            if step % seats < 2:
                part = Moves(np.zeros(tables, THROWS), np.zeros((tables, MAX_HAND), bool))
                _describe(batch._tables, actions, part, packed_rules(rules, seats))
                parts.append(part)
            batch.step(actions)
    return Moves(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class PlayerNetwork(DenseLayers):
    """The typical player in torch."""

    def __init__(self) -> None:
        super().__init__(typical_player.LAYERS, typical_player.PLAYER, [])
        self.logit = nn.Linear(typical_player.LAYERS["turn"][1], 1, bias=False)

    def export(self) -> np.ndarray:
        """Return the weights as an array of one `PLAYER` record."""
        weights = super().export()
        weights["logit_weight"] = self.logit.weight.detach().numpy()
        return weights

    def surprise(self, moves: Moves) -> torch.Tensor:
        """Return the mean of minus the log chance of the moves."""
        turn = self.layers["turn"](torch.tensor(moves.throws["turn_inputs"]))
        throw = self.layers["throw"](torch.tensor(moves.throws["inputs"]))
        logits = self.logit((turn[:, None] + throw).relu_())[..., 0]
        is_listed = torch.arange(MAX_HAND) < torch.tensor(moves.throws["count"])[:, None]
        log_chances = logits.masked_fill(~is_listed, _NEVER).log_softmax(1)
        is_played = torch.tensor(moves.is_played)
        return -log_chances.masked_fill(~is_played, _NEVER).logsumexp(1)[is_played.any(1)].mean()


def refit(preset: str) -> None:
    """Fit a preset's typical player, write its file, and print its surprise at other games."""
    rules, random = Rules.preset(preset), np.random.default_rng(_SEED)
    moves = watch_agents(rules, _MOVES_A_TABLE, _SEED)
    torch.manual_seed(_SEED)
    network = PlayerNetwork()
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    for update in range(_UPDATES):
        rows = random.integers(len(moves.throws), size=_BATCH)
        optimizer.param_groups[0]["lr"] = _FIRST_RATE * (1 - update / _UPDATES)
        optimizer.zero_grad()
        network.surprise(Moves(moves.throws[rows], moves.is_played[rows])).backward()
        optimizer.step()
    tensors = {name: each.copy() for name, each in tensors_of(network.export()).items()}
    safetensors.numpy.save_file(tensors, weights_file(preset))
    other_moves = watch_agents(rules, _MOVES_A_TABLE // 2, _SEED + 10**9)
    print(f"{preset}: {network.surprise(other_moves).item():.3f} nats a move")


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(FULL_GAMES):
        sys.exit(__doc__)
    torch.set_num_threads(1)
    for name in sys.argv[1:] or FULL_GAMES:
        refit(name)
