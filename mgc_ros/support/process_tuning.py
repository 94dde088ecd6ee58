"""Tune a process for work at camera rate: the libraries' thread pools and imports, and the C heap.

This module imports no library, so it can be used before they are loaded.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# For a process that has yet to load its libraries. They then start no pools at all.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
MAX_KEPT_BLOCK_BYTES = 32 * 2**20  # the largest freed block that glibc can be told to keep
MAX_KEPT_BYTES = 64 * 2**20  # of all freed blocks together


@contextmanager
def no_thread_pools() -> Iterator[None]:
    """Run OpenCV and BLAS on one thread. The stages already run in parallel, and their matrices are small."""
    import cv2
    from threadpoolctl import threadpool_limits

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)


def hide_module(name: str) -> None:
    """Make later imports of a module fail, so that a library which can do without it spares its RAM."""
    sys.modules.setdefault(name, None)  # type: ignore[arg-type]


def keep_freed_images() -> None:
    """Make glibc reuse freed images. It would return them to the system, at hundreds of page faults a frame.

    This lasts as long as the process, so only our own programs call it, never the library.
    """
    _glibc("mallopt", M_MMAP_THRESHOLD, MAX_KEPT_BLOCK_BYTES)
    _glibc("mallopt", M_TRIM_THRESHOLD, MAX_KEPT_BYTES)


def share_one_heap() -> None:
    """Give all later threads one heap. With a heap of its own, each would hold on to its peak use."""
    _glibc("mallopt", M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """Return the heap's free pages to the system, after a backlog or a large job."""
    _glibc("malloc_trim", 0)


def _glibc(function: str, *arguments: int) -> None:
    """Other C libraries manage their heaps in other ways, and are left alone."""
    if sys.platform == "linux" and (call := getattr(ctypes.CDLL(None), function, None)):
        call(*arguments)
