"""Put a second core to work on the next items, while their consumer works on this one."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import repeat
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
AHEAD = 6  # items: enough for the other threads to go on through a pause in this one
CORES = 2  # more threads would only queue for the interpreter's lock


def side_by_side(
    job: Callable[[Item], Result], items: Iterable[Item], threads: int = CORES
) -> Generator[Result, None, None]:
    """As `map`, with the jobs on other threads. The items are drawn on this one, and only a few ahead."""
    pool, coming = ThreadPoolExecutor(threads, "mgc-ahead"), deque[Future[Result]]()
    try:
        for item in items:
            coming.append(pool.submit(job, item))
            if len(coming) > AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, none of which may be None, made in order on another thread."""
    with closing(side_by_side(lambda source: next(source, None), repeat(iter(items)), threads=1)) as made:
        while (item := next(made)) is not None:
            yield item
