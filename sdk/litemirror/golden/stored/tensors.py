"""A golden folder's tensors: their entries in the manifest, and their files."""

from __future__ import annotations

import hashlib
import math
import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror._common.reports import json_data, json_fields
from litemirror._mirror.graph_info import TensorInfo
from litemirror.golden.stored.tolerances import Limits
from litemirror.inputs.files.folders import read_file
from litemirror.inputs.image.placement import Placement
from litemirror.inputs.recipe import Recipe
from litemirror.options import InterpreterOptions
from litemirror.tensor import TensorKind, tensor_label
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError, InvalidInputByteSizeError
from litemirror_signatures.metadata import TensorMetadata
from litemirror_signatures.packing import pack, unpack
from litemirror_signatures.quantization import QuantizationParameters
from litemirror_signatures.specs import Shape, TensorSpec

Json = dict[str, Any]

_PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def damaged(folder: Path, cause: object) -> FileError:
    return FileError(f"the golden folder {str(folder)!r} is damaged: {cause}", path=str(folder))


@attrs.frozen
class StoredTensor:
    """What inputs and outputs share. The values stay in the file until they are asked for."""

    kind: TensorKind
    file: str
    index: int
    name: str
    tensor_name: str
    data_type: DataType
    shape: Shape
    num_bytes: int
    sha256: str
    quantization_parameters: QuantizationParameters | None

    def __attrs_post_init__(self) -> None:
        _check_name(self.file)
        if min(self.shape, default=0) < 0:
            raise ValueError(f"{self.file} has the shape {self.shape}")

    @classmethod
    def write(cls, folder: Path, case: str, info: TensorInfo, array: NDArray[Any]) -> StoredTensor:
        """The file's name is the ``case``'s and a position, and never comes from the model."""
        file, data = f"{case}_{info.kind.value}{info.position}.bin", pack(array)
        (folder / file).write_bytes(data)
        return cls(
            info.kind,
            file,
            info.position,
            info.name,
            info.spec.name,
            DataType.from_numpy(array.dtype),
            array.shape,
            len(data),
            checksum(data),
            info.spec.quantization_parameters,
        )

    def to_dict(self) -> Json:
        return {key: value for key, value in json_fields(self).items() if key != "kind"}

    @property
    def label(self) -> str:
        return tensor_label(self.kind, self.index, self.name)

    @property
    def info(self) -> TensorInfo:
        parameters = self.quantization_parameters
        spec = TensorSpec(self.tensor_name, self.data_type, self.shape, self.shape, parameters)
        return TensorInfo(self.kind, self.index, self.name, spec, TensorMetadata())

    def finding(self, finding: Finding) -> Finding:
        """The finding, placed at this tensor."""
        message = f"{self.label}: {finding.message}"
        return Finding(finding.cause, message, self.kind.value, self.file)

    def fits(self, data: bytes) -> bool:
        """Whether the bytes hold values of this type and shape."""
        try:
            self.unpack(data)
        except InvalidInputByteSizeError:
            return False
        return True

    def unpack(self, data: bytes) -> NDArray[Any]:
        """Raises ``InvalidInputByteSizeError`` for bytes of another size."""
        return unpack(data, self.data_type, self.shape, "It")

    def read(self, folder: Path) -> NDArray[Any]:
        """The recorded values, checked against their checksum."""
        try:
            return self.unpack(_read_checked(folder / self.file, self.sha256))
        except InvalidInputByteSizeError:
            raise damaged(folder, f"{self.file} does not have its type and shape") from None
        except ValueError as error:
            raise damaged(folder, error) from None

    def read_dump(self, dumps: Path) -> bytes | None:
        """What the app wrote under this name, if anything."""
        path = dumps / self.file
        return _read_bytes(path) if path.is_file() else None


def _check_name(file: str) -> None:
    if not _PLAIN_NAME.fullmatch(file):
        raise ValueError(f"{file!r} is not a plain file name")


def _read_checked(path: Path, sha256: str) -> bytes:
    data = _read_bytes(path)
    if checksum(data) != sha256:
        raise ValueError(f"{path.name} has changed since it was recorded; record it again")
    return data


def _read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise FileError(f"{path.name} is missing", path=str(path))
    size, most = path.stat().st_size, InterpreterOptions().max_tensor_bytes
    if size > most:
        raise FileError(f"{str(path)!r} is larger than {most} bytes, the limit for a tensor")
    return read_file(path, size)


@attrs.frozen
class StoredSound:
    """The float32 samples that an input's features were computed from."""

    file: str
    sha256: str

    def __attrs_post_init__(self) -> None:
        _check_name(self.file)

    @classmethod
    def write(cls, folder: Path, tensor: StoredTensor, samples: NDArray[Any]) -> StoredSound:
        file, data = tensor.file.replace("_input", "_sound"), pack(samples)
        (folder / file).write_bytes(data)
        return cls(file, checksum(data))

    def read(self, folder: Path) -> NDArray[Any]:
        try:
            return np.frombuffer(_read_checked(folder / self.file, self.sha256), "<f4")
        except ValueError as error:
            raise damaged(folder, error) from None


@attrs.frozen
class StoredInput:
    """``source`` is a file's name. ``text`` is a text that was given as it is."""

    tensor: StoredTensor
    source: str | None = None
    text: str | None = None
    recipe: Recipe | None = None
    placement: Placement | None = None
    sound: StoredSound | None = None

    def __attrs_post_init__(self) -> None:
        if self.recipe and not self.recipe.could_give(self.tensor.shape):
            raise ValueError(f"the recipe of {self.tensor.file} does not fit its shape")
        if self.placement and min(*self.placement.photo_size, *self.placement.tensor_size) < 1:
            raise ValueError(f"the placement of {self.tensor.file} has no pixels")

    def to_dict(self) -> Json:
        fields = json_fields(self)
        if fields["recipe"]:  # The task has it once, or names the model's own file.
            fields["recipe"].pop("vocabulary", None)
        return {**fields.pop("tensor"), **fields}


@attrs.frozen
class Sample:
    """Some of an output's ``values``, at their ``positions`` in the flattened tensor."""

    positions: tuple[int, ...]
    values: tuple[float, ...]


@attrs.frozen
class StoredOutput:
    """``with_wrong_state`` is what a model with variables gives if the app mishandles them."""

    tensor: StoredTensor
    limits: Limits
    with_wrong_state: Sample | None = None

    def __attrs_post_init__(self) -> None:
        shape, file = self.tensor.shape, self.tensor.file
        for part in self.limits.parts:
            if part.axis not in (None, *range(len(shape))) or (part.axis is None) == bool(
                part.ranges
            ):
                raise ValueError(f"the parts of {file} do not fit its shape")
        if sample := self.with_wrong_state:
            are_inside = all(0 <= position < math.prod(shape) for position in sample.positions)
            if not are_inside or len(sample.positions) != len(sample.values):
                raise ValueError(f"the sample of {file} does not fit its shape")

    def to_dict(self) -> Json:
        sample = json_data(self.with_wrong_state)
        return {**self.tensor.to_dict(), **json_fields(self.limits), "with_wrong_state": sample}
