"""``litemirror profile``."""

from __future__ import annotations

from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _measuring, _terminal


@_terminal.command
@_arguments.model
@click.argument("inputs", nargs=-1, metavar="[[NAME=]INPUT]...")
@_arguments.signature
@_measuring.runs
@_measuring.plot
@_arguments.preparation
@_arguments.threads
@_measuring.engine
def command(
    model: str,
    format: str | None,
    inputs: tuple[str, ...],
    signature: str | None,
    plot: str | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Show where a TFLite MODEL's time goes.

    Gives each operator's time and share, the totals by type, and the operators that split
    XNNPACK's partitions. Inputs are made up unless given. A phone's times will differ.

    \b
    Example:
      litemirror profile example:digits.tflite --plot times.png
    """
    loaded = lm.Model.load(model, format)
    sources = _measuring.first_case(loaded, signature, inputs)
    report = lm.profile(loaded, inputs=sources, signature=signature, **settings)
    return _measuring.show(report, as_json, plot)
