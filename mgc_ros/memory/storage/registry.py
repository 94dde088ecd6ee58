"""Which classes and kinds there are, what they are called, and what an old id stands for now."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.database import MemoryFile

NONE = -1  # `records.tracks.UNKNOWN`, whose module imports NumPy
LOOSE = NONE  # the row of `classes` that holds the views with no class


class Entry(NamedTuple):
    """A row of `classes` or of `kinds`."""

    name: str
    successor: int | None
    kind: int = NONE
    kind_pinned: bool = False
    spacing: float = 0.0


@dataclass(frozen=True)
class Register:
    """The classes, or the kinds. Those that share a name stay apart in the file, and are shown under the lowest id."""

    noun: str
    entries: dict[int, Entry] = field(default_factory=dict)

    @cached_property
    def living(self) -> list[int]:
        return sorted(item for item, entry in self.entries.items() if entry.successor is None and item != LOOSE)

    @cached_property
    def _first_named(self) -> dict[str, int]:
        return {name: item for item in reversed(self.living) if (name := self.entries[item].name)}

    @cached_property
    def members(self) -> dict[int, list[int]]:
        """Each id that users are shown, and the living ids that it stands for."""
        members = defaultdict(list)
        for item in self.living:
            members[self.shown(item)].append(item)
        return dict(members)

    def resolve(self, item: int) -> int:
        """The living id that this one has been merged into, or -1."""
        while item != NONE and item in self.entries:
            if (successor := self.entries[item].successor) is None:
                return item
            item = successor
        return NONE

    def require(self, item: int) -> int:
        if (found := self.resolve(item)) == NONE:
            forgotten = item != NONE and item in self.entries
            raise InputError(
                f"{self.noun} {item} has been forgotten" if forgotten else f"there is no {self.noun} {item}"
            )
        return found

    def name(self, item: int) -> str:
        item = self.resolve(item)
        return "" if item == NONE else self.entries[item].name

    def shown(self, item: int) -> int:
        return self._first_named.get(self.name(item), self.resolve(item))


@dataclass(frozen=True)
class Roster:
    classes: Register = field(default_factory=lambda: Register("class"))
    kinds: Register = field(default_factory=lambda: Register("kind"))

    @classmethod
    def read(cls, file: MemoryFile) -> "Roster":
        with file.reading():
            return cls().updated(file, changed_classes(file, since=-1))

    def updated(self, file: MemoryFile, changed: dict[int, Entry]) -> "Roster":
        kinds = {item: Entry(*rest) for item, *rest in file.rows("SELECT id, name, successor FROM kinds")}
        return Roster(Register("class", self.classes.entries | changed), Register("kind", kinds))

    def kind_of(self, class_id: int) -> int:
        class_id = self.classes.shown(class_id)
        return NONE if class_id == NONE else self.kinds.shown(self.classes.entries[class_id].kind)

    def listing(self, views: dict[int, int]) -> list[dict[str, Any]]:
        """A row for each class, given how many views each id holds."""
        former = defaultdict(list)
        for item in sorted(self.classes.entries):
            if (shown := self.classes.shown(item)) != item:
                former[shown].append(item)
        return [
            {
                "id": shown,
                "name": self.classes.name(shown),
                "views": sum(views.get(member, 0) for member in members),
                "kind": self.kind_of(shown),
                "kind_name": self.kinds.name(self.kind_of(shown)),
                "aliases": former[shown],
            }
            for shown, members in self.classes.members.items()
        ]


def changed_classes(file: MemoryFile, since: int) -> dict[int, Entry]:
    query = "SELECT id, name, successor, kind, kind_pinned, spacing FROM classes WHERE revision > ? ORDER BY id"
    return {item: Entry(*rest) for item, *rest in file.rows(query, since)}


def listing(file: MemoryFile) -> list[dict[str, Any]]:
    with file.reading():
        return Roster.read(file).listing(dict(file.rows("SELECT class, count(*) FROM views GROUP BY class")))
