"""Keeps MoveIt's planning scene in step with the map, over MoveIt's own topics and service."""

import threading
import time
from typing import TYPE_CHECKING, Any

from mgc_ros.messages.collision import collision_object, removal
from mgc_ros.nodes.clustering.planning_scene import PlanningScene
from mgc_ros.nodes.ros.message_types import moveit_types

if TYPE_CHECKING:
    from mgc_ros.nodes.clustering.node import ClusteringNode

BURST = 10  # messages: MoveIt's queue holds no more
REPLY_SECONDS = 0.5


class MoveItLink:
    """`namespace` is that of `move_group`."""

    def __init__(self, node: "ClusteringNode", namespace: str) -> None:
        self._node, self._types = node, moveit_types()
        prefix = "/" + f"{namespace.strip('/')}/".lstrip("/")
        self._scene = PlanningScene(node.get_namespace().strip("/").replace("/", "_") or "mgc")
        self.enabled = True  # while it is not, attachments are still followed
        self._lock = threading.Lock()
        self._objects = node.advertise(prefix + "collision_object", self._types.CollisionObject, depth=10 * BURST)
        attached = [self._types.AttachedCollisionObject]
        node.subscribe(prefix + "attached_collision_object", attached, self._on_attached, depth=10 * BURST)
        self._client: Any = node.create_client(self._types.GetPlanningScene, prefix + "get_planning_scene")
        self._listeners: set[bytes] = set()
        self._new_listener = False
        self._attachment_heard = 0.0  # seconds on the steady clock

    def update(self) -> None:
        if not self.enabled:
            return
        if not self._objects.has_subscribers:
            self._node.diagnostics.warn_throttled(
                f"nothing listens on {self._objects.topic}: start move_group, or set moveit_namespace to its namespace"
            )
            return
        if not self._ask():
            return
        instances, supports = self._node.memory.map.instances(ignored=True), self._node.memory.map.supports()
        listeners = {bytes(one.endpoint_gid) for one in self._objects.subscribers()}
        with self._lock:
            if self._new_listener:  # one round after it was discovered, by which time it is also connected
                self._scene.resend()
            self._new_listener, self._listeners = bool(listeners - self._listeners), listeners
            for name, thing in self._scene.changes(instances, supports, BURST):
                message = collision_object(self._types, name, thing) if thing else removal(self._types, name)
                self._objects.publish(message)

    def _ask(self) -> bool:
        """Ask MoveIt what it has, since attaching by its services shows on no topic. False if it is too busy."""
        if not self._client.service_is_ready():
            return True
        request, answered = self._types.GetPlanningScene.Request(), threading.Event()
        parts = request.components
        parts.components = parts.WORLD_OBJECT_NAMES | parts.ROBOT_STATE_ATTACHED_OBJECTS
        asked = time.monotonic()
        future = self._client.call_async(request)
        future.add_done_callback(lambda _: answered.set())
        if not answered.wait(REPLY_SECONDS):
            self._client.remove_pending_request(future)
            self._node.diagnostics.warn_throttled(
                "MoveIt does not answer get_planning_scene, so its scene is not updated"
            )
            return False
        scene = future.result().scene
        with self._lock:
            if asked < self._attachment_heard:  # the reply may be older than that news
                return False
            attached = {one.object.id: one.link_name for one in scene.robot_state.attached_collision_objects}
            self._scene.reconcile((one.id for one in scene.world.collision_objects), attached)
        return True

    def _on_attached(self, message: Any) -> None:
        with self._lock:
            self._attachment_heard = time.monotonic()
            if message.object.operation == self._types.CollisionObject.REMOVE:
                self._scene.detach(message.object.id, message.link_name)
            else:
                self._scene.attach(message.object.id, message.link_name)
