"""The moves that a search starts from, and how far ahead each is thought to be."""

import functools
import json
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents._core import simulation
from fivecrowns_env.agents._core.foresight import GUESSES, SIGNS, foresee
from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.builtin.policy import WEIGHTS
from fivecrowns_env.view import View

FORESIGHT_FILE = WEIGHTS / "foresight.json"
WORTH_A_LOOK = 2.0  # points behind the favourite


class Root(NamedTuple):
    """A position, with its moves in the order of the expert or policy that rated them."""

    view: View
    networks: np.ndarray
    params: simulation.SearchParams
    decision: np.ndarray
    actions: np.ndarray
    leads: np.ndarray  # points ahead of the first, so 0 or less
    candidates: int  # how many are worth a search; 1 if the best move is plain
    goes_out: bool  # then there is nothing to foresee

    @property
    def position(self) -> tuple[np.ndarray, ...]:
        return self.view._table, self.decision, self.view._packed

    @property
    def case(self) -> str:
        """Which set of foresight weights applies."""
        return f"{'flushes' if self.view.rules.flush else 'runs'} {self.view.phase}"


def rate_root(view: View, networks: np.ndarray, params: simulation.SearchParams, most: int) -> Root:
    """Rate the moves, and make at most `most` of them candidates."""
    check_turn(view)
    decision = np.empty(1, simulation.DECISION)
    settled = simulation.consider_root(view._table, decision, networks, params, view._packed)
    choices = decision["choices"][0]
    logits = choices["logit"][: choices["count"]].astype(np.float64)
    order = np.argsort(-logits, kind="stable")
    leads = logits[order] - logits[order[0]]
    # Which card to go out with is still worth a search: the others may take it on their last turn.
    parting = settled and view.went_out is None and view.rules.last_turn and view.phase == "discard"
    close = min(most, int((leads > -WORTH_A_LOOK).sum()))
    candidates = 1 if settled and not parting else close
    return Root(
        view, networks, params, decision, choices["action"][order], leads, candidates, parting
    )


def foresight_terms(root: Root, seed: int) -> np.ndarray:
    """A row for each candidate: its lead, and how its signs differ from the favourite's."""
    actions, signs = root.actions[: root.candidates], np.zeros((root.candidates, len(SIGNS)))
    thrown = np.empty_like(actions)
    nearness = foresee(
        root.position, seed, GUESSES, actions, root.networks, root.params, thrown, signs
    )
    signs -= signs[0]
    return np.column_stack([root.leads[: root.candidates], signs, signs * (nearness - 0.4)])


@functools.cache
def _weights() -> dict[str, list[float]]:
    return json.loads(FORESIGHT_FILE.read_text())


def foreseen_leads(root: Root, seed: int) -> np.ndarray:
    """Each candidate's expected lead in points. `train/fit/foresight.py` fits the weights."""
    return (foresight_terms(root, seed) * _weights()[root.case]).sum(axis=1)
