"""Compute the next items of a stream on other threads, while their consumer works on this one."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import repeat
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_PREFETCHED = 6  # items: enough for the other threads to go on through a pause in this one
CORES = 2  # more threads would only queue for the interpreter's lock


def parallel_map(
    job: Callable[[Item], Result], items: Iterable[Item], threads: int = CORES
) -> Generator[Result, None, None]:
    """As `map`, with the jobs on other threads. The items are drawn on this one, and only a few ahead."""
    pool, coming = ThreadPoolExecutor(threads, "mgc-prefetch"), deque[Future[Result]]()
    try:
        for item in items:
            coming.append(pool.submit(job, item))
            if len(coming) > MAX_PREFETCHED:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def prefetch(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, none of which may be None, made in order on another thread."""
    with closing(parallel_map(lambda source: next(source, None), repeat(iter(items)), threads=1)) as made:
        while (item := next(made)) is not None:
            yield item
