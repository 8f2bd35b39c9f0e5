"""``litemirror verify``."""

from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _terminal


@_terminal.command
@click.argument("folder")
@click.argument("dump_folder", required=False)
@click.option("--model", metavar="MODEL", help="Run the app's own inputs, or replay the folder.")
@click.option("--picture", metavar="FILE", help="Show an image input, its dump and the difference.")
@_arguments.task
@_arguments.engine()
def command(model: str | None, as_json: bool, **arguments: Any) -> int:
    """Compare an app's dumps with a golden FOLDER.

    The app writes its input and output buffers to DUMP_FOLDER under the golden files' names. Inputs
    are compared first, and a mistake is named with its fix. With --model and no dumps, the folder
    is replayed on that model. Exit status 1 means that they differ, or that the folder cannot tell.

    \b
    Examples:
      litemirror verify golden dumps
      litemirror verify golden dumps --model model.tflite
      litemirror verify golden --model new_export.tflite
    """
    report = lm.verify_golden(model=model and _arguments.resolve(model), **arguments)
    return _terminal.show(report, as_json)
