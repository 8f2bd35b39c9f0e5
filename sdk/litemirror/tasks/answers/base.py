"""What every type of answer is."""

import enum
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import attrs
from numpy.typing import NDArray
from PIL import Image

from litemirror.inputs.image.placement import Placement
from litemirror.tasks.answers.canvas import Canvas, Color
from litemirror.tasks.answers.gaps import Gap
from litemirror.tasks.answers.written import Written
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError

_Value = TypeVar("_Value")

TestRow = tuple[Sequence[float | None], str | None]
"""Numbers and a label, which a generated test compares its own with."""

_ROUNDING = 0.01
"""How far a quantized probability may lie outside 0 to 1."""


class Severity(enum.Enum):
    """How sure it is that an answer is garbage."""

    HINT = enum.auto()
    """It is right as far as it goes, and only warned of."""
    LIKELY = enum.auto()
    """It is also a fault to ``litemirror run``, and nothing is recorded from it."""
    CERTAIN = enum.auto()
    """It is an error."""


class Suspicion(NamedTuple):
    """Why an answer may be nonsense, and the ``arguments`` that are the likely cause.

    Such an answer is taken to be meant where the user has set the decoder's key ``unless_set``.
    Of the ``decoder_keys``, those that the decoder has are advised.
    """

    message: str
    arguments: tuple[str, ...]
    severity: Severity = Severity.LIKELY
    unless_set: str | None = None
    decoder_keys: tuple[str, ...] = ()


def are_probabilities(scores: Iterable[float | None]) -> bool:
    return all(score is None or -_ROUNDING <= score <= 1 + _ROUNDING for score in scores)


@attrs.frozen
class Thresholds:
    """What a decoder leaves out of its answer. ``max_overlap`` is None if it has no NMS."""

    min_score: float | None = None
    max_overlap: float | None = None
    max_results: int | None = None


@attrs.frozen(eq=False)
class Answer(Generic[_Value]):
    """The ``value`` that a decoder gave for one item, and where that item lies in its photo."""

    part: ClassVar[str]
    """The field of ``Result`` that holds the value."""
    in_words: ClassVar[str]
    app_type: ClassVar[str | DataType]
    """In generated code: a class, or the type of an array's elements."""
    is_app_list: ClassVar[bool] = False
    needs_photo: ClassVar[bool] = False
    reads_any_row: ClassVar[bool] = False
    """Whether any row of numbers can pass for it, so that a guess of it says little."""
    is_in_json: ClassVar[bool] = True
    """Whether its JSON says enough to judge an app by."""

    value: _Value
    placement: Placement

    @classmethod
    def parts(cls, value: _Value) -> dict[str, Any]:
        """The fields of ``Result`` that a value fills."""
        return {cls.part: value}

    def brief(self) -> str:
        """The answer in a few words, to stand beside the detection that it is about."""
        return next(iter(self.lines(1)), "").strip()

    def caption(self) -> str:
        """What a drawing says of it, in the tag of that detection."""
        return ""

    def overlay(self, canvas: Canvas, color: Color) -> None:
        """Draw what it has in the photo's pixels."""

    def lines(self, top: int) -> Iterable[str]:
        """The answer in words, with at most ``top`` classes."""
        raise NotImplementedError

    def suspicions(self, inputs: Sequence[NDArray[Any]]) -> Iterable[Suspicion]:
        """What no right answer to these inputs would look like."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """Its keys in a result's JSON."""
        return {self.part: self.value}

    def read(self, written: Written) -> Any:
        """The value of an app's answer of this type, from JSON with the keys of ``to_dict``."""
        raise NotImplementedError

    def best(self, count: int) -> _Value:
        """The value with at most so many items, if those are ranked."""
        return self.value

    def draw(self) -> Image.Image:
        raise InvalidOptionError(
            "there is nothing to draw: the task gives only an embedding or raw outputs. "
            "A task file can choose another decoder.",
            arguments=("draw", "task"),
        )

    def captioned(self) -> Image.Image:
        """The photo with the ``caption`` in its corner."""
        canvas = Canvas(self.placement.photo())
        canvas.legend([(self.caption(), (255, 255, 255))])
        return canvas.picture

    def gaps(self, actual: Any, heads: Sequence[Thresholds]) -> Iterator[Gap]:
        """How another answer of this type differs in any of its parts, decoded or ``read``.

        ``heads`` are this one's thresholds.
        """
        raise NotImplementedError

    def test_rows(self) -> Iterable[TestRow]:
        """The answer for a generated test, but for its pixels."""
        return ()

    def test_planes(self) -> Iterable[NDArray[Any]]:
        """Its masks or its image for a generated test."""
        return ()
