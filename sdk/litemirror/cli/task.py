"""``litemirror task``."""

import click

import litemirror as lm
from litemirror.cli import _arguments, _tasks, _terminal


@_terminal.command
@_arguments.model
@click.option("--output", "-o", metavar="FILE", help="The task file to write.")
@_arguments.engine()
@_tasks.spec
def command(spec: lm.TaskSpec, output: str | None, as_json: bool, **_: object) -> int:
    """Show how MODEL is fed and read, or save that as a task file.

    Each setting is shown with its origin, and each guess is listed. Correct the file where a
    guess is wrong, and give it to other commands with --task.

    \b
    Example:
      litemirror task yolov8n.tflite --labels names.txt -o task.json
    """
    if output:
        spec.save(output)
    return _terminal.show(spec, as_json)
