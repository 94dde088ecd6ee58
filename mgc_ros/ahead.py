"""Let one stage work on the next frames while its consumer works on this one."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
AHEAD = 3  # items


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, none of which may be None, made in order on another thread."""
    pool, source = ThreadPoolExecutor(1, "mgc-ahead"), iter(items)
    try:
        coming = deque(pool.submit(next, source, None) for _ in range(AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, source, None))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
