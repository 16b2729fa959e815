"""What the small networks of compiled code are built from."""

from typing import Any

import numpy as np

from fivecrowns_env._core.intrinsics import lowest_bit
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.simd import load, which_nonzero
from fivecrowns_env._core.state import Array, record

POINTS_PER_OUTPUT = 10.0
_LARGEST_INPUT = 8.0  # house rules can bring points far beyond any that a network has met


def network_record(layers: dict[str, tuple[int, int]], **extras: Any) -> np.dtype:
    """The weights of dense layers, given as (inputs, outputs), with a row for each input."""
    return record(
        **{f"{name}_weight": ("f4", shape) for name, shape in layers.items()},
        **{f"{name}_bias": ("f4", shape[1:]) for name, shape in layers.items()},
        **extras,
    )


@inlined
def weigh(sums: Any, weights: Array, first: int, inputs: Array, at: int, count: int) -> Any:
    """Add `count` inputs from `at` on, each times its row of weights from `first` on."""
    for index in range(count):
        sums = sums + load(weights, first + index) * inputs[at + index]
    return sums


@inlined
def weigh_active(sums: Any, weights: Array, inputs: Array) -> Any:
    """The same sums for a whole field of inputs, of which many are zero, as after a ReLU."""
    for start in range(0, len(weights), 64):
        active = which_nonzero(inputs, start)
        while active:
            index = start + lowest_bit(active)
            active &= active - 1
            sums = sums + load(weights, index) * inputs[index]
    return sums


@inlined
def dense(weights: Array, bias: Array, inputs: Array) -> Any:
    return weigh(load(bias, 0), weights, 0, inputs, 0, len(weights))


@compiled
def put(inputs: Array, at: int, values: tuple[float, ...]) -> int:
    """Write some inputs from `at` on, and return the place after them."""
    for value in values:
        inputs[at] = min(value, _LARGEST_INPUT)
        at += 1
    return at


@compiled
def put_one_hot(inputs: Array, at: int, chosen: int, size: int) -> int:
    for index in range(size):
        inputs[at + index] = index == chosen
    return at + size
