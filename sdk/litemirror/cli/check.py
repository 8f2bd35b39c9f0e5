"""``litemirror check``."""

from __future__ import annotations

import click

import litemirror as lm
from litemirror._core.reports import json_data
from litemirror.cli import _arguments, _terminal


@_terminal.command
@_arguments.model
@_arguments.platform
@click.option("--runtime-version", metavar="X.Y", help="The app's TensorFlow Lite release.")
def command(
    model: str, format: str | None, platform: str | None, runtime_version: str | None, as_json: bool
) -> int:
    """Tell whether MODEL will load in an app.

    Reports operators and features that are newer than the runtime, Flex and custom operators, and
    tensor types that the binding lacks. Exit status 1 means that there is a problem.

    \b
    Example:
      litemirror check model.tflite --platform swift --runtime-version 2.14
    """
    report = lm.check(lm.Model.load(model, format), platform, runtime_version)
    lines = [
        "ok: nothing in the file keeps it from loading"
        if report.ok
        else f"{len(report.problems)} problem(s)",
        *(f"  {problem}" for problem in report.problems),
        f"lowest runtime: {report.min_runtime_version or 'unknown'}",
        *(f"note: {note}" for note in report.notes),
    ]
    _terminal.report(json_data(report), lines, as_json)
    return int(not report.ok)
