"""ROS parameters made from the settings' declarations."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from mgc_ros.errors import InputError
from mgc_ros.support.settings import Declaration, Settings, SomeSettings

TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text", tuple: "a list of numbers"}


class Parameters:
    """Declares each setting of `groups` as a parameter of a node, and refuses bad values at the start and later.

    `defaults` replace the declared defaults. `adjustable` maps each group that may change at run time to a callback,
    which gets the new settings. `on_undeclared` gets the name and value of any other parameter that is set. Both may
    raise `InputError` to refuse the change.
    """

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Settings]],
        defaults: Mapping[str, Any],
        adjustable: Mapping[type[Settings], Callable[[Any], None]],
        on_undeclared: Callable[[str, Any], None] | None = None,
    ) -> None:
        self._node, self._adjustable, self._on_undeclared = node, adjustable, on_undeclared
        self._mirroring = False
        self._declared = {name: item for group in groups for name, item in group.declarations().items()}
        self._values: dict[str, Any] = {}
        for name, declared in self._declared.items():
            default = defaults.get(name, declared.default)
            default = [float(number) for number in default] if isinstance(default, tuple) else default
            fixed = not any(name in group.declarations() for group in adjustable)
            try:
                value = node.declare_parameter(name, default, _descriptor(declared, fixed)).value
            except ParameterException as error:
                raise InputError(str(error.args[0])) from error
            self._values[name] = _converted(name, declared, value)
        for group in groups:
            self.get(group)
        node.add_on_set_parameters_callback(self._on_set)

    def get(self, group: type[SomeSettings]) -> SomeSettings:
        return group.pick(self._values)

    def show(self, values: Mapping[str, Any]) -> None:
        """Update parameters to match a change made elsewhere, with no callbacks. Call it on the executor's thread."""
        stale = {name: value for name, value in values.items() if self._node.get_parameter_or(name).value != value}
        if stale:
            self._mirroring = True
            try:
                self._node.set_parameters_atomically([Parameter(name, value=value) for name, value in stale.items()])
            finally:
                self._mirroring = False
            self._values |= {name: stale[name] for name in stale.keys() & self._declared}

    def _on_set(self, parameters: list[Any]) -> SetParametersResult:
        if self._mirroring:
            return SetParametersResult(successful=True)
        given = {parameter.name: parameter.value for parameter in parameters if parameter.name != "use_sim_time"}
        try:
            changes = {
                name: _converted(name, self._declared[name], given.pop(name)) for name in given.keys() & self._declared
            }
            groups = [group for group in self._adjustable if changes.keys() & group.declarations()]
            for settings in [group.pick(self._values | changes) for group in groups]:
                self._adjustable[type(settings)](settings)
            self._values |= changes
            if self._on_undeclared:
                for name, value in given.items():
                    self._on_undeclared(name, value)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _descriptor(declared: Declaration, read_only: bool) -> ParameterDescriptor:
    # Typed dynamically only so that `2` is as good as `2.0`; `_converted` checks the type.
    descriptor = ParameterDescriptor(
        description=f"{declared.help} ({declared.unit})" if declared.unit else declared.help,
        additional_constraints=f"one of {', '.join(declared.choices)}" if declared.choices else "",
        read_only=read_only,
        dynamic_typing=True,
    )
    if declared.limits:
        low, high = declared.limits
        if isinstance(declared.default, int):
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
        elif isinstance(declared.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.additional_constraints = f"{len(declared.default)} numbers, each from {low:g} to {high:g}"
    return descriptor


def _converted(name: str, declared: Declaration, value: Any) -> Any:
    value_type = type(declared.default)
    if isinstance(value, list | tuple | array):
        if value_type is tuple and all(type(item) in (int, float) for item in value):
            return tuple(map(float, value))
        if value_type is str and all(isinstance(item, str) for item in value):
            return ",".join(value)
    elif isinstance(value, bool) and "yes" in declared.choices:  # which is how YAML reads a bare yes or no
        return "yes" if value else "no"
    elif type(value) is value_type or (value_type is float and type(value) is int):
        return value_type(value)
    raise InputError(f"{name} must be {TYPE_NAMES[value_type]}, not {value!r}")
