"""Record in each form what the person saw of a class, so that an edit is refused if the class is no longer that.

Learning adds and thins views all the time, and neither makes a page out of date. A merge, a split, a move or another
name does, whether by learning, by a command or in another page.
"""

import zlib
from dataclasses import dataclass

from mgc_ros.errors import InputError


class OutOfDate(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has changed since it was shown, so nothing was done. Look again")


@dataclass(frozen=True)
class Stamp:
    class_id: int
    checksum: int  # of its name, the ids merged into it, whether it is ignored, and which file it is in
    next_view: int  # views from this id on were learned later
    views: tuple[int, ...]

    @classmethod
    def parse(cls, text: str) -> "Stamp":
        try:
            class_id, checksum, next_view, *views = map(int, text.split("."))
        except ValueError:
            raise InputError("the form does not say which class was shown") from None
        return cls(class_id, checksum, next_view, tuple(views))

    def __str__(self) -> str:
        return ".".join(map(str, (self.class_id, self.checksum, self.next_view, *self.views)))


def checksum(*facts: object) -> int:
    return zlib.crc32(repr(facts).encode())
