"""The first steps of a process that holds nodes, which must come before NumPy and ROS are imported."""

import gc
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from mgc_ros.errors import InputError, refuse
from mgc_ros.nodes.ros.availability import require_ros
from mgc_ros.support.process_tuning import ONE_THREAD


def run_nodes(
    names: Sequence[str], arguments: Sequence[str], defaults: Mapping[str, Any], namespace: str | None = None
) -> None:
    """Run the named nodes until a signal comes or one fails to start, and end the process."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: os._exit(0))  # until ROS has started, there is nothing to put away
    os.environ.update(ONE_THREAD | os.environ)
    gc.disable()  # until a stage is ready: imports make many objects, and next to no garbage
    require_ros()
    kinds = [getattr(import_module(f"mgc_ros.nodes.{name}.node"), f"{name.title()}Node") for name in names]
    from mgc_ros.nodes.process.lifecycle import run

    run(kinds, arguments, defaults, namespace)


def main_of(name: str) -> None:
    """The executable of one node."""
    try:
        run_nodes([name], sys.argv[1:], {})
    except (InputError, OSError) as error:
        sys.exit(refuse(error))
