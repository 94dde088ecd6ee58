"""The life of a process that holds nodes, from ROS's start to a clean end on Ctrl-C."""

import ctypes
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from threadpoolctl import threadpool_limits

from mgc_ros.cli.main import refuse
from mgc_ros.errors import InputError
from mgc_ros.nodes.transport import large_messages

LAST_JOB = 3.0  # seconds that a worker is given to end; `ros2 launch` itself waits five
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
SWITCH_INTERVAL = 0.001  # seconds; at Python's usual five, every message would wait that long for a busy worker


@contextmanager
def ros(arguments: Sequence[str], segment_size: int) -> Iterator[threading.Event]:
    """ROS, started and shut down. The event is set by Ctrl-C or SIGTERM.

    rclpy's own signal handlers would shut ROS down under a worker that is still publishing.
    """
    stop = threading.Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with large_messages(segment_size):
            try:
                rclpy.init(args=["mgc", *arguments], signal_handler_options=SignalHandlerOptions.NO)
            except Exception as error:  # rclpy's errors for bad arguments share no narrower class
                raise InputError(f"ROS could not start: {error}") from error
            yield stop
    finally:
        rclpy.try_shutdown()
        for number, handler in before.items():
            # A second signal, such as the one that `ros2 launch` adds to the terminal's, must not spoil the exit.
            signal.signal(number, signal.SIG_IGN if stop.is_set() else handler)


def run(
    kinds: Sequence[Any], arguments: Sequence[str], defaults: Mapping[str, Any], namespace: str | None = None
) -> None:
    """Run a node of each kind until a signal comes or one fails to start, and end the process."""
    _use_one_core_each()
    _keep_freed_images()
    nodes = []
    with ros(arguments, max(kind.segment_size for kind in kinds)) as stop:
        executor = SingleThreadedExecutor()
        try:
            for kind in kinds:
                nodes.append(kind(defaults, namespace))
                executor.add_node(nodes[-1])
            logging.getLogger("mgc_ros").addHandler(_ToRos(nodes[-1]))
            for node in nodes:
                node.start()
            while not stop.is_set() and not any(node.failure for node in nodes):
                nodes[0].attempt(executor.spin_once)  # rclpy raises if a message's text is not UTF-8
        finally:
            stuck = [node for node in nodes if not node.finish(LAST_JOB)]
    status = max((_report(node.failure) for node in nodes if node.failure), default=0)
    if stuck:  # a thread is still compiling, and would crash if the interpreter were taken apart under it
        os._exit(status)
    sys.exit(status)


def main_of(kind: Any) -> None:
    """The executable of one node."""
    try:
        run([kind], sys.argv[1:], {})
    except (InputError, OSError) as error:
        sys.exit(refuse(error))


def _report(error: Exception) -> int:
    """Print what kept a node from starting, and return the exit status."""
    if not isinstance(error, InputError | OSError):
        traceback.print_exception(error)
        return 1
    return refuse(error)


def _use_one_core_each() -> None:
    """The nodes already run side by side; thread pools inside them would only fight over the cores."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # for libraries that load later
    threadpool_limits(1)
    cv2.setNumThreads(1)
    sys.setswitchinterval(SWITCH_INTERVAL)


def _keep_freed_images() -> None:
    """glibc hands a freed image back to the kernel, and the next frame then pays hundreds of page faults for it."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it allows
        mallopt(M_TRIM_THRESHOLD, 64 * 2**20)


class _ToRos(logging.Handler):
    """Carries the stages' warnings into the ROS log."""

    def __init__(self, node: Any) -> None:
        super().__init__(logging.WARNING)
        self._node = node

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Exception):  # ROS may have shut down
            self._node.health.complain(record.getMessage())
