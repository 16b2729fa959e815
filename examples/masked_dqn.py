"""Masked DQN in one file: it learns the round of three cards against greedy.

python examples/masked_dqn.py [STEPS]

The mask is needed in three places: to explore, to act, and to value the next position.
"""

import copy
import sys

import gymnasium
import numpy as np
import torch

import fivecrowns_env as fc
from fivecrowns_env.eval import run_tournament

RULES = fc.Rules.preset("five-crowns", rounds=[3])
TABLES, MEMORY, BATCH, DISCOUNT, TARGET_RATE = 128, 30_000, 256, 0.95, 0.05
CARDS = fc.encoding("features-v1").slots["cards"]  # a row for each card that could be thrown
AT = {name: slot.start for name, slot in CARDS.row.items()}
INPUTS = [index for name, index in AT.items() if name != "card"]
CARD_SCALE = 64  # the "card" slot holds the card's number divided by this
ROWS = max(RULES.rounds) + 1  # the others are always empty
FIRST_DISCARD = fc.action("discard AS")


def card_rows(observations: np.ndarray) -> torch.Tensor:
    rows = observations[:, CARDS.start : CARDS.start + ROWS * CARDS.row.size]
    return torch.tensor(rows).unflatten(1, (ROWS, -1))


class QNetwork(torch.nn.Module):
    """One small network values the throw of any card, so what it learns of one holds for all."""

    encoding = "features-v1"

    def __init__(self) -> None:
        super().__init__()
        self.card = torch.nn.Sequential(torch.nn.Linear(len(INPUTS), 64), torch.nn.ReLU())
        self.throw, self.piles_and_base = torch.nn.Linear(64, 1), torch.nn.Linear(128, 3)

    def forward(self, rows: torch.Tensor, legal: torch.Tensor) -> torch.Tensor:
        """The value of each action, with minus infinity for an illegal one."""
        present, offered = rows[..., AT["present"], None], rows[..., AT["offered"], None]
        cards = self.card(rows[..., INPUTS]) * present
        hand = torch.cat([cards.mean(1), (cards * offered).sum(1)], 1)
        piles, base = self.piles_and_base(hand).split([2, 1], 1)
        actions = FIRST_DISCARD + (rows[..., AT["card"]] * CARD_SCALE).long()
        values = torch.nn.functional.pad(piles, (0, legal.shape[1] - FIRST_DISCARD))
        values = values.scatter_add(1, actions, (self.throw(cards) * present)[..., 0])
        return (base + values).masked_fill(~legal, -torch.inf)

    @torch.no_grad()
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(card_rows(observations), torch.tensor(masks > 0)).argmax(1).numpy()


def train(network: QNetwork, steps: int) -> None:
    # With "raise", a forgotten mask is an error, and not a move that is silently replaced.
    options = {"rules": RULES, "opponents": "greedy", "on_illegal": "raise"}
    env = gymnasium.make_vec("FiveCrowns-v0", num_envs=TABLES, **options)
    target, optimiser = copy.deepcopy(network), torch.optim.Adam(network.parameters())
    observations, info = env.reset(seed=0)
    rows, legal = card_rows(observations), torch.tensor(info["action_mask"] > 0)
    ended, memory, stored = torch.zeros(TABLES, dtype=torch.bool), [], 0
    for step in range(0, steps, TABLES):
        left = 1 - step / steps
        with torch.no_grad():
            best = network(rows, legal).argmax(1)
        any_legal = torch.multinomial(legal.float(), 1)[:, 0]
        actions = torch.where(torch.rand(TABLES) < 0.05 + 0.5 * left**2, any_legal, best)
        observations, rewards, terminated, _, info = env.step(actions.numpy())
        after = card_rows(observations), torch.tensor(info["action_mask"] > 0)
        over = torch.tensor(terminated)
        moves = (rows, legal, actions, torch.tensor(rewards, dtype=torch.float32), over, *after)
        memory = memory or [part.new_empty(MEMORY, *part.shape[1:]) for part in moves]
        # The step after a game's end only deals the next game, so it is no move to learn from.
        places = (stored + torch.arange(int((~ended).sum()))) % MEMORY
        for column, part in zip(memory, moves, strict=True):
            column[places] = part[~ended]
        (rows, legal), ended, stored = after, over, stored + len(places)

        sample = torch.randint(min(stored, MEMORY), (BATCH,))
        optimiser.param_groups[0]["lr"] = 0.005 * left
        learn(network, target, optimiser, [column[sample] for column in memory])


def learn(
    network: QNetwork, target: QNetwork, optimiser: torch.optim.Adam, moves: list[torch.Tensor]
) -> None:
    rows, legal, actions, rewards, over, *after = moves
    with torch.no_grad():  # double DQN: one network picks the next move, and the other values it
        onward = target(*after).gather(1, network(*after).argmax(1, keepdim=True))[:, 0]
    wanted = rewards + DISCOUNT * onward * ~over
    values = network(rows, legal).gather(1, actions[:, None])[:, 0]
    optimiser.zero_grad()
    torch.nn.functional.mse_loss(values, wanted).backward()
    optimiser.step()
    for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
        slow.data.lerp_(fast.data, TARGET_RATE)


def margin_over_greedy(network: QNetwork) -> str:
    agents = {"dqn": network, "greedy": "greedy"}
    results = run_tournament(agents=agents, rules=RULES, deals=2000, seed=1, luck=False)
    row = next(row for row in results["agents"] if row["name"] == "dqn")
    return "{:.2f} [{:.2f}, {:.2f}]".format(row["margin"], *row["margin_ci"])


def main(steps: int) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the network is too small to gain from more
    network = QNetwork()
    print("margin over greedy before:", margin_over_greedy(network))
    train(network, steps)
    print("margin over greedy after:", margin_over_greedy(network))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
