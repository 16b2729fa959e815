"""Self-play in one file: an actor-critic in torch, with one network in every seat of a BatchEnv.

python examples/selfplay.py [UPDATES]
"""

import sys

import numpy as np
import torch

import fivecrowns_env as fc
from fivecrowns_env.eval import run_tournament

RULES = fc.Rules.preset("five-crowns", rounds=[5], max_turns=10)
TABLES, HORIZON = 256, 16
CARDS = fc.encoding("features-v1").slots["cards"]  # a row for each card that could be thrown
AT = {name: slot.start for name, slot in CARDS.row.items()}
INPUTS = [index for name, index in AT.items() if name != "card"]
CARD_SCALE = 64  # the "card" slot holds the card's number divided by this
TAKE, FIRST_DISCARD = fc.action("take"), fc.action("discard AS")


class Policy(torch.nn.Module):
    """One small network rates each card as a discard, and the top discard as one to take."""

    def __init__(self) -> None:
        super().__init__()
        layers = torch.nn.Linear(len(INPUTS), 32), torch.nn.ReLU(), torch.nn.Linear(32, 3)
        self.net = torch.nn.Sequential(*layers)

    def forward(self, observations: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, ...]:
        """The logits, and the value of each position for its mover."""
        rows = torch.as_tensor(observations[:, CARDS.start : CARDS.stop])
        rows = rows.unflatten(1, (-1, CARDS.row.size))
        present, offered = rows[..., AT["present"]], rows[..., AT["offered"]]
        card = (rows[..., AT["card"]] * CARD_SCALE).long()
        discard, take, worth = self.net(rows[..., INPUTS]).unbind(-1)
        logits = torch.zeros(masks.shape).scatter_add(1, FIRST_DISCARD + card, discard * present)
        logits[:, TAKE] = (take * offered).sum(1)
        return logits.masked_fill(torch.as_tensor(masks) == 0, -1e9), (worth * present).sum(
            1
        ) / present.sum(1)

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(observations, masks)[0].argmax(1).numpy()


@torch.no_grad()
def last_values(
    policy: Policy, observations: np.ndarray, masks: np.ndarray, movers: np.ndarray
) -> np.ndarray:
    """Both seats' values at each table, with NaN for the waiting seat, whose view is not shown."""
    values = np.full((TABLES, 2), np.nan)
    values[np.arange(TABLES), movers] = policy(observations, masks)[1].numpy()
    return values


def train(policy: Policy, updates: int) -> None:
    batch = fc.BatchEnv(TABLES, RULES, players=2, seed=0)
    optimiser, step = torch.optim.Adam(policy.parameters(), 0.02), batch.reset()
    for _ in range(updates):
        chosen, estimated, played = [], [], []
        for _ in range(HORIZON):
            logits, values = policy(step.observation, step.action_mask)
            choice, movers = torch.distributions.Categorical(logits=logits), step.player
            step = batch.step((actions := choice.sample()).numpy())
            chosen.append(choice.log_prob(actions))
            estimated.append(values)
            played.append((movers, step.rewards, step.round_over))
        movers, rewards, ended = zip(*played, strict=True)
        values = torch.stack(estimated)
        last = last_values(policy, step.observation, step.action_mask, step.player)
        gains = torch.as_tensor(
            fc.advantages(movers, values.detach(), rewards, ended, gae_lambda=0.8, last_values=last)
        )
        errors = values - (values.detach() + gains)
        optimiser.zero_grad()
        (errors**2 / 2 - torch.stack(chosen) * gains).mean().backward()
        optimiser.step()


def margin_over_greedy(policy: Policy) -> float:
    rows = run_tournament(agents={"own": policy, "greedy": "greedy"}, rules=RULES, seed=10**6)
    return next(row["adjusted_margin"] for row in rows["agents"] if row["name"] == "own")


def main(updates: int) -> None:
    torch.manual_seed(0)
    policy = Policy()
    print(f"margin over greedy before: {margin_over_greedy(policy):.1f}")
    train(policy, updates)
    print(f"margin over greedy after: {margin_over_greedy(policy):.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
