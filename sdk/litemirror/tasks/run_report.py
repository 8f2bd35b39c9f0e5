"""What ``litemirror run`` says about one set of inputs, and about many."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from litemirror._core.reports import Report, json_data
from litemirror.inputs.recipes import Recipe
from litemirror.tasks.answers import Category, Detection, Ranking, name_of
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.result import SHOWN_CLASSES, Result, coverage_data

Json = dict[str, Any]


@attrs.frozen
class InputReport:
    """``file`` is None for a text that was given as it is."""

    index: int
    name: str
    file: str | None
    recipe: Recipe | None

    def to_dict(self) -> Json:
        steps = self.recipe and str(self.recipe)
        recipe = self.recipe and self.recipe.to_dict()
        if recipe and "vocabulary" in recipe:  # Tens of thousands of words, for each file.
            del recipe["vocabulary"]
        about = {"index": self.index, "name": self.name, "file": self.file}
        return about | {"recipe": recipe, "steps": steps}


@attrs.frozen
class AnswerReport:
    """One result as it is printed. It holds no array or photo, so thousands can be kept."""

    start: float | None
    heading: str | None
    text: Sequence[str]
    brief: str
    data: Json


@attrs.frozen
class RunReport(Report):
    """``answers`` has one for each window of a sound, and else one. A bad file has an ``error``."""

    file: str | None
    inputs: Sequence[InputReport] = ()
    answers: Sequence[AnswerReport] = ()
    assumed: Sequence[str] = ()
    error: str | None = None

    @property
    def ok(self) -> bool:
        return self.error is None

    def to_dict(self) -> Json:
        if self.error is not None:
            return {"file": self.file, "error": self.error}
        is_sound = self.answers[0].start is not None
        return {
            "file": self.file,
            "inputs": json_data(self.inputs),
            **self.answers[0].data,
            "windows": [answer.data for answer in self.answers] if is_sound else None,
            "assumed": list(self.assumed),
        }

    def lines(self) -> Iterator[str]:
        for source in self.inputs:
            yield f"input {source.index} {source.name!r}: {source.recipe or source.file}"
        if self.answers and self.answers[0].heading:
            yield self.answers[0].heading
        yield from self.answer_lines()

    def answer_lines(self) -> Iterator[str]:
        if len(self.answers) == 1:
            yield from self.answers[0].text
        else:
            yield from (f"  {answer.start:7.2f} s  {answer.brief}" for answer in self.answers)


@attrs.frozen
class RunsReport(Report):
    results: Sequence[RunReport]
    failed: int
    count: int

    @property
    def ok(self) -> bool:
        return not self.failed

    def to_dict(self) -> Json:
        return {"results": json_data(self.results), "failed": self.failed}

    def lines(self) -> Iterator[str]:
        yield f"{self.count - self.failed} of {self.count} files ran"


def shown_part(result: Result, decoder: Decoder, top: int | None) -> Result:
    """With no ``top``, five classes are shown, and every detection over a decoder's least score."""
    least_score = getattr(decoder, "min_score", None)
    if top is None and result.detections and least_score:
        return result
    return result.best(top or SHOWN_CLASSES)


def report_answer(result: Result, decoder: Decoder, top: int | None) -> AnswerReport:
    count, shown = top or SHOWN_CLASSES, shown_part(result, decoder, top)
    data = shown.to_dict()
    _add_rankings(data["outputs"], result, decoder, count)
    if shown.detections is not None:
        boxes = [_rounded_box(found, result) for found in shown.detections]
        data["detections"] = [
            a | {"box": b} for a, b in zip(data["detections"], boxes, strict=True)
        ]
    text = list(shown.lines(count))
    brief = ", ".join(f"{name_of(item)} {item.score:.2f}" for item in shown.classes or ())
    has_heading = result.classes is not None or result.class_map is not None
    heading = result.summaries()[decoder.output].heading if has_heading else None
    return AnswerReport(result.start, heading, text, brief or " ".join(map(str.strip, text)), data)


def _add_rankings(outputs: list[Json], result: Result, decoder: Decoder, count: int) -> None:
    """Put the best classes, or a mask's coverage, beside the output that they come from."""
    if result.coverage is not None:
        outputs[decoder.output]["coverage"] = coverage_data(result.coverage[:count])
    elif result.classes is not None:
        heads = (decoder, *getattr(decoder, "other_heads", ()))
        for number, head in enumerate(heads):
            rows = [item.classes or () for item in result.batch]
            if len(heads) > 1:
                rows = [[category for category in row if category.head == number] for row in rows]
            ranked = json_data([row[:count] for row in rows])
            outputs[head.output] |= {"top": ranked[0]} if len(rows) == 1 else {"top_by_row": ranked}
    elif len(outputs) == 1 and (row := _lone_row(result)):
        outputs[0]["top"] = json_data(row[:count])


def _lone_row(result: Result) -> Sequence[Category]:
    """A model's only row of real numbers, ranked, whatever they mean."""
    (values,) = result.real_outputs()
    if values.dtype.kind != "f" or values.ndim < 2 or not 1 < values.size == values.shape[-1]:
        return ()
    indices = np.flatnonzero(~np.isnan(values))
    return Ranking(indices, values.ravel()[indices], ())


def _rounded_box(found: Detection, result: Result) -> Json:
    """In whole pixels or, where the input was a tensor and no photo, as shares of its size."""
    box, has_photo = found.box, result.placement.has_photo
    corners = np.array([[box.x, box.y], [box.x + box.width, box.y + box.height]])
    if has_photo:
        start, end = corners.round().astype(int)
    else:
        start, end = (corners / result.placement.photo_size).round(4)
    values = [*start.tolist(), *(end - start).round(4).tolist()]
    return dict(zip(("x", "y", "width", "height"), values, strict=True))
