"""A Settings class as ROS parameters, so that each one is declared once."""

from collections.abc import Callable, Collection
from typing import get_args

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from explicit_da_ros.errors import InputError
from explicit_da_ros.settings import SettingsT, checked

BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def allowed_values(field: FieldInfo) -> str:
    """A field's range or choices in words; empty if it has neither."""
    if choices := [choice for choice in get_args(field.annotation) if isinstance(choice, str)]:
        return ", ".join(choices)
    limits = [(word, getattr(rule, key, None)) for rule in field.metadata for key, word in BOUNDS.items()]
    return ", ".join(f"{word} {limit:g}" for word, limit in limits if limit is not None)


def declare(
    node: Node, kind: type[SettingsT], changeable: Collection[str], on_change: Callable[[SettingsT], None]
) -> SettingsT:
    """Declare and read the parameters. `on_change` may refuse new values by raising InputError."""
    for name, field in kind.model_fields.items():
        descriptor = ParameterDescriptor(
            description=field.description or "",
            additional_constraints=allowed_values(field),
            read_only=name not in changeable,
            dynamic_typing=True,  # `speed:=10` is as good as `speed:=10.0`; the Settings class checks
        )
        node.declare_parameter(name, field.default, descriptor)

    def read(changes: Collection[Parameter] = ()) -> SettingsT:
        values = {name: node.get_parameter(name).value for name in kind.model_fields}
        values |= {change.name: change.value for change in changes if change.name in values}
        return checked(kind, values, f"parameters of {node.get_name()}")

    def change(changes: list[Parameter]) -> SetParametersResult:
        try:
            if any(parameter.name in changeable for parameter in changes):
                on_change(read(changes))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)
    return read()
