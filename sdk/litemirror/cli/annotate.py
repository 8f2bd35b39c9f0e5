"""``litemirror annotate``."""

import click

import litemirror as lm
from litemirror.cli import _arguments, _tasks, _terminal


@_terminal.command
@_arguments.model
@click.option("--output", "-o", metavar="FILE", required=True, help="The .tflite file to write.")
@_tasks.accept_guesses
@_tasks.spec
def command(
    model: lm.Model, spec: lm.TaskSpec, output: str, accept_guesses: bool, as_json: bool
) -> int:
    """Save a copy of MODEL with metadata and its task.

    The copy has standard TFLite metadata, which MediaPipe Tasks and the Task library read, and
    packs the task file, so that other commands need no option for it. The weights stay as they are.

    \b
    Examples:
      litemirror annotate model.tflite --task task.json -o annotated.tflite
      litemirror annotate model.tflite --labels names.txt --mean 0 --std 255 -o annotated.tflite
    """
    written = lm.write_metadata(model, spec, output, accept_guesses=accept_guesses)
    return _terminal.show(written, as_json)
