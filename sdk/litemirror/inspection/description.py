"""Everything that a model declares, as the JSON data behind ``litemirror inspect``."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.reports import json_data
from litemirror.model import Model
from litemirror_signatures.errors import LiteMirrorError
from litemirror_signatures.specs import byte_count

Json = dict[str, Any]


def overview(model: Model) -> Json:
    """It needs no engine. Damage outside the packed files is a ``ModelLoadError``."""
    model.declaration.verify()
    primary = GraphInfo(model)
    signatures = {key: GraphInfo(model, key) for key in model.signatures}
    warnings: list[str] = []
    metadata = json_data(model.metadata)
    if model.metadata:
        for data, tensor in zip(metadata["outputs"], primary.outputs, strict=True):
            try:
                locales = tensor.metadata.labels_by_locale
                data["label_counts"] = {locale: len(labels) for locale, labels in locales.items()}
            except LiteMirrorError as error:
                warnings.append(str(error))
    # A graph's signature has the more telling names, so it replaces the primary's entry.
    for graph in {face.graph_index: face for face in (primary, *signatures.values())}.values():
        warnings += _swap_warnings(graph)
    return {
        "format": model.format,
        **_sides(primary),
        "signatures": {
            key: {"graph": face.graph_index, **_sides(face)} for key, face in signatures.items()
        },
        "operators": json_data(model.operators),
        "is_stateful": model.is_stateful,
        "ir_version": model.ir_version,
        "opsets": dict(model.opsets),
        "metadata": metadata,
        "warnings": warnings,
    }


def _sides(graph: GraphInfo) -> Json:
    return {
        "inputs": [*map(_tensor, graph.inputs)],
        "outputs": [*map(_tensor, graph.outputs)],
    }


def _tensor(tensor: TensorInfo) -> Json:
    spec = tensor.spec
    return {
        "index": tensor.position,
        **json_data(spec),
        "name": tensor.name,
        "tensor_name": spec.name,
        "num_bytes": byte_count(spec.data_type, spec.shape),
    }


def _swap_warnings(graph: GraphInfo) -> Iterator[str]:
    """iOS checks only the byte count of what is copied in, and so does Java for a ByteBuffer."""
    alike = collections.defaultdict(list)
    for tensor in graph.inputs:
        spec = tensor.spec
        alike[byte_count(spec.data_type, spec.shape) or (spec.data_type, spec.shape)].append(tensor)
    where = "" if graph.signature is None else f"signature {graph.signature!r}: "
    for group in alike.values():
        if len(group) > 1:
            names = [tensor.name for tensor in group]
            order = ""
            if graph.signature is not None and names != sorted(names):
                order = " Their positions are not in the order of their names."
            yield (
                f"{where}{' and '.join(tensor.label for tensor in group)} have the same size, "
                f"so they could be swapped unnoticed.{order} Pass them by name."
            )
