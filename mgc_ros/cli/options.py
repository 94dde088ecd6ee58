"""Command-line options made from the settings' declarations. Read them back with `Group.pick(vars(args))`."""

import argparse
from typing import Any

from mgc_ros.support.settings import Settings


def numbers(text: str) -> tuple[float, ...]:
    """`1,2.5,3` as a tuple."""
    try:
        return tuple(float(word) for word in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers with commas between") from None


def add_settings(parser: argparse.ArgumentParser, *groups: type[Settings]) -> None:
    section = parser.add_argument_group("settings")
    for name, declared in {name: item for group in groups for name, item in group.declarations().items()}.items():
        default, shown = declared.default, str(declared.default)
        form: dict[str, Any]
        if isinstance(default, bool):
            form = {"action": argparse.BooleanOptionalAction}
        elif isinstance(default, tuple):
            form, shown = {"type": numbers, "metavar": "N,N,…"}, ",".join(f"{number:g}" for number in default)
        elif declared.choices:
            form = {"choices": declared.choices}
        else:
            form = {"type": type(default), "metavar": "TEXT" if isinstance(default, str) else "N"}
        text = f"{declared.help} (default: {f'{shown} {declared.unit}'.strip() or 'none'})"
        section.add_argument(f"--{name.replace('_', '-')}", default=default, help=text.replace("%", "%%"), **form)
