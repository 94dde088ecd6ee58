"""The parameters `name.<class id>` and `kind_name.<kind id>`, which stand for the names in the memory."""

import re
from typing import TYPE_CHECKING, Any

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.registry import Roster

if TYPE_CHECKING:
    from mgc_ros.memory.memory import Memory

NAMING = re.compile(r"(name|kind_name)\.(\d{1,18})")


def set_name(memory: "Memory", parameter: str, text: Any) -> None:
    naming = NAMING.fullmatch(parameter)
    if not naming:
        raise InputError(f"there is no parameter {parameter}; a class is named by name.<class id>")
    if not isinstance(text, str | None):
        raise InputError(f"a name must be text, not {text!r}; put it in quotes")
    (memory.name if naming[1] == "name" else memory.name_kind)(int(naming[2]), text or "")


def name_parameters(roster: Roster) -> dict[str, str]:
    """Of all ids that have a name, merged ones included."""
    return {
        f"{prefix}.{item}": text
        for prefix, register in (("name", roster.classes), ("kind_name", roster.kinds))
        for item in register.entries
        if (text := register.name(item))
    }
