"""All that we use of numba's private parts. Nothing here changes numba for its other users."""

import functools
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir
from numba import _dynfunc, config, types
from numba.core import callwrapper, cgutils, codegen, compiler, typed_passes
from numba.core import ir as numba_ir
from numba.core import untyped_passes as untyped
from numba.core.compiler_lock import global_compiler_lock as compiler_lock
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.environment import Environment
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin

from fivecrowns_env._core.compiler.calls import call

__all__ = ["compiler_lock"]

# Without the runtime there is no reference counting, and no allocation: see `intrinsics.scratch`.
_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_ENVIRONMENT = Environment({})  # numba's code wants one, but ours keeps nothing in it
llvm.add_symbol("fivecrowns_environment", id(_ENVIRONMENT))


class Dispatcher(CPUDispatcher):
    """Python calls it as fast as any numba function, but a subclass supplies the machine code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=_OPTIONS)
        self._wrappers: dict[tuple[Any, ...], Any] = {}

    def wrapper_address(self, arguments: tuple[Any, ...]) -> int:
        raise NotImplementedError

    def signature_for(self, arguments: tuple[Any, ...]) -> Any:
        raise NotImplementedError

    def emit_call(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raise NotImplementedError

    def compile(self, arguments: tuple[Any, ...]) -> Any:
        """numba asks this when Python first calls with these types."""
        with compiler_lock:
            if arguments not in self._wrappers:
                address = self.wrapper_address(arguments)
                wrapper = _dynfunc.make_function(
                    _dynfunc, self.__name__, "", address, _ENVIRONMENT, ()
                )
                self._insert([each._code for each in arguments], wrapper, False)
                self._wrappers[arguments] = wrapper
            return self._wrappers[arguments]

    def _compilation_chain_init_hook(self) -> None:
        """Loading needs none of numba's extensions, and `lower` starts them."""

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return _function_type(self, self.signature_for, self.emit_call)


def _function_type(key: Any, signature_for: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    def generic(_: Any, arguments: Any, keywords: Any) -> Any:
        return None if keywords else signature_for(tuple(arguments))

    lower_builtin(key, types.VarArg(types.Any))(emit)
    return types.Function(type("Template", (AbstractTemplate,), {"key": key, "generic": generic}))


class _Extreme:
    """`min` or `max` of numbers. numba's own would be compiled for each mix of types."""

    def __init__(self, beats: Callable[[Any, Any], bool]) -> None:
        self._beats = beats
        self._numba_type_ = _function_type(self, self._signature_for, self._emit)

    def _signature_for(self, arguments: tuple[Any, ...]) -> Any:
        kind = cpu_target.typing_context.unify_types(*map(types.unliteral, arguments))
        return kind(*[kind] * len(arguments)) if isinstance(kind, types.Number) else None

    def _emit(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        best, kind = values[0], signature.return_type
        beats = context.get_function(self._beats, types.boolean(kind, kind))
        for value in values[1:]:
            best = builder.select(beats(builder, (value, best)), value, best)
        return best


_EXTREMES = {id(min): _Extreme(operator.lt), id(max): _Extreme(operator.gt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _OwnExtremes(FunctionPass):
    _name = "fivecrowns_extremes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(numba_ir.Assign):
                if isinstance(name := assignment.value, numba_ir.Global):
                    name.value = _EXTREMES.get(id(name.value), name.value)
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([*map(_unsigned, index)])
    return types.uintp if isinstance(index, types.Integer) else index


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):
    """numba would test each index's sign, to count from the end."""

    _name = "fivecrowns_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            is_access = isinstance(node, numba_ir.SetItem) or getattr(node, "op", "") == "getitem"
            if is_access and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


class _FrontEnd(compiler.CompilerBase):
    """numba's pipeline, less the passes for arrays, closures and other things that we never use."""

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("fivecrowns")
        for each in (
            untyped.TranslateByteCode,
            untyped.FixupArgs,
            untyped.IRProcessing,
            _OwnExtremes,
            *[untyped.DeadBranchPrune] * (types.none in self.state.args),
            untyped.GenericRewrites,
            untyped.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            _UnsignedIndices,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _Unoptimised(codegen.CPUCodeLibrary):
    """Collects what numba lowers, and leaves the rest to `linker`."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def add_ir_module(self, module: Any) -> None:
        environment = ir.GlobalVariable(module, cgutils.int8_t, "fivecrowns_environment")
        for value in module.global_values:
            if "NumbaEnv" in value.name and value.linkage == "common":
                value.linkage, value.initializer = "internal", environment
        super().add_ir_module(module)

    def exporting(self, name: str, symbol: str) -> "Lowered":
        """numba's other names rest on counters, so in another process they mean other things."""
        module = self._final_module
        for library in dict.fromkeys(self._linking_libraries):
            if library.name != "nrt":
                module.link_in(library._get_module_for_linking(), preserve=True)
        for value in (*module.functions, *module.global_variables):
            if value.name == name:
                value.name = symbol
            elif not value.is_declaration:
                value.linkage = "internal"
        self._finalize_dynamic_globals()
        return Lowered(module.as_bitcode(), not self._dynamic_globals)


class Lowered(NamedTuple):
    bitcode: bytes
    is_portable: bool  # it holds no address of this process


def lower(
    function: Callable[..., Any], arguments: Sequence[Any], result: Any, symbol: str, inline: bool
) -> tuple[Lowered, Any]:
    """One function's LLVM code, and the type of its result, which is inferred if it is None."""
    flags, context = compiler.Flags(), cpu_target.target_context
    cpu_target.options.parse_as_flags(flags, _OPTIONS | _NO_WRAPPERS | {"forceinline": inline})
    flags.no_compile = True
    library = _Unoptimised(context.codegen(), symbol)
    made = compiler.compile_extra(
        *(context.typing_context, context, function, tuple(arguments), result, flags, {}),
        library=library,
        pipeline_class=_FrontEnd,
    )
    return library.exporting(made.fndesc.llvm_func_name, symbol), made.signature.return_type


def lower_wrapper(
    name: str, arguments: Sequence[Any], signature: Any, callee: str, symbol: str
) -> Lowered:
    """What Python calls. It unpacks its arguments, and releases the GIL around the callee."""
    cpu_target.target_context.refresh()
    context = cpu_target.target_context.subtarget(enable_nrt=False, enable_boundscheck=False)
    library, result = _Unoptimised(context.codegen(), symbol), signature.return_type
    description = SimpleNamespace(
        qualname=name,
        restype=result,
        argtypes=arguments,
        llvm_cpython_wrapper_name=symbol,
        env_name="NumbaEnv",
    )
    module = library.create_ir_module(symbol)
    bridge = ir.Function(module, context.call_conv.get_function_type(result, arguments), "bridge")
    builder = ir.IRBuilder(bridge.append_basic_block())
    given = context.call_conv.decode_arguments(builder, arguments, bridge)
    values = [
        context.cast(builder, *each) for each in zip(given, arguments, signature.args, strict=True)
    ]
    context.call_conv.return_value(
        builder,
        context.get_return_value(
            builder, result, call(context, builder, callee, signature, values)
        ),
    )
    with context.push_code_library(library):
        callwrapper.PyCallWrapper(
            context, module, bridge, description, _ENVIRONMENT, None, True
        ).build()
    library.add_ir_module(module)
    return library.exporting(symbol, symbol)


def is_ours(context: Any) -> bool:
    """Whether the function being lowered is, and not one of numba's own or a user's."""
    return isinstance(context.active_code_library, _Unoptimised)


def process_address(context: Any, builder: Any, address: int) -> Any:
    """An address as a constant, marked so that numba's cache refuses the function."""
    return builder.ptrtoint(context.add_dynamic_addr(builder, address, "ours"), cgutils.intp_t)


def target() -> tuple[Any, ...]:
    """All the settings that machine code rests on."""
    return *cpu_target.target_context.codegen().magic_tuple(), config.BOUNDSCHECK


def target_machine() -> Any:
    options = {"opt": 3}
    cpu_target.target_context.codegen()._customize_tm_options(options)
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)
