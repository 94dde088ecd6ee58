"""Find instances by the name of a class or a kind. The map, `mgc where` and the ROS client share these rules."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from mgc_ros.errors import InputError
from mgc_ros.records.instances import GONE, Instance

SUGGESTIONS = 3


class UnknownName(InputError):
    """No class or kind has this name. `nearest` lists the names that are most like it."""

    def __init__(self, name: str, known: Iterable[str]) -> None:
        by_key = {key_of(other): other for other in known if other}
        holding = [key for key in sorted(by_key, key=len) if key_of(name) in key or key in key_of(name)]
        nearest = dict.fromkeys(holding + get_close_matches(key_of(name), by_key, SUGGESTIONS, cutoff=0))
        self.nearest = [by_key[key] for key in nearest][:SUGGESTIONS]
        hint = f"the nearest names are {', '.join(map(repr, self.nearest))}" if by_key else "nothing has a name yet"
        super().__init__(f"no class or kind is named {name!r}: {hint}")


def key_of(name: str) -> str:
    """People type a name with other capitals and spaces than it was given with."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").casefold().split())


def meant(name: str, known: Iterable[str]) -> set[str]:
    """The known names that `name` stands for: itself if it is one, else those that are only typed otherwise."""
    known, key = set(filter(None, known)), key_of(name)
    return {name} if name in known else {other for other in known if key_of(other) == key}


def class_number(name: str | int) -> int | None:
    """The class id that `name` spells, if any."""
    return int(name) if str(name).strip().isdecimal() else None


def ranked(instances: Iterable[Instance], gone: bool = False) -> list[Instance]:
    """The highest score first, and among equals the one seen last."""
    return sorted((it for it in instances if gone or it.state != GONE), key=lambda it: (-it.score, it.age, it.id))


def find(
    instances: Iterable[Instance], name: str | int, known_names: Iterable[str] = (), gone: bool = False
) -> list[Instance]:
    """The instances of a class or a kind, the best first.

    Args:
        name: A class's or a kind's name, or a class's id.
        known_names: The names of classes and kinds that may have no instance.
        gone: Also give those that are gone.

    Raises:
        UnknownName: Nothing has this name.
    """
    instances = list(instances)
    known = {*known_names, *(it.name for it in instances), *(it.kind_name for it in instances)}
    if isinstance(name, str) and (names := meant(name, known)):
        return ranked((it for it in instances if it.name in names or it.kind_name in names), gone)
    if (number := class_number(name)) is None:
        raise UnknownName(str(name), known)
    return ranked((it for it in instances if it.class_id == number), gone)
