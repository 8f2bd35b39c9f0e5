"""The one value that says how a model is fed and read, for Python, the app and the proof alike."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import attrs

from litemirror._core.assumptions import Assumption
from litemirror._core.files import write_json
from litemirror._core.reports import Report, json_data
from litemirror.inputs.recipes import Recipe
from litemirror.model import ModelSource
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.task_file import FORMAT, VERSION


@attrs.frozen
class StateLink:
    """The output at one position becomes the input at another in the next run."""

    output: int
    input: int


@attrs.frozen
class SpecAssumption(Assumption):
    """A guess about the keys ``arguments`` of one ``input``, or of the decoder if that is None."""

    input: int | None = None


def _messages(assumptions: tuple[SpecAssumption, ...]) -> tuple[str, ...]:
    return tuple(assumption.message for assumption in assumptions)


@attrs.frozen
class TaskSpec(Report):
    """How sources become a model's inputs, and its outputs an answer.

    ``inputs`` has a recipe for each input by position, or None for one that takes plain values.
    """

    signature: str | None
    inputs: tuple[Recipe | None, ...]
    decoder: Decoder
    state: tuple[StateLink, ...] = ()
    assumptions: tuple[SpecAssumption, ...] = attrs.field(default=(), eq=_messages)

    @property
    def assumed(self) -> tuple[str, ...]:
        """What was guessed, in words."""
        return _messages(self.assumptions)

    @staticmethod
    def load(path: str | os.PathLike[str], model: ModelSource) -> TaskSpec:
        """The spec in a task file, completed by what the model says."""
        from litemirror.tasks.inference import infer_task

        return infer_task(model, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a task file with every setting."""
        write_json(path, self.to_dict())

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
                guess.message: {"input": guess.input, "values": self.guessed_values(guess)}
                for guess in self.assumptions
            },
        }

    def guessed_values(self, guess: SpecAssumption) -> dict[str, Any]:
        """The settings that a guess is about, as they are now."""
        settings = self.decoder.to_dict()
        if guess.input is not None:
            recipe = self.inputs[guess.input] if guess.input < len(self.inputs) else None
            settings = recipe.keywords() if recipe else {}
        return {key: settings.get(key) for key in guess.arguments}

    def _input_keywords(self) -> list[dict[str, Any]]:
        """BERT's three inputs share one tokenizer, so its large vocabulary stands once."""
        listed: list[dict[str, Any]] = []
        for recipe in self.inputs:
            keywords = recipe.keywords() if recipe else {}
            first = next((earlier for earlier in listed if "vocabulary" in earlier), None)
            if first and keywords | {"role": first["role"]} == first:
                keywords = {"role": keywords["role"]}
            listed.append(keywords)
        return listed

    def lines(self) -> Iterator[str]:
        fed_back = {link.input: f"output {link.output} of the run before" for link in self.state}
        for position, recipe in enumerate(self.inputs):
            yield f"input {position}: {fed_back.get(position) or recipe or 'plain values'}"
        yield f"decoder: {self.decoder}"
        yield from (f"assumed: {message}" for message in self.assumed)
