"""``litemirror generate``."""

from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _tasks, _terminal


@_terminal.command
@_arguments.task_model
@click.argument("inputs", nargs=-1, metavar="[[NAME=]INPUT]...")
@click.option(
    "--language", required=True, type=click.Choice(["kotlin", "swift"]), help="The app's language."
)
@click.option("--output", "-o", required=True, metavar="DIR", help="The folder to write to.")
@click.option("--name", metavar="NAME", help="The class's name.  [default: the model file's]")
@click.option(
    "--package",
    metavar="NAME",
    help="Kotlin's package, or the Swift module.  [default: litemirror; App or AppModels]",
)
@click.option("--module", is_flag=True, help="Write a Gradle library, a pod or a Swift package.")
@_arguments.binding
@click.option(
    "--text", "texts", multiple=True, metavar="TEXT", help="A text to test with. May be repeated."
)
@click.option("--overwrite", is_flag=True, help="Replace files there that have been edited.")
@_arguments.engine()
@_tasks.accept_guesses
@_tasks.spec
def command(
    model: lm.Model,
    spec: lm.TaskSpec,
    inputs: tuple[str, ...],
    texts: tuple[str, ...],
    output: str,
    as_json: bool,
    **arguments: Any,
) -> int:
    """Write the Kotlin or Swift that runs MODEL in an app.

    The class prepares its input and decodes the outputs exactly as `litemirror run` does. With
    INPUTs, the folder also gets a test that proves it, and the golden folder for that test.

    \b
    Example:
      litemirror generate yolov8n.tflite street.jpg --language kotlin --name Detector -o app
      litemirror generate yolov8n.tflite street.jpg --language swift --module -o AppModels
    """
    cases = _tasks.cases(model, spec, inputs, texts) if inputs or texts else []
    generated = lm.generate(model, folder=output, task=spec, inputs=cases, **arguments)
    return _terminal.show(generated, as_json)
