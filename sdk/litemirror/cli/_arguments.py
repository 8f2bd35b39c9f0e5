"""The arguments and options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

import litemirror as lm
from litemirror._core.formats import FORMATS
from litemirror._core.platforms import PLATFORMS
from litemirror.engines import RUNTIMES
from litemirror.inputs.folders import pair_inputs

if TYPE_CHECKING:
    from litemirror._core.graph_info import GraphInfo
    from litemirror.tasks.pipeline import Pipeline
    from litemirror.tasks.runs import Case

_Function = TypeVar("_Function", bound=Callable[..., Any])


def resolve(argument: str) -> str:
    """The path for an argument: ``example:NAME`` is a file that comes with litemirror."""
    if argument.startswith("example:") and not os.path.exists(argument):
        return str(lm.example_path(argument.removeprefix("example:")))
    return argument


def _together(*decorators: Callable[[Any], Any]) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _numbers(context: object, option: object, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter("give a number, or one a channel, as in 124,116,104.") from None


def _color(context: object, option: object, text: str | None) -> int | list[int] | None:
    try:
        levels = None if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter("give a grey level, or red, green and blue: 255,128,0.") from None
    return levels[0] if levels and len(levels) == 1 else levels


def _size(context: object, option: object, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise click.BadParameter("give the width and the height, as in 320x240.")
    return int(width), int(height)


model = _together(
    click.argument("model", callback=lambda context, option, value: resolve(value)),
    click.option(
        "--format", type=click.Choice(list(FORMATS)), help="The model's format, if not detected."
    ),
)
signature = click.option("--signature", metavar="KEY", help="A signature, not the primary graph.")
platform = click.option(
    "--platform",
    type=click.Choice([name for name in PLATFORMS if name]),
    help="Apply that binding's defaults and limits.",
)
runtime = click.option("--runtime", type=click.Choice(list(RUNTIMES)), help="The TFLite engine.")
threads = click.option(
    "--threads", type=click.IntRange(0), metavar="N", help="Threads to use.  [default: automatic]"
)
isolation = _together(
    click.option(
        "--isolated", is_flag=True, help="Run the engine in a child process, which may crash alone."
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        metavar="SECONDS",
        help="Stop a call to the engine after this long. It implies --isolated.",
    ),
)
task = click.option(
    "--task", metavar="FILE", help="A task file, which says how the model is fed and read."
)
labels = click.option(
    "--labels", metavar="FILE", help="The classes' names.  [default: the model's own]"
)
preparation = _together(
    click.option(
        "--mean",
        callback=_numbers,
        metavar="X[,Y,Z]",
        help="Subtracted from pixels of 0 to 255.  [default: the metadata's]",
    ),
    click.option(
        "--std",
        callback=_numbers,
        metavar="X[,Y,Z]",
        help="Pixels are then divided by it.  [default: the metadata's]",
    ),
    click.option(
        "--resize",
        metavar="MODE",
        help="How a photo gets the input's size: stretch, crop or pad.",
    ),
    click.option(
        "--filter",
        metavar="NAME",
        help="nearest, box, bilinear, bicubic or lanczos.  [default: bilinear]",
    ),
    click.option(
        "--antialias/--no-antialias",
        default=None,
        help="Average all pixels in shrinking, or blend the nearest four, as phones do.",
    ),
    click.option("--pad-color", callback=_color, metavar="V[,G,B]", help="The padding's colour."),
    click.option("--color", metavar="ORDER", help="bgr, for a model that takes blue first."),
    click.option(
        "--background", callback=_color, metavar="V[,G,B]", help="Put behind a transparent picture."
    ),
    click.option("--size", callback=_size, metavar="WxH", help="Image size for dynamic axes."),
    click.option(
        "--sample-rate",
        type=click.IntRange(1),
        metavar="HZ",
        help="The model's sample rate.  [default: the metadata's]",
    ),
    click.option(
        "--waveform", is_flag=True, default=None, help="The model takes samples, not features."
    ),
    click.option("--vocabulary", metavar="FILE", help="For text: a vocab.txt or a tokenizer.json."),
)


def cases(graph: GraphInfo, arguments: Sequence[str]) -> list[tuple[str, ...]]:
    """``[NAME=]INPUT`` arguments as cases, each with a path for every input in order."""
    return pair_inputs(graph, arguments, resolve=resolve)


def task_cases(pipeline: Pipeline, inputs: Sequence[str], texts: Sequence[str]) -> list[Case]:
    """A case for each text, or for each round of files. The state's inputs are left out."""
    from litemirror.tasks.runs import Text

    if texts and inputs:
        raise click.UsageError("Give either files or --text.")
    if texts:
        if not pipeline.takes_text:
            raise click.UsageError("--text needs a model with a tokenizer, or --vocabulary.")
        return [[Text(text)] for text in texts]
    given = pipeline.given_inputs
    if pipeline.takes_text and len(inputs) == 1:  # One text serves all of BERT's inputs.
        given = given[:1]
    return list(pair_inputs(pipeline.graph, inputs, inputs=given, resolve=resolve))
