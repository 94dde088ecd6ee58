"""The `mgc` command: runs the chosen subcommand, and turns bad input into one line and exit status 2."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from mgc_ros import __version__
from mgc_ros.errors import InputError, refuse
from mgc_ros.support.process_tuning import keep_freed_images

# Each is a module of `commands` with `configure(parser)` and `run(args)`. Only the chosen one is imported,
# and it leaves its slow imports to `run`, so that help and a wrong option are answered at once.
COMMANDS = {
    "doctor": "check the install and the camera, and print the command that starts the nodes",
    "demo": "send a simulated table through the four ROS nodes, and write a report",
    "live": "run the four ROS nodes in one process",
    "play": "publish a recording on the input topics, as a driver would",
    "run": "find, track and classify the objects in a recording",
    "segment": "write a label image for each frame of a recording",
    "discover": "sort pictures of single objects into classes, views and kinds",
    "cluster": "cluster the rows of a table, or the frames of a video",
    "evaluate": "score a run against true boxes, or measure discovery on labelled crops",
    "track": "follow one box through a video",
    "learn": "learn a detector and its view clusters from one box in a video",
    "detect": "find a learned object and its view in a video",
    "where": "print where the things with a name are, from the object map",
    "teach": "name and correct the classes of a memory in a browser",
    "memory": "list, name, correct, import or export the classes of a memory, and undo edits",
}
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="mgc", description="Discover objects with an RGB-D camera, with no labels.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name in words[:1]:
            module = import_module(f"mgc_ros.cli.commands.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be valid text
    logging.basicConfig(format="mgc: %(message)s")
    logging.getLogger("mgc_ros").setLevel(logging.INFO if sys.stderr.isatty() else logging.NOTSET)
    try:
        args = parse(sys.argv[1:] if words is None else words)
        keep_freed_images()
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_PIPE_CLOSED
    except (InputError, OSError) as error:
        return refuse(error)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return 0
