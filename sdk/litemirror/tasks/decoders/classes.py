"""A classifier: a row of scores, or one for each of several heads."""

from __future__ import annotations

import heapq
from typing import Any, ClassVar

import attrs
import numpy as np

from litemirror._core.reports import json_fields
from litemirror.tasks.answers import Answer, Ranking
from litemirror.tasks.decoders.base import Decoder, Family, Item, Settings
from litemirror.tasks.decoders.scores import (
    Calibration,
    as_calibration,
    declared_calibration,
    sigmoid,
    softmax,
)
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import checked_values, choice, label_list, number
from litemirror_signatures.errors import InvalidOptionError

PROBABILITY_OPERATORS = ("SOFTMAX", "LOGISTIC")

_ULTRALYTICS = Family("Ultralytics' classifiers", {"resize": "crop", "mean": 0, "std": 255}, True)


def _as_heads(heads: Any) -> tuple[ClassesDecoder, ...]:
    if not isinstance(heads, list | tuple):
        raise InvalidOptionError("other_heads must be a list of objects, one for each output")
    return tuple(
        head
        if isinstance(head, ClassesDecoder)
        else ClassesDecoder(**checked_values(ClassesDecoder, head, "a head"))
        for head in heads
    )


@attrs.frozen(kw_only=True)
class ClassesDecoder(Decoder):
    """Applies the ``activation`` and the ``calibration``, and keeps the scores over ``min_score``.

    One score with two labels is the second class's, and the first has the rest.
    """

    kind: ClassVar[str] = "classes"
    expects: ClassVar[str] = "a row of scores, such as 1 x classes"

    activation: str = choice("none", "softmax", "sigmoid")
    min_score: float | None = number(None)
    calibration: Calibration | None = attrs.field(default=None, converter=as_calibration)
    other_heads: tuple[ClassesDecoder, ...] = attrs.field(default=(), converter=_as_heads)
    labels: tuple[str, ...] = label_list()

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        rows = _rows(model)
        if any(_is_declared(model, output) for output in rows):
            return True
        is_lone_row = len(rows) == len(model.answers) == 1 and model.row_size(rows[0]) > 1
        return is_lone_row and any(model.recipes)

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        heads = [output for output in _rows(model) if _is_declared(model, output)]
        if labels := settings.values.get("labels"):  # They go to the head that they fit.
            heads.sort(key=lambda output: model.row_size(output) != len(labels))
        if "output" not in settings.values and "other_heads" not in settings.values:
            others = [Settings({"output": output}, True) for output in heads[1:]]
            for other in others:
                _fit_head(model, other, other.values["output"])
                settings.assumptions += other.assumptions
            settings.default("other_heads", [other.values for other in others])
        output = cls.choose_output(model, settings, heads + _rows(model))
        if output not in heads:
            settings.guess_kind("a score for each class, given as it is", "embedding")
        _fit_head(model, settings, output)
        for head in _as_heads(settings.values.get("other_heads", ())):
            head_settings = Settings({"output": head.output, "labels": head.labels}, True)
            _fit_head(model, head_settings, cls.choose_output(model, head_settings, _rows(model)))

    def family(self, model: Evidence) -> Family | None:
        return _ULTRALYTICS if model.description else None

    def decode(self, item: Item) -> Answer:
        if not self.other_heads:
            return Answer(classes=self._ranking(item, 0))
        heads = enumerate((self, *self.other_heads))
        rankings = [head._ranking(item, number) for number, head in heads]
        return Answer(classes=tuple(heapq.merge(*rankings, key=lambda found: -found.score)))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"other_heads": list(map(json_fields, self.other_heads))}

    def _ranking(self, item: Item, head: int) -> Ranking:
        scores = item.outputs[self.output].ravel().astype(float)
        if self.activation != "none":
            scores = softmax(scores) if self.activation == "softmax" else sigmoid(scores)
        if len(scores) == 1 and len(self.labels) == 2:
            scores = np.array([1 - scores[0], scores[0]])
        if self.calibration:
            scores = self.calibration.apply(np.arange(len(scores)), scores)
        is_kept = ~np.isnan(scores) if self.min_score is None else scores > self.min_score
        return Ranking(np.flatnonzero(is_kept), scores[is_kept], self.labels, head)


def _rows(model: Evidence) -> list[int]:
    return [output for output in model.answers if model.row_size(output) and model.is_real(output)]


def _is_declared(model: Evidence, output: int) -> bool:
    """Whether labels, or an operator that gives probabilities, show a row to be class scores."""
    if model.packed_labels(output) or model.label_count == model.row_size(output):
        return True
    if model.has_labels and len(_rows(model)) == 1:
        return True
    is_plain_row = len(model.shapes[output]) <= 2 or model.image is not None
    return is_plain_row and model.last_operator(output) in PROBABILITY_OPERATORS


def _fit_head(model: Evidence, settings: Settings, output: int) -> None:
    metadata, packed = model.graph.outputs[output].metadata, model.packed_labels(output)
    class_count = model.row_size(output)
    if class_count == 1 and len(settings.values.get("labels", packed)) == 2:
        class_count = 2
        if model.last_operator(output) == "FULLY_CONNECTED":
            message = "the one score for two labels is not from a sigmoid; assumed a logit."
            settings.guess("activation", "sigmoid", f"{message} Set activation to none if not.")
    settings.labels(packed, class_count)
    settings.default("min_score", metadata.score_threshold)
    settings.default("calibration", declared_calibration(metadata))
