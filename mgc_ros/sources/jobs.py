"""What each reader gives: one job for each frame, so that a bad frame does not end the reading."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn, Protocol

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame


class Job(NamedTuple):
    name: str
    run: Callable[[], Frame]


class Jobs(Protocol):
    def __iter__(self) -> Iterator[Job]: ...

    def __len__(self) -> int: ...


def failing(error: InputError) -> Callable[[], Frame]:
    def run() -> NoReturn:
        raise error

    return run
