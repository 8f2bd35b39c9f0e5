"""The generated test, with the golden folder and the cases that it reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror.apps.app import App, Parameter
from litemirror.apps.cases import Source, Sources
from litemirror.apps.expressions import Call, Expression, percent_encoded
from litemirror.apps.sources import run_call
from litemirror.golden.manifest import Manifest, StoredCase
from litemirror.golden.recording import record_golden
from litemirror.inputs.placement import Placement
from litemirror.inputs.recipes import ImageRecipe, TextRecipe
from litemirror.options import InterpreterOptions
from litemirror.tasks.answers.base import TestRow
from litemirror.tasks.answers.gaps import Tolerance
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.result import Result
from litemirror.tasks.session import Feed, Run
from litemirror_signatures.data_type import DataType


@attrs.frozen
class _Check:
    """What a test does in one case. With a ``confident_score``, detections are matched."""

    run: Call
    tolerances: Sequence[float]
    confident_score: float | None


def write_test(
    app: App, cases: Sequence[Sources], folder: Path, options: InterpreterOptions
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
    checks = []
    for number, (case, stored) in enumerate(zip(cases, Manifest.read(golden).cases, strict=True)):
        result = _decoded(app, case, stored, golden)
        for name, data in _recorded_files(app, case, result).items():
            (recorded / f"case{number}_{name}").write_bytes(data)
        checks.append(_check(app, case, stored, result))

    language = app.language
    test = language.render(
        f"Test{language.suffix}",
        app=app,
        checks=checks,
        positions=[parameter.position for parameter in app.parameters],
    )
    support = ["GoldenCase", "GoldenAnswers"] if app.decodes else ["GoldenCase"]
    return {app.test_name: test} | {
        name: language.support_file(name, app.package) for name in support
    }


def _decoded(app: App, case: Sources, stored: StoredCase, golden: Path) -> Result:
    """What Python makes of the golden outputs."""
    inputs = [entry.tensor.read(golden) for entry in stored.inputs]
    outputs = [entry.tensor.read(golden) for entry in stored.outputs]
    feed = Feed({position: source.prepared for position, source in case.items()})
    placements = feed.placements or [Placement.identity((1, 1))]
    return Run(app.graph.outputs, inputs, outputs, placements).decode(app.spec.decoder)


def _recorded_files(app: App, case: Sources, result: Result) -> dict[str, bytes]:
    files = {f"source{position}.bin": source.data for position, source in case.items()}
    if app.decodes:
        files["answer.txt"] = "".join(map(_line, result.answer.test_rows())).encode()
    if runs := b"".join(map(_pixel_runs, result.answer.test_planes())):
        files["pixels.bin"] = runs
    return files


def _line(row: TestRow) -> str:
    """The numbers between spaces, a tab, and the percent-encoded label."""
    numbers, label = row
    text = " ".join(f"{number:.9g}" for number in numbers if number is not None)
    readable = text.replace("nan", "NaN").replace("inf", "Infinity")
    return f"{readable}\t{percent_encoded(label or '')}\n"


def _pixel_runs(plane: NDArray[Any]) -> bytes:
    """A mask or a picture as pairs of int32: a number of pixels, and their value."""
    values = plane.ravel()
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    counts = np.diff(starts, append=len(values))
    return np.stack([counts, values[starts]], axis=1).astype("<i4").tobytes()


def _check(app: App, case: Sources, stored: StoredCase, result: Result) -> _Check:
    arguments: dict[str, Expression] = {}
    for parameter in app.parameters:
        source = case[parameter.position]
        arguments[parameter.name] = _argument(app, parameter, source)
        if parameter.needs_shape:
            arguments[f"{parameter.name}Shape"] = source.prepared.array.shape
    tolerances = [float(f"{limits.tolerance:.3g}") for limits in stored.limits]
    score = _confident_score(app.spec.decoder, stored, result)
    return _Check(run_call(app, arguments), tolerances, score)


def _confident_score(decoder: Decoder, stored: StoredCase, result: Result) -> float | None:
    """Over this score, rounding takes no detection under the threshold or off a full list."""
    found = result.detections
    if found is None:
        return None
    is_full = bool(found) and len(found) == decoder.most_results(result.outputs)
    threshold = found[-1].score if is_full else decoder.thresholds.min_score or 0
    drift = (stored.limits[decoder.output].answer_tolerance or Tolerance()).score
    return round(float(threshold + drift), 6)


def _argument(app: App, parameter: Parameter, source: Source) -> Call:
    """The expression that reads a source from the test's resources."""
    position = {"input": parameter.position}
    if isinstance(parameter.recipe, TextRecipe):
        return Call("recorded.text", position)
    if not isinstance(parameter.recipe, ImageRecipe):
        data_type = DataType.FLOAT32 if parameter.recipe else parameter.tensor.data_type
        return Call(f"recorded.{app.language.recorded_array(data_type)}", position)
    width, height = source.prepared.placements[0].photo_size
    pixels = Call("recorded.source", position)
    frame = Call("CameraFrame.rgba", {"width": width, "height": height}, [pixels])
    for crop in source.crops:
        names = ("center_x", "center_y", "width", "height", "angle")
        frame = Call("Crop", {name: float(getattr(crop, name)) for name in names}, [frame])
    return frame
