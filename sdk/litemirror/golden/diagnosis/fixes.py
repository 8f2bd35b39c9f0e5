"""Each mistake in words, with its fix in the app's terms."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror._core.findings import Finding
from litemirror._core.reports import format_numbers
from litemirror.golden.diagnosis.target import Line, Target
from litemirror.inputs.recipes import ImageRecipe
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidInputByteSizeError
from litemirror_signatures.packing import pack, unpack

if TYPE_CHECKING:
    from numpy.typing import NDArray

BYTE_ORDER = Finding(
    "byte_order",
    "Each value's bytes are reversed, as in a new Java ByteBuffer. Call "
    "order(ByteOrder.nativeOrder()) on the buffer before filling or reading it.",
)
CHANNEL_ORDER = Finding(
    "channel_order",
    "The channels are BGR, and the model wants RGB. Swap red and blue: OpenCV's Mat and iOS's "
    "kCVPixelFormatType_32BGRA both have blue first.",
)
SIGNED_BYTES = Finding(
    "signedness",
    "Pixels from 128 up are 256 too low: they were read as signed bytes. Use (value & 0xFF) in "
    "Java, (value.toInt() and 0xFF) in Kotlin, or UInt8 in Swift.",
)
QUANTIZATION = Finding(
    "quantization",
    "Values are a step off, or wrap around at the limits: the cast neither rounds nor clamps. Use "
    "round(value / scale) + zeroPoint, and clamp that to the type's range before the cast. "
    "A resize that truncates its result looks the same.",
)
SIDES_SWAPPED = Finding(
    "orientation", "Width and height are swapped. A tensor's shape gives the height first."
)

# Quarter turns to the left, then a mirroring, that bring the app's picture upright.
ORIENTATIONS = {
    (0, False): "",
    (0, True): "mirrored left to right, as from a front camera. Flip it back",
    (2, True): "flipped top to bottom. Write the top row first",
    (2, False): "rotated by 180 degrees. Apply the camera's or the EXIF rotation",
    (1, False): "rotated 90 degrees clockwise. Apply the camera's or the EXIF rotation",
    (3, False): "rotated 90 degrees anticlockwise. Apply the camera's or the EXIF rotation",
    (3, True): "transposed: x and y are swapped. Loop over rows outside and columns inside",
    (1, True): "rotated by 90 degrees and mirrored. Apply the camera's rotation and mirroring",
}

_FILE_SIGNS = {
    b"\xff\xd8\xff": "a JPEG file",
    b"\x89PNG": "a PNG file",
    b"bplist0": "a property list, as NSKeyedArchiver writes",
    b"<?xml": "an XML property list",
    b"GIF8": "a GIF file",
    b"RIFF": "a WebP or WAV file",
    b"\x93NUMPY": "a .npy file",
    b"\xac\xed\x00\x05": "a serialized Java object",
}
_USUAL = ((127.5, 127.5), (0.0, 255.0), (0.0, 1.0), (128.0, 128.0))
_IMAGENET = ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))


def orientation(words: str) -> Finding | None:
    return Finding("orientation", f"The picture is {words}.") if words else None


def layout(wants_planes: bool) -> Finding:
    forms = "channels last (NHWC: RGBRGB...)", "channels first (NCHW: all R, all G, all B)"
    return Finding(
        "layout",
        f"The values have {forms[not wants_planes]}, and the model wants {forms[wants_planes]}. "
        "Reorder the loops that fill the buffer.",
    )


def alpha_channel(place: str) -> Finding:
    return Finding(
        "alpha_channel",
        f"Each pixel has four values, with alpha {place}. Copy only the colour channels, not the "
        "bitmap's whole buffer.",
    )


def wrong_sign(sent: str, wanted: str) -> Finding:
    step = "Subtract 128 from" if wanted == "int8" else "Add 128 to"
    return Finding(
        "signedness", f"The values are {sent}, and the tensor is {wanted}. {step} each one."
    )


def element_type(sent: str, wanted: str) -> Finding:
    advice = {
        "int64": "In Swift use Int32, not Int; in Java putInt, not putLong.",
        "float64": "Use Float, not Double.",
    }.get(sent, "Convert each value as the input's recipe says.")
    return Finding("element_type", f"The values are {sent}, and the tensor is {wanted}. {advice}")


def swapped(other: str) -> Finding:
    return Finding(
        "swapped_inputs",
        f"These are the values for {other}. Positions need not follow names: pass the inputs by "
        "name through a signature, or look each position up.",
    )


def resampling(errors: NDArray[Any]) -> Finding:
    """``errors`` are shares of the values' span."""
    return Finding(
        "resampling",
        f"The values are close but not equal (by {errors.mean():.2%} of their range on average, "
        f"{errors.max():.0%} at most): another decoder or resize filter. Use the recipe's filter, "
        "or feed the golden input's bytes to test the model alone.",
    )


def framing(zoom: tuple[bool, float, float]) -> Finding:
    is_part, height, width = zoom
    part = f"the centre {width:.0%} of the width and {height:.0%} of the height"
    what = (
        f"shows only {part}: it crops where the recipe keeps all"
        if is_part
        else f"has the expected picture in {part}: it pads, or does not crop"
    )
    return Finding("resampling", f"The app {what}. Fit the photo as the recipe says.")


def normalization(target: Target, line: Line | None, recipe: ImageRecipe | None) -> Finding:
    if line is None:
        return Finding(
            "normalization",
            "The values are on so wrong a scale that they crowd into the type's limits or a few "
            "steps. Apply the model's mean and std before quantizing.",
        )
    slope, offset = line
    known = _normalization_of(target, recipe)
    if known is None:
        return Finding(
            "normalization",
            f"The values are the expected ones times {_about(slope)} plus {_about(offset)}. Use "
            "the model's mean and std.",
        )
    mean, std = known
    parameters = recipe and recipe.quantization_parameters
    if parameters and parameters.axis is None:  # From quantized steps to real values.
        offset = (offset + (slope - 1) * parameters.zero_point) * parameters.scale
    estimate = mean - offset * std / slope, std / slope
    usual = _apps_normalization(target, *estimate)
    # A small mistake must not be rounded to the right answer.
    apps_mean, apps_std = estimate if all(map(np.allclose, usual, known)) else usual
    return Finding(
        "normalization",
        f"The app seems to use mean {_about(apps_mean)} and std {_about(apps_std)}. Use "
        f"(pixel - {format_numbers(tuple(mean))}) / {format_numbers(tuple(std))}.",
    )


def _normalization_of(target: Target, recipe: ImageRecipe | None) -> Line | None:
    """The recipe's mean and std or, without one, the usual pair that gives whole pixels back."""
    if recipe:
        return np.array(recipe.mean or [0.0]), np.array(recipe.std or [1.0])
    for mean, std in _USUAL if target.layout else ():
        pixels = target.values * std + mean
        if np.abs(pixels - pixels.round().clip(0, 255)).max() < 1e-3:
            return np.array([mean]), np.array([std])
    return None


def _apps_normalization(target: Target, mean: NDArray[Any], std: NDArray[Any]) -> Line:
    """The estimate, or the usual pair that is nearest to it if that is within the noise."""
    pixels = np.array([[64.0], [192.0]])
    pairs = [*_USUAL, *([_IMAGENET] if target.values.shape[2] == 3 else ())]
    errors = [np.abs((pixels - mean) / std * s + m - pixels).max() for m, s in pairs]
    usual_mean, usual_std = pairs[int(np.argmin(errors))]
    return (np.ravel(usual_mean), np.ravel(usual_std)) if min(errors) < 6 else (mean, std)


def _about(numbers: NDArray[Any]) -> str:
    values = [float(f"{round(number, 6) + 0:.4g}") for number in np.ravel(numbers)]
    return format_numbers(tuple(values if len(set(values)) > 1 else values[:1]))


def encoded_file(data: bytes) -> Finding | None:
    kind = next((name for sign, name in _FILE_SIGNS.items() if data.startswith(sign)), None)
    if data[4:8] == b"ftyp":
        kind = "a HEIC or MP4 file"
    elif data[:2] == b"BM" and int.from_bytes(data[2:6], "little") == len(data):
        kind = "a BMP file"
    advice = "Decode it and copy the raw values; not compress(), jpegData() or archivedData()."
    return (
        Finding("encoded_file", f"The bytes are {kind}, not raw values. {advice}") if kind else None
    )


def unknown(expected: NDArray[Any], data: bytes) -> Finding:
    """Only what can be said for sure."""
    try:
        unpack(data, DataType.from_numpy(expected.dtype), expected.shape, "The tensor")
    except InvalidInputByteSizeError as error:
        return Finding(
            "unknown", str(error).split(". ")[0] + ". No known mistake explains the bytes."
        )
    if not any(data):
        return Finding("unknown", "Every byte is zero. Was the buffer filled before it was dumped?")
    wanted = pack(expected)
    if expected.dtype.kind in "OSU":
        advice = " Java adds a NUL to a String; pass a byte[]." if len(data) > len(wanted) else ""
        return Finding("unknown", f"The strings differ.{advice}")
    differing = np.flatnonzero(np.frombuffer(wanted, "u1") != np.frombuffer(data, "u1"))
    return Finding(
        "unknown",
        f"{len(differing)} of {len(data)} bytes differ, from byte {differing[0]} on, and no known "
        "mistake explains them. Is it the same photo or sample?",
    )
