"""``litemirror task``."""

from __future__ import annotations

from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _terminal


@_terminal.command
@_arguments.model
@click.option("--output", "-o", metavar="FILE", help="The task file to write.")
@_arguments.task
@_arguments.signature
@_arguments.labels
@_arguments.preparation
@_arguments.isolation
def command(
    model: str,
    format: str | None,
    output: str | None,
    task: str | None,
    isolated: bool,
    timeout: float | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Show how MODEL is fed and read, or save that as a task file.

    The task comes from what the model declares, and each guess is listed. Correct the file where
    a guess is wrong, and give it to other commands with --task.

    \b
    Example:
      litemirror task yolov8n.tflite --labels names.txt -o task.json
    """
    options = lm.InterpreterOptions(isolated=isolated, timeout=timeout)
    spec = lm.infer_task(lm.Model.load(model, format), task, options=options, **settings)
    if output:
        spec.save(output)
    return _terminal.show(spec, as_json)
