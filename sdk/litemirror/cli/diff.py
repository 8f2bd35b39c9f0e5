"""``litemirror diff``."""

from __future__ import annotations

import click

import litemirror as lm
from litemirror._core.reports import json_data
from litemirror.cli import _arguments, _terminal


@_terminal.command
@click.argument("old")
@click.argument("new")
def command(old: str, new: str, as_json: bool) -> int:
    """Show what the NEW export changes for the app.

    Compares order, names, types, shapes, quantization, signatures, normalization, labels and the
    lowest runtime with the OLD model; not weights. Exit status 1 means that a change is breaking.
    """
    report = lm.diff(_arguments.resolve(old), _arguments.resolve(new))
    lines = []
    for title, breaking in ("breaking", True), ("harmless", False):
        changes = [f"  {change}" for change in report.changes if change.breaking == breaking]
        lines += [title, *changes] if changes else []
    _terminal.report(json_data(report), lines or ["no change for the app"], as_json)
    return int(not report.ok)
