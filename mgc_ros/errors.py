"""The one exception that users are meant to see, and how a program reports it."""

import sys

BAD_INPUT = 2  # exit status


class InputError(ValueError):
    """A bad file, frame or setting. Its message is one line that names the cause and, where there is one, the cure."""


def refuse(error: InputError | OSError) -> int:
    """Print the cause in one line, and return the exit status."""
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    print("mgc:", " ".join(cause.splitlines()), file=sys.stderr)
    return BAD_INPUT
