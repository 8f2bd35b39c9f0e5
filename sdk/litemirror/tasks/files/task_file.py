"""Reading a task file: what the user, or a model that packs one, has set. It is untrusted."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from litemirror._common.settings import (
    check_keys,
    checked_list,
    checked_settings,
    settings_of,
)
from litemirror.inputs.files.folders import read_file
from litemirror.inputs.files.labels import read_alphabet, read_labels
from litemirror.inputs.kinds import input_settings
from litemirror.model import Model
from litemirror.tasks.cropping import CropRule
from litemirror.tasks.decisions import Decision, Decisions, Place, guesses_among, without
from litemirror.tasks.decoders.base import decoder_named
from litemirror.tasks.files.bundles import bundle_task
from litemirror.tasks.files.decisions import stored_decisions
from litemirror.tasks.origins import Origin
from litemirror.tasks.spec import FORMAT, STAGE_KEYS, VERSION, SecondStage
from litemirror_signatures.errors import FileError, InvalidOptionError

PACKED_NAME = "litemirror_task.json"
"""Its name among the files that a model packs."""

MAX_TASK_BYTES = 32 << 20
"""Room for a large vocabulary, which a saved file lists in full."""

_KEYS = ("format", "version", "signature", "state", "then", "guessed", *STAGE_KEYS)

Keywords = Mapping[str, Any]


@attrs.frozen
class StageFile:
    """What a task file sets of its second stage: ``settings`` of its own, and its ``task``."""

    model: Model
    crop: Keywords
    settings: Keywords
    task: TaskFile


@attrs.frozen
class TaskFile:
    """The parts of a task file. Each may be incomplete. Files of labels have been read.

    A setting without one of the ``decisions`` is the user's. A saved file of version 1 or 2
    ``lacks_origins``: it has every setting, and a decision only for its guesses.
    """

    signature: str | None = None
    inputs: Sequence[Keywords] = ()
    decoder: Keywords = attrs.Factory(dict)
    state: Sequence[Keywords] | None = None
    decisions: Decisions = attrs.Factory(dict)
    lacks_origins: bool = False
    then: StageFile | None = None

    @property
    def settings(self) -> dict[Place, Any]:
        """The values that it gives. To an input, None is no value."""
        settings: dict[Place, Any] = {(None, key): value for key, value in self.decoder.items()}
        for at, keywords in enumerate(self.inputs):
            settings |= {(at, key): value for key, value in keywords.items() if value is not None}
        return settings

    def as_packed(self) -> TaskFile:
        """Within a model, all settings but the guesses are the word of the model's file."""
        declared = dict.fromkeys(self.settings, Decision(None, Origin.FILE))
        decisions = declared | guesses_among(self.decisions)
        return attrs.evolve(self, decisions=decisions, lacks_origins=False)

    def over(self, base: TaskFile) -> TaskFile:
        """These settings, and those of ``base`` that they leave open. A second stage is whole."""
        pairs = itertools.zip_longest(base.inputs, self.inputs)
        return TaskFile(
            base.signature if self.signature is None else self.signature,
            [layered(below or {}, above or {}) for below, above in pairs],
            {**_kept_under(self.decoder, base.decoder), **self.decoder},
            base.state if self.state is None else self.state,
            {**without(base.decisions, self.settings), **self.decisions},
            self.lacks_origins or base.lacks_origins,
            self.then or base.then,
        )


def layered(below: Keywords, above: Keywords) -> Keywords:
    """An input's keywords from two sources. A normalization and numbers replace each other."""
    given = {key for key, value in above.items() if value is not None}
    replaced = {"mean", "std"} if "normalization" in given else set()
    if given & {"mean", "std"}:
        replaced.add("normalization")
    if above.get("normalization") == "caffe":
        replaced.add("color")
    if above.get("resize") == "pad":
        replaced.add("crop_fraction")
    return {**{key: value for key, value in below.items() if key not in replaced}, **above}


def _kept_under(decoder: Keywords, base: Keywords) -> Keywords:
    """Settings for one kind of decoder mean nothing to another."""
    if "kind" not in decoder or decoder["kind"] == base.get("kind"):
        return base
    if "kind" in base:
        return {}
    known = settings_of(decoder_named(decoder["kind"]))
    return {key: value for key, value in base.items() if key in known}


def read_task_file(path: str, model: Model) -> TaskFile:
    """The paths in it are relative to its own folder."""
    data = _parse_json(read_file(path, MAX_TASK_BYTES), "the task")
    return parse_task(data, model, Path(path).parent)


def packed_task_file(model: Model) -> TaskFile:
    """A bundle's task, or the one that ``write_metadata`` packed; empty if there is none."""
    if model.second_stage:
        return parse_task(bundle_task(model), model, None).as_packed()
    if PACKED_NAME not in model.declaration.packed_file_names:
        return TaskFile()
    data = _parse_json(model.declaration.read_packed_file(PACKED_NAME), "the model's packed task")
    return parse_task(data, model, None).as_packed()


def parse_task(data: object, model: Model, folder: Path | None) -> TaskFile:
    """Check a task's structure. Without a ``folder``, it may name no file outside the model."""
    if isinstance(data, Mapping):
        _check_version(data)
    fields = {k: v for k, v in check_keys(data, _KEYS, "the task").items() if v is not None}
    signature, decoder = fields.get("signature"), fields.get("decoder", {})
    if not isinstance(signature, str | None):
        raise InvalidOptionError(f"signature must be a signature's key; got {signature!r:.100}")
    if not isinstance(decoder, Mapping):
        raise InvalidOptionError('decoder must be an object, such as {"kind": "classes"}')
    objects = checked_list(fields, "inputs", Mapping | None, "an object for each input")
    inputs = [_input_keywords(keywords or {}, model, folder) for keywords in objects]
    links = checked_list(fields, "state", Mapping, 'objects such as {"output": 1, "input": 1}')
    state = [check_keys(link, ("output", "input"), "a state") for link in links]
    decisions = stored_decisions(fields, TaskFile(inputs=inputs, decoder=decoder).settings)
    unknown = {place for place, found in decisions.items() if found.origin is Origin.UNKNOWN}
    return TaskFile(
        signature,
        [{k: v for k, v in own.items() if (at, k) not in unknown} for at, own in enumerate(inputs)],
        _with_alphabet(_with_labels(decoder, folder), folder),
        state if "state" in fields else None,
        decisions,
        lacks_origins="guessed" in fields,
        then=_second_stage(fields["then"], model, folder) if "then" in fields else None,
    )


def _second_stage(data: object, first: Model, folder: Path | None) -> StageFile:
    stage_keys = (*STAGE_KEYS, "guessed")
    own = settings_of(SecondStage)
    given = check_keys(data, ("model", "crop", *own, *stage_keys), "then")
    fields = {key: value for key, value in given.items() if value is not None}
    source, bundled = fields.get("model"), first.second_stage
    if bundled and source in (None, bundled.file_name):
        model = bundled
    elif isinstance(source, str | os.PathLike):
        if folder is None:
            raise InvalidOptionError("then names another model: a model may not name files to read")
        model = Model.load((folder / source).resolve())
    elif isinstance(source, Model | bytes):
        model = Model.load(source)
    else:
        raise InvalidOptionError("then needs a model: the path of the second stage's file")
    crop = checked_settings(CropRule, fields.get("crop", {}), "the crop")
    task = parse_task({key: fields.get(key) for key in stage_keys}, model, folder)
    return StageFile(model, crop, {key: fields[key] for key in own if key in fields}, task)


def _parse_json(content: bytes, name: str) -> object:
    if len(content) > MAX_TASK_BYTES:
        raise FileError(f"{name} is larger than {MAX_TASK_BYTES} bytes, the limit")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except (RecursionError, ValueError) as error:
        raise FileError(f"cannot read {name} as JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets the last of two equal keys win, which would hide a user's edit above it."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r:.100} stands twice in one object")
        fields[key] = value
    return fields


def _check_version(data: Mapping[str, Any]) -> None:
    if data.get("format", FORMAT) != FORMAT:
        raise FileError(f"this is no task file: its format is {data['format']!r:.100}")
    if data.get("version", VERSION) not in range(1, VERSION + 1):
        raise FileError(
            f"the task has version {data['version']!r:.100}, and this litemirror reads "
            f"versions up to {VERSION}; update litemirror"
        )


def _with_labels(decoder: Keywords, folder: Path | None) -> Keywords:
    settings = {key: value for key, value in decoder.items() if (key, value) != ("labels", None)}
    if isinstance(settings.get("labels"), str | os.PathLike):
        settings["labels"] = read_labels(_path(settings["labels"], folder, "labels"))
    if not isinstance(settings.get("labels", ()), list | tuple):
        raise InvalidOptionError("labels must be a list of texts, or the path of a label file")
    return settings


def _with_alphabet(decoder: Keywords, folder: Path | None) -> Keywords:
    """A text stands for its characters, unless it names a .txt file."""
    alphabet = decoder.get("alphabet")
    if isinstance(alphabet, os.PathLike) or str(alphabet).lower().endswith(".txt"):
        return {
            **decoder,
            "alphabet": read_alphabet(_path(decoder["alphabet"], folder, "alphabet")),
        }
    return {**decoder, "alphabet": tuple(alphabet)} if isinstance(alphabet, str) else decoder


def _input_keywords(given: object, model: Model, folder: Path | None) -> Keywords:
    keywords = check_keys(given, input_settings(), "an input")
    vocabulary = keywords.get("vocabulary")
    if not isinstance(vocabulary, str):
        return keywords
    if model.metadata and vocabulary in (file.name for file in model.metadata.files):
        return keywords
    return {**keywords, "vocabulary": _path(vocabulary, folder, "vocabulary")}


def _path(name: str | os.PathLike[str], folder: Path | None, key: str) -> Path:
    if folder is None:
        raise InvalidOptionError(f"{key} must be a list: a model may not name files to read")
    return folder / name
