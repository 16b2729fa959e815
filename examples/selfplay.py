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
ROWS_AT, ROWS, ROW_SIZE = 468, 14, 28  # where features-v1 describes each card


class Policy(torch.nn.Module):
    """One small network rates each card as a discard, and the top discard as one to take."""

    def __init__(self) -> None:
        super().__init__()
        layers = torch.nn.Linear(ROW_SIZE - 1, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2)
        self.net = torch.nn.Sequential(*layers)

    def forward(self, observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        rows = torch.as_tensor(observations[:, ROWS_AT:]).view(-1, ROWS, ROW_SIZE)
        present, offered, card = rows[..., 0], rows[..., 1], (rows[..., -1] * 64).long()
        discard, take = self.net(rows[..., :-1]).unbind(-1)
        logits = torch.zeros(masks.shape).scatter_add(1, 2 + card, discard * present)
        logits[:, 1] = (take * offered).sum(1)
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
