"""A vector that stands for its input, to be compared with others by cosine."""

from __future__ import annotations

from typing import ClassVar

import attrs
import numpy as np

from litemirror.inputs.recipes import TextRecipe
from litemirror.tasks.answers import Answer
from litemirror.tasks.decoders.base import Decoder, Item, Settings
from litemirror.tasks.decoders.classes import PROBABILITY_OPERATORS
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import choice, count, flag

_POOLING_OPERATORS = ("MEAN", "AVERAGE_POOL_2D", "L2_NORMALIZATION")
_USUAL_SIZES = (128, 192, 256, 384, 512, 768, 1024, 1280, 1536, 2048)
_SIZE_STEP = 16
"""Some classifiers end in a pooling too, but a layer's width is a multiple of this."""


@attrs.frozen(kw_only=True)
class EmbeddingDecoder(Decoder):
    """An output with a vector for each token is pooled: their "mean", or the "first".

    The mean leaves out the tokens that are 0 in the input at position ``mask_input``.
    """

    kind: ClassVar[str] = "embedding"
    expects: ClassVar[str] = "a vector, 1 x size, or one for each token, 1 x tokens x size"

    pooling: str = choice("none", "mean", "first")
    mask_input: int | None = count(None)
    normalize: bool = flag(False)

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        vectors = _vectors(model)
        if not vectors or not any(model.recipes):
            return False
        if model.has_labels or any(map(model.packed_labels, model.answers)):
            return False
        output = vectors[0]
        operator = model.last_operator(output)
        if _has_tokens(model, output):
            return model.shapes[output][-1] in _USUAL_SIZES
        if len(model.answers) > 1 or operator in PROBABILITY_OPERATORS:
            return False
        size = model.row_size(output)
        is_pooled = operator in _POOLING_OPERATORS and size % _SIZE_STEP == 0
        return is_pooled or size in _USUAL_SIZES

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        output = cls.choose_output(model, settings, _vectors(model))
        settings.guess_kind("an embedding", "classes")
        if _has_tokens(model, output):
            message = "the model gives a vector for each token; assumed that their mean is wanted."
            settings.guess("pooling", "mean", f"{message} Set pooling to mean or first.")
            roles = [r.role if isinstance(r, TextRecipe) else None for r in model.recipes]
            settings.default("mask_input", roles.index("mask") if "mask" in roles else None)
        if (settings.values.get("mask_input") or 0) >= len(model.recipes) > 0:
            raise cls.misfit(model, "it has no input at mask_input")
        if settings.values.get("pooling", "none") != "none" and len(model.shapes[output]) != 3:
            raise cls.misfit(model, "pooling needs a vector for each token")

    def decode(self, item: Item) -> Answer:
        vectors = item.outputs[self.output].astype(float)
        if self.pooling == "first":
            vectors = vectors[0]
        elif self.pooling == "mean":
            if self.mask_input is not None and item.inputs[self.mask_input].size == len(vectors):
                vectors = vectors[item.inputs[self.mask_input].ravel() != 0]
            vectors = vectors.sum(axis=0) / max(len(vectors), 1)
        vector = vectors.ravel()
        if self.normalize:
            vector = vector / (np.linalg.norm(vector) or 1)
        return Answer(embedding=vector.astype(np.float32))


def _vectors(model: Evidence) -> list[int]:
    """The outputs that can be read, with a ready vector before those that need pooling."""
    real = list(filter(model.is_real, model.answers))
    ready = [output for output in real if model.row_size(output) and not _has_tokens(model, output)]
    return ready + [output for output in model.of_rank(3) if output in real and output not in ready]


def _has_tokens(model: Evidence, output: int) -> bool:
    shape = model.graph.outputs[output].shape
    is_text = any(isinstance(recipe, TextRecipe) for recipe in model.recipes)
    return is_text and len(shape) == 3 and shape[1] != 1
