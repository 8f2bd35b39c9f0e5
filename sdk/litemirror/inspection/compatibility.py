"""Will this model load in my app? Answered from the file alone."""

from __future__ import annotations

import attrs

from litemirror._core.findings import Finding
from litemirror._core.platforms import PLATFORMS
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.tflite.reader import TFLiteDeclaration
from litemirror_signatures.tflite.releases import advice, missing_operators, release, requirements


@attrs.frozen
class CheckReport:
    """``min_runtime_version`` is None when the model needs something with no recorded release.

    ``notes`` say what sets that version, and what works here but not in every app.
    """

    ok: bool
    problems: tuple[Finding, ...]
    min_runtime_version: str | None
    notes: tuple[str, ...]


def check(
    model: ModelSource, platform: str | None = None, runtime_version: str | None = None
) -> CheckReport:
    """What would keep a TFLite model from loading in a stock app.

    ``platform`` is "objc", "swift" or "java". ``runtime_version`` is the app's TensorFlow Lite
    release, such as "2.14"; without one, any recorded release is taken to be at hand.

    >>> import litemirror as lm
    >>> [p.cause for p in lm.check(lm.example_path("digits.tflite"), "swift").problems]
    ['data_type', 'data_type']
    """
    binding = PLATFORMS[InterpreterOptions(platform=platform).platform]
    if runtime_version is not None:
        release(runtime_version)
    loaded = Model.load(model)
    declaration = loaded.declaration
    if not isinstance(declaration, TFLiteDeclaration):
        raise InvalidOptionError(
            f"check knows TFLite's runtimes, and this model is in {loaded.format} format; "
            "inspect shows its operators"
        )
    declaration.verify()
    needs = requirements(declaration)
    absent = f"not in runtime {runtime_version}" if runtime_version else "in no release on record"
    problems = [
        Finding(
            "operator_version" if need.is_operator else "feature",
            f"{need} is {absent}. Update the app's runtime, or export with an older converter.",
        )
        for need in needs
        if not need.met_by(runtime_version or need.release or "0.0")
    ]
    missing = missing_operators(declaration, binding.xnnpack, runtime_version)
    for op in missing:
        dependency = f": {binding.flex_dependency}" if op.kind == "flex" else ""
        problems.append(Finding(f"{op.kind}_operator", f"{op}: {advice(op)}{dependency}."))
    problems += [Finding("data_type", f"{text}.") for text in binding.type_problems(declaration)]
    if declaration.survey.faults:
        problems.append(Finding("invalid_model", declaration.survey.fault_summary))

    notes = [
        f"{op}: {advice(op)}."
        for op in missing_operators(declaration, False, runtime_version)
        if op not in missing
    ]
    if problems and runtime_version and release(runtime_version) < (2, 5):
        notes.append("Versions are TensorFlow Lite's. LiteRT's packages count their own from 1.0.")
    lowest = None
    if all(need.release for need in needs):
        lowest = max((need.release or "" for need in needs), key=release, default="1.5.0")
        if decisive := [need.subject for need in needs if need.release == lowest]:
            notes.insert(0, f"Runtime {lowest} is needed for {', '.join(decisive)}.")
    return CheckReport(not problems, tuple(problems), lowest, tuple(notes))
