"""A frame whose rows have spare bytes at their ends, read as if it had none."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis import grids
from litemirror.golden.diagnosis.mistakes.padding import photo_area
from litemirror.golden.diagnosis.registry import Reading, Step, When, recognizes, undoes
from litemirror.golden.diagnosis.target import Target, as_reals

_ADVICE = (
    "The row stride was ignored, so each row starts further off than the last. Start row y at "
    "y * rowStride on Android, or at y * bytesPerRow on iOS."
)
_MAX_SPARE_VALUES = 512
_SAMPLES = 500
_USUAL_SPARE_PIXELS = (1, 2, 3, 4, 8, 12, 16, 24, 32, 48, 64, 128)
_ALIGNMENTS = (16, 32, 64, 128, 256, 512)
_LARGEST_FRAME = 3840 * 2160
_LUMA = (0.299, 0.587, 0.114)


@undoes(Step.ROWS)
def skip_spare_values(target: Target, reading: Reading) -> Iterator[Reading]:
    """For a frame of the tensor's own size. Rows that no longer fit the buffer count as right."""
    if not target.layout or target.is_planar or reading.findings:
        return
    height, width, channels = target.values.shape
    for row_size in (width * count for count in target.possible_channels):
        stride = _likeliest_stride(reading.values, row_size)
        rows = min(height, (reading.values.size - row_size) // stride + 1)
        if stride == row_size or rows < height * 0.6:
            continue
        positions = np.arange(rows)[:, None] * stride + np.arange(row_size)
        if rows == height:
            yield reading.then(reading.values[positions].ravel(), Finding("row_stride", _ADVICE))
        elif row_size == width * channels:
            values = np.append(reading.values[positions], target.values[rows:])
            yield reading.then(values, Finding("row_stride", _ADVICE))


@recognizes(When.LAST)
def sheared_frame(target: Target, data: bytes) -> Finding | None:
    """For a frame that was resized afterwards: the mistake is made anew with each likely stride."""
    sent = target.as_sent(data)
    if not target.layout or sent is None or grids.grid_side(sent) < 16:
        return None
    photo = photo_area(target)
    expected, actual = _grey(target, target.values[photo]), _grey(target, sent[photo])
    width, height = target.photo_size or expected.shape[::-1]
    if width * height > _LARGEST_FRAME:
        return None
    frame = _resize(expected, (width, height))
    for spare in {*_USUAL_SPARE_PIXELS, *(-width % size for size in _ALIGNMENTS)} - {0}:
        buffer = np.pad(frame, ((0, 0), (0, spare))).ravel()
        sheared = buffer[: frame.size].reshape(frame.shape)
        size = actual.shape[::-1]
        if any(_is_alike(resize(sheared, size), actual) for resize in (_resize, _sample)):
            return Finding("row_stride", _ADVICE)
    return None


def _likeliest_stride(flat: NDArray[Any], row_size: int) -> int:
    """The distance at which values are most alike, as those above one another are."""
    strides = np.arange(row_size, row_size + min(_MAX_SPARE_VALUES, row_size // 2) + 1)
    if flat.size < 4 * row_size:
        return row_size
    starts = np.linspace(0, flat.size - strides[-1] - 1, _SAMPLES).astype(int)
    below = as_reals(flat[starts + strides[:, None]])
    differences = np.abs(below - as_reals(flat[starts])).mean(axis=1)
    is_clear = differences.min() < differences[0] / 1.5
    return int(strides[differences.argmin()]) if is_clear else row_size


def _grey(target: Target, values: NDArray[Any]) -> NDArray[Any]:
    pixels = target.to_pixels.apply(values).clip(0, 255)
    return np.asarray(pixels[..., :3] @ _LUMA if pixels.shape[2] >= 3 else pixels[..., 0])


def _resize(grey: NDArray[Any], size: tuple[int, ...]) -> NDArray[Any]:
    picture = Image.fromarray(grey.astype(np.float32))
    return np.asarray(picture.resize(list(size), Image.Resampling.BILINEAR))


def _sample(grey: NDArray[Any], size: tuple[int, ...]) -> NDArray[Any]:
    """A resize that blends only the four nearest pixels."""
    picture, (width, height) = Image.fromarray(grey.astype(np.float32)), size
    area, bilinear = (0, 0, *picture.size), Image.Resampling.BILINEAR
    return np.asarray(picture.transform((width, height), Image.Transform.EXTENT, area, bilinear))


def _is_alike(imitated: NDArray[Any], actual: NDArray[Any]) -> bool:
    """Shearing smears each row, so what is left to compare runs from top to bottom."""
    side = grids.grid_side(actual)
    ours, theirs = (grids.shrink(grey[..., None], side) for grey in (imitated, actual))
    steps_down = grids.correlation(np.diff(ours.mean(1), axis=0), np.diff(theirs.mean(1), axis=0))
    return bool(np.ptp(ours)) and grids.correlation(ours, theirs) > 0.9 and steps_down > 0.8
