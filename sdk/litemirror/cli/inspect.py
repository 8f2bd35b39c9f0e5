"""``litemirror inspect``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import litemirror as lm
from litemirror._core.reports import format_numbers, table
from litemirror.cli import _arguments, _terminal
from litemirror_signatures.specs import format_tensor

Json = dict[str, Any]


@_terminal.command
@_arguments.model
def command(model: str, format: str | None, as_json: bool) -> None:
    """Show what MODEL expects and gives.

    Lists tensors, signatures, operators and metadata. A TFLite model needs no engine for this,
    so it works for models that cannot run here. "?" marks a dynamic axis.
    """
    from litemirror.inspection.description import overview

    data = overview(lm.Model.load(model, format))
    _terminal.report(data, _lines(data), as_json)


def _lines(data: Json) -> Iterator[str]:
    facts = [f"{data['format']} model", "stateful" if data["is_stateful"] else "stateless"]
    if data["ir_version"]:
        opsets = (f"{domain or 'ai.onnx'} {version}" for domain, version in data["opsets"].items())
        facts += [f"IR version {data['ir_version']}", f"opsets {', '.join(opsets)}"]
    yield ", ".join(facts)
    yield from ("", "Tensors")
    yield from _tensors(data)
    if data["format"] == "tflite" and any(not tensor["shape"] for tensor in data["outputs"]):
        yield "  An output listed as a scalar may get its real shape only at allocation."
    for key, signature in data["signatures"].items():
        yield from ("", f"Signature {key} (graph {signature['graph']})")
        yield from _tensors(signature)
    yield from ("", "Operators")
    names = [str(lm.Operator(**operator)) for operator in data["operators"]]
    yield from table([[*names[at : at + 3], "", ""][:3] for at in range(0, len(names), 3)])
    if data["metadata"]:
        yield from ("", "Metadata")
        yield from table(list(_metadata(data["metadata"])))
    if data["warnings"]:
        yield ""
        yield from (f"warning: {warning}" for warning in data["warnings"])


def _tensors(graph: Json) -> Iterator[str]:
    rows = []
    for side in "input", "output":
        for tensor in graph[f"{side}s"]:
            size, parameters = tensor["num_bytes"], tensor["quantization_parameters"]
            dynamic = tensor["shape"] != tensor["shape_signature"]
            start = f" at {'x'.join(map(str, tensor['shape']))}" if dynamic else ""
            rows.append(
                [
                    f"{side} {tensor['index']}",
                    tensor["name"],
                    format_tensor(tensor["data_type"], tensor["shape_signature"]),
                    "" if size is None else f"{size} bytes{start}",
                    lm.QuantizationParameters(**parameters) if parameters else "",
                ]
            )
    return table(rows)


def _metadata(metadata: Json) -> Iterator[tuple[str, str]]:
    for key in "name", "description", "version", "author", "license":
        if metadata[key]:
            yield key, " ".join(metadata[key].split())
    for side in "input", "output":
        for index, tensor in enumerate(metadata[f"{side}s"]):
            title = ": ".join(
                filter(None, (tensor["name"], " ".join(tensor["description"].split())))
            )
            for row, text in enumerate(filter(None, (title, "; ".join(_facts(tensor))))):
                yield "" if row else f"{side} {index}", text
    if metadata["tokenizer"]:
        yield "tokenizer", _fields(metadata["tokenizer"])
    if metadata["files"]:
        yield "files", ", ".join(file["name"] for file in metadata["files"])


def _facts(tensor: Json) -> Iterator[str]:
    for key in "image", "audio", "bounding_box", "tokenizer":
        if tensor[key]:
            yield f"{key.replace('_', ' ')} ({_fields(tensor[key])})"
    for key in "mean", "std":
        if tensor[key]:
            yield f"{key} {format_numbers(tensor[key])}"
    for locale, count in tensor.get("label_counts", {}).items():
        yield f"{count} labels" + (f" ({locale})" if locale else "")


def _fields(values: Json) -> str:
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in values.items() if value)
