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

if TYPE_CHECKING:
    from litemirror._core.graph_info import GraphInfo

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
        default="stretch",
        metavar="MODE",
        help="How a photo is fitted: stretch, crop or pad.  [default: stretch]",
    ),
    click.option(
        "--filter",
        default="bilinear",
        metavar="NAME",
        help="nearest, box, bilinear, bicubic or lanczos.  [default: bilinear]",
    ),
    click.option("--size", callback=_size, metavar="WxH", help="Image size for dynamic axes."),
    click.option(
        "--sample-rate",
        type=click.IntRange(1),
        metavar="HZ",
        help="The model's sample rate.  [default: the metadata's]",
    ),
)


def cases(graph: GraphInfo, arguments: Sequence[str]) -> list[list[str]]:
    """``[NAME=]INPUT`` arguments as cases, each with a path for every input in order.

    Unnamed paths fill the inputs that no argument names, by position. When every input is given
    several times, each round is a case. A folder stands for its files.
    """
    paths: dict[int, list[str]] = {tensor.position: [] for tensor in graph.inputs}
    unnamed = []
    for argument in arguments:
        name, equals, path = argument.rpartition("=")
        if equals and not os.path.exists(argument):
            if not os.path.exists(resolve(path)):  # The other "=" may be in the path.
                name, _, path = argument.partition("=")
            paths[graph.input(name).position] += _files(resolve(path))
        else:
            unnamed.append(_files(resolve(argument)))
    free = [position for position, given in paths.items() if not given]
    for count, files in enumerate(unnamed if free else ()):
        paths[free[count % len(free)]] += files
    counts = {len(given) for given in paths.values()}
    if 0 in counts or len(counts) > 1 or (unnamed and not free):
        wanted = ", ".join(tensor.label for tensor in graph.inputs) or "none"
        raise click.UsageError(
            f"Give one file for each of the model's {len(paths)} input(s) ({wanted}); got "
            f"{len(arguments)}."
        )
    return [list(case) for case in zip(*paths.values(), strict=True)] or [[]]


def _files(path: str) -> list[str]:
    """A folder's files at any depth, without hidden ones; else the path itself."""
    if not os.path.isdir(path):
        return [path]
    files = []
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [os.path.join(folder, name) for name in sorted(names) if not name.startswith(".")]
    files = [file for file in files if os.path.isfile(file) or not os.path.exists(file)]
    if not files:
        raise lm.FileError(f"the folder {path!r} has no files")
    return files
