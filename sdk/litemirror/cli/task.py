"""``litemirror task``."""

from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _measuring, _tasks, _terminal


@_terminal.command
@_arguments.task_model
@click.option("--output", "-o", metavar="FILE", help="The task file to write.")
@click.option("--search", metavar="DATA", help="Try the guesses on labelled data, as for evaluate.")
@_measuring.images
@_measuring.dask
@_arguments.engine()
@_tasks.settings
def command(
    output: str | None,
    search: str | None,
    images: str | None,
    dask: str | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Show how MODEL is fed and read, or save that as a task file.

    Each setting is shown with its origin, and each guess is listed. Correct the file where a
    guess is wrong, or let --search find the best, and give it to other commands with --task.

    \b
    Examples:
      litemirror task yolov8n.tflite --labels names.txt -o task.json
      litemirror task flowers.tflite --search photos/ -o task.json
    """
    if search is None and (images or dask):
        raise click.UsageError("--images and --dask go with --search.")
    report: lm.TaskSpec | lm.TaskSearch
    if search is None:
        report = spec = lm.infer_task(**settings)
    else:
        data = _arguments.resolve(search)
        with _measuring.dask_executor(dask) as executor:
            report = lm.search_task(data=data, executor=executor, images=images, **settings)
        spec = report.spec
    status = _terminal.show(report, as_json)  # First, so that a refusal loses no search.
    if output:
        spec.save(output)
    return status
