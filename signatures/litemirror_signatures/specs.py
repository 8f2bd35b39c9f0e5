"""The values in which every reader describes a model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal

import attrs

from litemirror_signatures.data_type import DataType
from litemirror_signatures.quantization import QuantizationParameters

Shape = tuple[int, ...]

MAX_RANK = 32
"""The most axes that an array has in every supported NumPy."""


def _shape(dimensions: Iterable[int] | None) -> Shape | None:
    return None if dimensions is None else tuple(dimensions)


@attrs.frozen
class TensorSpec:
    """What a file declares of an input or output; None for what it leaves out.

    ``shape_signature`` has -1 on each dynamic axis, where ``shape`` has the starting size.
    """

    name: str
    data_type: DataType | None
    shape: Shape | None = attrs.field(converter=_shape)
    shape_signature: Shape | None = attrs.field(
        converter=_shape, default=attrs.Factory(lambda self: self.shape, takes_self=True)
    )
    quantization_parameters: QuantizationParameters | None = None


@attrs.frozen
class Signature:
    """Names for the inputs and outputs of one graph. Names are sorted; positions are not."""

    key: str
    graph_index: int
    _inputs: tuple[tuple[str, int, TensorSpec], ...]
    _outputs: tuple[tuple[str, int, TensorSpec], ...]

    @property
    def inputs(self) -> Mapping[str, TensorSpec]:
        """Each input's spec, by its name in the signature."""
        return MappingProxyType({name: spec for name, _, spec in self._inputs})

    @property
    def outputs(self) -> Mapping[str, TensorSpec]:
        """Each output's spec, by its name in the signature."""
        return MappingProxyType({name: spec for name, _, spec in self._outputs})

    @property
    def input_positions(self) -> Mapping[str, int]:
        """Each input's position among the inputs of the graph."""
        return MappingProxyType({name: position for name, position, _ in self._inputs})

    @property
    def output_positions(self) -> Mapping[str, int]:
        """Each output's position among the outputs of the graph."""
        return MappingProxyType({name: position for name, position, _ in self._outputs})


@attrs.frozen(order=True)
class Operator:
    """An operator that a model uses. ``version`` is None in formats that have none."""

    name: str
    version: int | None = None
    kind: Literal["builtin", "flex", "custom"] = "builtin"

    def __str__(self) -> str:
        if self.kind != "builtin":
            return f"{self.name} ({'Flex' if self.kind == 'flex' else 'custom'})"
        return self.name if self.version is None else f"{self.name} v{self.version}"


def starting_shape(shape_signature: Sequence[int] | None) -> Shape | None:
    """The shape with 1 on each dynamic axis, as TFLite's converter writes it."""
    if shape_signature is None:
        return None
    return tuple(1 if size < 0 else size for size in shape_signature)


def byte_count(data_type: DataType | None, shape: Sequence[int] | None) -> int | None:
    """The size of a tensor's buffer; None where the type and the shape do not settle it."""
    if data_type is None or data_type.bits is None or shape is None:
        return None
    return (math.prod(shape) * data_type.bits + 7) // 8


def format_tensor(data_type: object, shape: Sequence[int] | None) -> str:
    """A type and a shape as messages write them, such as ``float32 ?x224x224x3``."""
    sizes = "x".join("?" if size < 0 else str(size) for size in shape or ())
    return f"{data_type or 'untyped'} {'of unknown rank' if shape is None else sizes or 'scalar'}"
