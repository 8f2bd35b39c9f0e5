"""``litemirror compare``."""

import os
from pathlib import Path
from typing import Any

import click

import litemirror as lm
from litemirror.cli import _arguments, _measuring, _tasks, _terminal
from litemirror.inputs.folders import list_files


@_terminal.command
@_arguments.path_argument("reference")
@_arguments.path_argument("candidate")
@click.argument("data", nargs=-1, required=True)
@click.option("--layers", is_flag=True, help="Find the layer that adds most noise (TFLite only).")
@click.option(
    "--min-agreement",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Exit with status 1 if the agreement is lower.",
)
@_tasks.settings
@click.option("--candidate-task", metavar="FILE", help="The candidate's task, if it is another.")
@_measuring.images
@_measuring.plot
@_measuring.dask
@_arguments.engine(_arguments.platform, _arguments.runtime)
def command(
    data: tuple[str, ...],
    layers: bool,
    plot: str | None,
    dask: str | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """See how closely CANDIDATE follows REFERENCE on DATA.

    The two are exports of one model, in any formats, such as a float model and its int8 twin.
    DATA is a COCO JSON file, or folders and files, and needs no labels. --plot draws the
    layers, and so implies --layers.

    \b
    Example:
      litemirror compare example:digits_float.tflite example:digits.tflite example:digits --layers
    """
    sources = _data([_arguments.resolve(argument) for argument in data])
    layers = layers or plot is not None
    with _measuring.dask_executor(dask) as executor:
        report = lm.compare(data=sources, layers=layers, executor=executor, **settings)
    return _measuring.show(report, as_json, plot)


def _data(paths: list[str]) -> str | list[Path]:
    """One path may be a labelled set. Several stand for their files."""
    if len(paths) == 1:
        return paths[0]
    files = [list_files(path) if os.path.isdir(path) else [path] for path in paths]
    return [Path(file) for group in files for file in group]
