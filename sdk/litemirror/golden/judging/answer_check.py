"""Judging the answers that an app has written, beside its tensors or alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np

from litemirror._common.findings import Finding
from litemirror.golden.judging.answer_gaps import answer_gaps, judged_part
from litemirror.golden.judging.answer_mistakes import Suspect, decoding_mistake
from litemirror.golden.judging.app_answers import answer_file, read_answer
from litemirror.golden.judging.judge import Judge, in_one_sentence
from litemirror.golden.stored.manifest import Manifest, StoredCase
from litemirror.tasks.answers.gaps import Agreement, Tolerance
from litemirror.tasks.result import Result
from litemirror.tasks.session import Arrays

_SAME_OUTPUTS = Tolerance(class_score=0.01, score=0.02, box=0.2, keypoint=0.02, values=0.02)
"""Room for an app that rounds its boxes to pixels and its scores to percent."""
_OWN_PREPARATION = Tolerance(class_score=0.2, score=0.2, embedding=0.2, values=0.2)
"""Without its outputs, the app's own decoder of photos and its resize filter count in too."""

_ADVICE_WITH_OUTPUTS = "The app's outputs give the expected answer, so look at how it decodes them."
_ADVICE_ALONE = "Dump the tensors too, to tell a wrong input from a wrong decoding."


def has_answers_alone(manifest: Manifest, dumps: Path) -> bool:
    """Whether the app has written answers, and no tensor at all."""
    tensors = (entry.tensor.file for case in manifest.cases for entry in case.entries)
    has_tensors = any((dumps / file).is_file() for file in tensors)
    return not has_tensors and any(_answer_paths(manifest, dumps))


def answer_findings(
    manifest: Manifest, dumps: Path, earlier: Sequence[Finding], notes: list[str]
) -> Iterator[Finding]:
    """A case whose tensors are at fault is passed over, since its answer says nothing new."""
    paths, is_alone = _answer_paths(manifest, dumps), has_answers_alone(manifest, dumps)
    faulty = {finding.file for finding in earlier if finding.cause != "missing_file"}
    for number, (case, path) in enumerate(zip(manifest.cases, paths, strict=True)):
        name = answer_file(number)
        if path is None and is_alone:
            message = f"There is no dump. Have the app write {name}."
            yield Finding("missing_file", message, "output", name)
        elif path and faulty.isdisjoint(entry.tensor.file for entry in case.entries):
            found = _finding(manifest, number, path, notes)
            yield from [attrs.evolve(found, side="output", file=name)] if found else ()


def _answer_paths(manifest: Manifest, dumps: Path) -> list[Path | None]:
    paths = (dumps / answer_file(number) for number in range(len(manifest.cases)))
    return [path if path.is_file() else None for path in paths]


def _finding(manifest: Manifest, number: int, path: Path, notes: list[str]) -> Finding | None:
    case, decoder = manifest.cases[number], manifest.task.decoder
    judge = Judge.of(manifest, case).in_photo(case)
    own = _dumped_outputs(case, path.parent)
    outputs = judge.expected if own is None else own
    expected = _with_second_stage(manifest, number, judge, judge.reader.answer(outputs))
    if judged_part(expected) is None:
        message = f"The {decoder.kind} decoder has no answer that JSON holds; dump its tensors."
        if own is None:
            return Finding("missing_file", message)
        notes.append(f"{path.name} was not judged. {message}")
        return None

    second_labels = manifest.then.manifest.task.decoder.class_names if manifest.then else ()
    app = read_answer(path, decoder.class_names, second_labels)
    tolerance = _SAME_OUTPUTS
    if own is None or manifest.then:
        tolerance = _OWN_PREPARATION | (judge.answer_tolerance or _OWN_PREPARATION)
    with np.errstate(all="ignore"):
        found = Agreement.of(answer_gaps(expected, app, decoder.thresholds), tolerance)
        suspect = Suspect(app, expected, judge.reader, outputs, tolerance)
        mistake = decoding_mistake(suspect, bool(found))
    if mistake or found:
        return mistake
    advice = _ADVICE_ALONE if own is None else _ADVICE_WITH_OUTPUTS
    return Finding("answer_mismatch", f"{in_one_sentence(found.differences)}. {advice}")


def _dumped_outputs(case: StoredCase, dumps: Path) -> Arrays | None:
    """None unless the app has dumped them all."""
    arrays = []
    for entry in case.outputs:
        data = entry.tensor.read_dump(dumps)
        if data is None or not entry.tensor.fits(data):
            return None
        arrays.append(entry.tensor.unpack(data))
    return arrays


def _with_second_stage(manifest: Manifest, number: int, judge: Judge, own: Result) -> Result:
    """The recorded detections with their recorded results, where the task has a second stage."""
    if not (stage := manifest.then):
        return own
    first, kept = judge.expected_answer, []
    for crop, case in zip(stage.crops, stage.manifest.cases, strict=True):
        if crop.case == number:
            result = Judge.of(stage.manifest, case).in_photo(case).expected_answer
            if result.presence is None or result.presence > stage.min_presence:
                found = (first.detections or ())[crop.rank : crop.rank + 1]
                kept += [attrs.evolve(detection, result=result) for detection in found]
    return attrs.evolve(first, detections=tuple(kept))
