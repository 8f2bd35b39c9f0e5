"""``litemirror golden``."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import litemirror as lm
from litemirror._core.graph_info import GraphInfo
from litemirror._core.reports import table
from litemirror.cli import _arguments, _terminal
from litemirror_signatures.specs import format_tensor


@_terminal.command
@_arguments.model
@click.argument("inputs", nargs=-1, metavar="[NAME=]INPUT...")
@click.option("--output", "-o", required=True, metavar="DIR", help="The golden folder to write.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier golden folder there.")
@_arguments.signature
@_arguments.preparation
@_arguments.platform
@_arguments.runtime
def command(
    model: str,
    format: str | None,
    inputs: tuple[str, ...],
    output: str,
    overwrite: bool,
    signature: str | None,
    platform: str | None,
    runtime: str | None,
    as_json: bool,
    **preparation: Any,
) -> None:
    """Record inputs and outputs for an app's tests.

    Writes each tensor's exact bytes, and a manifest with tolerances that are measured across the
    kernel sets. Each further round of inputs, or each file of a folder, is another case.

    \b
    Example:
      litemirror golden model.tflite cat.jpg dog.jpg -o golden
    """
    loaded = lm.Model.load(model, format)
    cases = _arguments.cases(GraphInfo(loaded, signature), inputs)
    manifest = lm.record_golden(
        loaded,
        [tuple(map(Path, case)) for case in cases],
        output,
        signature=signature,
        options=lm.InterpreterOptions(platform=platform, runtime=runtime),
        overwrite=overwrite,
        **preparation,
    )
    _terminal.report(manifest, _lines(manifest, output), as_json)


def _lines(manifest: dict[str, Any], folder: str) -> Iterator[str]:
    yield f"wrote {len(manifest['cases'])} case(s) to {folder}"
    yield from table(
        [
            [
                entry["file"],
                format_tensor(entry["data_type"], entry["shape"]),
                entry.get("source")
                or f"tolerance {entry['tolerance']:.3g} (measured {entry['measured']:.3g})",
            ]
            for case in manifest["cases"]
            for entry in case["inputs"] + case["outputs"]
        ]
    )
    if loose := [e["file"] for case in manifest["cases"] for e in case["outputs"] if e["is_loose"]]:
        yield f"note: kernel sets disagree so much on {', '.join(loose)} that passing says little"
    measurement = manifest["measurement"]
    yield f"measured across {', '.join(measurement['kernel_sets'])}"
    if list(measurement["runtime_versions"]) == ["tflite-runtime"]:
        yield "note: newer runtimes round quantized models differently; record with ai-edge-litert"
    yield from (f"skipped {name}: {reason}" for name, reason in measurement["skipped"].items())
