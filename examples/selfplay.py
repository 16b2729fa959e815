"""Self-play in one file: a policy gradient in torch, with one network in every seat of a BatchEnv.

python examples/selfplay.py [UPDATES]
"""

import sys

import numpy as np
import torch

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

RULES = fc.Rules.preset("five-crowns", rounds=[5], max_turns=10)
TABLES, HORIZON, DISCOUNT = 256, 16, 0.9
CARDS = fc.encoding("features-v1").slots["cards"]  # a row for each card that could be thrown
AT = {name: slot.start for name, slot in CARDS.row.items()}
INPUTS = [index for name, index in AT.items() if name != "card"]
CARD_SCALE = 64  # the "card" slot holds the card's number divided by this
TAKE, FIRST_DISCARD = fc.action("take"), fc.action("discard AS")


class Policy(torch.nn.Module):
    """One small network rates each card as a discard, and the top discard as one to take."""

    def __init__(self) -> None:
        super().__init__()
        layers = torch.nn.Linear(len(INPUTS), 32), torch.nn.ReLU(), torch.nn.Linear(32, 2)
        self.net = torch.nn.Sequential(*layers)

    def forward(self, observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        rows = torch.as_tensor(observations[:, CARDS.start : CARDS.stop])
        rows = rows.unflatten(1, (-1, CARDS.row.size))
        present, offered = rows[..., AT["present"]], rows[..., AT["offered"]]
        card = (rows[..., AT["card"]] * CARD_SCALE).long()
        discard, take = self.net(rows[..., INPUTS]).unbind(-1)
        logits = torch.zeros(masks.shape).scatter_add(1, FIRST_DISCARD + card, discard * present)
        logits[:, TAKE] = (take * offered).sum(1)
        return logits.masked_fill(torch.as_tensor(masks) == 0, -1e9)

    def act(self, view: fc.View) -> int:
        return int(self(fc.observe(view)[None], fc.action_mask(view)[None]).argmax())


def train(policy: Policy, updates: int) -> None:
    batch = fc.BatchEnv(TABLES, RULES, players=2, seed=0)
    optimiser, step = torch.optim.Adam(policy.parameters(), 0.02), batch.reset()
    for _ in range(updates):
        moves = []
        for _ in range(HORIZON):
            choice = torch.distributions.Categorical(
                logits=policy(step.observation, step.action_mask)
            )
            actions, movers = choice.sample(), step.player
            step = batch.step(actions.numpy())
            moves.append((choice.log_prob(actions), movers, step.rewards, step.terminated))
        # Each seat has its own return, and a move is judged by that of the seat that made it.
        returns, loss = np.zeros((TABLES, 2), np.float32), torch.zeros(())
        for log_prob, movers, rewards, terminated in reversed(moves):
            returns = rewards + DISCOUNT * returns * ~terminated[:, None]
            earned = torch.as_tensor(returns[np.arange(TABLES), movers])
            loss = loss - (log_prob * (earned - earned.mean())).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def margin_over_greedy(policy: Policy, games: int = 300) -> float:
    greedy, total = make_agent("greedy"), 0
    for number in range(games):
        game, seat = fc.Game(RULES, seed=10**6 + number // 2), number % 2
        while not game.over:
            game.apply((policy if game.player == seat else greedy).act(game.view()))
        total += game.totals[1 - seat] - game.totals[seat]
    return total / games


def main(updates: int) -> None:
    torch.manual_seed(0)
    policy = Policy()
    print(f"margin over greedy before: {margin_over_greedy(policy):.1f}")
    train(policy, updates)
    print(f"margin over greedy after: {margin_over_greedy(policy):.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
