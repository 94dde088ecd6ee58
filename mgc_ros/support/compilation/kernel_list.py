"""The kernels that a run with default settings calls, with their argument types, so that they can be compiled early.

`make kernels` writes the list. A kernel that is missing from it is compiled when it is first called.
"""

import ast
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype, from_dtype

FILE = Path(__file__).with_name("kernels.txt")  # a Python literal on each line, the largest kernel first


class Listed(NamedTuple):
    """One signature of one kernel."""

    module: str
    function: str
    arguments: list[Any]  # their types, as `_encode` writes them

    @classmethod
    def of(cls, dispatcher: Any, signature: tuple[Any, ...]) -> "Listed":
        return cls(dispatcher.py_func.__module__, dispatcher.py_func.__name__, list(map(_encode, signature)))

    def compile(self) -> None:
        """Put it in Numba's cache, unless it is there."""
        resolve_name(f"{self.module}:{self.function}").compile(tuple(map(_decode, self.arguments)))


def read() -> list[Listed]:
    return [Listed(*ast.literal_eval(line)) for line in FILE.read_text("utf-8").splitlines()]


def write(kernels: list[Listed]) -> None:
    FILE.write_text("".join(f"{tuple(kernel)}\n" for kernel in kernels), "utf-8")


def _encode(kind: Any) -> Any:
    """A number's type as its name, an array's as a tuple, a tuple's as a list, and a named tuple's as a dict."""
    if isinstance(kind, types.Array):
        return np.lib.format.dtype_to_descr(as_dtype(kind.dtype)), kind.ndim, kind.layout, not kind.mutable
    if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
        return {f"{kind.instance_class.__module__}:{kind.instance_class.__name__}": list(map(_encode, kind))}
    return list(map(_encode, kind)) if isinstance(kind, types.Tuple | types.UniTuple) else str(kind)


def _decode(code: Any) -> Any:
    if isinstance(code, tuple):
        return types.Array(from_dtype(np.dtype(code[0])), *code[1:])
    if isinstance(code, dict):
        ((name, fields),) = code.items()
        return types.BaseTuple.from_types(list(map(_decode, fields)), resolve_name(name))
    return (
        types.BaseTuple.from_types(list(map(_decode, code))) if isinstance(code, list) else from_dtype(np.dtype(code))
    )
