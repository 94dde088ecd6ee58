"""Serve slow Trigger services on threads of their own, so that they hold up neither callbacks nor frames."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from mgc_ros.errors import ros_wording
from mgc_ros.nodes.base.stage_node import StageNode


def serve(node: StageNode, name: str, job: Callable[[], str]) -> None:
    """A Trigger service. Its reply has the job's result, or with `success` false what went wrong."""

    @ros_wording()
    def work(done: Future) -> None:
        try:
            done.set_result((True, job()))
        except Exception as error:
            done.set_result((False, str(error)))

    async def answer(_request: Any, response: Any) -> Any:
        done: Future = Future(executor=node.executor)
        done.add_done_callback(lambda _: None)  # scheduling it wakes the executor
        threading.Thread(target=work, args=(done,), name=name, daemon=True).start()
        reply: Any = await done
        response.success, response.message = reply
        return response

    # In the node's default group, a call that waits would hold up all others.
    node.create_service(Trigger, name, answer, callback_group=ReentrantCallbackGroup())
