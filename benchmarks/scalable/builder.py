"""Writes nodes straight into a GraphDef. TensorFlow's own builders take minutes at these sizes."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from harness.backend import op_def, tf

IMAGE = tf.TensorShape([1, 6, 10, 4])
SCALAR = tf.TensorShape([])
FLOAT, INT, BOOL = tf.float32, tf.int32, tf.bool
_USUAL_TYPES = {"T": FLOAT, "dtype": FLOAT}


def _set(attr: tf.AttrValue, kind: str, value: Any) -> None:
    """`kind` is the attribute's type as an op's signature spells it."""
    item = kind.removeprefix("list(").removesuffix(")")
    field, convert = {
        "bool": ("b", bool),
        "float": ("f", float),
        "func": ("func", lambda name: tf.NameAttrList(name=name)),
        "int": ("i", int),
        "shape": ("shape", tf.TensorShape.as_proto),
        "string": ("s", str.encode),
        "tensor": ("tensor", lambda tensor: tensor),
        "type": ("type", lambda dtype: dtype.as_datatype_enum),
    }[item]
    if item == kind:
        attr.MergeFrom(tf.AttrValue(**{field: convert(value)}))
    else:
        attr.list.CopyFrom(tf.AttrValue.ListValue(**{field: list(map(convert, value))}))


@cache
def _signature(op: str) -> tuple[dict[str, str], list[str], bytes]:
    """The types of an op's attributes, the names of its outputs, and a node with usual types."""
    kinds = {attr.name: attr.type for attr in op_def(op).attr}
    node = tf.NodeDef(op=op)
    for key, dtype in _USUAL_TYPES.items():
        if kinds.get(key) == "type":
            _set(node.attr[key], "type", dtype)
    return kinds, [arg.name for arg in op_def(op).output_arg], node.SerializeToString()


def after(tensor: str) -> str:
    """A control input on the node that makes `tensor`."""
    return "^" + tensor.partition(":")[0]


class Body:
    """The nodes of a graph or of a function. A tensor is its name, as that body spells it."""

    def __init__(self, nodes: Any):
        self.nodes = nodes

    def add(self, op: str, *inputs: str, name: str = "", **attrs: Any) -> str:
        """Adds a node and returns its first output. `T` and `dtype` are float32 unless given."""
        kinds, outputs, usual = _signature(op)
        node = self.nodes.add(name=name or f"{op}_{len(self.nodes)}", input=inputs)
        node.MergeFromString(usual)
        for key, value in attrs.items():
            _set(node.attr[key], kinds[key], value)
        return self._first_output(node.name, outputs)

    def _first_output(self, node: str, outputs: list[str]) -> str:
        return node

    def port(self, first: str, index: int) -> str:
        """Another output of the node. In a function, only another element of the same list."""
        return f"{first}:{index}"

    def const(self, value: Any, *controls: str) -> str:
        array = np.asarray(value)
        dtype = {"b": BOOL, "f": FLOAT, "i": INT}[array.dtype.kind]
        tensor = tf.AttrValue().tensor
        tensor.dtype = dtype.as_datatype_enum
        for size in array.shape:
            tensor.tensor_shape.dim.add(size=size)
        tensor.tensor_content = array.astype(dtype.as_numpy_dtype).tobytes()
        return self.add("Const", *controls, dtype=dtype, value=tensor)

    def unique(self, *controls: str) -> str:
        """A scalar near 1 that no other constant of this body equals."""
        return self.const(1 - (len(self.nodes) + 1) * 2.0**-23, *controls)

    def conv(self, image: str, *controls: str) -> str:
        """A convolution that keeps the image's shape, and about its magnitude."""
        weights = np.eye(4)[None, None] * 0.9 + (len(self.nodes) % 1009 + 1) * 2e-5
        return self.conv_with(image, self.const(weights, *controls))

    def conv_with(self, image: str, weights: str) -> str:
        return self.add("Conv2D", image, weights, strides=[1, 1, 1, 1], padding="SAME")


class Function(Body):
    def __init__(self, definition: Any, types: Sequence[tf.DType]):
        super().__init__(definition.node_def)
        self.definition = definition
        self.name: str = definition.signature.name
        self.arguments = [f"in{i}" for i in range(len(types))]
        for name, dtype in zip(self.arguments, types, strict=True):
            definition.signature.input_arg.add(name=name, type=dtype.as_datatype_enum)

    def _first_output(self, node: str, outputs: list[str]) -> str:
        return f"{node}:{outputs[0]}:0" if outputs else node

    def port(self, first: str, index: int) -> str:
        return f"{first.removesuffix(':0')}:{index}"

    def annotate(self, shapes: Sequence[tf.TensorShape]) -> None:
        _set(self.definition.attr["_input_shapes"], "list(shape)", shapes)

    def finish(self, results: Sequence[str], types: Sequence[tf.DType] = (FLOAT,)) -> str:
        """Sets the results, and returns the function's name."""
        for i, (result, dtype) in enumerate(zip(results, types, strict=True)):
            self.definition.signature.output_arg.add(name=f"out{i}", type=dtype.as_datatype_enum)
            self.definition.ret[f"out{i}"] = result
        return self.name


class Main(Body):
    """A graph with two inputs: the image `x` and the small positive count `n`."""

    def __init__(self) -> None:
        self.graph_def = tf.GraphDef()
        self.graph_def.versions.producer = tf.GRAPH_DEF_VERSION
        super().__init__(self.graph_def.node)
        self.x = self.add("Placeholder", name="x", shape=IMAGE)
        self.n = self.add("Placeholder", name="n", dtype=INT, shape=SCALAR)

    def function(self, *types: tf.DType) -> Function:
        definition = self.graph_def.library.function.add()
        definition.signature.name = f"function_{len(self.graph_def.library.function)}"
        return Function(definition, types)
