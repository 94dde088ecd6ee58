"""The parameters `name.<class id>` and `kind_name.<kind id>`, which stand for the names in the memory."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mgc_ros.errors import InputError

if TYPE_CHECKING:
    from mgc_ros.memory.memory import Memory

NAME_PARAMETER = re.compile(r"(name|kind_name)\.(\d{1,18})")


def set_name(memory: "Memory", parameter: str, text: Any) -> None:
    naming = NAME_PARAMETER.fullmatch(parameter)
    if not naming:
        raise InputError(f"there is no parameter {parameter}; a class is named by name.<class id>")
    if not isinstance(text, str | None):
        raise InputError(f"a name must be text, not {text!r}; put it in quotes")
    (memory.name if naming[1] == "name" else memory.name_kind)(int(naming[2]), text or "")


def name_parameters(class_names: Mapping[int, str], kind_names: Mapping[int, str]) -> dict[str, str]:
    """The parameters that stand for these names, which are given by id."""
    groups = ("name", class_names), ("kind_name", kind_names)
    return {f"{prefix}.{item}": text for prefix, names in groups for item, text in names.items()}
