"""``case0_answer.json``: what an app in any language has made of its outputs."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path

import attrs

from litemirror.golden.stored.manifest import Manifest
from litemirror.inputs.files.folders import read_file
from litemirror.tasks.answers.gaps import Agreement, Gap, Tolerance, missing
from litemirror.tasks.answers.written import Labels, MissingPartError, Written
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.result import Result, find_gaps
from litemirror_signatures.errors import FileError

MAX_ANSWER_BYTES = 16 << 20
_ROUNDING = 2
"""Pixels. An app may cut both a corner and a size down to whole ones."""
_MAX_ROUNDING = 0.05
"""Of the photo's longer side, which is 1 where the input is no image."""


def answer_file(case: int) -> str:
    return f"case{case}_answer.json"


@attrs.frozen
class AppAnswer:
    """An app's JSON, which the expected answer reads as one of its own type.

    If that is decoded from the app's own outputs (``has_outputs``), its weak parts must agree too.
    """

    path: Path
    written: Written
    decoder: Decoder
    has_outputs: bool

    @classmethod
    def load(cls, path: Path, manifest: Manifest, has_outputs: bool) -> AppAnswer:
        content = read_file(path, MAX_ANSWER_BYTES)
        try:
            data = json.loads(content)
        except (RecursionError, ValueError) as error:
            raise _unreadable(path, error) from None
        if not isinstance(data, dict):
            raise _unreadable(path, 'it must be an object, such as {"detections": []}')
        decoder = manifest.task.decoder
        second_labels = _labels(manifest.then.manifest.task.decoder) if manifest.then else ()
        return cls(path, Written(data, _labels(decoder), second_labels), decoder, has_outputs)

    def read(self, expected: Result) -> Result:
        """The app's result, or its first row's. Raises ``MissingPartError`` if it lacks a part."""
        return self._read(expected.batch[0], self.written)

    def agreement(self, expected: Result, tolerance: Tolerance) -> Agreement:
        rounding = min(_ROUNDING, _MAX_ROUNDING * max(expected.placement.photo_size))
        try:
            gaps = [gap for gap in self._gaps(expected) if not gap.pixels <= rounding]
        except MissingPartError as error:
            gaps = [missing("the answer", str(error))]
        if self.has_outputs:
            gaps = [attrs.evolve(gap, margin=math.inf) for gap in gaps]
        return Agreement.of(gaps, tolerance)

    def _gaps(self, expected: Result) -> Iterator[Gap]:
        first, *later = expected.batch
        yield from find_gaps(self.decoder, first, self.read(expected))
        if not later:
            return
        try:
            items = self.written.objects("batch")
        except ValueError as error:
            raise _unreadable(self.path, error) from None
        if not items:
            raise MissingPartError("batch")
        first, *later = map(self._read, (*expected.batch, first), items)  # One too many shows.
        yield from find_gaps(self.decoder, expected, attrs.evolve(first, later_items=tuple(later)))

    def _read(self, expected: Result, written: Written) -> Result:
        answer = expected.answer
        try:
            return attrs.evolve(expected, **answer.parts(answer.read(written)))
        except KeyError as error:
            raise _unreadable(self.path, f"an item lacks {error}") from None
        except (ArithmeticError, TypeError, ValueError) as error:
            raise _unreadable(self.path, error) from None


def _labels(decoder: Decoder) -> Labels:
    return [head.class_names for head in decoder.heads]


def _unreadable(path: Path, cause: object) -> FileError:
    return FileError(f"cannot read the answer in {str(path)!r}: {cause!s:.200}", path=str(path))
