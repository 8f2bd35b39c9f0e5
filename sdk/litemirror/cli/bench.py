"""``litemirror bench``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

import litemirror as lm
from litemirror._core.graph_info import GraphInfo
from litemirror._core.reports import table
from litemirror.cli import _arguments, _terminal
from litemirror.inputs.loading import prepare
from litemirror.measuring import timing


@_terminal.command
@_arguments.model
@click.argument("inputs", nargs=-1, metavar="[[NAME=]INPUT]...")
@_arguments.signature
@click.option(
    "--runs", type=click.IntRange(1), metavar="N", help="Timed runs.  [default: a second's worth]"
)
@click.option("--sweep", is_flag=True, help="Compare thread counts and kernels, and name the best.")
@_arguments.platform
@_arguments.runtime
@_arguments.threads
def command(
    model: str,
    format: str | None,
    inputs: tuple[str, ...],
    signature: str | None,
    runs: int | None,
    sweep: bool,
    platform: str | None,
    runtime: str | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Time MODEL on this machine.

    Shows load time (from the file's bytes to allocated tensors), the first inference, the median,
    p90 and p99 of the rest, and the process's peak memory. Inputs are made up unless given. A
    phone's times will differ.
    """
    graph = GraphInfo(lm.Model.load(model, format), signature)
    options = lm.InterpreterOptions(threads, platform=platform, runtime=runtime)
    arrays = None
    if inputs:
        pairs = zip(_arguments.cases(graph, inputs)[0], graph.inputs, strict=True)
        arrays = [prepare(path, graph, tensor, None).array for path, tensor in pairs]
    lm.Interpreter(graph.model, options).close()  # Importing the engine is not load time.
    result = timing.measure(graph, options, arrays, runs)
    result["peak_memory_bytes"] = timing.peak_memory()
    if sweep:
        result |= timing.sweep(graph, options, arrays, runs)
    _terminal.report(result, _lines(result), as_json)


def _lines(result: dict[str, Any]) -> Iterator[str]:
    kernels = f", {result['kernels']} kernels" if result["kernels"] else ""
    yield f"{result['runs']} runs on {result['threads']} thread(s){kernels}"
    keys = "load", "first_inference", "median", "p90", "p99"
    rows = [(key.replace("_", " "), f"{result[f'{key}_ms']:.4g} ms") for key in keys]
    if peak := result["peak_memory_bytes"]:
        rows.append(("peak memory", f"{peak / 1e6:.0f} MB"))
    yield from table(rows)
    if "sweep" in result:
        yield "sweep, by median"
        yield from table(
            [
                (_keywords(row["options"]), row.get("error") or f"{row['median_ms']:.4g} ms")
                for row in result["sweep"]
            ]
        )
        yield f"best: InterpreterOptions({_keywords(result['best'])})"


def _keywords(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items())
