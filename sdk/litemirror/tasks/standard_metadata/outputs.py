"""A decoder as the metadata of outputs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs
import numpy as np

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.decoders.boxes import BoxesDecoder
from litemirror.tasks.decoders.classes import ClassesDecoder
from litemirror.tasks.decoders.image import ImageDecoder
from litemirror.tasks.decoders.mask import MaskDecoder
from litemirror.tasks.decoders.scores import Calibration
from litemirror.tasks.standard_metadata.archive import Archive, text_file
from litemirror_signatures.metadata import (
    BoundingBoxProperties,
    ImageProperties,
    Metadata,
    ScoreCalibration,
    TensorGroup,
    TensorMetadata,
)

_AXIS_LABELS, _VALUE_LABELS = "tensor_axis_labels", "tensor_value_labels"
_CALIBRATION = "tensor_axis_score_calibration"

# The libraries find a detector's outputs by these names, in whatever order they come.
_BOXES, _CLASSES, _SCORES, _COUNT = "location", "category", "score", "number of detections"


def with_outputs(
    metadata: Metadata, graph: GraphInfo, decoder: Decoder, archive: Archive
) -> Metadata:
    # A decoder counts the outputs of its signature, and metadata those of the graph.
    tensors = [
        attrs.evolve(tensor, metadata=metadata.outputs[tensor.position]) for tensor in graph.outputs
    ]
    outputs = list(metadata.outputs)
    for place, about in _described(decoder, tensors, archive).items():
        outputs[tensors[place].position] = about
    groups = metadata.output_groups
    if isinstance(decoder, BoxesDecoder):
        groups = (TensorGroup("detection_result", (_BOXES, _CLASSES, _SCORES)),)
    return attrs.evolve(metadata, outputs=tuple(outputs), output_groups=groups)


def _described(
    decoder: Decoder, tensors: Sequence[TensorInfo], archive: Archive
) -> dict[int, TensorMetadata]:
    """New metadata for the outputs that the decoder reads, by their place in ``tensors``."""
    match decoder:
        case BoxesDecoder():
            return _detections(decoder, [tensor.metadata for tensor in tensors], archive)
        case ClassesDecoder():
            heads = decoder, *decoder.other_heads
            return {head.output: _head(head, tensors[head.output], archive) for head in heads}
        case MaskDecoder():
            return {decoder.output: _mask(decoder, tensors[decoder.output].metadata, archive)}
        case ImageDecoder():
            return {decoder.output: _picture(decoder, tensors[decoder.output])}
    if labels := getattr(decoder, "labels", ()):
        about = tensors[decoder.output].metadata
        return {decoder.output: _with_labels(about, labels, _AXIS_LABELS, archive)}
    return {}


def _detections(
    decoder: BoxesDecoder, old: Sequence[TensorMetadata], archive: Archive
) -> dict[int, TensorMetadata]:
    coordinates = "pixel" if decoder.units == "pixels" else "ratio"
    box = BoundingBoxProperties(tuple(decoder.box_order), "boundaries", coordinates)
    boxes = attrs.evolve(old[decoder.output], bounding_box=box, content_range=(2, 2))
    classes = _with_labels(old[decoder.classes_output], decoder.labels, _VALUE_LABELS, archive)
    threshold = decoder.min_score or None
    scores = _with_scoring(old[decoder.scores_output], decoder.calibration, threshold, archive)
    return {
        decoder.output: attrs.evolve(boxes, name=_BOXES),
        decoder.classes_output: attrs.evolve(classes, name=_CLASSES),
        decoder.scores_output: attrs.evolve(scores, name=_SCORES),
        decoder.count_output: attrs.evolve(old[decoder.count_output], name=_COUNT),
    }


def _head(head: ClassesDecoder, tensor: TensorInfo, archive: Archive) -> TensorMetadata:
    about = attrs.evolve(tensor.metadata, name=tensor.metadata.name or "scores")
    is_one_score = tensor.spec.shape and math.prod(tensor.shape[1:] or tensor.shape) == 1
    labels = head.labels[-1:] if is_one_score else head.labels
    about = _with_labels(about, labels, _AXIS_LABELS, archive)
    if head.activation != "none":  # The two would follow it, and the libraries apply none.
        return _with_scoring(about, None, None, archive)
    return _with_scoring(about, head.calibration, head.min_score, archive)


def _mask(decoder: MaskDecoder, old: TensorMetadata, archive: Archive) -> TensorMetadata:
    about = attrs.evolve(
        old,
        name=old.name or "segmentation_masks",
        image=ImageProperties("grayscale", None),
        content_range=(2, 3) if decoder.channels_first else (1, 2),
    )
    if decoder.values == "indices":
        return _with_labels(about, decoder.labels, _VALUE_LABELS, archive)
    # A probability's one channel is that of class 1.
    labels = decoder.labels[1:] if decoder.values == "probability" else decoder.labels
    return _with_labels(about, labels, _AXIS_LABELS, archive)


def _picture(decoder: ImageDecoder, tensor: TensorInfo) -> TensorMetadata:
    channels = tensor.shape[1:2] if decoder.channels_first else tensor.shape[3:]
    return attrs.evolve(
        tensor.metadata,
        name=tensor.metadata.name or "picture",
        image=ImageProperties("grayscale" if channels == (1,) else "rgb", None),
        mean=tuple(np.ravel(decoder.mean).tolist()),
        std=tuple(np.ravel(decoder.std).tolist()),
    )


def _with_labels(
    old: TensorMetadata, labels: Sequence[str], type: str, archive: Archive
) -> TensorMetadata:
    """Labels that are the model's own keep their file, and with it their translations."""
    label_files = [file for file in old.files if file.type in (_AXIS_LABELS, _VALUE_LABELS)]
    are_packed = label_files and all(file.name in archive.contents for file in label_files)
    if are_packed and label_files[0].type == type and old.labels == tuple(labels):
        return old
    files = [file for file in old.files if file not in label_files]
    if labels:
        replacing = label_files[0].name if label_files else None
        files.append(archive.add("labels.txt", type, text_file(labels), replacing))
    return attrs.evolve(old, files=tuple(files))


def _with_scoring(
    old: TensorMetadata, calibration: Calibration | None, threshold: float | None, archive: Archive
) -> TensorMetadata:
    files = [file for file in old.files if file.type != _CALIBRATION]
    declared = None
    if calibration:
        # To the libraries, a line break at the end would be one more class.
        rows = "\n".join(",".join(map(str, row)) for row in calibration.rows)
        replacing = old.score_calibration.file if old.score_calibration else None
        file = archive.add("score_calibration.csv", _CALIBRATION, rows.encode(), replacing)
        files.append(file)
        declared = ScoreCalibration(
            calibration.transformation, calibration.default_score, file.name
        )
    return attrs.evolve(
        old, files=tuple(files), score_calibration=declared, score_threshold=threshold
    )
