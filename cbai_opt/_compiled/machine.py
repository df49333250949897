"""Turning kernels into machine code. This is the only file that imports Numba, and it uses private parts of it.

With `register_jitable` and `overload` alone, compiling takes 2.5 times as long, and a step of the loop 7 times.
"""

import gc
import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import caching, cgutils, codegen, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from .._records import RECORDS
from . import disk
from .fingerprint import fingerprint
from .functions import IMPLEMENTATIONS, INLINED, SOURCES

_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_THIS_FILE = Path(__file__).read_bytes()


class Dispatcher(CPUDispatcher):
    """An entry point's machine code, for each set of argument types. A call that has none goes to `otherwise`."""

    def __init__(self, function: Callable[..., Any], otherwise: Callable[..., Any]) -> None:
        super().__init__(function, locals={}, targetoptions=dict(_OPTIONS))
        self._otherwise = otherwise

    def _compile_for_args(self, *arguments: Any) -> Callable[..., Any]:
        return self._otherwise

    def typeof_pyval(self, value: Any) -> Any:
        _declare_all()
        return super().typeof_pyval(value)

    @global_compiler_lock
    def load(self, arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
        """The machine code for these arguments, if it is in memory or on disk."""
        signature = tuple(map(self.typeof_pyval, arguments))
        if signature not in self.overloads:
            path = self._path(signature, arguments)
            content = disk.read(path) if path else None
            if content is None:
                return None
            self.targetctx.refresh()
            self.add_overload(compiler.CompileResult._rebuild(self.targetctx, *pickle.loads(content)))
        return self.overloads[signature].entry_point

    @global_compiler_lock
    def build(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """Compile for these arguments, and keep the code on disk."""
        signature = tuple(map(self.typeof_pyval, arguments))
        with _without_garbage_collection():
            code = self.compile(signature)
        result, path = self.overloads[signature], self._path(signature, arguments)
        if path and not result.library.has_dynamic_globals:  # Those are addresses in this process.
            disk.write(path, serialize.dumps(result._reduce()))
        return code

    def _path(self, signature: tuple[Any, ...], arguments: tuple[Any, ...]) -> Path | None:
        folder = _cache_folder()
        if folder is None:
            return None
        versions = (sys.version, numba.__version__, np.__version__, _THIS_FILE)
        processor = self.targetctx.codegen().magic_tuple()
        origin = (versions, processor, list(map(str, signature)), fingerprint(self.py_func, arguments))
        return folder / f"{self.py_func.__name__}-{hashlib.sha256(repr(origin).encode()).hexdigest()[:32]}.code"


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Compiling makes millions of objects, and the collector would scan them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _cache_folder() -> Path | None:
    """The usual one, or else where Numba would write, which is in the user's cache folder."""
    try:
        return disk.usual_folder() or Path(caching.FunctionCache(_cache_folder).cache_path)
    except RuntimeError:  # No folder is writable.
        return None


# Calls from one kernel to another.


@global_compiler_lock
def _declare_all() -> None:
    """Tell Numba of the records and functions that have been imported since last time."""
    for record_class in RECORDS:
        _declare_record(record_class)
    for function in [*SOURCES, *IMPLEMENTATIONS]:
        _declare_function(function)


@cache
def _declare_function(function: Callable[..., Any]) -> None:
    def compile_for(argument_types: tuple[Any, ...]) -> Any:
        body = function
        if function in IMPLEMENTATIONS:
            body = IMPLEMENTATIONS[function][argument_types[0].instance_class]
        return _compile(SOURCES[body], argument_types)

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return compile_for(tuple(map(types.unliteral, arguments))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compile_for(signature.args)
        context.add_linking_libs(result.library.with_callees())
        return context.call_internal(builder, result.fndesc, signature, arguments)

    infer_global(function, types.Function(Typing))


class _Unfinished(codegen.JITCodeLibrary):
    """Code that is only ever linked into an entry point, and optimised there.

    At each level of the call tree, Numba would link in the callees, optimise them and emit machine code again.
    That makes a first run several times slower.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """All that a caller has to link in. Each comes after a caller, since the linker drops unused functions."""
        return [self, *dict.fromkeys(self._linking_libraries)]


@cache
def _compile(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = False, "numpy"
    flags.forceinline = function in INLINED
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Unfinished(target.codegen(), function.__name__)
    return compiler.compile_extra(typing, target, function, argument_types, None, flags, {}, library=library)


# Records are passed by reference. Numba would flatten a tuple of arrays into hundreds of scalar arguments at
# every call, which makes compiling several times slower. A record lives on the stack of its entry point.


class _Reference(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields, self.instance_class = fields, fields.instance_class
        shape = (self.instance_class.__module__, fields.fields, list(map(str, fields.types)))
        super().__init__(f"{self.instance_class.__name__}_{zlib.crc32(repr(shape).encode()):x}")


@cache
def _declare_record(record_class: type) -> None:
    @typeof_impl.register(record_class)
    def type_of(value: Any, context: Any) -> _Reference:
        return _Reference(types.NamedTuple([numba.typeof(field) for field in value], record_class))


@register_model(_Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.fields).get_value_type().as_pointer())


@unbox(_Reference)
def _unbox(reference: _Reference, value: Any, unboxer: Any) -> Any:
    native = unboxer.unbox(reference.fields, value)
    pointer = cgutils.alloca_once_value(unboxer.builder, native.value)
    return NativeValue(pointer, is_error=native.is_error, cleanup=native.cleanup)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return dict(zip(reference.fields.fields, reference.fields.types, strict=True)).get(name)


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, reference.fields.fields.index(name)))
