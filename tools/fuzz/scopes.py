"""Where a node goes: the main graph, a branch of a v1 cond, a v1 loop, or a function."""

import itertools
from collections.abc import Sequence
from typing import Any

from fuzz.nodes import Attrs, Input, Signature, flatten, signature
from fuzz.value import TYPE_ENUM, Value
from harness import tf


class Scope:
    """The main graph, and the base of the other scopes.

    Attributes:
        pivot: The node that runs exactly when this scope's nodes should.
        order: The node that the next side effect has to wait for.
    """

    def __init__(self, prefix: str, with_defaults: bool):
        self.graph = tf.GraphDef()
        self.nodes = self.graph.node
        self.prefix = prefix
        self.with_defaults = with_defaults
        self.counter = itertools.count()
        self.parent: Scope | None = None
        self.in_function = False
        self.stateful = False
        self.pivot: str | None = None
        self.order: str | None = None
        self.captured: dict[Any, Value] = {}

    def _nest_in(self, parent: "Scope") -> None:
        vars(self).update(vars(parent), parent=parent, stateful=False, order=None, captured={})

    def unique(self, stem: str) -> str:
        return f"{self.prefix}{stem}_{next(self.counter)}"

    def _bring_in(self, outer: Value) -> Value:
        raise NotImplementedError

    def _needs_pivot(self, inputs: list[Value]) -> bool:
        return not inputs

    def capture(self, value: Value) -> Value:
        """The value as this scope's nodes can read it."""
        if value.scope is self or self.parent is None:
            return value
        key = (value.scope, value.ref)
        if key not in self.captured:
            self.captured[key] = self._bring_in(self.parent.capture(value))
        return self.captured[key].like(value)

    def emit(
        self,
        op: str | Signature,
        inputs: Sequence[Input] = (),
        attrs: Attrs | None = None,
        after: Sequence[str | None] = (),
        *,
        raw: bool = False,
    ) -> list[Value]:
        """Adds a node and returns its outputs, or one stand-in if it has none.

        A `raw` node reads its inputs as they are, whatever their scope, and gets no pivot.
        """
        op = signature(op) if isinstance(op, str) else op
        attrs = op.complete(inputs, attrs or {})
        values = flatten(inputs)
        if not raw:
            values = [self.capture(value) for value in values]
            if self._needs_pivot(values):
                after = [*after, self.pivot]
        name = self.unique(op.op)
        controls = [f"^{node}" for node in dict.fromkeys(after) if node]
        node = self.nodes.add(name=name, input=[value.ref for value in values] + controls)
        op.fill(node, attrs, self.with_defaults)
        scope: Scope | None = self
        while op.stateful and scope:
            scope.stateful, scope = True, scope.parent
        return [
            Value(f"{name}:{spelling if self.in_function else port}", dtype, self)
            for port, (spelling, dtype) in enumerate(op.outputs(attrs))
        ] or [Value(name, "none", self)]

    def forward(self, op: str, value: Value, *after: str | None, **attrs: Any) -> Value:
        """The value through an op such as Identity or Exit."""
        return self.emit(op, [value], attrs, after)[0].like(value)


class Branch(Scope):
    """One side of a v1 cond."""

    def __init__(self, parent: Scope, predicate: Value, port: int):
        self._nest_in(parent)
        self._predicate, self._port = predicate, port
        taken = self._bring_in(predicate)
        self.pivot = self.order = self.emit("Identity", [taken])[0].node

    def _bring_in(self, outer: Value) -> Value:
        assert self.parent
        return self.parent.emit("Switch", [outer, self._predicate])[self._port].but(scope=self)


class Frame(Scope):
    """The inside of a v1 loop."""

    def __init__(self, parent: Scope, parallel_iterations: int):
        self._nest_in(parent)
        self._attrs = {
            "frame_name": self.unique("frame"),
            "parallel_iterations": parallel_iterations,
        }
        self._invariants: set[str] = set()

    def enter(self, outer: Value, *after: str | None, **attrs: Any) -> Value:
        assert self.parent
        return self.parent.forward("Enter", outer, *after, **self._attrs, **attrs).but(scope=self)

    def _bring_in(self, outer: Value) -> Value:
        value = self.enter(outer, is_constant=True)
        self._invariants.add(value.ref)
        return value

    def _needs_pivot(self, inputs: list[Value]) -> bool:
        return all(value.ref in self._invariants for value in inputs)


class Function(Scope):
    """A function's body. The branches of an If, or a While's two functions, share `arguments`."""

    def __init__(self, parent: Scope, arguments: list[Value]):
        self._nest_in(parent)
        self._proto = self.graph.library.function.add()
        self.name = self._proto.signature.name = self.unique("f").replace("/", "_")
        self.nodes = self._proto.node_def
        self.in_function, self.pivot = True, None
        self._arguments = arguments

    def argument(self, index: int) -> Value:
        return self._arguments[index].but(ref=f"arg{index}", scope=self)

    def _bring_in(self, outer: Value) -> Value:
        self._arguments.append(outer)
        return self.argument(len(self._arguments) - 1)

    def finish(self, results: Sequence[Value]) -> Signature:
        """Writes the signature, once no function that shares the arguments will capture more."""
        proto = self._proto
        for index, value in enumerate(self._arguments):
            proto.signature.input_arg.add(name=f"arg{index}", type=TYPE_ENUM[value.dtype])
        for index, value in enumerate(results):
            proto.signature.output_arg.add(name=f"result{index}", type=TYPE_ENUM[value.dtype])
            proto.ret[f"result{index}"] = value.ref
        proto.signature.is_stateful = self.stateful
        if self.order:
            proto.signature.control_output.append("effects")
            proto.control_ret["effects"] = self.order
        return Signature(proto.signature)

    def forbid_inlining(self) -> None:
        self._proto.attr["_noinline"].b = True


class Traced(Scope):
    """Builds through TensorFlow's Python API, which is slow but can take gradients."""

    def __init__(self, prefix: str, functional: bool):
        super().__init__(prefix, with_defaults=False)
        self.functional = functional
        self.tf_graph = tf.Graph()

    def emit(
        self,
        op: str | Signature,
        inputs: Sequence[Input] = (),
        attrs: Attrs | None = None,
        after: Sequence[str | None] = (),
        *,
        raw: bool = False,
    ) -> list[Value]:
        op = signature(op) if isinstance(op, str) else op
        attrs = op.complete(inputs, attrs or {})
        node = tf.NodeDef()
        op.fill(node, attrs, with_defaults=False)
        tensors = [value.ref for value in flatten(inputs)]
        outermost = op.op == "Placeholder"
        graph = self.tf_graph if outermost else tf.get_default_graph()
        with graph.as_default(), graph.control_dependencies(None if outermost else []):
            made = graph.create_op(op.op, tensors, attrs=dict(node.attr))
        return [Value(tensor, tensor.dtype.name, self) for tensor in made.outputs]
