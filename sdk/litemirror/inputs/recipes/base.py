"""What all recipes share."""

from __future__ import annotations

import os
from typing import Any, ClassVar

import attrs

from litemirror._core.assumptions import Assumption
from litemirror._core.files import write_json
from litemirror._core.reports import json_fields
from litemirror_signatures.data_type import DataType
from litemirror_signatures.quantization import QuantizationParameters

_KINDS: dict[str, type[Recipe]] = {}


@attrs.frozen(kw_only=True)
class Recipe:
    """How a source becomes a tensor. ``str(recipe)`` gives the steps in words.

    ``assumptions`` holds what had to be guessed. It is neither compared nor stored.
    """

    kind: ClassVar[str]
    data_type: DataType
    quantization_parameters: QuantizationParameters | None
    assumptions: tuple[Assumption, ...] = attrs.field(default=(), eq=False, repr=False)

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def keywords(self) -> dict[str, Any]:
        """The keywords of ``load_input`` that give this recipe again, as JSON data."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The recipe as JSON data, as in a golden folder's manifest."""
        fields = json_fields(self)
        del fields["assumptions"]
        return {"kind": self.kind, **fields}

    @staticmethod
    def from_dict(data: dict[str, Any]) -> Recipe:
        """The recipe that ``to_dict`` gave this for."""
        fields = dict(data)
        kind = _KINDS[fields.pop("kind")]
        if (parameters := fields["quantization_parameters"]) is not None:
            fields["quantization_parameters"] = QuantizationParameters(**parameters)
        fields["data_type"] = DataType(fields["data_type"])
        return kind(**fields)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write ``to_dict()`` as a JSON file."""
        write_json(path, self.to_dict())

    def _storing(self) -> str:
        if self.quantization_parameters:
            return f"quantize to {self.data_type} with {self.quantization_parameters}"
        return f"store as {self.data_type}"
