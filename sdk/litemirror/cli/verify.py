"""``litemirror verify``."""

from __future__ import annotations

import click

import litemirror as lm
from litemirror.cli import _arguments, _terminal


@_terminal.command
@click.argument("folder")
@click.argument("dump_folder", required=False)
@click.option("--model", metavar="MODEL", help="Run the app's own inputs, or replay the folder.")
@click.option("--picture", metavar="FILE", help="Show an image input, its dump and the difference.")
@_arguments.isolation
def command(
    folder: str,
    dump_folder: str | None,
    model: str | None,
    picture: str | None,
    isolated: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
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
    path = model and _arguments.resolve(model)
    options = lm.InterpreterOptions(isolated=isolated, timeout=timeout)
    report = lm.verify_golden(folder, dump_folder, model=path, picture=picture, options=options)
    return _terminal.show(report, as_json)
