"""The entry point of a node's process: the set-up that must come before NumPy and ROS are imported."""

import gc
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from mgc_ros.errors import InputError, refuse, ros_wording
from mgc_ros.nodes.ros.availability import require_libraries, require_ros
from mgc_ros.support.process_tuning import ONE_THREAD, hide_module


def run_nodes(
    names: Sequence[str], arguments: Sequence[str], defaults: Mapping[str, Any], namespace: str | None = None
) -> None:
    """Run the named nodes until a signal comes or one fails, and end the process."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: os._exit(0))  # until ROS has started, there is nothing to clean up
    os.environ.update(ONE_THREAD | os.environ)
    gc.disable()  # until a stage is ready: imports create many objects but almost no garbage
    hide_module("coverage")  # Numba would import it: 4 MB
    require_libraries()
    require_ros()
    node_classes = [getattr(import_module(f"mgc_ros.nodes.{name}.node"), f"{name.title()}Node") for name in names]
    from mgc_ros.nodes.process.lifecycle import run

    with ros_wording():
        run(node_classes, arguments, defaults, namespace)


def main_of(name: str) -> None:
    """Run one node with the command line's ROS arguments."""
    try:
        run_nodes([name], sys.argv[1:], {})
    except (InputError, OSError) as error:
        sys.exit(refuse(error))
