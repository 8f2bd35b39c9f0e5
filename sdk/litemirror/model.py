"""A model file, read once, and what it declares."""

from __future__ import annotations

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, TypeAlias

import attrs

from litemirror._common.read_files import note_input
from litemirror._mirror.formats import read_model
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import InvalidOptionError, UnknownSignatureError
from litemirror_signatures.specs import Operator, Signature, TensorSpec, format_tensor

if TYPE_CHECKING:
    from litemirror_signatures.metadata import Metadata

ModelSource: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | Model"


@attrs.frozen(eq=False, repr=False)
class Model:
    """An immutable, picklable model. Interpreters made from one ``Model`` share its bytes.

    ``format`` is "tflite", "onnx", "ort", "paddlejs", "mnn" or "graphdef".

    >>> import litemirror as lm
    >>> lm.Model.load(lm.example_path("digits.tflite")).inputs[0].shape_signature
    (-1, 8, 8, 1)
    """

    format: str
    declaration: Declaration
    """All that the reader found. It is for litemirror's own layers, and not part of the API."""
    file_name: str | None
    path: str | None = None
    """The absolute path that it was loaded from; None if it was loaded from bytes."""
    second_stage: Model | None = None
    """For a bundle that was loaded as a task, its other model. It is not part of the API."""

    @classmethod
    def load(cls, source: ModelSource, format: str | None = None) -> Model:
        """Read a path or a bytes-like object. The content tells the format unless it is given.

        A path such as ``bundle.task/member.tflite`` names a model within a MediaPipe bundle.
        """
        if isinstance(source, Model):
            if format not in (None, source.format):
                raise InvalidOptionError(f"that Model is in {source.format} format, not {format}")
            return source._noted()
        path = os.fsdecode(source) if isinstance(source, str | os.PathLike) else None
        found, declaration = read_model(source if path is None else path, format)
        if path is None:
            return cls(found, declaration, None)
        absolute = os.path.abspath(path)
        return cls(found, declaration, os.path.basename(absolute), absolute)._noted()

    def _noted(self) -> Model:
        """Its files are inputs of whatever takes it, and so are not written over."""
        for path in self.declaration.files:
            note_input(path)
        return self

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """The primary graph's inputs, by position."""
        return self.declaration.inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """The primary graph's outputs, by position."""
        return self.declaration.outputs

    @property
    def signatures(self) -> Mapping[str, Signature]:
        """The signatures by key, in the model's order."""
        return MappingProxyType(self.declaration.signatures)

    @property
    def operators(self) -> tuple[Operator, ...]:
        """The operators that any graph uses, each version once, sorted."""
        return self.declaration.operators

    @property
    def is_stateful(self) -> bool:
        """Whether one invoke can change the next, through variable tensors or resources."""
        return self.declaration.is_stateful

    @property
    def metadata(self) -> Metadata | None:
        """TFLite metadata; None if the file has none."""
        return self.declaration.metadata

    @property
    def ir_version(self) -> int | None:
        """ONNX's IR version; None in other formats."""
        return self.declaration.ir_version

    @property
    def opsets(self) -> Mapping[str, int]:
        """ONNX's operator set versions by domain, the default one under ""; else empty."""
        return MappingProxyType(self.declaration.opsets)

    def __repr__(self) -> str:
        inputs, outputs = _listed(self.inputs), _listed(self.outputs)
        name = f" {self.file_name!r}" if self.file_name else ""
        return f"<Model {self.format}{name} ({inputs}) -> ({outputs})>"

    @property
    def sha256(self) -> str:
        """Of the file that was loaded, which for a converted model is not what the engine runs."""
        import hashlib

        return (
            self.declaration.source_sha256 or hashlib.sha256(self.declaration.content).hexdigest()
        )

    def signature(self, key: str | None = None) -> Signature:
        """The signature with that key, which may be left out when the model has one."""
        keys = list(self.signatures)
        if key is None and len(keys) == 1:
            key = keys[0]
        if key not in keys:
            problem = "name the signature" if key is None else f"there is no signature {key!r}"
            message = f"{problem}; the model has {keys}"
            if not keys:
                message = "the model has no signatures; reach its tensors by position"
            message = self.declaration.stale_signatures.get(str(key), message)
            raise UnknownSignatureError(message, key=key, available=tuple(keys))
        return self.signatures[str(key)]


def _listed(specs: tuple[TensorSpec, ...]) -> str:
    return ", ".join(f"{s.name!r} {format_tensor(s.data_type, s.shape_signature)}" for s in specs)
