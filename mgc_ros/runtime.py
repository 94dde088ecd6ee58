"""What frame-rate work needs of its process: thread pools that keep out of the way, and a heap that keeps its pages."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

KEPT_BLOCK = 30 * 2**20  # bytes; glibc heeds no block over 32 MB


@contextmanager
def no_thread_pools() -> Iterator[None]:
    """The stages already run side by side, and their products are so small that a second thread would only spin."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)


def keep_freed_images() -> None:
    """glibc hands a freed image back to the kernel, and the next frame then pays hundreds of page faults for it.

    Once it has freed a larger block, it keeps the smaller ones. The block itself is never touched.
    """
    np.empty(KEPT_BLOCK, np.uint8)
