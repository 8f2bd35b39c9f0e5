"""``litemirror annotate``."""

from __future__ import annotations

from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _terminal


@_terminal.command
@_arguments.model
@click.option("--output", "-o", metavar="FILE", required=True, help="The .tflite file to write.")
@_arguments.task
@_arguments.signature
@_arguments.labels
@_arguments.preparation
def command(
    model: str, format: str | None, output: str, task: str | None, as_json: bool, **settings: Any
) -> int:
    """Save a copy of MODEL with metadata and its task.

    The copy has standard TFLite metadata, which MediaPipe Tasks and the Task library read, and
    packs the task file, so that other commands need no option for it. The weights stay as they are.

    \b
    Examples:
      litemirror annotate model.tflite --task task.json -o annotated.tflite
      litemirror annotate model.tflite --labels names.txt --mean 0 --std 255 -o annotated.tflite
    """
    source = lm.Model.load(model, format)
    spec = lm.infer_task(source, task, **settings)
    return _terminal.show(lm.write_metadata(source, spec, output), as_json)
