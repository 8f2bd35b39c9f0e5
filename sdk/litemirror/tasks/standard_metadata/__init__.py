"""A task spec in the terms of standard TFLite metadata, laid over what a model already has."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

import attrs

from litemirror._core.graph_info import GraphInfo
from litemirror.model import Model
from litemirror.tasks.spec import TaskSpec
from litemirror.tasks.standard_metadata.archive import Archive
from litemirror.tasks.standard_metadata.inputs import with_inputs
from litemirror.tasks.standard_metadata.outputs import with_outputs
from litemirror.tasks.task_file import PACKED_NAME
from litemirror_signatures.metadata import Metadata, TensorGroup, TensorMetadata
from litemirror_signatures.ultralytics import DESCRIPTION_FILES


def standard_metadata(model: Model, spec: TaskSpec) -> tuple[Metadata, dict[str, bytes]]:
    """The metadata for the model, and all the files to pack with it."""
    metadata = _without_false_labels(model.metadata) if model.metadata else _blank_metadata(model)
    archive = Archive(model.declaration, metadata)
    graph = GraphInfo(model, spec.signature)
    if graph.graph_index == 0:  # Standard metadata has no place for another graph.
        metadata = with_inputs(metadata, graph, spec.inputs, archive)
        metadata = with_outputs(metadata, graph, spec.decoder, archive)
    archive.put(PACKED_NAME, "descriptions", json.dumps(spec.to_dict()).encode())
    archive.drop_unused(metadata)
    metadata = attrs.evolve(
        metadata,
        files=tuple(archive.listed.values()),
        input_groups=_whole_groups(metadata.input_groups, metadata.inputs),
        output_groups=_whole_groups(metadata.output_groups, metadata.outputs),
    )
    return metadata, archive.contents


def _blank_metadata(model: Model) -> Metadata:
    return Metadata(
        name=os.path.splitext(model.file_name or "")[0],
        description="",
        version="",
        author="",
        license="",
        inputs=(TensorMetadata(),) * len(model.inputs),
        outputs=(TensorMetadata(),) * len(model.outputs),
        tokenizer=None,
        files=(),
        model_content=b"",
    )


def _without_false_labels(metadata: Metadata) -> Metadata:
    """Ultralytics' exporter calls its description a labels file. It stays, as what it is."""
    outputs = []
    for tensor in metadata.outputs:
        own = [file for file in tensor.files if file.name not in DESCRIPTION_FILES]
        outputs.append(attrs.evolve(tensor, files=tuple(own)))
    files = [
        attrs.evolve(file, type="descriptions") if file.name in DESCRIPTION_FILES else file
        for file in metadata.files
    ]
    return attrs.evolve(metadata, outputs=tuple(outputs), files=tuple(files))


def _whole_groups(
    groups: Sequence[TensorGroup], tensors: Sequence[TensorMetadata]
) -> tuple[TensorGroup, ...]:
    """The groups whose tensors all still have their names."""
    names = {tensor.name for tensor in tensors}
    return tuple(group for group in groups if names.issuperset(group.tensor_names))
