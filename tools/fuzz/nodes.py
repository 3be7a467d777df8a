"""Fills in a NodeDef from the op's signature, far more cheaply than TensorFlow's wrappers do."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzz.value import TYPE_ENUM, TYPE_NAME, Value, need
from harness.backend import op_def

# isort: split
from tensorflow.python.framework import kernels

Input = Value | Sequence[Value]
Attrs = dict[str, Any]


def _set_shape(proto: Any, shape: Sequence[int] | None) -> None:
    proto.unknown_rank = shape is None
    for size in shape or ():
        proto.dim.add(size=size)


def _set_tensor(proto: Any, dtype: str, array: Any) -> None:
    proto.dtype = TYPE_ENUM[dtype]
    _set_shape(proto.tensor_shape, array.shape)
    content = array.tobytes()
    if dtype == "string":
        proto.string_val.extend(array.flat)
    elif dtype in ("float32", "int32") and content and content == content[:4] * array.size:
        (proto.float_val if dtype == "float32" else proto.int_val).append(array.flat[0])
    else:
        proto.tensor_content = content


def _set_attr(attr: Any, kind: str, value: Any) -> None:
    match kind:
        case "type":
            attr.type = TYPE_ENUM[value]
        case "int" | "float" | "bool":
            setattr(attr, kind[0], value)
        case "string":
            attr.s = value.encode()
        case "shape":
            _set_shape(attr.shape, value)
        case "func":
            attr.func.name = value
        case "list(int)":
            attr.list.i.extend(value)
        case "list(type)":
            attr.list.SetInParent()
            attr.list.type.extend(TYPE_ENUM[dtype] for dtype in value)
        case "list(shape)":
            for shape in value:
                _set_shape(attr.list.shape.add(), shape)
        case "list(func)":
            for name in value:
                attr.list.func.add(name=name)
        case _:
            raise NotImplementedError(kind)


class Signature:
    _HIDDEN = (("_output_shapes", "list(shape)"), ("_lower_using_switch_merge", "bool"))

    def __init__(self, proto: Any, kernel_list: Sequence[Any] = ()):
        self.op: str = proto.name
        self.stateful: bool = proto.is_stateful
        self._inputs = [(a.type_attr, a.number_attr, a.type_list_attr) for a in proto.input_arg]
        self._outputs = list(proto.output_arg)
        self._kinds = {attr.name: attr.type for attr in proto.attr} | dict(self._HIDDEN)
        self._defaults = {
            a.name: a.default_value for a in proto.attr if a.HasField("default_value")
        }
        self._allowed = {a.name: set(a.allowed_values.list.type) for a in proto.attr}
        self._kernels = [
            {c.name: set(c.allowed_values.list.type) for c in kernel.constraint}
            for kernel in kernel_list
            if kernel.device_type == "CPU" and not kernel.label
        ]
        self._runs: dict[tuple[tuple[str, int], ...], bool] = {}

    def complete(self, inputs: Sequence[Input], attrs: Attrs) -> Attrs:
        """The attributes with those that the inputs imply. Inapplicable without a CPU kernel."""
        attrs = dict(attrs)
        for (type_attr, count, type_list), given in zip(self._inputs, inputs, strict=True):
            values = [given] if isinstance(given, Value) else given
            if type_attr:
                attrs[type_attr] = values[0].dtype
            if count:
                attrs[count] = len(values)
            if type_list:
                attrs[type_list] = [value.dtype for value in values]
        types = tuple((k, TYPE_ENUM[v]) for k, v in attrs.items() if self._kinds[k] == "type")
        if types not in self._runs:
            self._runs[types] = all(
                t in self._allowed[k] or not self._allowed[k] for k, t in types
            ) and any(all(t in c.get(k, {t}) for k, t in types) for c in self._kernels or [{}])
        need(self._runs[types])
        return attrs

    def outputs(self, attrs: Attrs) -> list[tuple[str, str]]:
        """For each output, its spelling in a function and its type."""
        result = []
        for arg in self._outputs:
            if arg.type_list_attr:
                types = attrs[arg.type_list_attr]
            else:
                dtype = TYPE_NAME[arg.type] if arg.type else attrs[arg.type_attr]
                types = [dtype] * attrs.get(arg.number_attr, 1)
            result += [(f"{arg.name}:{i}", dtype) for i, dtype in enumerate(types)]
        return result

    def fill(self, node: Any, attrs: Attrs, with_defaults: bool) -> None:
        node.op = self.op
        for key, value in attrs.items():
            if isinstance(value, np.ndarray):
                _set_tensor(node.attr[key].tensor, attrs["dtype"], value)
            else:
                _set_attr(node.attr[key], self._kinds[key], value)
        for key, default in self._defaults.items() if with_defaults else ():
            if key not in attrs:
                node.attr[key].CopyFrom(default)


@functools.cache
def signature(op: str) -> Signature:
    return Signature(op_def(op), kernels.get_registered_kernels_for_op(op).kernel)


def flatten(inputs: Sequence[Input]) -> list[Value]:
    return [v for given in inputs for v in ([given] if isinstance(given, Value) else given)]
