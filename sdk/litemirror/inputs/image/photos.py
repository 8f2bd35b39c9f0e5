"""An image file or a Pillow image as an image: upright, in sRGB, with 8 bits a channel."""

from __future__ import annotations

import functools
import io
import os
from collections.abc import Callable
from pathlib import Path

import attrs
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from litemirror._common.assumptions import Assumption
from litemirror.inputs.files.sources import File, name_of, opened, path_of
from litemirror.inputs.image.color_profiles import PROFILE_ERRORS, ColorProfile, profile_of
from litemirror.inputs.image.pictures import (
    MAX_PIXELS,
    ArrayPicture,
    Color,
    Indices,
    Picture,
    Planes,
    Region,
    Size,
    strips,
    upright,
)
from litemirror_signatures.errors import FileError

_ORIENTATIONS = {
    2: (0, True),
    3: (180, False),
    4: (180, True),
    5: (90, True),
    6: (90, False),
    7: (270, True),
    8: (270, False),
}
"""The clockwise rotation and the mirroring that each EXIF orientation asks for."""

_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")


@attrs.frozen(eq=False)
class _Photo(Picture):
    """A decoded image, whose colours are converted one part at a time."""

    decoded: Image.Image
    profile: ColorProfile | None
    is_transparent: bool
    background: Color | None
    keeps_alpha: bool

    @property
    def size(self) -> Size:
        return self.decoded.size

    def image(self, region: Region) -> Image.Image:
        part = self.decoded if region == (0, 0, *self.size) else self.decoded.crop(region)
        if not self.is_transparent:
            return self._in_srgb(part)
        part = part.convert("RGBA")
        colors, alpha = self._in_srgb(part.convert("RGB")), part.getchannel("A")
        if self.background is None:
            if self.keeps_alpha:
                return Image.merge("RGBA", [*colors.split(), alpha])
            # As from an Android Bitmap: alpha is dropped, and what was fully transparent is black.
            alpha = alpha.point([0] + [255] * 255)
        return Image.composite(colors, Image.new("RGB", part.size, self.background or 0), alpha)

    def sample(self, columns: Indices, rows: Indices) -> Planes:
        left, right = int(columns.min()), int(columns.max()) + 1
        mode = self.image((0, 0, 1, 1)).mode
        planes = np.empty((len(mode), len(rows), len(columns)), np.uint8)
        for strip in strips((left, int(rows.min()), right, int(rows.max()) + 1)):
            _, top, _, bottom = strip
            inside = (top <= rows) & (rows < bottom)
            if inside.any():
                part = ArrayPicture(np.asarray(self.image(strip)), mode)
                planes[:, inside] = part.sample(columns - left, rows[inside] - top)
        return planes

    def _in_srgb(self, part: Image.Image) -> Image.Image:
        if self.profile:
            return self.profile.to_srgb(part)
        return part if part.mode == "RGB" else part.convert("RGB")


def read_photo(
    source: File | Image.Image, background: Color | None, keeps_alpha: bool
) -> tuple[Picture, Callable[[], Picture]]:
    """The photo on ``background``, and a function that gives it again, to draw on or to crop.

    Without a background, alpha is kept or dropped. A program may keep thousands of results, so
    the function holds a compressed file's bytes in place of its pixels.
    """
    picture, assumptions = _read(source, background, keeps_alpha)
    for assumption in assumptions:
        assumption.warn()
    if isinstance(source, str | os.PathLike):
        file, (width, height) = Path(os.fsdecode(source)), picture.size
        if file.is_file() and file.stat().st_size <= width * height:
            return picture, functools.partial(_again, file.read_bytes(), background, keeps_alpha)
    return picture, picture.opened


def _again(content: bytes, background: Color | None, keeps_alpha: bool) -> Picture:
    picture, _ = _read(io.BytesIO(content), background, keeps_alpha)
    return picture


def _read(
    source: File | Image.Image, background: Color | None, keeps_alpha: bool
) -> tuple[Picture, list[Assumption]]:
    path = None if isinstance(source, Image.Image) else path_of(source)
    name = "the image" if isinstance(source, Image.Image) else name_of(source)
    try:
        decoded, is_animated = _decode(source)
        orientation = decoded.getexif().get(ExifTags.Base.Orientation, 1)
        rotation, mirrored = _ORIENTATIONS.get(orientation, (0, False))
        is_transparent = _is_transparent(decoded)
    except UnidentifiedImageError:
        raise FileError(
            f"{name} is not an image that can be read (such as JPEG, PNG, HEIC, WebP or BMP), nor "
            "named as a sound, .npy or .bin file",
            path=path,
        ) from None
    except Image.DecompressionBombError:
        raise FileError(
            f"{name} has more pixels than the limit of {MAX_PIXELS}", path=path
        ) from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds on a damaged file.
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise FileError(f"cannot read {name}: {cause}", path=path) from None
    assumptions: list[Assumption] = []
    if decoded.mode.startswith("I"):
        decoded, assumptions = _to_eight_bits(decoded, name, path)
        is_transparent = False
    if is_animated:
        advice = "Task.stream takes all of them, from Pillow's ImageSequence.Iterator."
        assumptions.append(Assumption(f"{name} is animated; used its first frame. {advice}"))
    if is_transparent and background is None and not keeps_alpha:
        assumptions.append(_assumed_background(name))
    try:
        profile = profile_of(decoded)
    except PROFILE_ERRORS:
        profile = None
        assumptions.append(Assumption(f"{name} has a damaged colour profile; assumed sRGB"))
    photo = _Photo(decoded, profile, is_transparent, background, keeps_alpha)
    return upright(photo, rotation, mirrored), assumptions


def _assumed_background(name: str) -> Assumption:
    return Assumption(
        f"{name} has transparent pixels; assumed that alpha is dropped, and that fully "
        "transparent pixels are black. Set background, such as 255 for white.",
        ("background",),
    )


def _decode(source: File | Image.Image) -> tuple[Image.Image, bool]:
    """Also whether a file has more frames. Those of a JPEG or a HEIC are such as depth maps."""
    if isinstance(source, Image.Image):
        return _loaded(source), False
    with opened(source) as stream:
        try:
            image = Image.open(stream)
        except UnidentifiedImageError:
            import pillow_heif  # It is slow to import, so other formats do not wait for it.

            pillow_heif.register_heif_opener()
            image = Image.open(stream)
        is_animated = image.format in _ANIMATIONS and getattr(image, "is_animated", False)
        return _loaded(image), is_animated


def _loaded(image: Image.Image) -> Image.Image:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError(f"it has {image.width}x{image.height} pixels; the limit is {MAX_PIXELS}")
    if image.format == "EPS":  # Decoding it would run Ghostscript on the file.
        raise ValueError("PostScript is a program, not a photo; save it as PNG")
    if image.mode == "F":
        raise ValueError("its pixels are floats of an unknown range; save it as PNG or .npy")
    image.load()
    return image


def _is_transparent(image: Image.Image) -> bool:
    """Whether any pixel is. Screenshots often have an alpha channel that hides nothing."""
    if not image.has_transparency_data:
        return False
    parts = (image.crop(strip).convert("RGBA") for strip in strips((0, 0, *image.size)))
    return any(part.getchannel("A").getextrema() != (255, 255) for part in parts)


def _to_eight_bits(
    image: Image.Image, name: str, path: str | None
) -> tuple[Image.Image, list[Assumption]]:
    """Grey levels of 16 or 32 bits, which Pillow's own conversion would clip at 255."""
    levels = np.asarray(image)
    darkest, brightest = int(levels.min()), int(levels.max())
    if darkest < 0 or brightest > 65535:
        raise FileError(
            f"{name} holds levels from {darkest} to {brightest}, and its range is unknown; save "
            "it with 8 or 16 bits a pixel, or as .npy",
            path=path,
        )
    has_16_bits = image.mode != "I" or image.format == "PPM"  # Pillow widens a 16-bit PGM.
    fits_a_byte = brightest <= 255
    if fits_a_byte and not has_16_bits:
        return Image.fromarray(levels.astype(np.uint8)), []
    in_eight_bits = np.rint(np.arange(65536) / 257).astype(np.uint8)
    scaled = Image.fromarray(in_eight_bits[levels])
    if has_16_bits and (brightest == 0 or not fits_a_byte):
        return scaled, []
    assumption = Assumption(
        f"{name} holds levels from {darkest} to {brightest}; assumed a range in which white is "
        "65535. If it is not, save the picture with 8 bits a pixel."
    )
    return scaled, [assumption]
