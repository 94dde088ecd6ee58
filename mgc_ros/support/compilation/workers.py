"""The program that compiles listed kernels into Numba's cache, on several cores. It never calls them."""

import fcntl
import gc
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, as_completed
from importlib import import_module
from multiprocessing import get_context
from typing import Any

from numba.core import codegen, registry, targetconfig, types
from numba.core.runtime import rtsys

from mgc_ros.support.compilation import first_run, kernel_list

MAX_WORKERS = 4  # each takes about 0.4 GB, and with more the longest kernel would set the time
PYTHON_ENTRY_POINT = "_ZN7cpython"  # how Numba's name for one begins


def main(modules: str) -> None:
    """Compile the kernels of these modules, given with commas between them. Print a line as each is done."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()
    first_run.waiting.clear()  # or a kernel that is not in the cache would start this program again
    kernels = [kernel for kernel in kernel_list.read() if kernel.module in modules.split(",")]
    for kernel in kernels:
        import_module(kernel.module)
    _optimise_only_kernels()
    _type_each_call_once()
    gc.freeze()
    workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
    with kernel_list.FILE.open() as turn, ProcessPoolExecutor(workers, get_context("fork")) as pool:
        fcntl.flock(turn, fcntl.LOCK_EX)  # the four nodes start together, and would crowd the cores and the RAM
        for _ in as_completed([pool.submit(_compile, kernel) for kernel in kernels]):
            print(flush=True)
    os._exit(0)  # at once, with no time spent on freeing


def _compile(kernel: kernel_list.Listed) -> None:
    kernel.compile()
    gc.collect()
    gc.freeze()  # what is left is Numba's store of compiled helpers, which need not be searched again


def _end_with_parent() -> None:
    """The parent holds our standard input open for as long as it waits. We have a process group of our own."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _optimise_only_kernels() -> None:
    """Numba optimises each helper and makes machine code of it, then does both again in every function that calls it.

    Here that is done once, for the whole kernel, which takes much less time. It changes Numba for the whole
    process, and what is compiled in it cannot be run there. If a later Numba renames these methods, it only saves less.
    """
    context = registry.cpu_target.target_context
    context.refresh()
    rtsys.initialize(context)
    type(context).create_cfunc_wrapper = _skip  # an entry point for C, which nothing calls
    codegen.JITCPUCodegen._library_class = _Library
    codegen.JITCPUCodegen.set_env = _skip  # type: ignore[method-assign]  # it would look for a helper's machine code


def _type_each_call_once() -> None:
    """Numba tries every version of a function or operator anew at each use, and in each round of its type inference.

    Here the answer is kept. It holds wherever the types are the same, and the options that a callee inherits.
    """
    resolve, answers = types.BaseFunction.get_call_type, dict[Any, Any]()

    def resolve_once(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        options = targetconfig.ConfigStack.top_or_none()
        inherited = options and (options.nrt, repr(options.fastmath), options.error_model, options.forceinline)
        if (call := (function, *arguments, *dict(keywords).items(), inherited)) not in answers:
            signature = resolve(function, context, arguments, keywords)
            answers[call] = signature, function.get_impl_key(signature)
        signature, version = answers[call]
        function._impl_keys[signature.args] = version
        return signature

    types.BaseFunction.get_call_type = resolve_once  # type: ignore[method-assign,assignment]


def _skip(*_: object, **__: object) -> None:
    pass


class _Library(codegen.JITCodeLibrary):
    def _is_kernel(self) -> bool:
        return any(function.name.startswith(PYTHON_ENTRY_POINT) for function in self._final_module.functions)

    def _optimize_final_module(self) -> None:
        if self._is_kernel():
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_kernel():
            super()._finalize_final_module()
        self._finalized = True
