"""Make rosbags' message classes behave like rclpy's: found by bare name, with a default for every field."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

PACKAGES = ("builtin_interfaces", "std_msgs", "geometry_msgs", "sensor_msgs", "visualization_msgs", "tf2_msgs")
NUMPY_NAMES = {"byte": "uint8", "char": "uint8"}


class MessageFactory:
    """Stands for one message class: call it with keywords, or read its constants."""

    def __init__(self, types: "MessageTypes", name: str) -> None:
        self._types, self._class = types, types.store.types[name]
        self._defaults = {"w": 1.0} if name.endswith("/Quaternion") else {}
        self._fields: Any
        constants, self._fields = types.store.fielddefs[name]
        vars(self).update({constant: value for constant, _, value in constants})

    def __call__(self, **values: Any) -> Any:
        values = self._defaults | values
        for name, (node, detail) in self._fields:
            if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                (inner, element), length = detail
                if inner == Nodetype.BASE and element[0] != "string":
                    given = values.get(name, [0] * length if node == Nodetype.ARRAY else ())
                    values[name] = np.asarray(given, NUMPY_NAMES.get(element[0], element[0]))
                else:
                    values.setdefault(name, [])
            elif name not in values:
                values[name] = (
                    self._types.factory(detail)() if node == Nodetype.NAME else "" if detail[0] == "string" else 0
                )
        return self._class(**values)


class MessageTypes:
    def __init__(self, store: Stores) -> None:
        self.store = get_typestore(store)
        self._factories: dict[str, MessageFactory] = {}

    def factory(self, name: str) -> MessageFactory:
        if name not in self._factories:
            self._factories[name] = MessageFactory(self, name)
        return self._factories[name]

    def __getattr__(self, bare: str) -> Any:
        for package in PACKAGES:
            if (name := f"{package}/msg/{bare}") in self.store.types:
                setattr(self, bare, self.factory(name))
                return self.factory(name)
        raise AttributeError(bare)


TYPES = MessageTypes(Stores.ROS2_HUMBLE)  # later distributions lay these messages out in the same way
