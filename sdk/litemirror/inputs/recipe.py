"""What all recipes share."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, ClassVar

import attrs
from numpy.typing import NDArray

from litemirror._common.assumptions import Assumption
from litemirror._common.files import json_bytes, write_file
from litemirror._common.reports import json_data
from litemirror._common.settings import settings_of
from litemirror._mirror.graph_info import TensorInfo
from litemirror.inputs.image.placement import Placement
from litemirror_signatures.data_type import DataType
from litemirror_signatures.quantization import QuantizationParameters

_KINDS: dict[str, type[Recipe]] = {}


@attrs.frozen(kw_only=True)
class Recipe:
    """How a source becomes a tensor. ``str(recipe)`` gives the steps in words.

    Its settings are the keywords of ``load_input``, and the keys of an input in a task file.
    ``assumptions`` holds what had to be guessed. It is neither compared nor stored.
    """

    kind: ClassVar[str]
    stored_if_set: ClassVar[tuple[str, ...]] = ()
    """Settings that files leave out at their defaults, so that older releases can read them."""
    data_type: DataType
    quantization_parameters: QuantizationParameters | None
    assumptions: tuple[Assumption, ...] = attrs.field(default=(), eq=False, repr=False)

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def apply(self, source: Any, tensor: TensorInfo) -> PreparedInput:
        """The array for a source, with this recipe as the source has filled it in."""
        raise NotImplementedError

    def fits(self, tensor: TensorInfo) -> bool:
        """Whether it gives this tensor's type, scale and shape."""
        has_scale = self.quantization_parameters in (None, tensor.spec.quantization_parameters)
        return has_scale and self.data_type is tensor.data_type

    def keywords(self) -> dict[str, Any]:
        """The keywords of ``load_input`` that give this recipe again, as JSON data."""
        values = {name: getattr(self, name) for name in self._stored(settings_of(type(self)))}
        return {name: json_data(value) for name, value in values.items() if value is not None}

    def to_dict(self) -> dict[str, Any]:
        """The recipe as JSON data, as in a golden folder's manifest."""
        names = [field.name for field in attrs.fields(type(self)) if field.init]
        names.remove("assumptions")
        values = {name: json_data(getattr(self, name)) for name in self._stored(names)}
        return {"kind": self.kind} | values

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
        write_file(path, json_bytes(self.to_dict()))

    def _stored(self, names: Iterable[str]) -> list[str]:
        fields = attrs.fields_dict(type(self))
        unset = [name for name in self.stored_if_set if getattr(self, name) == fields[name].default]
        return [name for name in names if name not in unset]

    def _storing(self) -> str:
        if self.quantization_parameters:
            return f"quantize to {self.data_type} with {self.quantization_parameters}"
        return f"store as {self.data_type}"


@attrs.frozen(eq=False)
class PreparedInput:
    """An input's array and how it was made. ``recipe`` is None for values that went in as they are.

    ``photo_size`` is the first upright photo's width and height. ``placements`` has one for each
    image, and maps the tensor's pixels back to it. ``samples`` are those that features are of.
    """

    array: NDArray[Any]
    recipe: Recipe | None = None
    photo_size: tuple[int, int] | None = None
    placements: tuple[Placement, ...] = ()
    samples: NDArray[Any] | None = None

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        return self.recipe.assumptions if self.recipe else ()
