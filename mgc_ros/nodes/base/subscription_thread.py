"""The thread that receives a node's messages, and calls its periodic checks."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from mgc_ros.support.stamps import SECOND

TICK_SECONDS = 0.5


class SubscriptionThread(CallbackGroup):
    """A callback group whose subscriptions are served by a thread of its own, in place of rclpy's executor.

    The executor collects every entity of a node again for each message, which costs a sixth of the nodes' CPU time.
    This thread waits on the subscriptions alone, as `rclpy.wait_for_message` does. It calls `tick` every
    `TICK_SECONDS`; once it runs, only `tick` may add or remove subscriptions. Every callback goes through
    `run_guarded`. Any other error ends the thread and goes to `on_failure`, since the node is deaf from then on.
    """

    def __init__(
        self,
        node: Node,
        tick: Callable[[], None],
        run_guarded: Callable[..., None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        super().__init__()
        self._node, self._tick, self._run_guarded, self._on_failure = node, tick, run_guarded, on_failure
        self._stopping = False
        self._wake_up: Any = node.create_guard_condition(lambda: None, self)
        self._thread = threading.Thread(target=self._run, name=f"{node.get_name()} subscriptions", daemon=True)

    def can_execute(self, entity: Any) -> bool:
        """Keep the executor from running this group's callbacks."""
        return False

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake_up.trigger()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stopping:
                self._serve(until=time.monotonic() + TICK_SECONDS)
                if not self._stopping:
                    self._run_guarded(self._tick)
        except Exception as error:
            self._on_failure(error)

    def _serve(self, until: float) -> None:
        subscriptions: dict[int, Any] = {
            one.handle.pointer: one for one in self._node.subscriptions if one.callback_group is self
        }
        context: Any = self._node.context
        wait_set = rclpy_implementation.WaitSet(len(subscriptions), 1, 0, 0, 0, 0, context.handle)
        while not self._stopping and (left := until - time.monotonic()) > 0:
            wait_set.clear_entities()
            wait_set.add_guard_condition(self._wake_up.handle)
            for subscription in subscriptions.values():
                wait_set.add_subscription(subscription.handle)
            wait_set.wait(int(left * SECOND))
            ready = wait_set.get_ready_entities("subscription")
            for pointer, subscription in subscriptions.items():
                if pointer in ready:
                    self._run_guarded(_take, subscription)  # rclpy raises if a message's text is not UTF-8


def _take(subscription: Any) -> None:
    if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
        subscription.callback(taken[0])
