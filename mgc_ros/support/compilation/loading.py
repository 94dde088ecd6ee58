"""Load cached kernels without the parts of Numba that only compiling needs. That saves 15 to 30 MB in each process.

It changes Numba for the whole process, so only our own programs use it, never the library. Compiling still works,
since the compiler loads what it needs. If a later Numba no longer calls what is replaced here, it only saves less.
"""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from llvmlite import binding
from numba.core import caching, codegen, environment
from numba.core.runtime import rtsys


@cache
def load_lightly() -> None:
    """Call it before the first kernel is called."""
    _wrap(caching.Cache, "load_overload", _without_registries)
    _wrap(environment, "_rebuild_env", _without_array_functions)
    _wrap(codegen.CPUCodegen, "unserialize_library", _with_packed_ir)


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    if original := getattr(owner, name, None):
        setattr(owner, name, wraps(original)(lambda *arguments: wrapper(original, *arguments)))


def _without_registries(load: Callable[..., Any], store: Any, signature: Any, context: Any) -> Any:
    """`refresh` imports all that Numba can compile, and SciPy's BLAS. Machine code needs only the runtime."""
    context.refresh = partial(rtsys.initialize, context)  # the compiler's lock is held, so no other thread sees this
    try:
        return load(store, signature, context)
    finally:
        del context.refresh


def _without_array_functions(rebuild: Callable[..., Any], module: str, *others: Any) -> Any:
    """Numba imports the module of each function inside a kernel, for its globals, which only object mode reads."""
    return rebuild("numba" if module.startswith("numba.np.") else module, *others)


def _with_packed_ir(unserialize: Callable[..., Any], generator: Any, state: Any) -> Any:
    """A kernel's LLVM IR is needed only to compile another that calls it. Parsed, it is five times as large."""
    library = unserialize(generator, state)
    match state:
        case _, "object", (_, bytes(bitcode)) if hasattr(library, "_get_module_for_linking"):
            library._shared_module, library._get_module_for_linking = None, partial(binding.parse_bitcode, bitcode)
    return library
