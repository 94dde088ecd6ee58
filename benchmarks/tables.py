"""Tables of figures, and the marks that tell a reader how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto


class Mark(Flag):
    """page.md says what each one means."""

    REAL = auto()
    SIMULATED = auto()
    LIVE = auto()
    WITH_HINDSIGHT = auto()
    FITTED = auto()
    LEFT_OUT = auto()

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


REAL, SIMULATED, LIVE, WITH_HINDSIGHT, FITTED, LEFT_OUT = Mark
OPPOSITES = (REAL, SIMULATED), (LIVE, WITH_HINDSIGHT), (FITTED, LEFT_OUT)


def markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in [header, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


@dataclass(frozen=True)
class Table:
    """It needs a mark of each pair of opposites. If it has both, its header or cells must say which holds where."""

    marks: Mark
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __post_init__(self) -> None:
        if {len(row) for row in self.rows} != {len(self.header)}:
            raise ValueError(f"the table needs rows of {len(self.header)} cells")
        text = markdown(self.header, self.rows).lower()
        for one, other in OPPOSITES:
            if not self.marks & (one | other):
                raise ValueError(f"the table must be marked {one.words} or {other.words}")
            if (one | other) in self.marks and not (one.words in text and other.words in text):
                raise ValueError(f"the table must say which figures are {one.words}, and which {other.words}")

    def __str__(self) -> str:
        marks = "; ".join(" and ".join(mark.words for mark in pair if mark in self.marks) for pair in OPPOSITES)
        return f"*{marks.capitalize()}.*\n\n{markdown(self.header, self.rows)}"


Part = str | Table  # what a benchmark's `measure` yields: a paragraph on its method, or its figures
