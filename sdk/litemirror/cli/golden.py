"""``litemirror golden``."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _terminal
from litemirror.golden.manifest import Manifest
from litemirror.golden.recording import PRECISIONS
from litemirror.tasks.pipeline import Pipeline
from litemirror.tasks.runs import sources_of


@_terminal.command
@_arguments.model
@click.argument("inputs", nargs=-1, metavar="[NAME=]INPUT...")
@click.option("--text", "texts", multiple=True, help="A sentence for a text model, not a file.")
@click.option("--output", "-o", required=True, metavar="DIR", help="The golden folder to write.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier golden folder there.")
@click.option("--sequence", is_flag=True, help="Carry the state on from one case to the next.")
@click.option(
    "--precision",
    type=click.Choice(PRECISIONS),
    default=PRECISIONS[0],
    help="float16 makes room for a phone's GPU.  [default: float32]",
)
@_arguments.task
@_arguments.signature
@_arguments.labels
@_arguments.preparation
@_arguments.platform
@_arguments.runtime
@_arguments.isolation
def command(
    model: str,
    format: str | None,
    inputs: tuple[str, ...],
    texts: tuple[str, ...],
    output: str,
    overwrite: bool,
    sequence: bool,
    precision: str,
    task: str | None,
    platform: str | None,
    runtime: str | None,
    isolated: bool,
    timeout: float | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Record inputs and outputs for an app's tests.

    Writes each tensor's exact bytes, and a manifest with tolerances that are measured across the
    kernel sets. Each further round of inputs, or each file of a folder, is another case.

    \b
    Examples:
      litemirror golden model.tflite cat.jpg dog.jpg -o golden
      litemirror golden streaming.tflite speech.wav --sequence -o golden
    """
    loaded = lm.Model.load(model, format)
    options = lm.InterpreterOptions(
        platform=platform, runtime=runtime, isolated=isolated, timeout=timeout
    )
    spec = lm.infer_task(loaded, task, options=options, **settings)
    cases = _arguments.task_cases(Pipeline(loaded, spec), inputs, texts)
    lm.record_golden(
        loaded,
        map(sources_of, cases),
        output,
        task=spec,
        sequence=sequence,
        precision=precision,
        options=options,
        overwrite=overwrite,
    )
    return _terminal.show(Manifest.read(Path(output)), as_json)
