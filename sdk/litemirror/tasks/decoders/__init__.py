"""A file for each kind of decoder. A new kind is one more file, and its place in ``DECODERS``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from litemirror._core.assumptions import Assumption
from litemirror.tasks.decoders.anchors import AnchorsDecoder
from litemirror.tasks.decoders.base import Decoder, Settings
from litemirror.tasks.decoders.boxes import BoxesDecoder
from litemirror.tasks.decoders.classes import ClassesDecoder
from litemirror.tasks.decoders.embedding import EmbeddingDecoder
from litemirror.tasks.decoders.image import ImageDecoder
from litemirror.tasks.decoders.keypoints import KeypointsDecoder
from litemirror.tasks.decoders.mask import MaskDecoder
from litemirror.tasks.decoders.raw import RawDecoder
from litemirror.tasks.decoders.yolo import YoloDecoder
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import checked_values
from litemirror_signatures.errors import InvalidOptionError

__all__ = ["DECODERS", "Decoder", "decoder_from_dict", "fit_decoder"]

DECODERS: tuple[type[Decoder], ...] = (
    BoxesDecoder,
    YoloDecoder,
    AnchorsDecoder,
    KeypointsDecoder,
    MaskDecoder,
    ImageDecoder,
    EmbeddingDecoder,
    ClassesDecoder,
    RawDecoder,
)
"""The first that recognizes a model reads it, so those with the most telling shapes come first."""


def fit_decoder(model: Evidence, given: Mapping[str, Any]) -> tuple[Decoder, list[Assumption]]:
    """The decoder for a model, from the user's settings and the evidence, and what was guessed."""
    if "kind" in given:
        decoder = _named(given["kind"])
    else:
        decoder = next(decoder for decoder in DECODERS if decoder.recognizes(model))
    if given.get("labels") and not hasattr(decoder(), "labels"):
        raise InvalidOptionError(
            f"there are {len(given['labels'])} labels, but the output has no classes: it is read "
            f"by the {decoder.kind} decoder",
            arguments=("labels",),
        )
    values = _values(decoder, given)
    if "labels" in given:  # As they were read, since a file of numbered labels may leave some out.
        values["labels"] = given["labels"]
    settings = Settings(values, "kind" in given)
    decoder.fit(model, settings)
    return decoder(**settings.values), settings.assumptions


def decoder_from_dict(data: Mapping[str, Any]) -> Decoder:
    """The decoder that ``to_dict`` gave this for. It needs no model."""
    decoder = _named(data.get("kind"))
    return decoder(**_values(decoder, data))


def _named(kind: object) -> type[Decoder]:
    for decoder in DECODERS:
        if decoder.kind == kind:
            return decoder
    kinds = ", ".join(sorted(decoder.kind for decoder in DECODERS))
    raise InvalidOptionError(f"the decoder's kind must be one of {kinds}; got {kind!r:.100}")


def _values(decoder: type[Decoder], data: Mapping[str, Any]) -> dict[str, Any]:
    settings = {key: value for key, value in data.items() if key != "kind"}
    return checked_values(decoder, settings, f"the {decoder.kind} decoder")
