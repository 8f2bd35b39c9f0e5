"""The one value that says how a model is fed and read, for Python, the app and the proof alike."""

from __future__ import annotations

import enum
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

import litemirror
from litemirror._common.assumptions import Assumption
from litemirror._common.files import json_bytes, write_file
from litemirror._common.reports import Report, json_data
from litemirror._common.settings import FRACTION, setting, settings_of, whole_number
from litemirror.inputs.kinds import ImageRecipe, Recipe
from litemirror.model import Model, ModelSource
from litemirror.tasks.cropping import CropRule
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.result import Result
from litemirror_signatures.errors import InvalidOptionError

FORMAT = "litemirror-task"
VERSIONS = (1, 2)
"""The second adds ``then``, and only a task with a second stage is saved in it."""
STAGE_KEYS = ("inputs", "decoder", "assumed", "guessed")
"""Those of a task that a second stage has too."""


class Origin(enum.Enum):
    """Where a setting's value comes from, in the words that ``litemirror task`` shows."""

    USER = "set by you"
    FILE = "from the model's file"
    DATA = "found on labelled data"
    BESIDE = "from a file beside the model"
    FAMILY = "from its family"
    EVIDENCE = "from evidence in the graph"
    DEFAULT = "by default"


Origins = Mapping[tuple[int | None, str], tuple[Origin, Any]]
"""By an input's position, or None for the decoder, and a key: an origin and the value it gave."""


@attrs.frozen
class StateLink:
    """The output at one position becomes the input at another in the next run."""

    output: int
    input: int


@attrs.frozen
class Guess(Assumption):
    """It is about one ``input``, or the decoder if that is None, and has set these ``values``."""

    input: int | None = None
    values: Mapping[str, Any] = attrs.field(factory=dict, hash=False)


def in_second_stage(message: str) -> str:
    return f"in the second stage, {message}"


def _messages(guesses: tuple[Assumption, ...]) -> tuple[str, ...]:
    return tuple(guess.message for guess in guesses)


@attrs.frozen(kw_only=True)
class SecondStage:
    """A ``model`` that runs by its own ``spec`` on a ``crop`` of each of the best detections.

    ``file`` is how a task file names the model. A detection is dropped if the answer has a
    presence that is not over ``min_presence``.
    """

    model: Model = attrs.field(eq=lambda model: model.sha256)
    file: str | None = attrs.field(eq=False)
    spec: TaskSpec
    crop: CropRule
    max_detections: int = setting(whole_number(1), 100)
    min_presence: float = setting(FRACTION, 0.5)

    def keeps(self, result: Result) -> bool:
        return result.presence is None or result.presence > self.min_presence

    def to_dict(self) -> dict[str, Any]:
        own = self.spec.to_dict()
        return {
            "model": self.file,
            "crop": json_data(self.crop),
            **{name: getattr(self, name) for name in settings_of(SecondStage)},
            **{key: own[key] for key in STAGE_KEYS},
        }

    def lines(self) -> Iterator[str]:
        yield f"then {self.file or 'a second model'}, on a crop of each detection: {self.crop}"
        yield from (f"  {line}" for line in self.spec.setting_lines())


@attrs.frozen(repr=False)
class TaskSpec(Report):
    """How sources become a model's inputs, and its outputs an answer.

    ``inputs`` has a recipe for each input by position, or None for one that takes plain values.
    ``then`` is its second stage, if it has one.
    """

    signature: str | None
    inputs: tuple[Recipe | None, ...]
    decoder: Decoder
    state: tuple[StateLink, ...] = ()
    assumptions: tuple[Guess, ...] = attrs.field(default=(), eq=_messages)
    origins: Origins = attrs.field(factory=dict, eq=False, repr=False)
    then: SecondStage | None = None

    @property
    def guesses(self) -> tuple[Assumption, ...]:
        """Its ``assumptions``, and those of its second stage, which no keyword can replace."""
        later = self.then.spec.assumed if self.then else ()
        return *self.assumptions, *(Assumption(in_second_stage(m), ("task",)) for m in later)

    @property
    def assumed(self) -> tuple[str, ...]:
        """What was guessed, in words."""
        return _messages(self.guesses)

    @property
    def picture_input(self) -> int | None:
        """The position of the input in whose pixels the answer is."""
        return next((at for at, r in enumerate(self.inputs) if isinstance(r, ImageRecipe)), None)

    @staticmethod
    def load(path: str | os.PathLike[str], model: ModelSource) -> TaskSpec:
        """The spec in a task file, completed by what the model says, as ``infer_task`` gives it."""
        return litemirror.infer_task(model, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a task file with every setting."""
        data = self.to_dict()
        if self.then and not self.then.file:
            message = "the second stage's model has no path for the task file; give it by its path"
            raise InvalidOptionError(message)
        if self.then and self.then.file == self.then.model.path:
            relative = os.path.relpath(data["then"]["model"], Path(path).parent.resolve())
            data["then"]["model"] = Path(relative).as_posix()
        write_file(path, json_bytes(data))

    def settings(self, input: int | None = None) -> dict[str, Any]:
        """The settings of the input at a position, or else the decoder's, as JSON data."""
        if input is None:
            return self.decoder.to_dict()
        recipe = self.inputs[input]
        return recipe.keywords() if recipe else {}

    def origin(self, key: str, input: int | None = None) -> Origin:
        """Where one of those comes from. One that has been changed since is the user's."""
        origin, value = self.origins.get((input, key), (Origin.USER, None))
        return origin if self.settings(input).get(key) == value else Origin.USER

    def to_dict(self) -> dict[str, Any]:
        """The content of the task file."""
        return {
            "format": FORMAT,
            "version": VERSIONS[self.then is not None],
            "signature": self.signature,
            "assumed": list(_messages(self.assumptions)),
            "inputs": self._input_keywords(),
            "state": json_data(self.state),
            "decoder": self.decoder.to_dict(),
            "guessed": {
                guess.message: {"input": guess.input, "values": dict(guess.values)}
                for guess in self.assumptions
            },
            **({"then": self.then.to_dict()} if self.then else {}),
        }

    def lines(self) -> Iterator[str]:
        yield from self.setting_lines()
        yield from self.then.lines() if self.then else ()
        yield from (f"assumed: {message}" for message in self.assumed)

    def setting_lines(self) -> Iterator[str]:
        fed_back = {link.input: f"output {link.output} of the run before" for link in self.state}
        for position, recipe in enumerate(self.inputs):
            yield f"input {position}: {fed_back.get(position) or recipe or 'plain values'}"
            yield from self._origin_lines(position)
        yield f"decoder: {self.decoder}"
        yield from self._origin_lines(None)

    def _origin_lines(self, input: int | None) -> Iterator[str]:
        origins = {key: self.origin(key, input) for key in self.settings(input)}
        for origin in Origin:
            if keys := [key for key in origins if origins[key] is origin]:
                yield f"  {origin.value}: {', '.join(keys)}"

    def _input_keywords(self) -> list[dict[str, Any]]:
        """BERT's three inputs share one tokenizer, so its large vocabulary stands once."""
        listed: list[dict[str, Any]] = []
        for keywords in map(self.settings, range(len(self.inputs))):
            first = next((earlier for earlier in listed if "vocabulary" in earlier), None)
            if first and keywords | {"role": first["role"]} == first:
                keywords = {"role": keywords["role"]}
            listed.append(keywords)
        return listed
