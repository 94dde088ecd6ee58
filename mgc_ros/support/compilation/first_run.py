"""When a kernel is not in the cache, have it compiled together with all the others that this process may call."""

import logging
import subprocess
import sys
import time
from subprocess import DEVNULL, PIPE

from mgc_ros.support.compilation import kernel_list
from mgc_ros.support.wording import counted

REPORT_SECONDS = 3.0
# The child is given the parent's module search path.
CHILD_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__package__}.workers import main; main(sys.argv[1])"
log = logging.getLogger(__package__)
waiting = kernel_list.read()  # those that this process has not yet handed to the workers


def compile_with_others(module: str, function: str) -> None:
    """Compile the listed kernels of all imported modules into the cache, if this kernel is one of them.

    Whatever the workers fail to compile, Numba compiles when it is called, and any error shows then.
    """
    needed = [kernel for kernel in waiting if kernel.module in sys.modules]
    if not any((kernel.module, kernel.function) == (module, function) for kernel in needed):
        return
    waiting[:] = [kernel for kernel in waiting if kernel not in needed]
    total = counted(len(needed), "kernel")
    log.info(f"compiling {total}; later runs start at once")
    command = [sys.executable, "-c", CHILD_PROGRAM, ",".join({kernel.module for kernel in needed}), *sys.path]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True) as child:
        assert child.stdout
        reported = time.monotonic()
        for done, _ in enumerate(child.stdout, 1):
            if time.monotonic() - reported >= REPORT_SECONDS:
                reported = time.monotonic()
                log.info(f"compiled {done} of {total}")
