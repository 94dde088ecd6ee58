"""Compile hot loops with Numba, and cache them until any source file that they could call changes."""

import re
import zlib
from collections.abc import Callable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import register_jitable
from numpy.typing import DTypeLike

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
ROOT = Path(__file__).parents[2]  # the folder that holds the package
# Imports at module level, the only ones that a kernel can see. Parsing the sources would slow every start down.
FROM_IMPORT = re.compile(r"^from ((?:\.|mgc_ros)\S*) import (\([^)]*\)|.*)", re.MULTILINE)
PLAIN_IMPORT = re.compile(r"^import (mgc_ros[\w.]*)", re.MULTILINE)


class _Cache(FunctionCache):
    """Numba's cache of one kernel. On a miss it has the first run's workers fill the cache, and looks again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        if found := super().load_overload(signature, context):
            return found
        from mgc_ros.support.compilation.first_run import compile_with_others

        compile_with_others(self._py_func.__module__, self._py_func.__name__)
        return super().load_overload(signature, context)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function that Python calls. It releases the GIL, and divides by zero as NumPy does."""

    def decorate(function: Callable[..., Any]) -> Any:
        # Numba's cache checks only the kernel's own file and name, so it would not notice a changed helper.
        function.__qualname__ += f"_{_checksum(function.__module__):08x}"
        try:
            dispatcher = njit(cache=True, nogil=True, **OPTIONS | options)(function)
        except RuntimeError as error:  # Numba can write neither beside the sources nor in the home folder
            raise PermissionError("compiled code cannot be kept: set NUMBA_CACHE_DIR to a writable folder") from error
        dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


def helper(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function that only kernels call. It needs no Python entry point, so it compiles faster."""
    return register_jitable(**OPTIONS | options)


def read_only(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """A contiguous, read-only view. Numba compiles a kernel again for each new layout or flag of its inputs."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@cache
def _checksum(module: str) -> int:
    """CRC-32 of a module's source and of every source in this package that it imports, directly or not."""
    checksums, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in checksums:
            checksums[name], imported = _scan(name)
            waiting += imported
    return zlib.crc32(repr(sorted(checksums.items())).encode())


@cache
def _scan(module: str) -> tuple[int, list[str]]:
    """The CRC-32 of one source file, and the dotted names that it imports. A name that is no module gives nothing."""
    stem = ROOT / module.replace(".", "/")
    if (path := stem / "__init__.py").exists():
        package = module
    elif (path := stem.with_suffix(".py")).exists():
        package = module.rpartition(".")[0]
    else:
        return 0, []
    source = path.read_text("utf-8")
    imported = PLAIN_IMPORT.findall(source)
    for origin, names in FROM_IMPORT.findall(source):
        origin = resolve_name(origin, package)
        imported.append(origin)
        if (ROOT / origin.replace(".", "/")).is_dir():
            imported += [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
    return zlib.crc32(source.encode()), imported
