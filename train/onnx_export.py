"""Write a torch module as an agent that anyone can play."""

import contextlib
import copy
import logging
import warnings
from collections.abc import Iterator

import numpy as np
import torch

from fivecrowns_env._util.files import PathLike, replacing
from fivecrowns_env.agents.networks.onnx_agent import INPUT, OUTPUT, OnnxAgent
from fivecrowns_env.encodings.registry import encoding_named
from fivecrowns_env.envs.batch import BatchEnv
from fivecrowns_env.errors import AgentError


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on its own workings, and on libraries that are not installed."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def save_onnx(module: torch.nn.Module, path: PathLike, encoding: str) -> None:
    """`module(observations)` takes a batch in the encoding's own type, and returns its logits."""
    name, module = encoding_named(encoding).name, copy.deepcopy(module).cpu().eval()
    batch = BatchEnv(11, [{"rounds": [cards]} for cards in range(3, 14)], encoding=name)
    first, later = batch.reset().observation[:5], batch.step(batch.random_actions()).observation
    try:
        with torch.no_grad():
            expected = module(torch.from_numpy(later))
        if not isinstance(expected, torch.Tensor):
            raise TypeError(f"it returns a {type(expected).__name__}")
        if expected.isnan().any():
            raise ValueError("it gives NaN")
        with _quietly():
            program = torch.onnx.export(
                module,
                (torch.from_numpy(first),),
                input_names=[INPUT],
                output_names=[OUTPUT],
                dynamic_shapes=[{0: torch.export.Dim("rows")}],
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        raise AgentError(
            f"cannot export the module, which must turn a {later.dtype} batch of {name} into one "
            f"tensor of logits, with no branch on their values: {error}"
        ) from error
    assert program is not None
    program.model.metadata_props["encoding"] = name
    for node in program.model.graph:
        node.metadata_props.clear()  # which hold the author's paths and lines of code
    with replacing(path) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())
        try:
            logits = OnnxAgent(partial)._logits(later)
        except AgentError as error:
            raise AgentError(str(error).replace(str(partial), "the module")) from None
        if not np.allclose(logits, expected.double()[:, : logits.shape[1]], rtol=1e-3, atol=1e-3):
            raise AgentError("the exported module gives other logits than it does in torch")
