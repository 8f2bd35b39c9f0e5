"""A Paddle.js program as an ONNX model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import onnx
from onnx import helper, numpy_helper

from litemirror.convert.paddlejs import operators  # noqa: F401 (fills the registry)
from litemirror.convert.paddlejs.builder import OPERATORS, OPSET, Builder, Op, Value
from litemirror.convert.paddlejs.program import Program, Source, Step
from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import ModelLoadError, UnsupportedOperatorError
from litemirror_signatures.specs import Operator, Shape, TensorSpec

_IR_VERSION = 8
_TRIAL_SIZE = 256
"""Stands in for a height or width that the file leaves open."""


class _Lowered(NamedTuple):
    builder: Builder
    inputs: list[Value]
    outputs: list[Value]


def lower(program: Program) -> Declaration:
    types = {kind for step in program.steps for kind, _ in step.parts}
    if missing := sorted(types - OPERATORS.keys()) + program.post_operators:
        raise UnsupportedOperatorError(
            f"litemirror cannot lower the Paddle.js operators {', '.join(missing)}; export the "
            "model without them",
            operators=tuple(missing),
        )
    declared = [shape or _open_shape(name, program) for name, shape in program.inputs.items()]
    shapes = [
        tuple(
            size if size > 0 else _TRIAL_SIZE if axis > 1 else 1 for axis, size in enumerate(shape)
        )
        for shape in declared
    ]
    base = _build(program, shapes)
    groups = [(0,), (2, 3), *([(1,)] if any(shape[1:2] == (-1,) for shape in declared) else ())]
    grown = [other for axes in groups if (other := _resized(program, base, axes))]

    def spec(name: str, value: Value, others: Sequence[Value], start: Shape) -> TensorSpec:
        signature = [
            size if all(other.shape[axis] == size for other in others) else -1
            for axis, size in enumerate(value.shape)
        ]
        return TensorSpec(name, value.data_type, start, signature)

    inputs = [
        spec(value.name, value, [g.inputs[at] for g in grown], tuple(map(abs, declared[at])))
        for at, value in enumerate(base.inputs)
    ]
    outputs = [
        spec(name, base.outputs[at], [g.outputs[at] for g in grown], base.outputs[at].shape)
        for at, (_, name) in enumerate(program.outputs)
    ]
    for found, shape in zip(inputs, declared, strict=True):
        if any(
            a < 0 < b for a, b in zip(shape[1:], (found.shape_signature or ())[1:], strict=True)
        ):
            raise ModelLoadError(f'it does not give the shape of {found.name!r}; add a "feedShape"')
    content = _serialize(program, base, inputs, outputs)
    return Declaration(content, inputs, outputs, map(Operator, types))


def _open_shape(name: str, program: Program) -> Shape:
    """An image of a size that is the caller's to give. Its first filter may tell the channels."""
    for step in program.steps:
        if step.parts[0][0] == "conv2d" and step.inputs.get("Input") == [(None, name)]:
            filters = program.weights[step.inputs["Filter"][0][1]]
            return 1, filters.shape[1] * int(step.parts[0][1].get("groups", 1)), -1, -1
    return 1, -1, -1, -1


def _resized(program: Program, base: _Lowered, axes: Sequence[int]) -> _Lowered | None:
    """The lowering with these input axes doubled, if they are dynamic.

    The file declares none. They are if doubling them gives the very same ONNX graph, which rules
    out both the sizes that do not fit and the operators whose lowering depends on a size.
    """
    shapes = [
        tuple(size * 2 if axis in axes else size for axis, size in enumerate(value.shape))
        for value in base.inputs
    ]
    try:
        other = _build(program, shapes)
    except ModelLoadError:
        return None
    same = (other.builder.nodes, other.builder.constants) == (
        base.builder.nodes,
        base.builder.constants,
    )
    for old, new in zip(base.outputs, other.outputs, strict=True):
        same &= old.rank == new.rank and (0 not in axes or new.shape[:1] != old.shape[:1])
    return other if same else None


def _build(program: Program, shapes: Sequence[Shape]) -> _Lowered:
    builder = Builder()
    inputs = [Value(n, DataType.FLOAT32, s) for n, s in zip(program.inputs, shapes, strict=True)]
    values: dict[Source, Value] = {(None, value.name): value for value in inputs}
    for name, array in program.weights.items():
        values[None, name] = Value(f"#w{len(values)}", DataType.FLOAT32, array.shape)
    for step in program.steps:
        slots = {slot: [values[at] for at in sources] for slot, sources in step.inputs.items()}
        try:
            results = _apply(builder, step, slots)
            values |= zip(((step.position, name) for name in step.results), results, strict=True)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            reason = f"it lacks the attribute {error}" if isinstance(error, KeyError) else error
            kind = "-".join(kind for kind, _ in step.parts)
            raise ModelLoadError(f"cannot lower operator {kind} {step.results}: {reason}") from None
    return _Lowered(builder, inputs, [values[source] for source in program.outputs])


def _apply(builder: Builder, step: Step, slots: dict[str, list[Value]]) -> list[Value]:
    results: list[Value] = []
    for kind, attributes in step.parts:
        if results:
            slots["X"] = results
        layout = attributes.get("data_format") or attributes.get("data_layout") or ""
        if layout in ("NHWC", "NDHWC"):
            raise ValueError(f"its layout is {layout}, and Paddle.js models have channels first")
        result = OPERATORS[kind](builder, Op(kind, attributes, slots))
        results = [result] if isinstance(result, Value) else result
    if slots:
        raise ValueError(f"its inputs {sorted(slots)} are not supported; give them as attributes")
    return results


def _serialize(
    program: Program, lowered: _Lowered, inputs: list[TensorSpec], outputs: list[TensorSpec]
) -> bytes:
    def info(spec: TensorSpec) -> onnx.ValueInfoProto:
        sizes = [
            size if size >= 0 else f"{spec.name}_{axis}" if axis else "batch"
            for axis, size in enumerate(spec.shape_signature or ())
        ]
        code = (spec.data_type or DataType.FLOAT32).code("onnx")
        return helper.make_tensor_value_info(spec.name, code, sizes)

    names = {spec.name: value.name for spec, value in zip(outputs, lowered.outputs, strict=True)}
    nodes = lowered.builder.nodes + [
        helper.make_node("Identity", [inner], [name])
        for name, inner in names.items()
        if name != inner
    ]
    used = {name for node in nodes for name in node.input}
    weights = [
        numpy_helper.from_array(array, f"#w{at}")
        for at, array in enumerate(program.weights.values(), len(inputs))
        if f"#w{at}" in used
    ]
    constants = [*weights, *lowered.builder.constants.values()]
    graph = helper.make_graph(
        nodes, "paddlejs", [*map(info, inputs)], [*map(info, outputs)], constants
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="litemirror"
    )
    content: bytes = model.SerializeToString()
    return content
