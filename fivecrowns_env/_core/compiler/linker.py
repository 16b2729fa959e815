"""Optimise a function together with its callees, and load the machine code."""

import functools
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm

from fivecrowns_env._core.compiler.numba_internals import target_machine


@functools.cache
def _machine() -> Any:
    return target_machine()


@functools.cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def machine_code(symbol: str, parts: Sequence[bytes]) -> bytes:
    """An object file that exports only `symbol`."""
    module, *callees = map(llvm.parse_bitcode, parts)
    for callee in callees:
        module.link_in(callee)
    for function in module.functions:
        if not function.is_declaration and function.name != symbol:
            function.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    passes = llvm.create_pass_builder(_machine(), tuning)
    passes.getModulePassManager().run(module, passes)
    return _machine().emit_object(module)


def load(objects: Sequence[bytes]) -> None:
    """They may call each other, and those loaded before."""
    for each in objects:
        _engine().add_object_file(llvm.ObjectFileRef.from_data(each))
    _engine().finalize_object()


def address(symbol: str) -> int:
    return _engine().get_function_address(symbol)
