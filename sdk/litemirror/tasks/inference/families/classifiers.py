"""Classifiers, known by their labels, by a last softmax or sigmoid, or by a lone row of scores."""

from typing import Any

from litemirror.tasks.decoders.classes import ClassesDecoder
from litemirror.tasks.inference.draft import Draft
from litemirror.tasks.inference.evidence import PROBABILITY_OPERATORS, Evidence
from litemirror.tasks.inference.families.base import Family


class Classifiers(Family):
    reads_with = ClassesDecoder
    expects = "a row of scores, such as 1 x classes"

    @staticmethod
    def recognizes(model: Evidence) -> bool:
        rows = _rows(model)
        if any(_is_declared(model, output) for output in rows):
            return True
        is_lone_row = len(rows) == len(model.answers) == 1 and model.row_size(rows[0]) > 1
        return is_lone_row and any(model.recipes)

    def settle(self, model: Evidence, draft: Draft) -> None:
        heads = [output for output in _rows(model) if _is_declared(model, output)]
        if labels := draft.values.get("labels"):  # They go to the head that they fit.
            heads.sort(key=lambda output: model.row_size(output) != len(labels))
        if draft.given.keys().isdisjoint(("output", "other_heads")) and heads[1:]:
            others = [self._head({"output": output}) for output in heads[1:]]
            draft.settle("other_heads", [other.values for other in others])
            draft.guesses += [guess for other in others for guess in other.guesses]
        output = self.choose_output(heads + _rows(model))
        if output not in heads:
            self.guess_kind("a score for each class, given as it is", "embedding")
        self._settle_head(output)
        for head in draft.given.get("other_heads", ()):
            self._head({"output": head.output, "labels": head.labels})

    def _head(self, given: dict[str, Any]) -> Draft:
        """The settings of another head, which is refused unless it is a row of scores."""
        head = Classifiers(self.model, ClassesDecoder, given)
        head._settle_head(head.choose_output(_rows(self.model)))
        return head.draft

    def _settle_head(self, output: int) -> None:
        model, draft = self.model, self.draft
        packed, class_count = model.packed_labels(output), model.row_size(output)
        if class_count == 1 and len(draft.values.get("labels", packed)) == 2:
            class_count = 2
            if model.graph.last_operator(output) == "FULLY_CONNECTED":
                message = "the one score for two labels is not from a sigmoid; assumed a logit."
                draft.guess("activation", "sigmoid", f"{message} Set activation to none if not.")
        self.settle_labels(packed, class_count)
        self.settle_scoring(output)


def _rows(model: Evidence) -> list[int]:
    return [output for output in model.answers if model.row_size(output) and model.is_real(output)]


def _is_declared(model: Evidence, output: int) -> bool:
    """Whether labels, or an operator that gives probabilities, show a row to be class scores."""
    if model.packed_labels(output) or model.label_count == model.row_size(output):
        return True
    if model.has_labels and len(_rows(model)) == 1:
        return True
    is_plain_row = len(model.shapes[output]) <= 2 or model.image is not None
    return is_plain_row and model.graph.last_operator(output) in PROBABILITY_OPERATORS
