"""What a TFLite model says about its own use: how to prepare inputs and how to read outputs."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from types import MappingProxyType

import attrs

from litemirror_signatures.archives import read_packed_file
from litemirror_signatures.errors import FileError, ModelLoadError


@attrs.frozen
class PackedFile:
    """A file in the archive at the model's end. ``type`` is such as "tensor_axis_labels"."""

    name: str
    description: str
    type: str
    locale: str


@attrs.frozen
class ImageProperties:
    """``color_space`` is "rgb", "grayscale" or "unknown"; ``default_size`` is (width, height)."""

    color_space: str
    default_size: tuple[int, int] | None


@attrs.frozen
class AudioProperties:
    """Samples a second, and the number of interleaved channels. 0 where left out."""

    sample_rate: int
    channels: int


@attrs.frozen
class BoundingBoxProperties:
    """How four numbers make a box.

    ``type`` is "boundaries" (left, top, right, bottom), "upper_left" (x, y, width, height) or
    "center" (x, y, width, height). ``index`` says where in the tensor each of the four stands.
    ``coordinate_type`` is "ratio" or "pixel".
    """

    index: tuple[int, ...]
    type: str
    coordinate_type: str


@attrs.frozen
class Tokenizer:
    """``kind`` is "bert", "sentencepiece" or "regex"; files are named as in ``read_file``."""

    kind: str
    vocabulary_file: str | None = None
    model_file: str | None = None
    delimiter_pattern: str | None = None


@attrs.frozen
class Statistics:
    """The least and the greatest value that a tensor holds: one of each, or one a channel."""

    min: tuple[float, ...]
    max: tuple[float, ...]


@attrs.frozen
class CalibrationRow:
    """A class's score becomes ``scale / (1 + exp(-(slope * g(score) + offset)))``.

    A score that is not over ``min_score`` becomes the default score.
    """

    scale: float
    slope: float
    offset: float
    min_score: float | None = None


@attrs.frozen
class ScoreCalibration:
    """A correction of each class's score, with its numbers in the packed ``file``.

    ``transformation`` is the rows' ``g``: "identity", "log" or "inverse_logistic".
    """

    transformation: str
    default_score: float
    file: str | None
    _model_content: bytes = attrs.field(default=b"", repr=False, eq=False)

    @property
    def rows(self) -> tuple[CalibrationRow | None, ...]:
        """A row for each class; None where the class always gets the default score."""
        if self.file is None:
            raise ModelLoadError("the model's metadata asks for score calibration without a file")
        lines = read_packed_file(self._model_content, self.file).splitlines()
        return tuple(self._row(line, number) for number, line in enumerate(lines, 1))

    def _row(self, line: bytes, number: int) -> CalibrationRow | None:
        if not line.strip():
            return None
        try:
            values = [float(cell) for cell in line.split(b",", 4)]
        except ValueError:
            values = []
        if len(values) not in (3, 4) or not all(map(math.isfinite, values[:3])):
            raise ModelLoadError(
                f"line {number} of the score calibration {self.file!r} is not a scale, a slope, "
                "an offset and perhaps a score threshold"
            )
        return CalibrationRow(*values)


@attrs.frozen
class TensorGroup:
    """Tensors that make one result together, by the names that the metadata gives them."""

    name: str
    tensor_names: tuple[str, ...]


@attrs.frozen
class TensorMetadata:
    """One input or output. The model was trained on ``(value - mean) / std``.

    ``mean`` and ``std`` have one number, or one for each channel. ``content_range`` is the first
    and the last axis of one image or box, where the tensor holds several.
    """

    name: str = ""
    description: str = ""
    dimension_names: tuple[str, ...] = ()
    image: ImageProperties | None = None
    audio: AudioProperties | None = None
    bounding_box: BoundingBoxProperties | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    tokenizer: Tokenizer | None = None
    files: tuple[PackedFile, ...] = ()
    _model_content: bytes = attrs.field(default=b"", repr=False, eq=False)
    statistics: Statistics | None = None
    score_calibration: ScoreCalibration | None = None
    score_threshold: float | None = None
    content_range: tuple[int, int] | None = None

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The first labels file's lines; None if the tensor has no labels."""
        return next((self._labels(file) for file in self._label_files()), None)

    @property
    def labels_by_locale(self) -> Mapping[str, tuple[str, ...]]:
        """The lines of each locale's first labels file. A file without a locale is under ""."""
        files = {file.locale: file for file in reversed(self._label_files())}
        return MappingProxyType({key: self._labels(file) for key, file in sorted(files.items())})

    def _label_files(self) -> list[PackedFile]:
        return [file for file in self.files if file.type.endswith("_labels")]

    def _labels(self, file: PackedFile) -> tuple[str, ...]:
        return parse_labels(read_packed_file(self._model_content, file.name), file.name)


@attrs.frozen
class Metadata:
    """``inputs`` and ``outputs`` follow the model's positions. ``files`` lists all it refers to."""

    name: str
    description: str
    version: str
    author: str
    license: str
    inputs: tuple[TensorMetadata, ...]
    outputs: tuple[TensorMetadata, ...]
    tokenizer: Tokenizer | None
    files: tuple[PackedFile, ...]
    _model_content: bytes = attrs.field(repr=False, eq=False)
    input_groups: tuple[TensorGroup, ...] = ()
    output_groups: tuple[TensorGroup, ...] = ()
    _custom: tuple[tuple[str, bytes], ...] = attrs.field(default=(), repr=False)

    @property
    def custom(self) -> Mapping[str, bytes]:
        """What other tools keep here in formats of their own, such as MediaPipe's anchors."""
        return MappingProxyType(dict(self._custom))

    def read_file(self, name: str) -> bytes:
        """The bytes of a file that is packed in the model."""
        return read_packed_file(self._model_content, name)


def parse_labels(data: bytes, source: str) -> tuple[str, ...]:
    """A label a line. Blank lines at the end are dropped; others hold a class's place."""
    try:
        lines = [line.strip() for line in io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")]
    except UnicodeDecodeError:
        raise FileError(
            f"the labels in {source!r} are not UTF-8 text; save them as UTF-8"
        ) from None
    while lines and not lines[-1]:
        lines.pop()
    return tuple(lines)
