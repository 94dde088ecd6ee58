"""Starts ROS, spins a process's nodes, and shuts them down cleanly on Ctrl-C."""

import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from mgc_ros.errors import InputError, refuse
from mgc_ros.nodes.base.subscription_thread import TICK_SECONDS
from mgc_ros.nodes.parameter_check import check_parameters
from mgc_ros.nodes.process.parent import stop_with_parent
from mgc_ros.nodes.ros.dds import dds_profile, ignored_localhost_setting
from mgc_ros.support import compilation, process_tuning

STOP_TIMEOUT_SECONDS = 3.0  # for a worker to finish its job; `ros2 launch` itself waits five
RELEASE_PERIOD_SECONDS = 3.0  # between returns of freed memory to the system, each of which slows the next frame
SWITCH_INTERVAL_SECONDS = 0.0003  # between threads; at Python's 0.005, each message would wait for a busy worker


@contextmanager
def ros(arguments: Sequence[str]) -> Iterator[threading.Event]:
    """Start ROS for the length of the block. Gives an event that is set by Ctrl-C, SIGTERM or the end of the launch.

    rclpy's own signal handlers are not used, since they would shut ROS down while a worker is still publishing.
    """
    process_tuning.hide_module("rosidl_generator_py.generate_py_impl")  # loading message types would import it: 4 MB
    try:
        rclpy.init(args=["mgc", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rclpy's errors for bad arguments share no narrower class
        raise InputError(f"ROS could not start: {error}") from error
    stop = threading.Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    stop_with_parent(stop)
    try:
        yield stop
    finally:
        rclpy.try_shutdown()
        for number, handler in before.items():
            # A second signal, such as the one that `ros2 launch` adds to the terminal's, must not spoil the exit.
            signal.signal(number, signal.SIG_IGN if stop.is_set() else handler)


def run(
    node_classes: Sequence[Any], arguments: Sequence[str], defaults: Mapping[str, Any], namespace: str | None
) -> None:
    """Run a node of each class until a signal comes or one fails, and end the process."""
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    process_tuning.keep_freed_images()
    process_tuning.share_one_heap()
    with process_tuning.no_thread_pools(), ros(arguments) as stop:
        with dds_profile(max(node_class.segment_size for node_class in node_classes)):
            nodes = [node_class(defaults, namespace) for node_class in node_classes]
        for node in nodes:
            for warning in check_parameters(arguments, node.stage_name, node.get_fully_qualified_name()):
                node.get_logger().warning(warning)
        if warning := ignored_localhost_setting():
            nodes[0].get_logger().warning(warning)
        logging.getLogger("mgc_ros").addHandler(_RosLogHandler(nodes[-1]))
        from mgc_ros.support.compilation import loading  # it imports Numba; DDS discovery goes on meanwhile

        loading.load_lightly()
        logging.getLogger(compilation.__name__).setLevel(logging.INFO)
        try:
            _spin(nodes, stop)
        finally:
            stuck = [node for node in nodes if not node.finish(STOP_TIMEOUT_SECONDS)]
    status = max((_report(node.failure) for node in nodes if node.failure), default=0)
    if stuck:  # a thread is still compiling, and would crash if the interpreter shut down normally
        os._exit(status)
    sys.exit(status)


def _spin(nodes: Sequence[Any], stop: threading.Event) -> None:
    executor, released = SingleThreadedExecutor(), time.monotonic()
    for node in nodes:
        executor.add_node(node)
        node.start()
    while not stop.is_set() and not any(node.failure for node in nodes):
        nodes[0].run_guarded(executor.spin_once, TICK_SECONDS)  # rclpy raises if a message's text is not UTF-8
        if time.monotonic() - released > RELEASE_PERIOD_SECONDS:
            process_tuning.release_freed_memory()
            released = time.monotonic()


def _report(error: Exception) -> int:
    """Print why a node failed, and return the exit status."""
    if not isinstance(error, InputError | OSError):
        traceback.print_exception(error)
        return 1
    return refuse(error)


class _RosLogHandler(logging.Handler):
    """Forwards the stages' Python log to the ROS log."""

    def __init__(self, node: Any) -> None:
        super().__init__()
        self._node = node

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Exception):  # ROS may have shut down
            if record.levelno < logging.WARNING:
                self._node.get_logger().info(record.getMessage())
            else:
                self._node.diagnostics.warn_throttled(record.getMessage())
