"""The thread that takes a node's messages and keeps its time."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from mgc_ros.support.stamps import SECOND

TICK_SECONDS = 0.5  # seconds


class SubscriptionThread(CallbackGroup):
    """Serves the subscriptions of this group, and between their messages calls `tick`, which alone may change them.

    rclpy's executor gathers every entity of a node anew for each message, which took a sixth of all the nodes' time.
    This waits on the subscriptions alone, in the way of `rclpy.wait_for_message`. `run_guarded` runs each job.
    """

    def __init__(self, node: Node, tick: Callable[[], None], run_guarded: Callable[..., None]) -> None:
        super().__init__()
        self._node, self._tick, self._run_guarded = node, tick, run_guarded
        self._stopping = False
        self._wake_up: Any = node.create_guard_condition(lambda: None, self)
        self._thread = threading.Thread(target=self._run, name=f"{node.get_name()} intake", daemon=True)

    def can_execute(self, entity: Any) -> bool:
        """Never by the executor."""
        return False

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake_up.trigger()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._stopping:
            self._serve(until=time.monotonic() + TICK_SECONDS)
            if not self._stopping:
                self._run_guarded(self._tick)

    def _serve(self, until: float) -> None:
        ours: dict[int, Any] = {
            one.handle.pointer: one for one in self._node.subscriptions if one.callback_group is self
        }
        context: Any = self._node.context
        wait_set = rclpy_implementation.WaitSet(len(ours), 1, 0, 0, 0, 0, context.handle)
        while not self._stopping and (left := until - time.monotonic()) > 0:
            wait_set.clear_entities()
            wait_set.add_guard_condition(self._wake_up.handle)
            for subscription in ours.values():
                wait_set.add_subscription(subscription.handle)
            wait_set.wait(int(left * SECOND))
            ready = wait_set.get_ready_entities("subscription")
            for pointer, subscription in ours.items():
                if pointer in ready:
                    self._run_guarded(_take, subscription)  # rclpy raises if a message's text is not UTF-8


def _take(subscription: Any) -> None:
    if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
        subscription.callback(taken[0])
