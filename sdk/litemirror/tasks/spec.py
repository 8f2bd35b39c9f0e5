"""The one value that says how a model is fed and read, for Python, the app and the proof alike."""

from __future__ import annotations

import enum
import os
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

import litemirror
from litemirror._core.assumptions import Assumption
from litemirror._core.files import json_bytes, write_file
from litemirror._core.reports import Report, json_data
from litemirror.inputs.recipes import ImageRecipe, Recipe
from litemirror.model import ModelSource
from litemirror.tasks.decoders import Decoder

FORMAT = "litemirror-task"
VERSION = 1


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


def _messages(guesses: tuple[Guess, ...]) -> tuple[str, ...]:
    return tuple(guess.message for guess in guesses)


@attrs.frozen
class TaskSpec(Report):
    """How sources become a model's inputs, and its outputs an answer.

    ``inputs`` has a recipe for each input by position, or None for one that takes plain values.
    """

    signature: str | None
    inputs: tuple[Recipe | None, ...]
    decoder: Decoder
    state: tuple[StateLink, ...] = ()
    assumptions: tuple[Guess, ...] = attrs.field(default=(), eq=_messages)
    origins: Origins = attrs.field(factory=dict, eq=False, repr=False)

    @property
    def assumed(self) -> tuple[str, ...]:
        """What was guessed, in words."""
        return _messages(self.assumptions)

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
        write_file(path, json_bytes(self.to_dict()))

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
            "version": VERSION,
            "signature": self.signature,
            "assumed": list(self.assumed),
            "inputs": self._input_keywords(),
            "state": json_data(self.state),
            "decoder": self.decoder.to_dict(),
            "guessed": {
                guess.message: {"input": guess.input, "values": dict(guess.values)}
                for guess in self.assumptions
            },
        }

    def lines(self) -> Iterator[str]:
        fed_back = {link.input: f"output {link.output} of the run before" for link in self.state}
        for position, recipe in enumerate(self.inputs):
            yield f"input {position}: {fed_back.get(position) or recipe or 'plain values'}"
            yield from self._origin_lines(position)
        yield f"decoder: {self.decoder}"
        yield from self._origin_lines(None)
        yield from (f"assumed: {message}" for message in self.assumed)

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
