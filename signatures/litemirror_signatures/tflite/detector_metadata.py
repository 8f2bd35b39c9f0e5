"""``DETECTOR_METADATA``, in which MediaPipe's detectors keep their anchors and how to use them."""

from __future__ import annotations

import attrs

from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.flatbuffer import Child, Children, Scalar, Table
from litemirror_signatures.metadata import Metadata

ENTRY_NAME = "DETECTOR_METADATA"


class _Anchor(Table):
    x = Scalar(0, "f4")
    y = Scalar(1, "f4")
    width = Scalar(2, "f4")
    height = Scalar(3, "f4")


class _FixedAnchors(Table):
    anchors = Children(0, _Anchor)


class _AnchorOptions(Table):
    fixed = Child(0, _FixedAnchors)


class _Decoding(Table):
    x_scale = Scalar(6, "f4")
    y_scale = Scalar(7, "f4")
    width_scale = Scalar(8, "f4")
    height_scale = Scalar(9, "f4")
    exponential = Scalar(10, "u1")
    sigmoid = Scalar(11, "u1")


class _DetectorOptions(Table):
    anchor_options = Child(1, _AnchorOptions)
    decoding = Child(2, _Decoding)


@attrs.frozen
class DetectorMetadata:
    """``anchors`` and ``box_scales`` have x, y, width and height."""

    anchors: tuple[tuple[float, ...], ...]
    box_scales: tuple[float, ...]
    is_exponential: bool
    gives_logits: bool


def read_detector_metadata(metadata: Metadata | None) -> DetectorMetadata | None:
    """None for a model without that entry."""
    data = dict(metadata.custom).get(ENTRY_NAME) if metadata else None
    if data is None:
        return None
    try:
        root = _DetectorOptions.root(data)
        fixed = root.anchor_options.fixed if root.anchor_options else None
        if fixed is None or (decoding := root.decoding) is None:
            return None
        return DetectorMetadata(
            tuple((anchor.x, anchor.y, anchor.width, anchor.height) for anchor in fixed.anchors),
            (decoding.x_scale, decoding.y_scale, decoding.width_scale, decoding.height_scale),
            bool(decoding.exponential),
            bool(decoding.sigmoid),
        )
    except ModelLoadError as error:
        raise ModelLoadError(f"cannot read the model's {ENTRY_NAME}: {error}") from None
