"""Parsing ``model.json`` of Paddle.js 0.x, 1.x and 2.x into operators in running order."""

from __future__ import annotations

import graphlib
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from litemirror.convert.paddlejs.weights import read_weights
from litemirror_signatures.declaration import NotThisFormatError
from litemirror_signatures.errors import ModelLoadError

if TYPE_CHECKING:
    import numpy as np

MAX_JSON_BYTES = 256 << 20
"""Inline weights take about 20 bytes each, so this holds some 13 million."""
MAX_OPERATORS = 100_000

Json = dict[str, Any]
Source = tuple[int | None, str]
"""A variable's value: the step that wrote it (None for a weight or the input), and its name."""


class Step(NamedTuple):
    """An operator and those fused behind it, each a type with its attributes."""

    position: int
    parts: list[tuple[str, Json]]
    inputs: dict[str, list[Source]]
    results: list[str]


class Program(NamedTuple):
    inputs: dict[str, tuple[int, ...] | None]
    """Each input's shape, with -1 for a size that the file leaves open."""
    outputs: list[Source]
    steps: list[Step]
    weights: dict[str, NDArray[np.float32]]
    post_operators: list[str]


def read_program(content: bytes, path: str | None) -> Program:
    model = _parse(content)
    ops, declared = model["ops"], model["vars"]
    if len(ops) > MAX_OPERATORS:
        raise ModelLoadError(f"it has {len(ops)} operators; the limit is {MAX_OPERATORS}")
    if str(model.get("dataLayout", "nchw")).lower() != "nchw":
        raise ModelLoadError(f"its dataLayout is {model['dataLayout']!r}; export it as nchw")
    pairs = declared.items() if isinstance(declared, dict) else ((v["name"], v) for v in declared)
    variables = {name: variable for name, variable in pairs if name not in ("feed", "fetch")}
    weights = read_weights(variables, model.get("chunkNum"), path)

    feeds, fetches = (
        sorted(
            (op for op in ops if op["type"] == kind),
            key=lambda op: op.get("attrs", {}).get("col", 0),
        )
        for kind in ("feed", "fetch")
    )
    if not feeds or not fetches:
        raise ModelLoadError(
            "it lacks a feed or a fetch operator, so its input or output is unknown"
        )
    inputs = {
        name: _input_shape(name, model, variables, len(feeds))
        for op in feeds
        for name in _results(op)
    }
    # Several outputs are joined into one by "connect"; here they stay apart.
    joined = {
        _results(op)[0]: _names(op["inputs"]) for op in ops if op["type"].startswith("connect")
    }
    outputs = [name for op in fetches for name in _names(op["inputs"])]
    for _ in range(len(joined)):
        outputs = [part for name in outputs for part in joined.pop(name, [name])]
    outputs = [output["name"] for output in model.get("multiOutputs") or ()] or outputs

    body = [op for op in ops if op["type"] not in ("feed", "fetch", "connect", "connect_mul")]
    steps, sources = _ordered(body, [*inputs, *weights], outputs)
    post = [op["type"] for op in model.get("postOps") or () if op["type"] != "fetch"]
    return Program(inputs, sources, steps, weights, post)


def _parse(content: bytes) -> Json:
    if len(content) > MAX_JSON_BYTES:
        raise ModelLoadError(f"its JSON has {len(content)} bytes; the limit is {MAX_JSON_BYTES}")
    try:
        model: Json = json.loads(content)
    except RecursionError:
        raise ModelLoadError("its JSON nests deeper than the limit of the parser") from None
    except ValueError as error:
        raise NotThisFormatError(f"its JSON is cut short or damaged: {error}") from None
    if "ops" not in model or "vars" not in model:
        other = "; this one is TensorFlow.js's" if "modelTopology" in model else ""
        raise NotThisFormatError(f'its JSON has no "ops" and "vars"{other}')
    return model


def _names(slots: dict[str, list[str]]) -> list[str]:
    return [name for names in slots.values() for name in names]


def _results(op: Json) -> list[str]:
    """Other slots hold training leftovers, some under the names of the operator's own inputs."""
    outputs = op["outputs"]
    return list(next((outputs[slot] for slot in ("Out", "Output", "Y") if outputs.get(slot)), ()))


def _input_shape(name: str, model: Json, variables: Json, count: int) -> tuple[int, ...] | None:
    if (feed := model.get("feedShape")) and count == 1:
        return 1, int(feed.get("fc") or 3), int(feed["fh"]), int(feed["fw"])
    if name not in variables:
        # The converter renames the input but may list it only under its old name.
        mentioned = {n for op in model["ops"] for n in _names(op["inputs"]) + _names(op["outputs"])}
        spare = [n for n, v in variables.items() if n not in mentioned and not v.get("persistable")]
        if len(spare) != 1:
            return None
        name = spare[0]
    shape = tuple(max(int(size), -1) for size in variables[name]["shape"])
    is_2x = "chunkNum" in model or isinstance(model["vars"], dict)
    lacks_batch = len(shape) in (1, 3) and (not is_2x or shape[0] not in (1, -1))
    return (1, *shape) if lacks_batch else shape or None


def _ordered(
    ops: list[Json], given: Iterable[str], outputs: list[str]
) -> tuple[list[Step], list[Source]]:
    """The steps in an order that can run, and where the outputs come from."""
    # A name means its latest writer in the list or, before any, its first one.
    writers: dict[str, int | None] = {
        name: index for index, op in reversed(list(enumerate(ops))) for name in _results(op)
    }
    writers |= dict.fromkeys(given)

    def source(name: str, reader: str) -> Source:
        if name not in writers:
            raise ModelLoadError(
                f"nothing produces variable {name!r}, which {reader} reads. The converter's "
                "operator fusion can lose a variable; export the model without it."
            )
        return writers[name], name

    steps = []
    for index, op in enumerate(ops):
        slots = {
            slot: [source(name, op["type"]) for name in names]
            for slot, names in op["inputs"].items()
            if names
        }
        steps.append(Step(index, _parts(op), slots, _results(op)))
        writers |= dict.fromkeys(_results(op), index)
    needs = {
        step.position: {
            at for sources in step.inputs.values() for at, _ in sources if at is not None
        }
        for step in steps
    }
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        ring = " -> ".join(f"{ops[at]['type']} {steps[at].results}" for at in error.args[1][:12])
        raise ModelLoadError(f"its operators form a cycle: {ring}") from None
    return [steps[index] for index in order], [source(name, "fetch") for name in outputs]


def _parts(op: Json) -> list[tuple[str, Json]]:
    """Fusion is a hyphenated type with "sub-attrs" up to 1.x, and "fuse_opt" in 2.x."""
    attributes, types = op.get("attrs") or {}, op["type"].split("-")
    each = op.get("sub-attrs") or [attributes] * len(types)
    fused = [
        (kind, values)
        for kind, values in (attributes.get("fuse_opt") or {}).items()
        if kind != "scale" or (values.get("scale", 1), values.get("bias", 0)) != (1, 0)
    ]
    if len(fused) > 1:
        raise ModelLoadError(
            f"{op['type']} {_results(op)} has {' and '.join(kind for kind, _ in fused)} in one "
            "fuse_opt, whose order the converter does not keep. Export it without operator fusion."
        )
    return [*zip(types, each, strict=True), *fused]
