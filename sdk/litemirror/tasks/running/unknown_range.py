"""``litemirror run`` for a model of unknown range: its answers under each named normalization."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from litemirror._common.files import writing
from litemirror._common.reports import Report, json_data, table
from litemirror._mirror.graph_info import GraphInfo
from litemirror.inputs.image.placement import Placement
from litemirror.inputs.image.values import NORMALIZATIONS
from litemirror.options import InterpreterOptions
from litemirror.tasks.answers.canvas import side_by_side
from litemirror.tasks.cases import NamedSources, file_of
from litemirror.tasks.guesses import check_known, searched_input
from litemirror.tasks.inference.revision import resolved_again
from litemirror.tasks.result import Result, agreement
from litemirror.tasks.running.drawings import DrawingTarget, drawing, drawing_targets
from litemirror.tasks.running.report import AnswerReport, View
from litemirror.tasks.session import Session
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import FileError, InvalidOptionError

_TRIED_IMAGES = 3
_WIDTH = 80
"""Of all the answers in one row of the table."""


@attrs.frozen
class TriedImage:
    """The ``answers`` by normalization for one file, or for its frame that has this ``start``."""

    file: str | None
    start: float | None
    answers: Mapping[str, AnswerReport]
    agree: bool

    @property
    def title(self) -> str:
        return os.path.basename(self.file or "") if self.start is None else f"{self.start:.2f} s"

    def to_dict(self) -> dict[str, Any]:
        answers = {name: answer.data for name, answer in self.answers.items()}
        return {"file": self.file, "start": self.start, "agree": self.agree, "answers": answers}


@attrs.frozen(repr=False)
class RangeReport(Report):
    """It is true only if every normalization gives the same answer for each image."""

    images: Sequence[TriedImage]
    assumed: Sequence[str]
    is_partial: bool
    _is_searchable: bool

    @property
    def ok(self) -> bool:
        return all(image.agree for image in self.images)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "images": json_data(self.images), "assumed": list(self.assumed)}

    def lines(self) -> Iterator[str]:
        yield "The model does not say which range of pixel values it takes. Its answer under each:"
        rows = [["--normalization", *(image.title for image in self.images)]]
        for name in self.images[0].answers:
            briefs = [image.answers[name].brief for image in self.images]
            rows.append([name, *(_shortened(brief, _WIDTH // len(briefs)) for brief in briefs)])
        yield from table(rows)
        if self.is_partial:
            yield "Only the first images were tried. With --normalization, all of them run."
        verdict = "They agree here, but may not on other images" if self.ok else "They differ"
        yield f"{verdict}. Add the --normalization of the model's training."
        if self._is_searchable:
            yield "With labelled data, litemirror task MODEL --search DATA finds it."


def try_normalizations(
    graph: GraphInfo,
    spec: TaskSpec,
    cases: Sequence[NamedSources],
    options: InterpreterOptions,
    view: View,
    *,
    is_many: bool,
    draw: str | None,
) -> RangeReport:
    """Run the first few images under each normalization. ``draw`` gets them side by side."""
    check_known(spec, inputs=())
    images: list[TriedImage] = []
    errors = []
    with contextlib.ExitStack() as stack:
        sessions = {}
        for name in NORMALIZATIONS:
            with contextlib.suppress(InvalidOptionError):  # It is for colour, or would be clipped.
                own = resolved_again(graph, spec, options, normalization=name)
                sessions[name] = stack.enter_context(Session(graph.model, own, options))
        if not sessions:
            check_known(spec)
        targets = drawing_targets(stack.enter_context(writing()), draw, cases, is_many)
        for sources, target in zip(cases, targets, strict=True):
            if len(images) == _TRIED_IMAGES:
                break
            try:
                images += _try_file(sessions, sources, target, view, _TRIED_IMAGES - len(images))
            except FileError as error:
                errors.append(error)
        if not images:
            raise errors[0]
    is_partial = len(cases) > len(images) or images[0].start is not None
    return RangeReport(images, spec.assumed, is_partial, searched_input(spec) is not None)


def _try_file(
    sessions: Mapping[str, Session],
    sources: NamedSources,
    target: DrawingTarget | None,
    view: View,
    max_frames: int,
) -> list[TriedImage]:
    first = next(iter(sessions.values()))
    case, images = first.cases.one(sources), []
    for session in sessions.values():
        session.reset()
    frames = zip(*(session.feeds(case) for session in sessions.values()), strict=True)
    with drawing(first, case, target) as draw:
        for feeds in itertools.islice(frames, max_frames):
            runs = zip(sessions.items(), feeds, strict=True)
            results = {name: session.answer(session.invoke(feed)) for (name, session), feed in runs}
            pairs = itertools.combinations(results.values(), 2)
            agree = all(agreement(first.spec.decoder, *pair) for pair in pairs)
            answers = {name: view.report(result) for name, result in results.items()}
            images.append(TriedImage(file_of(sources), feeds[0].start, answers, agree))
            if draw:
                sheet = side_by_side({name: view.shown(results[name]).draw() for name in results})
                placement = Placement.identity(sheet.size)
                draw(
                    feeds[0],
                    Result(image=sheet, outputs=(), placement=placement, start=feeds[0].start),
                )
    return images


def _shortened(answer: str, width: int) -> str:
    """As many of its items as fit, and at least the first."""
    first, *others = re.split(r"(?<=\d), ", answer or "nothing")
    fitting = itertools.accumulate(others, "{}, {}".format, initial=first)
    return max((text for text in fitting if len(text) <= width), key=len, default=first[:_WIDTH])
