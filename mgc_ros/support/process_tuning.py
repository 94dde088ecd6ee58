"""What frame-rate work needs of its process: thread pools that keep out of the way, and a heap of the right size.

Importing it loads no library, so that it can be asked first.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

# For a process that has yet to load its libraries. They then start no pools at all.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
LARGEST_KEPT, MOST_KEPT = 32 * 2**20, 64 * 2**20  # bytes: one freed block, at the most that glibc allows, and all


@contextmanager
def no_thread_pools() -> Iterator[None]:
    """The stages already run side by side, and their products are so small that a second thread would only spin."""
    import cv2
    from threadpoolctl import threadpool_limits

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)


def keep_freed_images() -> None:
    """glibc hands a freed image back to the kernel, and the next frame then pays hundreds of page faults for it."""
    _glibc("mallopt", M_MMAP_THRESHOLD, LARGEST_KEPT)
    _glibc("mallopt", M_TRIM_THRESHOLD, MOST_KEPT)


def share_one_heap() -> None:
    """Otherwise each thread that starts after this would keep the most that it has ever needed."""
    _glibc("mallopt", M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """Hand back what a backlog or a large job has left in the middle of the heap, where glibc would keep it."""
    _glibc("malloc_trim", 0)


def load_numba_without_scipy() -> None:
    """Numba imports SciPy's BLAS only to choose how to compile `np.correlate`, which no kernel of ours uses.

    That takes 15 MB and a tenth of a second. A kernel that needs BLAS still gets it.
    """
    probed = "scipy.linalg.cython_blas"
    if probed not in sys.modules:
        sys.modules[probed] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[probed]


def _glibc(function: str, *arguments: int) -> None:
    """Other C libraries manage their heaps in other ways, and are left alone."""
    if sys.platform == "linux" and (call := getattr(ctypes.CDLL(None), function, None)):
        call(*arguments)
