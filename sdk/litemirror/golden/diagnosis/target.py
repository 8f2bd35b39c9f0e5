"""The expected tensor, in the form in which it is compared."""

from __future__ import annotations

import enum
import functools
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror.golden.diagnosis.grids import correlation
from litemirror.inputs.audio.recipe import SoundRecipe
from litemirror.inputs.image.placement import Placement
from litemirror.inputs.image.recipe import ImageRecipe
from litemirror.inputs.layouts import as_picture, layout_of
from litemirror.inputs.recipe import Recipe
from litemirror_signatures.data_type import DataType, integer_range

USUAL_NORMALIZATIONS = ((127.5, 127.5), (0.0, 255.0), (0.0, 1.0), (128.0, 128.0))
"""The means and stds of most models."""

_HUGE = 1e30
_SHORTEST_SOUND = 256


class Kind(enum.Enum):
    """What an input holds. Each kind has mistakes and words of its own."""

    PHOTO = "image"
    SOUND = "sound"
    FEATURES = "features"
    TOKENS = "text"
    NUMBERS = None


class Line(NamedTuple):
    """``y = slope * x + offset``, with one slope and offset or one for each channel."""

    slope: NDArray[Any]
    offset: NDArray[Any]

    def apply(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values * self.slope + self.offset)

    def undo(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray((values - self.offset) / self.slope)


SAME = Line(np.ones(1), np.zeros(1))


def as_reals(array: NDArray[Any]) -> NDArray[Any]:
    """Float64 values that can be squared and summed, whatever the bytes were."""
    with np.errstate(all="ignore"):
        return np.asarray(np.fmax(np.fmin(array.astype(float), _HUGE), -_HUGE))


@attrs.frozen(eq=False, slots=False)
class Target:
    """An expected tensor and what is known of it. Only a photo has a ``layout``.

    Features may have the ``samples`` that they were computed from.
    """

    array: NDArray[Any]
    kind: Kind
    layout: str | None = None
    recipe: Recipe | None = None
    placement: Placement | None = None
    samples: NDArray[Any] | None = None

    @classmethod
    def of(
        cls,
        array: NDArray[Any],
        recipe: Recipe | None = None,
        placement: Placement | None = None,
        samples: NDArray[Any] | None = None,
    ) -> Target:
        """Without a recipe, the type and the shape tell the kind."""
        image, audio = ImageRecipe.first_of(recipe), SoundRecipe.first_of(recipe)
        if audio and audio.features:
            return cls(array, Kind.FEATURES, None, recipe, None, samples)
        kinds = {kind.value: kind for kind in Kind}
        kind = kinds.get(recipe.kind, Kind.NUMBERS) if recipe else _likely_kind(array)
        if kind is not Kind.PHOTO:
            return cls(array, kind, None, recipe)
        layout = image.layout if image else layout_of(array.shape)
        if not layout or min(array.shape[layout.index(axis)] for axis in "HW") < 2:
            return cls(array, Kind.NUMBERS, None, recipe)
        return cls(array, kind, layout, recipe, placement)

    @property
    def image(self) -> ImageRecipe | None:
        return ImageRecipe.first_of(self.recipe)

    @property
    def photo_size(self) -> tuple[int, int] | None:
        return self.placement.photo_size if self.placement else None

    @property
    def audio(self) -> SoundRecipe | None:
        return SoundRecipe.first_of(self.recipe)

    @functools.cached_property
    def values(self) -> NDArray[Any]:
        """Rows, columns and channels. What is no photo is one long column."""
        return self.picture(self.array)

    @functools.cached_property
    def span(self) -> float:
        return float(np.ptp(self.values) or np.abs(self.values).max() or 1)

    @property
    def data_type(self) -> DataType:
        return DataType.from_numpy(self.array.dtype)

    @property
    def has_plain_numbers(self) -> bool:
        """False for strings, complex numbers, types under 8 bits and empty tensors."""
        has_whole_bytes = (self.data_type.bits or 0) >= 8
        return bool(self.array.size) and has_whole_bytes and self.array.dtype.kind != "c"

    @property
    def is_integer(self) -> bool:
        return not self.data_type.is_float

    @property
    def is_planar(self) -> bool:
        return "CHW" in (self.layout or "")

    @property
    def batch(self) -> int:
        """The number of images that ``values`` stacks from top to bottom."""
        return int(self.array.shape[0]) if (self.layout or "").startswith("N") else 1

    @property
    def resize(self) -> str | None:
        """The recipe's way to give a photo the tensor's size: "stretch", "crop" or "pad"."""
        return self.image.resize if self.image else None

    @property
    def enlargement(self) -> float:
        """At most so many of the tensor's pixels lie along one of the photo's. It is 1 or more."""
        height, width, _ = self.values.shape
        size = width, height // self.batch
        return float(np.divide(size, self.photo_size or size).max(initial=1))

    @property
    def possible_channels(self) -> set[int]:
        """How many values an app may have sent for each pixel: the tensor's, or a bitmap's four."""
        channels = self.values.shape[2]
        return {channels, 4} if self.layout and channels in (1, 3) else {channels}

    @property
    def limits(self) -> tuple[int, int] | None:
        """The range of a type that values are quantized to."""
        is_small = self.data_type.is_integer and self.data_type.bits in (8, 16)
        return integer_range(self.data_type) if is_small else None

    def picture(self, array: NDArray[Any]) -> NDArray[Any]:
        """An array of the tensor's shape, in the form of ``values``."""
        return as_reals(as_picture(array, self.layout) if self.layout else array.reshape(-1, 1, 1))

    def from_buffer(self, flat: NDArray[Any], is_planar: bool) -> NDArray[Any]:
        """Values in the order of a buffer, as rows, columns and any number of channels."""
        height, width, _ = self.values.shape
        if is_planar:
            flat = flat.reshape(self.batch, -1, height * width // self.batch).swapaxes(1, 2)
        return flat.reshape(height, width, -1)

    def as_sent(self, data: bytes) -> NDArray[Any] | None:
        """The bytes as the model reads them, in the form of ``values``. None if they misfit."""
        if len(data) != self.array.nbytes:
            return None
        sent = np.frombuffer(data, self.data_type.numpy_dtype)
        return self.picture(sent.reshape(self.array.shape))

    @functools.cached_property
    def normalization(self) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """The recipe's mean and std or, without one, the usual pair that gives whole pixels."""
        if self.image:
            return np.array(self.image.mean or [0.0]), np.array(self.image.std or [1.0])
        for mean, std in USUAL_NORMALIZATIONS if self.layout else ():
            pixels = self.values * std + mean
            if np.abs(pixels - pixels.round().clip(0, 255)).max() < 1e-3:
                return np.array([mean]), np.array([std])
        return None

    @functools.cached_property
    def to_pixels(self) -> Line:
        """From ``values`` to pixels of 0 to 255. If nothing says how, they fill that range."""
        if self.normalization is None:
            slope = np.array([255 / self.span])
            return Line(slope, -self.values.min() * slope)
        mean, std = self.normalization
        parameters = self.recipe.quantization_parameters if self.recipe else None
        if parameters is None or parameters.axis is not None:
            return Line(std, mean)
        slope = std * parameters.scale
        return Line(slope, mean - slope * parameters.zero_point)


def _likely_kind(array: NDArray[Any]) -> Kind:
    if array.dtype in (np.int32, np.int64) and array.ndim <= 2:
        return Kind.TOKENS
    if layout_of(array.shape):
        return Kind.PHOTO
    return Kind.SOUND if _is_like_a_sound(array) else Kind.NUMBERS


def _is_like_a_sound(array: NDArray[Any]) -> bool:
    """One long row that swings around zero, in which each value is near the one before."""
    is_long_row = array.size >= _SHORTEST_SOUND and array.size in array.shape
    if not is_long_row or array.dtype not in (np.float32, np.int16):
        return False
    samples = as_reals(array).ravel()
    is_centred = abs(samples.mean()) < samples.std() / 4
    return bool(is_centred and correlation(samples[1:], samples[:-1]) > 0.3)
