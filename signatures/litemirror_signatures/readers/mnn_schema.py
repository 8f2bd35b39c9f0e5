"""The tables of an ``.mnn`` file that the reader needs, as MNN's schema names them."""

from __future__ import annotations

from litemirror_signatures.flatbuffer import (
    Children,
    Numbers,
    Scalar,
    String,
    Strings,
    Table,
    Union,
)


class Blob(Table):
    external = Numbers(9, "i8")


class Convolution2D(Table):
    external = Numbers(6, "i8")


class Scale(Table):
    external = Numbers(3, "i8")


class LayerNorm(Table):
    external = Numbers(5, "i8")


class Input(Table):
    dims = Numbers(0, "i4")
    dtype = Scalar(1, "i4", default=1)


class Op(Table):
    input_indexes = Numbers(0, "i4")
    main = Union(2, {7: Blob, 9: Convolution2D, 21: Input, 58: Scale, 88: LayerNorm})
    name = String(3)
    output_indexes = Numbers(4, "i4")
    type = Scalar(5, "i4")


class SubGraph(Table):
    nodes = Children(4, Op)


class Net(Table):
    oplists = Children(3, Op)
    output_names = Strings(4)
    tensor_names = Strings(7)
    subgraphs = Children(10, SubGraph)
