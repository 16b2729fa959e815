"""Fit the champion's judge to the parts that `close_calls.py` made, and store it in the package.

python -m fivecrowns_env.train.fit.judge FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch

from fivecrowns_env.agents._core.foresight import SIGNS
from fivecrowns_env.agents.builtin.model_file import write_tensors
from fivecrowns_env.agents.search import judge

GATES, GATED_SCALE, EPOCHS, BATCH, LEARNING_RATE = 24, 0.3, 6, 1024, 3e-3
HELD_OUT_EVERY = 5  # parts
FIELDS = ("situations", "moves", "results")
Calls = tuple[np.ndarray, ...]


def load(parts: list[Path], phase: str) -> Calls:
    chosen = []
    for part in parts:
        situations, moves, results = (np.load(part)[field] for field in FIELDS)
        keep = moves[:, :, SIGNS.index("takes")].any(axis=1) == (phase == "draw")
        chosen.append((situations[keep], moves[keep], results[keep]))
    return tuple(np.concatenate(field) for field in zip(*chosen, strict=True))


def fit(calls: Calls) -> dict[str, np.ndarray]:
    """Least squares on the differences within each call: the deal's own luck cancels there."""
    situations, moves, results = map(torch.from_numpy, calls)
    present = ~results.isnan()[:, :, None]
    mean_move = moves.sum(1) / present.sum(1)
    results = (results - results.nanmean(1, keepdim=True)).nan_to_num()
    moves = (moves - mean_move[:, None]).mul_(present)
    scale = (moves.square().sum((0, 1)) / present.sum()).sqrt()
    scale[scale < 1e-4] = torch.inf  # an input that never differs gets no weight
    context = torch.cat([situations, mean_move], 1)
    centre, spread = context.mean(0), context.std(0)
    spread[spread < 1e-4] = torch.inf
    context = ((context - centre) / spread).clip(-judge.MOST_DEVIATIONS, judge.MOST_DEVIATIONS)
    moves /= scale

    torch.manual_seed(0)
    gate = torch.nn.Linear(context.shape[1], GATES)
    gated = torch.nn.Linear(len(scale), GATES, bias=False)
    usual, mix = (torch.zeros(size, requires_grad=True) for size in (len(scale), GATES))
    groups = [
        {"params": [*gate.parameters(), gated.weight, mix], "weight_decay": 1.0},
        {"params": [usual], "weight_decay": 0.1},
    ]
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(moves)).split(BATCH)]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, len(batches))
    for rows in batches:
        worth = usual + (gate(context[rows]).tanh() * mix * GATED_SCALE) @ gated.weight
        leads = (moves[rows] * worth[:, None]).sum(2)
        optimiser.zero_grad()
        (leads - results[rows]).square().mean().backward()
        optimiser.step()
        schedule.step()
    weights = {
        "centre": centre,
        "spread": spread,
        "gate": gate.weight,
        "gate_bias": gate.bias,
        "usual": usual / scale,
        "gated": GATED_SCALE * mix[:, None] * gated.weight / scale,
    }
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def gains(weights: dict[str, np.ndarray], calls: Calls) -> np.ndarray:
    """For each call, the points by which the judge's choice beat the policy's."""
    gained = []
    for situation, moves, results in zip(*calls, strict=True):
        leads = judge.weigh_evidence(weights, situation, moves[~np.isnan(results)])
        gained.append(results[leads.argmax()] - results[0])
    return np.array(gained)


if __name__ == "__main__":
    parts = sorted(Path(sys.argv[1]).glob("*.npz"))
    tensors: dict[str, np.ndarray] = {}
    held_out = parts[::HELD_OUT_EVERY]
    for phase in ("draw", "discard"):
        trial = fit(load([part for part in parts if part not in held_out], phase))
        for preset in sorted({part.name.split(".")[0] for part in held_out}):
            own = [part for part in held_out if part.name.startswith(f"{preset}.")]
            gained = gains(trial, load(own, phase)) / sum(np.load(part)["seats"] for part in own)
            error = 1.96 * np.linalg.norm(gained)
            print(f"{preset} {phase}: {gained.sum():.2f} +- {error:.2f} points a game held out")
        tensors |= {f"{phase}.{name}": each for name, each in fit(load(parts, phase)).items()}
    write_tensors(judge.JUDGE_FILE, tensors, {"format": judge.FORMAT, "version": judge.VERSION})
