"""Bots that do no thinking, so that all of their time is the harness's."""

import numpy as np

import fivecrowns_env as fc


class Idle:
    def act(self, view: fc.View) -> int:
        return view.legal_actions[0]


class IdleBatch:
    def __init__(self, encoding: str = "raw-v1") -> None:
        self.encoding = encoding

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return masks.argmax(axis=1)
