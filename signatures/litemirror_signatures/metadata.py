"""What a TFLite model says about its own use: how to prepare inputs and how to read outputs."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Mapping
from types import MappingProxyType

import attrs

from litemirror_signatures.errors import FileError, LiteMirrorError, ModelLoadError

MAX_PACKED_BYTES = 64 << 20
"""The most that one packed file may unpack to. A 250,000-word vocabulary takes about 5 MB."""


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
class TensorMetadata:
    """One input or output. The model was trained on ``(value - mean) / std``.

    ``mean`` and ``std`` have one number, or one for each channel.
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
        return parse_labels(_unpack(self._model_content, file.name), file.name)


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

    def read_file(self, name: str) -> bytes:
        """The bytes of a file that is packed in the model."""
        return _unpack(self._model_content, name)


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


def _unpack(model_content: bytes, name: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(model_content)) as archive:
            if name not in archive.namelist():
                raise FileError(f"the model packs no file {name!r}; it has {archive.namelist()}")
            entry = archive.getinfo(name)
            if entry.file_size > MAX_PACKED_BYTES:
                raise ModelLoadError(
                    f"packed file {name!r} unpacks to {entry.file_size} bytes; the limit is "
                    f"{MAX_PACKED_BYTES}"
                )
            # zipfile bounds what it unpacks at a time only for these two, which are all that
            # the phone reads.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ModelLoadError(f"packed file {name!r} is neither stored nor deflated")
            with archive.open(entry) as file:
                return file.read(entry.file_size + 1)
    except LiteMirrorError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError) as e:
        raise ModelLoadError(
            f"cannot read packed file {name!r}: the archive at the model's end is missing, cut "
            f"short or damaged ({e})"
        ) from None
