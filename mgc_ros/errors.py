"""The one exception that users are meant to see, and how a program reports it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

BAD_INPUT = 2  # exit status
_IN_A_NODE = ContextVar("in_a_node", default=False)


class InputError(ValueError):
    """A bad file, frame or setting. Its message is one line that names the cause and, where there is one, the cure."""


def option(name: str, value: str | bool = "") -> str:
    """A setting as the reader of a message would type it: `--max-skew 0.1`, or in a node's log `max_skew:=0.1`."""
    if _IN_A_NODE.get():
        return f"{name}:={str(value).lower() if isinstance(value, bool) else value}"
    dashed = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{dashed}" if value else f"--no-{dashed}"
    return f"--{dashed} {value}".rstrip()


@contextmanager
def ros_wording() -> Iterator[None]:
    """Within this block, and on this thread alone, `option` writes settings as ROS parameters."""
    before = _IN_A_NODE.set(True)
    try:
        yield
    finally:
        _IN_A_NODE.reset(before)


def refuse(error: InputError | OSError) -> int:
    """Print the cause in one line, and return the exit status."""
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    print("mgc:", " ".join(cause.splitlines()), file=sys.stderr)
    return BAD_INPUT
