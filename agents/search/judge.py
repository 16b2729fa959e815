"""The champion's judge: a small network that turns the evidence on a close call into points."""

import functools
from collections.abc import Mapping

import numpy as np

from fivecrowns_env.agents._core.evidence import MOVE_SIZE, SITUATION_SIZE, gather_evidence
from fivecrowns_env.agents._core.foresight import GUESSES
from fivecrowns_env.agents.builtin.model_file import read_tensors
from fivecrowns_env.agents.builtin.policy import WEIGHTS
from fivecrowns_env.agents.search.priors import Root

JUDGE_FILE = WEIGHTS / "judge.safetensors"
FORMAT, VERSION = "fivecrowns-judge", "1"
MOST_DEVIATIONS = 5.0  # house rules can bring situations far from any that it was fitted on


@functools.cache
def _weights(phase: str) -> dict[str, np.ndarray]:
    tensors, prefix = read_tensors(JUDGE_FILE, FORMAT, VERSION)[0], f"{phase}."
    return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}


def weigh_evidence(
    weights: Mapping[str, np.ndarray], situation: np.ndarray, moves: np.ndarray
) -> np.ndarray:
    """Each move's lead over the first. The context sets what each difference is worth."""
    context = np.concatenate([situation, moves.mean(axis=0)]) - weights["centre"]
    context = (context / weights["spread"]).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    gates = np.tanh(weights["gate"] @ context + weights["gate_bias"])
    return (moves - moves[0]) @ (weights["usual"] + gates @ weights["gated"])


def judged_leads(root: Root, seed: int) -> np.ndarray:
    """Each candidate's expected lead in points. `train/fit/judge.py` fits the weights."""
    actions = root.actions[: root.candidates]
    situation, moves = np.zeros(SITUATION_SIZE), np.zeros((len(actions), MOVE_SIZE))
    gather_evidence(
        root.position, seed, GUESSES, actions, root.networks, root.params, situation, moves
    )
    return weigh_evidence(_weights(root.view.phase), situation, moves)
