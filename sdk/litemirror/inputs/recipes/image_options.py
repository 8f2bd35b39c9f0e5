"""What a user may say about how a picture becomes a tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror.inputs.recipes.options import wrong_option

if TYPE_CHECKING:
    from numpy.typing import NDArray

Numbers = tuple[float, ...]
Color = tuple[int, int, int]

_CHOICES = {
    "resize": ("stretch", "crop", "pad"),
    "filter": ("nearest", "box", "bilinear", "bicubic", "lanczos"),
    "color": ("rgb", "bgr", "grayscale", "rgba"),
}


def _numbers(value: object) -> NDArray[Any]:
    """The numbers in a value, in one row. It is empty if anything else is among them."""
    try:
        numbers = np.ravel(np.asarray(value))
    except ValueError:
        return np.empty(0)
    is_real = numbers.dtype.kind in "iuf"
    return numbers if is_real and (abs(numbers) <= np.finfo(np.float32).max).all() else np.empty(0)


def _mean(value: Any) -> Numbers | None:
    if value is None:
        return None
    numbers = _numbers(value)
    if not numbers.size:
        raise wrong_option("mean", "one finite number, or one for each channel", value)
    return tuple(map(float, numbers))


def _std(value: Any) -> Numbers | None:
    if value is None:
        return None
    numbers = _numbers(value)
    if not numbers.size or not numbers.all():
        raise wrong_option("std", "one finite number other than 0, or one for each channel", value)
    return tuple(map(float, numbers))


def _size(value: Any) -> tuple[int, int] | None:
    if value is None:
        return None
    numbers = _numbers(value)
    if numbers.size != 2 or (numbers % 1).any():
        raise wrong_option("size", "a width and a height in pixels, such as (224, 224)", value)
    return int(numbers[0]), int(numbers[1])


def _color(name: str, value: object) -> Color:
    numbers = _numbers(value)
    if numbers.size not in (1, 3) or not np.isin(numbers, range(256)).all():
        raise wrong_option(
            name, "a whole number from 0 to 255, or three for red, green, blue", value
        )
    red, green, blue = map(int, np.broadcast_to(numbers, 3))
    return red, green, blue


def as_pad_color(value: Any) -> Color:
    return _color("pad_color", value)


def as_background(value: Any) -> Color | None:
    return None if value is None else _color("background", value)


def _check_choice(_: object, field: attrs.Attribute[Any], value: object) -> None:
    choices = _CHOICES[field.name]
    if not isinstance(value, str) or value not in choices:
        raise wrong_option(field.name, f"one of {', '.join(choices)}", value)


@attrs.frozen(kw_only=True)
class ImageOptions:
    """The keywords of ``load_input`` for pictures. None leaves a value to the model."""

    mean: Numbers | None = attrs.field(default=None, converter=_mean)
    std: Numbers | None = attrs.field(default=None, converter=_std)
    resize: str = attrs.field(default="stretch", validator=_check_choice)
    filter: str = attrs.field(default="bilinear", validator=_check_choice)
    size: tuple[int, int] | None = attrs.field(default=None, converter=_size)
    antialias: bool = True
    pad_color: Color = attrs.field(default=(0, 0, 0), converter=as_pad_color)
    color: str | None = attrs.field(
        default=None, validator=attrs.validators.optional(_check_choice)
    )
    background: Color | None = attrs.field(default=None, converter=as_background)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.antialias, bool):
            raise wrong_option("antialias", "True or False", self.antialias)
        if not self.antialias and self.filter not in ("bilinear", "nearest"):
            raise wrong_option("filter", "bilinear or nearest when antialias is off", self.filter)
