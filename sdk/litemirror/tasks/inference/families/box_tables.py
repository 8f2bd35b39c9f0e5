"""What detectors share whose boxes and scores come in two outputs, with a row each candidate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families.base import Family

LARGEST_NORMALIZED = 8
"""Boxes may reach beyond the image, but not by this many times its size."""

_NEARLY_ALL = 0.95


def box_and_score_outputs(model: Evidence) -> list[tuple[int, int]]:
    """Pairs of 1 x N x 4 and 1 x N x classes. Of two with four columns, the boxes vary more."""
    outputs = list(filter(model.is_real, model.of_rank(3, 4))) if model.image else []
    pairs = [
        (boxes, scores)
        for boxes in outputs
        for scores in model.of_rank(3)
        if model.shapes[boxes][2:] in ((4,), (1, 4)) and boxes != scores
        if model.shapes[boxes][1] == model.shapes[scores][1] > 1
    ]
    if len(pairs) > 1 and (trial := model.trial):
        pairs.sort(key=lambda pair: (_is_named_scores(model, pair[0]), -_spread(trial[pair[0]])))
    return pairs


def box_format(model: Evidence, output: int) -> str | None:
    """What a trial run shows. None stands for offsets, which lie on both sides of 0."""
    if not model.trial:
        return "corners"
    boxes = model.trial[output].reshape(-1, 4)
    if np.mean((boxes[:, 2:] > 0).all(axis=1)) < _NEARLY_ALL / 2:
        return None
    if np.mean((boxes[:, 2:] >= boxes[:, :2]).all(axis=1)) > _NEARLY_ALL:
        return "corners"
    return "centers" if np.mean((boxes > 0).all(axis=1)) > _NEARLY_ALL else None


class BoxTables(Family):
    def choose_outputs(self) -> tuple[int, int]:
        pairs = box_and_score_outputs(self.model)
        if "output" not in self.draft.values and "scores_output" in self.draft.values:
            pairs.sort(key=lambda pair: pair[1] != self.draft.values["scores_output"])
        output = self.choose_output([boxes for boxes, _ in pairs])
        partners = [scores for boxes, scores in pairs if boxes == output]
        return output, self.choose_output(partners, "scores_output")

    def settle_classes(self, output: int) -> None:
        """The activation, the background class and the labels, which may leave that one out."""
        model, draft = self.model, self.draft
        count, packed = model.shapes[output][2], model.packed_labels(output)
        labels = draft.values.get("labels", packed)
        if "activation" not in draft.values:
            are_logits = bool(model.trial and model.trial[output].min() < 0)
            draft.settle("activation", "sigmoid" if are_logits else "none")
        if "background_class" not in draft.values:
            is_named = len(labels) == count > 1 and labels[0].lower().strip("_") == "background"
            draft.settle("background_class", 0 if is_named else self._likely_background(output))
        background = draft.values["background_class"]
        if background is not None and not background < count > 1:
            raise self.misfit(f"background_class is set to {background}")
        if background is not None and len(labels) == count - 1:
            draft.declare("labels", labels)
            draft.values["labels"] = (*labels[:background], "", *labels[background:])
        self.settle_labels(packed, count)
        draft.declare("min_score", model.graph.outputs[output].metadata.score_threshold)

    def _likely_background(self, output: int) -> int | None:
        """The class that a blank photo is full of."""
        if not self.model.trial or self.model.shapes[output][2] == 1:
            return None
        typical = np.median(self.model.trial[output][0], axis=0)
        even_odds = 0 if self.draft.values["activation"] == "sigmoid" else 0.5
        (likely,) = np.nonzero(typical > even_odds)
        return int(likely[0]) if len(likely) == 1 else None


def _is_named_scores(model: Evidence, output: int) -> bool:
    tensor = model.graph.outputs[output]
    name = (tensor.metadata.name or tensor.name).lower()
    return any(word in name for word in ("score", "class", "conf"))


def _spread(table: NDArray[Any]) -> float:
    """How far the columns vary, in proportion to their size. A blank photo's scores hardly do."""
    columns = table.reshape(-1, table.shape[-1])
    return float(columns.std(axis=0).mean() / (np.abs(columns).mean() + 0.1))
