"""The inputs of a comparison, with their labels if they have any."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from litemirror.inputs.folders import list_files
from litemirror.measuring.evaluation import DETECTORS, PathLike, Scorer, coco_files, scorer_for
from litemirror.measuring.running import Subject, data_files
from litemirror.tasks.inference import TaskSource
from litemirror_signatures.errors import FileError, InvalidOptionError


@attrs.frozen
class Inputs:
    """Names and sources. With labels there is a scorer for each model, whose files come first."""

    items: Sequence[tuple[str, Any]]
    scorers: Sequence[Scorer] = ()
    notes: tuple[str, ...] = ()


def read_inputs(
    data: PathLike | Iterable[Any],
    images: PathLike | None,
    subjects: Sequence[Subject],
    tasks: Sequence[TaskSource],
) -> Inputs:
    """``data`` is a list of sources, a COCO file, any other file, or a folder."""
    if not isinstance(data, str | os.PathLike):
        return Inputs(_listed(data))
    path, kind = os.fsdecode(data), subjects[0].spec.decoder.kind

    def labelled(other_paths: Iterable[str] = ()) -> Inputs:
        scorers = [scorer_for(*side, path, images) for side in zip(subjects, tasks, strict=True)]
        paths = [file.path for file in scorers[0].files]
        return Inputs(_files(paths + sorted(set(other_paths).difference(paths))), scorers)

    if os.path.isfile(path):
        return labelled() if path.lower().endswith(".json") else Inputs(_files([path]))
    paths = list_files(path)
    has_subfolders = any(os.sep in file.removeprefix(os.path.join(path, "")) for file in paths)
    try:
        if kind in DETECTORS and coco_files(path):
            return labelled()
        if kind == "classes" and has_subfolders:
            return labelled(paths)
    except (FileError, InvalidOptionError) as error:
        return Inputs(_files(paths), notes=(f"the inputs are not scored: {error}",))
    return Inputs(_files(paths))


def _listed(data: object) -> list[tuple[str, Any]]:
    items = [
        (os.fsdecode(source) if isinstance(source, str | os.PathLike) else f"item {place}", source)
        for place, source in enumerate(data if isinstance(data, Iterable) else ())
    ]
    if not items:
        raise InvalidOptionError("data must be a folder or a list of at least one source")
    return items


def _files(paths: Sequence[str]) -> list[tuple[str, Any]]:
    return [(file.path, file) for file in data_files(paths)]
