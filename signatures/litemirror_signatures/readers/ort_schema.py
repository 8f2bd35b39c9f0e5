"""The tables of an ``.ort`` file that the reader needs, as onnxruntime's schema names them."""

from __future__ import annotations

from litemirror_signatures.flatbuffer import (
    Child,
    Children,
    Numbers,
    Scalar,
    String,
    Strings,
    Table,
    Union,
)


class DimensionValue(Table):
    dim_type = Scalar(0, "i1")
    dim_value = Scalar(1, "i8")


FIXED_DIMENSION = 1
"""The ``dim_type`` of a size that is a number, and neither a name nor unknown."""


class Dimension(Table):
    value = Child(0, DimensionValue)


class Shape(Table):
    dim = Children(0, Dimension)


class TensorTypeAndShape(Table):
    elem_type = Scalar(0, "i4")
    shape = Child(1, Shape)


class TypeInfo(Table):
    value = Union(2, {1: TensorTypeAndShape})


class ValueInfo(Table):
    name = String(0)
    type = Child(2, TypeInfo)


class Tensor(Table):
    name = String(0)
    dims = Numbers(2, "i8")
    data_type = Scalar(3, "i4")
    raw_data = Numbers(4, "u1")


class Attribute(Table):
    name = String(0)
    i = Scalar(4, "i8")

    @property
    def graph(self) -> Graph | None:
        """Slot 7. It is no ``Child``, since ``Graph`` can be defined only after this class."""
        position = self.slot_position(7)
        return Graph(self.file, position) if position else None


class Node(Table):
    domain = String(2)
    op_type = String(5)
    inputs = Strings(8)
    outputs = Strings(9)
    attributes = Children(10, Attribute)


class Graph(Table):
    initializers = Children(0, Tensor)
    node_args = Children(1, ValueInfo)
    nodes = Children(2, Node)
    inputs = Strings(5)
    outputs = Strings(6)


class OperatorSetId(Table):
    domain = String(0)
    version = Scalar(1, "i8")


class StringStringEntry(Table):
    key = String(0)
    value = String(1)


class Model(Table):
    ir_version = Scalar(0, "i8")
    opset_import = Children(1, OperatorSetId)
    graph = Child(7, Graph)
    metadata_props = Children(9, StringStringEntry)


class InferenceSession(Table):
    model = Child(1, Model)
