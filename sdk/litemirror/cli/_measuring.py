"""The options that the measuring commands share."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import click

import litemirror as lm
from litemirror._core.graph_info import GraphInfo
from litemirror.cli import _arguments, _terminal
from litemirror.measuring.plots import check_destination
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.extras import require

_SECONDS_TO_CONNECT = 10


def _checked_plot(context: object, option: object, path: str | None) -> str | None:
    if path is not None:
        check_destination(path)
    return path


plot = click.option(
    "--plot", callback=_checked_plot, metavar="FILE", help="Draw it in a .png, .svg or .pdf file."
)
runs = click.option(
    "--runs", type=click.IntRange(1), metavar="N", help="Timed runs.  [default: a second's worth]"
)
data = click.argument("data", callback=lambda context, option, value: _arguments.resolve(value))
images = click.option(
    "--images", metavar="FOLDER", help="Where a COCO file's images are.  [default: near it]"
)
dask = click.option(
    "--dask", metavar="ADDRESS", help="Work on the Dask cluster whose scheduler is there."
)


def engine(command: Callable[..., int]) -> Callable[..., int]:
    """Add the engine's flags. They, and any ``--threads``, reach the command as ``options``."""

    @_arguments.platform
    @_arguments.runtime
    @_arguments.isolation
    @functools.wraps(command)
    def with_options(threads: int | None = None, **arguments: Any) -> int:
        flags = {
            name: arguments.pop(name) for name in ("platform", "runtime", "isolated", "timeout")
        }
        return command(options=lm.InterpreterOptions(threads, **flags), **arguments)

    return with_options


@contextlib.contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    """The cluster at ``address``, for the length of the block; None without an address."""
    if address is None:
        yield None
        return
    distributed = require("distributed", '"litemirror[dask]"')
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InvalidOptionError(
            f"cannot reach a Dask scheduler at {address!r}: {error}", arguments=("dask",)
        ) from None
    with client:
        yield client.get_executor()


def first_case(model: lm.Model, signature: str | None, arguments: Sequence[str]) -> list[Path]:
    """A file for each input, or none if there are no arguments."""
    if not arguments:
        return []
    return list(map(Path, _arguments.cases(GraphInfo(model, signature), arguments)[0]))


def show(
    report: lm.Evaluation | lm.Comparison | lm.Profile, as_json: bool, picture: str | None
) -> int:
    """Print first, so that a picture which cannot be written loses no measurement."""
    status = _terminal.show(report, as_json)
    if picture is not None:
        report.plot(picture)
    return status
