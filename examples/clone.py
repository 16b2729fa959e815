"""Behaviour cloning: teach a network the moves of `master` from an export, then play `greedy`.

python examples/clone.py [DEALS]
"""

import sys
import tempfile

import numpy as np
import torch

import fivecrowns_env as fc
from fivecrowns_env.eval import export, run_tournament

FEATURES = fc.encoding("features-v1")
CARDS = FEATURES.slots["cards"]  # a row for each card that could be thrown
AT = {name: slot.start for name, slot in CARDS.row.items()}
TABLE = slice(FEATURES.slots["discarding"].start, CARDS.start)  # what holds for every card
TAKE, FIRST_DISCARD = fc.action("take"), fc.action("discard AS")


class Clone(torch.nn.Module):
    """One small network rates each card as a discard, and the top discard as one to take."""

    encoding = FEATURES.name

    def __init__(self) -> None:
        super().__init__()
        self.card = torch.nn.Linear(CARDS.row.size, 32)
        self.table = torch.nn.Linear(TABLE.stop - TABLE.start, 32)
        self.rate = torch.nn.Linear(32, 2)

    def forward(self, observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        seen = torch.tensor(observations)
        rows = seen[:, CARDS.start : CARDS.stop].unflatten(1, (-1, CARDS.row.size))
        hidden = self.card(rows) + self.table(seen[:, None, TABLE])
        discard, take = self.rate(hidden.relu()).unbind(-1)
        actions = FIRST_DISCARD + (rows[..., AT["card"]] * 64).long()
        logits = torch.zeros(masks.shape).scatter_add(
            1, actions, discard * rows[..., AT["present"]]
        )
        logits[:, TAKE] = (take * rows[..., AT["offered"]]).sum(1)
        return logits.masked_fill(torch.tensor(masks) == 0, -1e9)

    @torch.no_grad()
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(observations, masks).argmax(1).numpy()


def main(deals: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        games, file = f"{folder}/games", f"{folder}/master.npz"
        run_tournament(agents=["master", "greedy"], deals=deals, luck=False, workers=1, out=games)
        export(games, file, agent="master")
        with np.load(file) as data:
            observations, masks, actions = data["observation"], data["mask"], data["action"]

    torch.manual_seed(0)
    clone, dice = Clone(), np.random.default_rng(0)
    optimiser = torch.optim.Adam(clone.parameters(), 0.01)
    for rows in dice.integers(len(actions), size=(5 * deals, 256)):
        logits = clone(observations[rows], masks[rows])
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(actions[rows]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    results = run_tournament(agents={"clone": clone, "greedy": "greedy"}, deals=deals, seed=1)
    row = next(agent for agent in results["agents"] if agent["name"] == "clone")
    margin, (low, high) = row["adjusted_margin"], row["adjusted_margin_ci"]
    print(
        f"Cloned {len(actions):,} moves. Margin over greedy: {margin:.1f} [{low:.1f}, {high:.1f}]"
    )
    return row


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
