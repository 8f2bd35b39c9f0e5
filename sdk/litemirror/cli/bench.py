"""``litemirror bench``."""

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
@click.option("--sweep", is_flag=True, help="Compare thread counts and kernels, and name the best.")
@_arguments.preparation
@_arguments.threads
@_measuring.engine
def command(
    model: str,
    format: str | None,
    inputs: tuple[str, ...],
    signature: str | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Time MODEL on this machine.

    Shows load time (from the file's bytes to allocated tensors), the first inference, the median,
    p90 and p99 of the rest, and the process's peak memory. Inputs are made up unless given. A
    phone's times will differ.

    \b
    Example:
      litemirror bench example:digits.tflite --sweep
    """
    loaded = lm.Model.load(model, format)
    sources = _measuring.first_case(loaded, signature, inputs)
    report = lm.benchmark(loaded, inputs=sources, signature=signature, **settings)
    return _terminal.show(report, as_json)
