"""Which classes and kinds there are, what they are called, which are apart, and what an old id stands for now."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.records import UNKNOWN

IGNORED, SUSPECT, UNDONE = "ignored", "suspect", "undone"  # the flags of a class, see format_2.sql


class IdEntry(NamedTuple):
    """A row of `classes` or of `kinds`."""

    name: str
    successor: int | None
    kind: int = UNKNOWN
    kind_pinned: bool = False
    spacing: float = 0.0
    ignored: bool = False
    suspect: bool = False
    undone: bool = False


@dataclass(frozen=True)
class IdTable:
    """The classes, or the kinds. Those that share a name stay apart in the file, and are shown under the lowest id."""

    noun: str
    entries: dict[int, IdEntry] = field(default_factory=dict)
    _shown: dict[int, int] = field(default_factory=dict, init=False, repr=False, compare=False)  # answers so far

    @cached_property
    def living(self) -> list[int]:
        return sorted(item for item, entry in self.entries.items() if entry.successor is None and item != UNKNOWN)

    @cached_property
    def _first_named(self) -> dict[str, int]:
        return {name: item for item in reversed(self.living) if (name := self.entries[item].name)}

    @cached_property
    def members(self) -> dict[int, list[int]]:
        """Each id that users are shown, and the living ids that it stands for."""
        members = defaultdict(list)
        for item in self.living:
            members[self.display_id(item)].append(item)
        return dict(members)

    @cached_property
    def names(self) -> dict[int, str]:
        """The name of each id that has one, merged ids included."""
        return {item: name for item in self.entries if (name := self.name(item))}

    @cached_property
    def display_names(self) -> dict[int, str]:
        """The name of each id that users are shown, empty if it has none."""
        return {item: self.name(item) for item in self.members}

    def resolve(self, item: int) -> int:
        """The living id that this one has been merged into, or -1."""
        while item != UNKNOWN and item in self.entries:
            if (successor := self.entries[item].successor) is None:
                return item
            item = successor
        return UNKNOWN

    def merged_into(self, item: int) -> list[int]:
        """This id, and every id that has been merged into it, directly or through another."""
        return [item, *(older for child in self._merged_directly[item] for older in self.merged_into(child))]

    @cached_property
    def _merged_directly(self) -> dict[int | None, list[int]]:
        merged = defaultdict(list)
        for item, entry in self.entries.items():
            merged[entry.successor].append(item)
        return merged

    def require(self, item: int) -> int:
        if (found := self.resolve(item)) == UNKNOWN:
            forgotten = item != UNKNOWN and item in self.entries
            raise InputError(
                f"{self.noun} {item} has been forgotten" if forgotten else f"there is no {self.noun} {item}"
            )
        return found

    def name(self, item: int) -> str:
        item = self.resolve(item)
        return "" if item == UNKNOWN else self.entries[item].name

    def namesakes(self, item: int) -> list[int]:
        """The living ids that read as one with this one, itself included."""
        return self.members[self.display_id(item)]

    def display_id(self, item: int) -> int:
        if (shown := self._shown.get(item)) is None:
            shown = self._shown[item] = self._first_named.get(self.name(item), self.resolve(item))
        return shown


@dataclass(frozen=True)
class Registry:
    """The ids and names of all classes and kinds. The entry of class `UNKNOWN` stands for the views with no class."""

    classes: IdTable = field(default_factory=lambda: IdTable("class"))
    kinds: IdTable = field(default_factory=lambda: IdTable("kind"))
    apart: tuple[tuple[int, int], ...] = ()  # pairs of classes, by the ids that they had when a person said so

    @classmethod
    def read(cls, file: MemoryFile) -> "Registry":
        with file.reading():
            return cls().updated(file, changed_classes(file, since=-1))

    def updated(self, file: MemoryFile, changed: dict[int, IdEntry]) -> "Registry":
        kinds = {item: IdEntry(*rest) for item, *rest in file.rows("SELECT id, name, successor FROM kinds")}
        apart = tuple(file.rows("SELECT class, other FROM apart"))
        if changed.items() <= self.classes.entries.items() and (kinds, apart) == (self.kinds.entries, self.apart):
            return self  # with all that it has worked out
        return Registry(IdTable("class", self.classes.entries | changed), IdTable("kind", kinds), apart)

    @cached_property
    def _shown_apart(self) -> set[frozenset[int]]:
        return {frozenset(map(self.classes.display_id, pair)) for pair in self.apart}

    def are_said_apart(self, one: int, other: int) -> bool:
        """Whether a person has said so, or has split them. Their names do not count."""
        return frozenset(map(self.classes.display_id, (one, other))) in self._shown_apart

    def are_apart(self, one: int, other: int) -> bool:
        """Whether a person has told these classes apart: by saying so, by a split, or by giving them two names."""
        pair = frozenset(map(self.classes.display_id, (one, other)))
        return len(pair - {UNKNOWN}) == 2 and (pair in self._shown_apart or all(map(self.classes.name, pair)))

    @cached_property
    def names(self) -> tuple[dict[int, str], dict[int, str]]:
        return self.classes.names, self.kinds.names

    def kind_of(self, class_id: int) -> int:
        class_id = self.classes.display_id(class_id)
        return UNKNOWN if class_id == UNKNOWN else self.kinds.display_id(self.classes.entries[class_id].kind)

    def listing(self, views: dict[int, int]) -> list[dict[str, Any]]:
        """A row for each class, given how many views each id holds."""
        former = defaultdict(list)
        for item in sorted(self.classes.entries):
            if (shown := self.classes.display_id(item)) != item and not self.classes.entries[item].undone:
                former[shown].append(item)
        return [
            {
                "id": shown,
                "name": self.classes.name(shown),
                "views": sum(views.get(member, 0) for member in members),
                "kind": self.kind_of(shown),
                "kind_name": self.kinds.name(self.kind_of(shown)),
                "aliases": former[shown],
                "ignored": bool(self.classes.entries[shown].ignored),
                "suspect": any(self.classes.entries[member].suspect for member in members),
            }
            for shown, members in self.classes.members.items()
        ]


def changed_classes(file: MemoryFile, since: int) -> dict[int, IdEntry]:
    flags = ", ".join(
        f"EXISTS (SELECT 1 FROM flags WHERE class = id AND flag = '{flag}')" for flag in (IGNORED, SUSPECT, UNDONE)
    )
    query = (
        f"SELECT id, name, successor, kind, kind_pinned, spacing, {flags} FROM classes WHERE revision > ? ORDER BY id"
    )
    return {item: IdEntry(*rest) for item, *rest in file.rows(query, since)}


def listing(file: MemoryFile) -> list[dict[str, Any]]:
    with file.reading():
        return Registry.read(file).listing(dict(file.rows("SELECT class, count(*) FROM views GROUP BY class")))
