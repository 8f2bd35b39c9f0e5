"""``litemirror run``."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import litemirror as lm
from litemirror._core.graph_info import GraphInfo
from litemirror._core.reports import table
from litemirror._core.threads import thread_count, usable_cores
from litemirror.cli import _arguments, _terminal
from litemirror.inputs.loading import Preparation, prepare
from litemirror.tasks.answers import Answer, AnswerReader
from litemirror_signatures.metadata import parse_labels
from litemirror_signatures.packing import pack
from litemirror_signatures.specs import format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

Json = dict[str, Any]


@_terminal.command
@_arguments.model
@click.argument("inputs", nargs=-1, metavar="[NAME=]INPUT...")
@_arguments.signature
@click.option(
    "--top", type=click.IntRange(1), default=5, metavar="N", help="Labels or boxes.  [default: 5]"
)
@click.option("--labels", metavar="FILE", help="A label a line.  [default: the metadata's]")
@_arguments.preparation
@_arguments.platform
@_arguments.runtime
@_arguments.threads
@click.option("--output", "-o", metavar="DIR", help="Save outputs (.npy, .bin) and recipes here.")
@click.option("--draw", metavar="FILE", help="Save the photo with its boxes or mask.")
def command(
    model: str,
    format: str | None,
    inputs: tuple[str, ...],
    signature: str | None,
    top: int,
    labels: str | None,
    platform: str | None,
    runtime: str | None,
    threads: int | None,
    output: str | None,
    draw: str | None,
    as_json: bool,
    **preparation: Unpack[Preparation],
) -> int:
    """Run MODEL on photos, sounds, .npy or raw .bin files.

    Inputs are prepared as the model's metadata says. Prints a classifier's top labels, a
    detector's boxes, or else a summary of each output. Given a folder or several files for one
    input, it runs them all and reports bad files without stopping.

    \b
    Examples:
      litemirror run example:digits.tflite example:digit_7.png
      litemirror run ssd.tflite street.jpg --draw boxes.png
      litemirror run model.tflite --signature add x=x.npy y=y.npy
      litemirror run mobilenet.tflite photos/ --top 1 --json
    """
    graph = GraphInfo(lm.Model.load(model, format), signature)
    cases = _arguments.cases(graph, inputs)
    many = len(cases) > 1 or any(os.path.isdir(name.rpartition("=")[2]) for name in inputs)
    if many and draw:
        raise click.UsageError("--draw saves one picture, so give it one photo.")
    given = None if labels is None else parse_labels(Path(labels).read_bytes(), labels)
    reader = AnswerReader(graph, top, given)
    # Many files share the cores out between them; one file gets them all.
    workers = min(len(cases), threads or usable_cores(), usable_cores())
    each = thread_count(threads, graph.model.declaration) if workers == 1 else 1
    options = lm.InterpreterOptions(each, platform=platform, runtime=runtime)
    pool = lm.InterpreterPool(graph.model, workers, options, signature=signature)
    root = os.path.commonpath([Path(os.path.abspath(c[0])).parent for c in cases]) if many else ""

    def run(paths: list[str]) -> Json:
        pairs = list(zip(paths, graph.inputs, strict=True))
        prepared = [prepare(path, graph, tensor, None, preparation) for path, tensor in pairs]
        values = graph.arguments([item.array for item in prepared])
        arrays = graph.results(pool.run(*values) if signature is None else pool.run(values))
        answer = reader.read(prepared, arrays)
        if output:
            inner = os.path.relpath(paths[0], root) if many else ""
            _save(Path(output, inner), graph, prepared, arrays)
        if draw:
            _draw(draw, paths, prepared, answer)
        sources = [
            {
                "index": tensor.position,
                "name": tensor.name,
                "file": path,
                "recipe": item.recipe and item.recipe.to_dict(),
                "steps": item.recipe and str(item.recipe),
            }
            for (path, tensor), item in zip(pairs, prepared, strict=True)
        ]
        return {"inputs": sources, "outputs": answer.outputs, "detections": answer.detections}

    with pool:
        if many:
            return _run_all(pool, run, cases, as_json)
        result = run(cases[0])
    _terminal.report(result, _lines(result), as_json)
    return 0


def _run_all(
    pool: lm.InterpreterPool,
    run: Callable[[list[str]], Json],
    cases: list[list[str]],
    as_json: bool,
) -> int:
    from tqdm import tqdm

    def attempt(paths: list[str]) -> Json:
        try:
            return {"file": paths[0], **run(paths)}
        except (lm.UnsupportedOperatorError, lm.InvalidOptionError):
            raise  # No file is to blame, and every other would fail alike.
        except lm.LiteMirrorError as error:
            return {"file": paths[0], "error": str(error)}

    results, failed = [], 0
    for result in tqdm(pool.apply(attempt, cases), total=len(cases), unit="file", disable=None):
        failed += "error" in result
        if as_json:
            results.append(result)
        with tqdm.external_write_mode(sys.stderr):
            if "error" in result:
                file, reason = result["file"], result["error"]
                _terminal.complain("error", reason if file in reason else f"{file}: {reason}")
            elif not as_json:
                _terminal.say([result["file"], *_answer_lines(result, headings=False)])
    total = f"{len(cases) - failed} of {len(cases)} files ran"
    _terminal.report({"results": results, "failed": failed}, [total], as_json)
    return 2 if failed else 0


def _save(
    folder: Path,
    graph: GraphInfo,
    prepared: Sequence[lm.PreparedInput],
    arrays: Sequence[NDArray[Any]],
) -> None:
    """Files are named by position, since a tensor's name could be any path."""
    folder.mkdir(parents=True, exist_ok=True)
    for tensor, item in zip(graph.inputs, prepared, strict=True):
        if item.recipe:
            item.recipe.save(folder / f"input_{tensor.position}_recipe.json")
    for tensor, array in zip(graph.outputs, arrays, strict=True):
        (folder / f"output_{tensor.position}.bin").write_bytes(pack(array))
        unpickled = array.astype(bytes) if array.dtype == object else array
        np.save(folder / f"output_{tensor.position}.npy", unpickled, allow_pickle=False)


def _draw(target: str, paths: list[str], prepared: list[lm.PreparedInput], answer: Answer) -> None:
    from litemirror.inputs.images import open_photo
    from litemirror.tasks.drawing import draw, save_picture

    for path, item in zip(paths, prepared, strict=True):
        if isinstance(item.recipe, lm.ImageRecipe) and (
            answer.detections is not None or answer.mask is not None
        ):
            return save_picture(draw(open_photo(path), item.recipe, answer), target)
    raise click.UsageError("--draw needs a photo, and a detector or a segmentation model.")


def _lines(result: Json) -> Iterator[str]:
    for source in result["inputs"]:
        steps = source["steps"] or source["file"]
        yield f"input {source['index']} {source['name']!r}: {steps}"
    yield from _answer_lines(result, headings=True)


def _answer_lines(result: Json, headings: bool) -> Iterator[str]:
    if result["detections"] is not None:
        if headings or not result["detections"]:
            yield f"{len(result['detections'])} boxes, best first"
        yield from _ranking(result["detections"])
        return
    for output in result["outputs"]:
        if headings or len(result["outputs"]) > 1:
            layout = format_tensor(output["data_type"], output["shape"])
            yield f"output {output['index']} {output['name']!r}: {layout}"
        if ranked := output.get("top") or output.get("coverage"):
            yield from _ranking(ranked)
        elif "top_by_row" in output:
            for row, ranked in enumerate(output["top_by_row"]):
                yield from (f"  row {row}", *_ranking(ranked))
        else:
            values = ", ".join(map(_value, output["values"]))
            keys = [key for key in ("min", "max", "mean") if key in output]
            spread = ", ".join(f"{key} {_value(output[key])}" for key in keys)
            more = ", ..." if np.prod(output["shape"]) > len(output["values"]) else ""
            yield f"  [{values}{more}]  {spread}"


def _ranking(items: list[Json]) -> Iterator[str]:
    return table(
        [
            [
                f"{item['share']:6.1%}" if "share" in item else f"{item['score']:.4f}",
                item["label"] or f"class {item['index']}",
                f"(index {item['index']})" if item["label"] else "",
                " ".join(f"{key}={value}" for key, value in item.get("box", {}).items()),
            ]
            for item in items
        ]
    )


def _value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
