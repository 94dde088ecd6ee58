"""`mgc where`: print where the things of a class or a kind are, from the map in a memory's file."""

import argparse
import json
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.nodes.settings import ClusteringNodeSettings

if TYPE_CHECKING:
    from mgc_ros.records.instances import Instance

EXIT_NONE = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the name of a class or a kind, or a class's id")
    parser.add_argument("--memory", type=Path, metavar="FILE", help="default: the one that the nodes keep")
    parser.add_argument("--json", action="store_true", help="as a JSON list, with the columns of instances.csv")


def run(args: argparse.Namespace) -> None:
    from mgc_ros.cli.instances_csv import values_of
    from mgc_ros.memory.storage.map.map_rows import read_instances
    from mgc_ros.records.instances import GONE
    from mgc_ros.records.naming import UnknownName

    with closing(MemoryFile(args.memory or ClusteringNodeSettings().path(False))) as file:
        try:
            instances = read_instances(file, name=args.name)
        except UnknownName as error:
            _none(args, str(error))
    if not instances:
        _none(args, f"{args.name!r} is known, but has no place in the map yet")
    if not (present := [it for it in instances if it.state != GONE]):
        last = instances[0]
        _none(args, f"{args.name!r} is gone: it was last seen {_ago(last)} {_place(last)}, which has been seen empty")
    print(json.dumps(list(map(values_of, present))) if args.json else "\n".join(map(_line, present)))
    if not all(it.located for it in present):
        print(
            "mgc: a place with score 0 is in a frame that may have moved or restarted since. "
            "Places last only in a fixed frame such as `map`: see --fixed-frame",
            file=sys.stderr,
        )


def _none(args: argparse.Namespace, why: str) -> NoReturn:
    if args.json:
        print("[]")
    print("mgc:", why, file=sys.stderr)
    sys.exit(EXIT_NONE)


def _line(it: "Instance") -> str:
    sides = " x ".join(f"{100 * side:.1f}" for side in it.size)
    called = it.name or f"class {it.class_id}"
    return f"{called}, instance {it.id}: {_place(it)}; {sides} cm; {it.state}, seen {_ago(it)}; score {it.score:.2f}"


def _place(it: "Instance") -> str:
    return f"at {', '.join(f'{number:.3f}' for number in it.position)} m in {it.frame_id}"


def _ago(it: "Instance") -> str:
    return f"{it.age:.1f} s ago" if it.age < 60 else f"{timedelta(seconds=round(it.age))} ago"
