"""The generated test, with the golden folder and the cases that it reads."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from litemirror.apps.answers import answer_text, pixel_runs
from litemirror.apps.app import App, Parameter
from litemirror.apps.cases import Case, Source
from litemirror.apps.expressions import Call, Expression, camel_case
from litemirror.apps.sources import DETECTORS, run_call
from litemirror.golden import manifest
from litemirror.golden.recording import record_golden
from litemirror.inputs.recipes import ImageRecipe, TextRecipe
from litemirror.options import InterpreterOptions
from litemirror.tasks.agreement import Tolerance
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.decoders.anchors import AnchorsDecoder
from litemirror.tasks.decoders.boxes import BoxesDecoder
from litemirror.tasks.decoders.yolo import YoloDecoder
from litemirror.tasks.pipeline import Feed
from litemirror.tasks.result import Result
from litemirror_signatures.data_type import DataType


def write_test(
    app: App, cases: Sequence[Case], folder: Path, options: InterpreterOptions
) -> dict[str, str]:
    """Record the test's resources in ``folder``. Returns its code, by file names without suffix."""
    golden, recorded = folder / app.golden_folder, folder / app.cases_folder
    record_golden(
        app.graph.model,
        [tuple(source.origin for source in case.values()) for case in cases],
        golden,
        task=app.spec,
        sequence=app.has_state,
        options=options,
    )
    recorded.mkdir()
    methods = []
    runs = manifest.Manifest.read(golden).cases
    for number, (case, run) in enumerate(zip(cases, runs, strict=True)):
        result = _decoded(app, case, run, golden)
        for name, data in _recorded_files(app, case, result).items():
            (recorded / f"case{number}_{name}").write_bytes(data)
        methods.append(_case_method(app, number, case, run, result))

    support = ["GoldenCase", *(["GoldenAnswers"] if app.spec.decoder.kind != "raw" else [])]
    return {app.test_name: _test_class(app, methods)} | {
        name: app.language.support_file(name, app.package) for name in support
    }


def _decoded(app: App, case: Case, run: manifest.Case, golden: Path) -> Result:
    """What Python makes of the golden outputs."""
    inputs = [entry.tensor.read(golden) for entry in run.inputs]
    outputs = [entry.tensor.read(golden) for entry in run.outputs]
    feed = Feed({position: source.prepared for position, source in case.items()})
    return app.pipeline.decode(inputs, outputs, feed.placements)


def _recorded_files(app: App, case: Case, result: Result) -> dict[str, bytes]:
    files = {f"source{position}.bin": source.data for position, source in case.items()}
    if app.spec.decoder.kind != "raw":
        files["answer.txt"] = answer_text(result).encode()
    if runs := pixel_runs(result):
        files["pixels.bin"] = runs
    return files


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


def _case_method(app: App, number: int, case: Case, run: manifest.Case, result: Result) -> str:
    language, kind = app.language, app.spec.decoder.kind
    arguments: dict[str, Expression] = {}
    for parameter in app.parameters:
        source = case[parameter.tensor.position]
        arguments[parameter.name] = _argument(app, parameter, source)
        if parameter.needs_shape:
            arguments[f"{parameter.name}Shape"] = source.prepared.array.shape
    tolerances = [float(f"{limits.tolerance:.3g}") for limits in run.limits]
    is_detector = kind in DETECTORS
    sections = {"detector": is_detector, "tensors": not is_detector}
    sections["answer"] = kind not in (*DETECTORS, "raw")
    return language.fill(
        f"Case{language.suffix}",
        [section for section, applies in sections.items() if applies],
        name=app.name,
        number=number,
        run=language.statement(language.words["try"], run_call(app, arguments), 3),
        positions=language.statement("", list(case), 0),
        tolerances=language.statement("", tolerances, 0),
        confident_score=_confident_score(app.spec.decoder, run, result),
    )


def _confident_score(decoder: Decoder, run: manifest.Case, result: Result) -> float:
    """Over this score, rounding neither takes a detection under the least nor off a full list."""
    if not isinstance(decoder, BoxesDecoder | YoloDecoder | AnchorsDecoder):
        return 0
    if isinstance(decoder, BoxesDecoder):
        room = result.outputs[decoder.output].size // 4
    else:
        room = decoder.max_results
    found = result.detections or ()
    least = found[-1].score if found and len(found) == room else decoder.min_score
    drift = (run.limits[decoder.output].answer_tolerance or Tolerance()).score
    return round(float(least + drift), 6)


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
