"""A real ROS node from which tests publish, listen and call, with time-outs long enough for a busy machine."""

import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from mgc_ros.messages.basic import rows_of
from mgc_ros.messages.frames import camera_messages
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.sources.simulator import scenarios
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND, stamp_of

TIMEOUT_SECONDS = 240  # seconds: long enough for the nodes to compile on a busy machine
OBJECTS = 4


def until(condition, meanwhile=None, period=0.02):
    """The first true value of `condition`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        if meanwhile:
            meanwhile()
        time.sleep(period)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@cache
def table(seed=1, objects=OBJECTS):
    """A few shots of still things, which differ by their noise."""
    return list(scenarios.random_table(seed, objects, frames=4, gap=0.08, moving=False))


@contextmanager
def spinning(*nodes):
    executor, done = SingleThreadedExecutor(), threading.Event()
    for node in nodes:
        executor.add_node(node)

    def spin():
        while not done.is_set():
            executor.spin_once(0.05)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for node in nodes:
            executor.remove_node(node)
            node.destroy_node()


@contextmanager
def running(*nodes):
    """Our nodes in this process, which is quicker where a test does not need them apart."""
    with spinning(*nodes):
        for node in nodes:
            node.start()
        try:
            until(lambda: all(node.ready or node.failure for node in nodes))
            assert not any(node.failure for node in nodes)
            yield
        finally:
            for node in nodes:
                node.finish(TIMEOUT_SECONDS)


class Probe:
    def __init__(self, namespace):
        self.namespace = namespace
        self.node = rclpy.create_node("probe", namespace=namespace)
        self.heard = defaultdict(list)
        self.stamp = SECOND
        self._publishers, self._subscriptions = {}, {}
        self.listen("/diagnostics", DiagnosticArray)
        self.listen("/rosout", Log)

    def listen(self, topic, message_type=TYPES.PointCloud2, qos=100):
        """The list to which the topic's messages are added."""
        if topic not in self._subscriptions:
            self._subscriptions[topic] = self.node.create_subscription(
                message_type, topic, self.heard[topic].append, qos
            )
        return self.heard[topic]

    def publisher(self, topic, message_type, qos=10):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(message_type, topic, qos)
        return self._publishers[topic]

    def send(self, topic, message, qos=10):
        self.publisher(topic, type(message), qos).publish(message)

    def unplug(self):
        while self._publishers:
            self.node.destroy_publisher(self._publishers.popitem()[1])

    def show(self, frame, qos=10):
        """Publish a frame as a driver does, one period after the last. Returns its stamp."""
        self.stamp += FRAME_PERIOD
        colour, depth, info = camera_messages(TYPES, replace(frame, stamp=self.stamp))
        for topic, message in ("camera_info", info), ("rgb/image", colour), ("depth/image", depth):
            self.send(topic, message, qos)
        return self.stamp

    def answer(self, topic, stamp):
        return next((message for message in self.heard[topic][::-1] if stamp_in(message) == stamp), None)

    def show_until(self, condition, shots=None, topic="objects"):
        """Show frames, each when the last has been answered or is overdue, until an answer's rows meet `condition`."""
        shots = shots or table()
        self.listen(topic)

        def met():
            stamp, overdue = self.show(shots[self.stamp // FRAME_PERIOD % len(shots)].frame), time.monotonic() + 1
            until(lambda: self.answer(topic, stamp) or time.monotonic() > overdue, period=0.005)
            answers = [one for one in self.heard[topic][already:] if first <= stamp_of(one) <= stamp]
            return answers and condition(rows_of(answers[-1])) and answers[-1]

        first, already = self.stamp + FRAME_PERIOD, len(self.heard[topic])
        return rows_of(until(met))

    def call(self, service, request=None, service_type=Trigger):
        client = self.node.create_client(service_type, service)

        def reply():
            # A reply is lost if the service has not yet found this client.
            future, overdue = client.call_async(request or service_type.Request()), time.monotonic() + 20
            until(lambda: future.done() or time.monotonic() > overdue)
            return future.result()

        until(client.service_is_ready)
        return until(reply)

    def set(self, node, name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return self.call(f"{node}/set_parameters", request, SetParameters).results[0]

    def status(self, node):
        """The node's latest diagnostics as a dictionary."""
        for message in self.heard["/diagnostics"][::-1]:
            for status in message.status:
                if status.name == f"{self.namespace}/{node}":
                    return {pair.key: pair.value for pair in status.values} | {"message": status.message}
        return {}

    def log(self):
        prefix = self.namespace[1:].replace("/", ".") + "."
        return "\n".join(line.msg for line in self.heard["/rosout"][:] if line.name.startswith(prefix))


@contextmanager
def probing(namespace):
    probe = Probe(namespace)
    with spinning(probe.node):
        yield probe


def stamp_in(message):
    return stamp_of(message.markers[0] if hasattr(message, "markers") else message)


def labelled(rows, count=OBJECTS):
    return len(rows) == count and (rows["class"] >= 0).all()


def classes_from_left(rows):
    return rows["class"][rows["box_x"].argsort()].tolist()
