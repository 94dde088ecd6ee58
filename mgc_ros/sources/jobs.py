"""The interface of every reader: one job for each frame, so that a bad frame does not end the reading."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn, Protocol

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame


class FrameJob(NamedTuple):
    """A frame's name, and the function that decodes it or raises `InputError`."""

    name: str
    run: Callable[[], Frame]


class FrameJobs(Protocol):
    def __iter__(self) -> Iterator[FrameJob]: ...

    def __len__(self) -> int: ...


def failing(error: InputError) -> Callable[[], Frame]:
    """The function of a job whose frame is already known to be bad."""

    def run() -> NoReturn:
        raise error

    return run
