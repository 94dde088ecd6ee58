"""Settings are declared once; ROS parameters, command-line options and the reference table are made from that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from mgc_ros.errors import InputError

Value = TypeVar("Value", bool, int, float, str, tuple[float, ...])
SomeSettings = TypeVar("SomeSettings", bound="Settings")


@dataclass(frozen=True)
class Declaration:
    """What a setting means and which values it takes. Its type is that of its default."""

    default: Any
    help: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")
        if isinstance(self.default, tuple) and len(value) != len(self.default):
            raise InputError(f"{name} takes {len(self.default)} numbers, not {len(value)}")
        if self.limits:
            low, high = self.limits
            for number in value if isinstance(self.default, tuple) else (value,):
                if math.isnan(number) or not low <= number <= high:
                    raise InputError(f"{name} must be from {low} to {high}{self.unit and ' '}{self.unit}, not {number}")


def setting(
    default: Value, help: str, unit: str = "", limits: tuple[float, float] | None = None, choices: tuple[str, ...] = ()
) -> Value:
    """Declare a field of a `Settings` dataclass."""
    return field(default=default, metadata={"declaration": Declaration(default, help, unit, limits, choices)})


@dataclass(frozen=True)
class Settings:
    """Base of every group of settings. A value outside its declaration raises `InputError`."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            declaration.check(name, getattr(self, name))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {item.name: item.metadata["declaration"] for item in fields(cls)}

    @classmethod
    def pick(cls: type[SomeSettings], values: Mapping[str, Any]) -> SomeSettings:
        """Build this group from those of `values` that belong to it."""
        own = {name: values[name] for name in cls.declarations() if name in values}
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in own.items()})


@dataclass(frozen=True)
class StageSettings(Settings):
    """What all stages share. Every other name is unique across the stages, since `mgc run` takes them all."""

    method: str = setting("default", "`published` runs the papers' algorithms", choices=("default", "published"))
    seed: int = setting(0, "Seed of every random choice", limits=(0, 2**31 - 1))
