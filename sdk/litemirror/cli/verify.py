"""``litemirror verify``."""

from __future__ import annotations

import click

import litemirror as lm
from litemirror._core.reports import json_data
from litemirror.cli import _terminal

_VERDICTS = {
    None: "ok: the inputs are equal, and the outputs are within their tolerances",
    "input": "the fault is on the input side: the app does not feed the model the same values",
    "output": "the fault is on the output side: the inputs are equal, and the outputs are not",
}


@_terminal.command
@click.argument("folder")
@click.argument("dump_folder")
@click.option("--picture", metavar="FILE", help="Show an image input, its dump and the difference.")
def command(folder: str, dump_folder: str, picture: str | None, as_json: bool) -> int:
    """Compare an app's dumps with a golden FOLDER.

    The app writes its input and output buffers to DUMP_FOLDER under the golden files' names. Inputs
    are compared first, and a mistake is named with its fix. Exit status 1 means that they differ.
    """
    report = lm.verify_golden(folder, dump_folder, picture=picture)
    lines = [_VERDICTS[report.side], *(f"  {item.file}: {item}" for item in report.findings)]
    _terminal.report(json_data(report), lines, as_json)
    return int(not report.ok)
