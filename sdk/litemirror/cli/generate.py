"""``litemirror generate``."""

from __future__ import annotations

from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _terminal
from litemirror.tasks.pipeline import Pipeline
from litemirror.tasks.runs import sources_of


@_terminal.command
@_arguments.model
@click.argument("inputs", nargs=-1, metavar="[[NAME=]INPUT]...")
@click.option(
    "--language", required=True, type=click.Choice(["kotlin", "swift"]), help="The app's language."
)
@click.option("--output", "-o", required=True, metavar="DIR", help="The folder to write to.")
@click.option("--name", metavar="NAME", help="The class's name.  [default: the model file's]")
@click.option(
    "--package",
    metavar="NAME",
    help="Kotlin's package, or the Swift app's module.  [default: litemirror, or App]",
)
@click.option(
    "--text", "texts", multiple=True, metavar="TEXT", help="A text to test with. May be repeated."
)
@click.option("--overwrite", is_flag=True, help="Replace files there that have been edited.")
@_arguments.task
@_arguments.signature
@_arguments.labels
@_arguments.preparation
@_arguments.isolation
def command(
    model: str,
    format: str | None,
    inputs: tuple[str, ...],
    language: str,
    output: str,
    name: str | None,
    package: str | None,
    texts: tuple[str, ...],
    overwrite: bool,
    task: str | None,
    isolated: bool,
    timeout: float | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Write the Kotlin or Swift that runs MODEL in an app.

    The class prepares its input and decodes the outputs exactly as `litemirror run` does. With
    INPUTs, the folder also gets a test that proves it, and the golden folder for that test.

    \b
    Example:
      litemirror generate yolov8n.tflite street.jpg --language kotlin --name Detector -o app
    """
    loaded = lm.Model.load(model, format)
    options = lm.InterpreterOptions(isolated=isolated, timeout=timeout)
    pipeline = Pipeline(loaded, lm.infer_task(loaded, task, options=options, **settings))
    cases = _arguments.task_cases(pipeline, inputs, texts) if inputs or texts else []
    generated = lm.generate(
        loaded,
        language,
        output,
        task=pipeline.spec,
        name=name,
        package=package,
        inputs=list(map(sources_of, cases)),
        overwrite=overwrite,
        options=options,
    )
    return _terminal.show(generated, as_json)
