"""Recording the bytes that an app's tests feed in and expect back."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from litemirror._core.files import replacing
from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror.engines.litert_packages import runtime_version
from litemirror.golden import manifest, tolerances
from litemirror.inputs.arrays import as_input_array
from litemirror.inputs.loading import Preparation, PreparedInput, prepare
from litemirror.interpreter import Interpreter
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import (
    FileError,
    InvalidInputCountError,
    InvokeError,
    LiteMirrorError,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

Json = dict[str, Any]
Results = list[list["NDArray[Any]"]]
"""The outputs of each case."""


def record_golden(
    model: ModelSource,
    inputs: Any,
    folder: str | os.PathLike[str],
    *,
    signature: str | None = None,
    options: InterpreterOptions | None = None,
    overwrite: bool = False,
    **preparation: Unpack[Preparation],
) -> Json:
    """Write a golden folder, whole or not at all, and return its manifest.

    A case is a value for each input: a tuple by position, or a mapping by name. A value is a
    path or a Pillow image, prepared as by ``load_input``, or whatever ``run`` takes. ``inputs`` is
    one case or a list of cases. For a model of one input it may be a value or a list of values.

    The expected outputs come from ``options``. Tolerances are measured against the other kernel
    sets of every installed engine. ``overwrite`` replaces a golden folder, and no other kind.
    """
    graph, target = GraphInfo(Model.load(model), signature), Path(folder).resolve()
    _check_target(target, overwrite)
    sources = _cases(inputs, graph)
    cases = [
        [_prepared(*pair, graph, preparation) for pair in zip(case, graph.inputs, strict=True)]
        for case in sources
    ]
    sets = tolerances.kernel_sets(graph.model, options or InterpreterOptions())
    first, *rest = sets
    results, skipped = {first: _run(graph, sets[first], cases)}, {}
    for name in rest:
        try:
            results[name] = _run(graph, sets[name], cases)
        except LiteMirrorError as error:
            skipped[name] = str(error)
    spreads = [_spread(at, output, results) for at, output in enumerate(graph.outputs)]

    with replacing(target) as draft:
        draft.mkdir()
        entries = []
        for number, (given, case, outputs) in enumerate(
            zip(sources, cases, results[first], strict=True)
        ):
            entry: Json = {"inputs": [], "outputs": []}
            for source, tensor, item in zip(given, graph.inputs, case, strict=True):
                file = os.path.basename(source) if _is_path(source, tensor) else None
                about = {"source": file, "recipe": item.recipe and item.recipe.to_dict()}
                entry["inputs"].append(manifest.store(draft, number, tensor, item.array) | about)
            for tensor, array, spread in zip(graph.outputs, outputs, spreads, strict=True):
                tolerance = tolerances.tolerance(tensor, array, spread)
                limits = {
                    "measured": spread,
                    "tolerance": tolerance,
                    "is_loose": tolerances.is_loose(array, tolerance),
                }
                entry["outputs"].append(manifest.store(draft, number, tensor, array) | limits)
            entries.append(entry)
        runtimes = {name.partition("/")[0] for name in results if "/" in name}
        manifest.write_manifest(
            draft,
            {
                "model": {
                    "file": graph.model.file_name,
                    "format": graph.model.format,
                    "sha256": graph.model.sha256,
                },
                "signature": signature,
                "byte_order": "little",
                "measurement": {
                    "expected_from": first,
                    "kernel_sets": list(results),
                    "skipped": skipped,
                    "runtime_versions": {name: runtime_version(name) for name in sorted(runtimes)},
                    "margin": tolerances.MARGIN,
                    "floor_steps": tolerances.FLOOR_STEPS,
                    "floor_share": tolerances.FLOOR_SHARE,
                },
                "cases": entries,
            },
        )
    return manifest.read_manifest(target)


def _cases(inputs: Any, graph: GraphInfo) -> list[list[Any]]:
    """Each case's values in the order of the inputs."""
    if (
        isinstance(inputs, list)
        and inputs
        and (len(graph.inputs) == 1 or all(map(_is_case, inputs)))
    ):
        cases = [case if _is_case(case) else [case] for case in inputs]
    else:
        cases = [inputs if isinstance(inputs, list | tuple | Mapping) else [inputs]]
    ordered = []
    for case in cases:
        values = list(case)
        if isinstance(case, Mapping):
            given = {graph.input(name).position: value for name, value in case.items()}
            values = [given[end.position] for end in graph.inputs if end.position in given]
        if not len(values) == len(case) == len(graph.inputs):
            raise InvalidInputCountError(
                f"a case needs one value for each of {[end.label for end in graph.inputs]}; "
                f"got {len(case)}"
            )
        ordered.append(values)
    return ordered


def _is_case(item: object) -> bool:
    """A list is a case when it holds arrays or files, and a value when it holds numbers."""
    if isinstance(item, list):
        return bool(item) and not isinstance(item[0], int | float | list)
    return isinstance(item, tuple | Mapping)


def _is_path(value: object, tensor: TensorInfo) -> bool:
    is_text = tensor.data_type is DataType.STRING
    return isinstance(value, os.PathLike) or (isinstance(value, str) and not is_text)


def _prepared(
    value: Any, tensor: TensorInfo, graph: GraphInfo, preparation: Preparation
) -> PreparedInput:
    pillow = sys.modules.get("PIL.Image")
    if _is_path(value, tensor) or (pillow and isinstance(value, pillow.Image)):
        return prepare(value, graph, tensor, None, preparation)
    if isinstance(value, PreparedInput):
        return PreparedInput(as_input_array(value.array, tensor), value.recipe)
    return PreparedInput(as_input_array(value, tensor))


def _run(
    graph: GraphInfo, options: InterpreterOptions, cases: Sequence[Sequence[PreparedInput]]
) -> Results:
    results = []
    for case in cases:
        with Interpreter(graph.model, options) as interpreter:  # Fresh state for each case.
            results.append(graph.run(interpreter, [item.array for item in case]))
    return results


def _spread(at: int, output: TensorInfo, results: dict[str, Results]) -> float:
    """The largest difference from the expected output, over all cases and kernel sets."""
    (first, expected), largest = next(iter(results.items())), 0.0
    for name, other in results.items():
        pairs = ((ours[at], theirs[at]) for ours, theirs in zip(expected, other, strict=True))
        largest = max(largest, tolerances.largest_difference(pairs))
        if math.isinf(largest):
            raise InvokeError(
                f"{output.label} has another shape, other text or NaN under {name} than under "
                f"{first}, so no tolerance would hold. Choose an input that is less borderline."
            )
    return largest


def _check_target(target: Path, overwrite: bool) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not overwrite:
        raise FileError(f"{str(target)!r} exists; choose another, or pass overwrite (--overwrite)")
    try:
        recorded = manifest.read_manifest(target)["cases"]
        ours = {entry["file"] for case in recorded for side in case.values() for entry in side}
    except (FileError, AttributeError, LookupError, TypeError):
        ours = set()
    names = {path.name for path in target.iterdir()} if target.is_dir() else {target.name}
    if foreign := sorted(names - ours - {".DS_Store"} - ({manifest.MANIFEST} if ours else set())):
        raise FileError(f"will not overwrite {str(target)!r}: {foreign[0]!r} is not a golden file")
