"""What every decoder is: a frozen value with all its constants, set up for a model once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs

from litemirror._core.assumptions import Assumption
from litemirror._core.reports import json_fields
from litemirror.inputs.labels import fit_labels
from litemirror.inputs.placement import Placement
from litemirror.tasks.answers import Answer
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import count
from litemirror_signatures.errors import InvalidOptionError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from litemirror.tasks.agreement import Agreement, Tolerance
    from litemirror.tasks.result import Result


@attrs.frozen(eq=False)
class Item:
    """One item of a run's batch. Its arrays have no batch axis, and outputs are dequantized."""

    outputs: Sequence[NDArray[Any]]
    inputs: Sequence[NDArray[Any]]
    placement: Placement


@attrs.frozen
class Family:
    """Models of one maker, and the keywords with which that maker prepares their photos."""

    name: str
    preparation: Mapping[str, Any]
    is_declared: bool = False


class Settings:
    """The user's settings for a decoder, and the guesses made where the user set nothing.

    Fitting a decoder fills in ``values``. The user's word is never replaced.
    """

    def __init__(self, given: Mapping[str, Any], kind_is_given: bool) -> None:
        self.values = dict(given)
        self.assumptions: list[Assumption] = []
        self._kind_is_given = kind_is_given

    def default(self, key: str, value: Any) -> Any:
        """The user's setting, or else ``value``, which is a fact."""
        return self.values.setdefault(key, value)

    def guess(self, key: str, value: Any, message: str) -> Any:
        """The user's setting, or else ``value``, which ``message`` then owns up to."""
        if key not in self.values:
            self.assumptions.append(Assumption(message, (key,)))
        return self.default(key, value)

    def guess_kind(self, reading: str, other: str = "raw") -> None:
        """Say that the decoder was chosen by shapes, unless the user chose it."""
        if not self._kind_is_given:
            message = (
                f"the model does not say what its outputs are; read them as {reading}. For "
                f'another reading, set the decoder\'s kind in a task file, such as "{other}".'
            )
            self.assumptions.append(Assumption(message, ("kind",)))

    def labels(
        self, packed: Sequence[str], class_count: int | None, skips_background: bool = False
    ) -> None:
        """Fit the user's labels, or else the model's, to ``class_count`` classes."""
        labels = self.values.get("labels", packed)
        try:
            if labels:
                labels, guesses = fit_labels(labels, class_count, skips_background=skips_background)
                self.assumptions += guesses
        except InvalidOptionError:
            if "labels" in self.values:
                raise
            message = (
                f"the model packs {len(packed)} labels for {class_count} classes, so they are "
                "left out. Set labels to the right ones."
            )
            labels = self.guess("labels", (), message)
        self.values["labels"] = labels


@attrs.frozen(kw_only=True)
class Decoder:
    """Turns outputs into an answer. Its fields are the keys of a task file's ``decoder``.

    ``output`` is the position of the output that it reads or, of several, the main one.
    """

    kind: ClassVar[str]
    expects: ClassVar[str]
    """The outputs that it can read, in words."""

    output: int = count(0)

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        """Whether the model is of this kind, by what it declares or by its shapes."""
        raise NotImplementedError

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        """Complete the settings for the model, or raise ``misfit``."""
        raise NotImplementedError

    def family(self, model: Evidence) -> Family | None:
        """The family whose preparation the model gets, where neither it nor the user says."""
        return None

    def decode(self, item: Item) -> Answer:
        raise NotImplementedError

    def agreement(
        self, expected: Result, actual: Result, tolerance: Tolerance | None = None
    ) -> Agreement:
        """Whether two results say the same. The default tolerance suits two exports of a model."""
        from litemirror.tasks.agreement import Agreement, Tolerance, find_gaps

        return Agreement.of(find_gaps(self, expected, actual), tolerance or Tolerance())

    def batch_size(self, outputs: Sequence[NDArray[Any]]) -> int | None:
        """How many items the outputs hold along their first axis; None if that is no batch."""
        main = outputs[self.output]
        return len(main) if main.ndim > 1 else None

    def cleared(self, outputs: Sequence[NDArray[Any]]) -> Sequence[NDArray[Any]]:
        """A run's outputs, with zeros wherever the model has written nothing."""
        return outputs

    def to_dict(self) -> dict[str, Any]:
        """The decoder as in a task file."""
        return {"kind": self.kind, **json_fields(self)}

    def __str__(self) -> str:
        """The kind, and the settings that are not the defaults."""
        parts = [self.kind]
        for field in attrs.fields(type(self)):
            value = getattr(self, field.name)
            if value == field.default:
                continue
            if field.name in ("labels", "other_heads"):
                parts.append(f"{len(value)} {field.name}")
            else:
                parts.append(field.name if attrs.has(type(value)) else f"{field.name} {value}")
        return ", ".join(parts)

    @classmethod
    def misfit(cls, model: Evidence, detail: str = "") -> InvalidOptionError:
        """The error for a model that this kind of decoder cannot read."""
        return InvalidOptionError(
            f"the {cls.kind} decoder expects {cls.expects}; this model gives "
            f"{model.listed_outputs() or 'nothing'}{detail and f', and {detail}'}",
            arguments=("task",),
        )

    @classmethod
    def choose_output(
        cls, model: Evidence, settings: Settings, fitting: Sequence[int], key: str = "output"
    ) -> int:
        """The output that the user set under ``key``, or the first of those ``fitting``."""
        output: int | None = settings.default(key, fitting[0] if fitting else None)
        if output is None or output not in fitting:
            raise cls.misfit(model, "" if output is None else f"{key} is set to {output}")
        return output


def check_labels(labels: Sequence[str], highest_index: int) -> None:
    """Warn of a class beyond the labels, in a model that does not tell how many classes it has."""
    if 0 < len(labels) <= highest_index:
        Assumption(
            f"the model gives class {highest_index}, but there are only {len(labels)} labels, so "
            "the others may be wrong too. Set labels to one for each class.",
            ("labels",),
        ).warn()
