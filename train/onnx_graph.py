"""Trace a torch module into an ONNX graph, and put later weights into that graph."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import onnx
import onnxscript.optimizer
import torch

from fivecrowns_env.agents.networks.onnx_agent import INPUT, NEXT_STATE, OUTPUT, STATE

_NOTES = ("metadata_props", "doc_string")  # which hold the author's paths and lines of code


def traced(module: torch.nn.Module, inputs: Sequence[torch.Tensor]) -> onnx.ModelProto:
    """Trace a module for any number of rows.

    Args:
        module: Takes observations and gives logits, each with a state after it if it has a memory.
        inputs: Sample inputs, of more than one row.

    Returns:
        The model, without metadata. Each of its weights has the name that it has in the module.

    Raises:
        Exception: Whatever the exporter raises.
    """
    with _quietly():
        program = torch.onnx.export(
            _torch_program(module, tuple(inputs)),
            input_names=[INPUT, STATE][: len(inputs)],
            output_names=[OUTPUT, NEXT_STATE][: len(inputs)],
            dynamo=True,
            optimize=False,  # which would merge weights. ONNX Runtime optimises as it loads.
            verbose=False,
        )
    assert program is not None
    onnxscript.optimizer.remove_unused_nodes(program.model)  # such as the weights of the values
    model = program.model_proto
    _clear_notes(model)
    return model


def put_weights(model: onnx.ModelProto, module: torch.nn.Module) -> None:
    """Replace the weights of a model that `traced` gave with those that the module has now."""
    weights = dict(module.named_parameters(remove_duplicate=False))
    buffers = dict(module.named_buffers(remove_duplicate=False))
    for stored in model.graph.initializer:
        tensor = weights.get(stored.name, buffers.get(stored.name))
        if tensor is not None:
            stored.raw_data = tensor.detach().cpu().flatten().view(torch.uint8).numpy().tobytes()


def _torch_program(module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> Any:
    """Trace a module into torch's own graph."""
    shapes = [{0: torch.export.Dim.DYNAMIC} for _ in inputs]
    try:
        return torch.export.export(module, inputs, dynamic_shapes=shapes, strict=False)
    except Exception:
        # Only the slower tracer can follow `len(observations)`.
        return torch.export.export(module, inputs, dynamic_shapes=shapes, strict=True)


def _clear_notes(message: Any) -> None:
    """Clear the notes in a protobuf message, and in all the messages within it."""
    for field, value in message.ListFields():
        if field.name in _NOTES:
            message.ClearField(field.name)
        elif field.message_type is not None:
            parts = [value] if hasattr(value, "ListFields") else value
            for part in parts:
                _clear_notes(part)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Silence the exporter, which remarks on its own workings and prints the graphs that fail."""
    disabled = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(disabled)
