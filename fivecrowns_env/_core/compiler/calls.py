"""Emit a call from one compiled function to another, under either compiler."""

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils


def call(context: Any, builder: Any, target: Any, signature: Any, values: Sequence[Any]) -> Any:
    """Emit a call to a symbol, or to an address that the code has worked out."""
    convention, result = context.call_conv, signature.return_type
    kind = convention.get_function_type(result, signature.args)
    if isinstance(target, str):
        function = cgutils.get_or_insert_function(builder.module, kind, target)
    else:
        function = builder.inttoptr(target, kind.as_pointer())
    status, value = convention.call_function(builder, function, result, signature.args, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value
