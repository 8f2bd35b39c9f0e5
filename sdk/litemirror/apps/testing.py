"""The generated test, with the golden folder and the cases that it reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror.apps.answers import answer_text, pixel_runs
from litemirror.apps.app import App, Parameter, engine_options
from litemirror.apps.cases import Case, Source
from litemirror.apps.expressions import Call, Expression, camel_case
from litemirror.apps.sources import DETECTORS, run_call
from litemirror.golden.recording import record_golden
from litemirror.inputs.recipes import ImageRecipe, TextRecipe
from litemirror.tasks.pipeline import Feed
from litemirror_signatures.data_type import DataType

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SCORE_DRIFT = 0.2
"""How far another device's rounding may move the score of a quantized detector."""


def write_test(app: App, cases: Sequence[Case], folder: Path) -> dict[str, str]:
    """Record the test's resources in ``folder``. Returns its code, by file names without suffix."""
    golden, recorded = folder / app.golden_folder, folder / app.cases_folder
    manifest = record_golden(
        app.graph.model,
        [tuple(_feed(case).arrays(app.pipeline.first_state())) for case in cases],
        golden,
        signature=app.spec.signature,
        options=engine_options(app.language),
    )
    recorded.mkdir()
    methods = []
    for number, (case, entry) in enumerate(zip(cases, manifest["cases"], strict=True)):
        for name, data in _recorded_files(app, case, entry, golden).items():
            (recorded / f"case{number}_{name}").write_bytes(data)
        tolerances = [float(output["tolerance"]) for output in entry["outputs"]]
        methods.append(_case_method(app, number, case, tolerances))

    support = ["GoldenCase", *(["GoldenAnswers"] if app.spec.decoder.kind != "raw" else [])]
    return {app.test_name: _test_class(app, methods)} | {
        name: app.language.support_file(name, app.package) for name in support
    }


def _feed(case: Case) -> Feed:
    return Feed({position: source.prepared for position, source in case.items()})


def _recorded_files(
    app: App, case: Case, entry: Mapping[str, Any], golden: Path
) -> dict[str, bytes]:
    """The case's sources, and what Python decodes from the golden outputs."""
    files = {f"source{position}.bin": source.data for position, source in case.items()}
    if app.spec.decoder.kind == "raw":
        return files
    inputs = _golden_arrays(golden, entry["inputs"], app.graph.inputs)
    outputs = _golden_arrays(golden, entry["outputs"], app.graph.outputs)
    result = app.pipeline.decode(inputs, outputs, _feed(case).placements)
    files["answer.txt"] = answer_text(result).encode()
    if runs := pixel_runs(result):
        files["pixels.bin"] = runs
    return files


def _golden_arrays(
    golden: Path, entries: Sequence[Mapping[str, Any]], tensors: Sequence[TensorInfo]
) -> list[NDArray[Any]]:
    return [
        np.fromfile(golden / entry["file"], tensor.data_type.numpy_dtype).reshape(entry["shape"])
        for entry, tensor in zip(entries, tensors, strict=True)
    ]


def _test_class(app: App, methods: Sequence[str]) -> str:
    language = app.language
    calls = [language.phrase("check_case", number) for number in range(len(methods))]
    return language.fill(
        f"Test{language.suffix}",
        {"state"} if app.has_state else (),
        package=app.package,
        name=app.name,
        model=app.model_file,
        golden=app.golden_folder,
        cases=app.cases_folder,
        dumps=app.dump_subfolder,
        calls="\n".join(calls),
        methods="\n".join(methods).rstrip("\n"),
    )


def _case_method(app: App, number: int, case: Case, tolerances: Sequence[float]) -> str:
    language, kind = app.language, app.spec.decoder.kind
    arguments: dict[str, Expression] = {}
    for parameter in app.parameters:
        source = case[parameter.tensor.position]
        arguments[parameter.name] = _argument(app, parameter, source)
        if parameter.needs_shape:
            arguments[f"{parameter.name}Shape"] = source.prepared.array.shape
    sections = (
        {"detector"} if kind in DETECTORS else {"tensors", "raw" if kind == "raw" else "answer"}
    )
    min_score = getattr(app.spec.decoder, "min_score", None) or 0
    return language.fill(
        f"Case{language.suffix}",
        sections,
        name=app.name,
        number=number,
        run=language.statement(language.words["try"], run_call(app, arguments), 3),
        positions=language.statement("", list(case), 0),
        tolerances=language.statement("", tolerances, 0),
        confident_score=round(min_score + _SCORE_DRIFT, 6),
    )


def _argument(app: App, parameter: Parameter, source: Source) -> Call:
    """The expression that reads a source from the test's resources."""
    position = {"input": parameter.tensor.position}
    if isinstance(parameter.recipe, TextRecipe):
        return Call("recorded.text", position)
    if not isinstance(parameter.recipe, ImageRecipe):
        data_type = DataType.FLOAT32 if parameter.recipe else parameter.tensor.data_type
        array_type = camel_case(app.language.arrays[data_type])
        return Call(app.language.phrase("recorded_array", array_type), position)
    width, height = source.prepared.placements[0].photo_size
    pixels = Call("recorded.source", position)
    frame = Call("CameraFrame.rgba", {"width": width, "height": height}, [pixels])
    for crop in source.crops:
        names = ("center_x", "center_y", "width", "height", "angle")
        frame = Call("Crop", {name: float(getattr(crop, name)) for name in names}, [frame])
    return frame
