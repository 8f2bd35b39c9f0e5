"""The ONNX graph that operator functions add to, and the registry of those functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from litemirror_signatures.data_type import DataType
from litemirror_signatures.specs import Shape

OPSET = 17


class Value(NamedTuple):
    """An ONNX value, with its type and its shape at the input size being lowered."""

    name: str
    data_type: DataType
    shape: Shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    def axis(self, axis: int) -> int:
        """``axis`` counted from the front."""
        if not -self.rank <= axis < self.rank:
            raise ValueError(f"axis {axis} is outside the shape {self.shape}")
        return axis % self.rank


class Builder:
    """Nodes in running order. Each is checked as it is added, so a fault names its operator."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}

    def constant(self, values: Any, data_type: DataType = DataType.INT64) -> Value:
        array, name = np.array(values, data_type.numpy_dtype), f"#c{len(self.constants)}"
        self.constants[name] = numpy_helper.from_array(array, name)
        return Value(name, data_type, array.shape)

    def node(self, op_type: str, *inputs: Value | None, **attributes: Any) -> Value:
        """Add a node with one output. None leaves an optional input out."""
        name = f"#{len(self.nodes)}"
        names = [value.name if value else "" for value in inputs]
        node = helper.make_node(op_type, names, [name], **attributes)
        types = {
            value.name: helper.make_tensor_type_proto(value.data_type.code("onnx"), value.shape)
            for value in inputs
            if value
        }
        known = {name: self.constants[name] for name in types if name in self.constants}
        try:
            schema = onnx.defs.get_schema(op_type, OPSET)
            result = shape_inference.infer_node_outputs(schema, node, types, known)[
                name
            ].tensor_type
        except Exception as error:  # The native checker's errors have no common base.
            shapes = [value.shape for value in inputs if value]
            raise ValueError(f"{op_type} on shapes {shapes}: {error}") from None
        shape = tuple(size.dim_value for size in result.shape.dim)
        if min(shape, default=1) < 1:
            raise ValueError(f"{op_type} would give the empty shape {shape}")
        self.nodes.append(node)
        return Value(name, DataType.from_code("onnx", result.elem_type), shape)

    def cast(self, x: Value, data_type: DataType) -> Value:
        return x if x.data_type is data_type else self.node("Cast", x, to=data_type.code("onnx"))

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        """As in Paddle, 0 keeps that axis and -1 takes the rest."""
        result = self.node("Reshape", x, self.constant(shape))
        if np.prod(result.shape, dtype=object) != np.prod(x.shape, dtype=object):
            raise ValueError(f"{x.shape} cannot be reshaped to {list(shape)}")
        return result

    def slice(self, x: Value, axis: int, start: int, end: int) -> Value:
        return self.node("Slice", x, *(self.constant([value]) for value in (start, end, axis)))


class Op:
    """What an operator's function sees. Inputs that it does not take are refused afterwards."""

    def __init__(
        self, type: str, attributes: dict[str, Any], slots: dict[str, list[Value]]
    ) -> None:
        self.type = type
        self.attrs = attributes
        self._slots = slots

    def input(self, *slots: str) -> Value:
        """The one value in the first of these slots that the operator has; "X" by default."""
        for slot in slots or ("X",):
            if slot in self._slots:
                (value,) = self._slots.pop(slot)
                return value
        raise ValueError(f"it has no input {' or '.join(slots) or 'X'}")

    def inputs(self, *slots: str) -> list[Value]:
        """All values in these slots, any of which may be absent."""
        return [value for slot in slots for value in self._slots.pop(slot, ())]


Lowering = Callable[[Builder, Op], "Value | list[Value]"]
_Lowering = TypeVar("_Lowering", bound=Lowering)

OPERATORS: dict[str, Lowering] = {}


def operator(*types: str) -> Callable[[_Lowering], _Lowering]:
    """Register a function as the lowering of these Paddle operator types."""

    def register(function: _Lowering) -> _Lowering:
        OPERATORS.update(dict.fromkeys(types, function))
        return function

    return register
