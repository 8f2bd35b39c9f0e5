"""An image file or a Pillow image as an image: upright, in sRGB, with 8 bits a channel."""

from __future__ import annotations

import functools
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import attrs
import numpy as np
from PIL import ExifTags, Image, ImageStat, UnidentifiedImageError

from litemirror._common.assumptions import Assumption
from litemirror.inputs.files.sources import File, name_of, opened, path_of
from litemirror.inputs.image.color_profiles import PROFILE_ERRORS, ColorProfile, profile_of
from litemirror.inputs.image.color_tags import ColorTags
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
_DARK_LEVEL, _INK_DEVIATION, _FLAT_DEVIATION = 80, 16, 2
"""In levels of 255: how bright dark ink is, and how much ink and one colour vary, at most."""
_MAX_INK_ALPHA = 190
"""The mean alpha of a drawing. A photo that is cut to a circle has more."""


@attrs.frozen(eq=False)
class _Photo(Picture):
    """A decoded image, whose colours are converted one part at a time."""

    decoded: Image.Image
    profile: ColorProfile | ColorTags | None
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
        decoded = _decode(source)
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
        decoded, is_transparent = _to_eight_bits(decoded, name, path), False
    if is_transparent and background is None and not keeps_alpha:
        if _needs_alpha(decoded):
            raise FileError(
                f"{name} shows its shape only by transparency, so dropping alpha would erase it. "
                "Set background to a colour that contrasts with it, such as 255 for white.",
                path=path,
                arguments=("background",),
            )
        assumptions.append(_assumed_background(name))
    try:
        profile = _color_space(decoded)
    except PROFILE_ERRORS:
        profile = None
        assumptions.append(Assumption(f"{name} has a damaged colour profile; assumed sRGB"))
    photo = _Photo(decoded, profile, is_transparent, background, keeps_alpha)
    return upright(photo, rotation, mirrored), assumptions


def _color_space(image: Image.Image) -> ColorProfile | ColorTags | None:
    """What needs converting to sRGB. An ICC profile goes before the tags, unless they say HDR."""
    if nclx := image.info.get("nclx_profile"):
        tags = ColorTags(nclx["color_primaries"], nclx["transfer_characteristics"])
        if tags.is_hdr or (tags.needs_converting and not image.info.get("icc_profile")):
            return tags
    return profile_of(image)


def _assumed_background(name: str) -> Assumption:
    return Assumption(
        f"{name} has transparent pixels; assumed that alpha is dropped, and that fully "
        "transparent pixels are black. Set background, such as 255 for white.",
        ("background",),
    )


def _decode(source: File | Image.Image) -> Image.Image:
    """A Pillow image gives its current frame. A JPEG's or HEIC's others are such as depth maps."""
    if isinstance(source, Image.Image):
        _check_size(source)
        return _loaded(source)
    with opened(source) as stream:
        try:
            image = Image.open(stream)
        except UnidentifiedImageError:
            import pillow_heif  # It is slow to import, so other formats do not wait for it.

            pillow_heif.register_heif_opener()
            image = Image.open(stream)
        _check_size(image)
        if image.format in _ANIMATIONS and getattr(image, "is_animated", False):
            raise ValueError(
                "it is animated. Give Task.stream its frames, from Pillow's "
                "ImageSequence.Iterator, or save one of them"
            )
        if image.format == "AVIF":
            image.info["nclx_profile"] = _avif_color_tags(stream)
        return _loaded(image)


def _avif_color_tags(stream: IO[bytes]) -> Any:
    """Pillow does not tell them, and libheif reads them without a decoder."""
    import pillow_heif

    stream.seek(0)
    return pillow_heif.open_heif(stream.read()).info.get("nclx_profile")


def _check_size(image: Image.Image) -> None:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError(f"it has {image.width}x{image.height} pixels; the limit is {MAX_PIXELS}")


def _loaded(image: Image.Image) -> Image.Image:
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


def _needs_alpha(image: Image.Image) -> bool:
    """Whether it would be blank or nearly so with alpha dropped, and black where that was 0."""
    visible = np.zeros(4 * 256, int)
    for strip in strips((0, 0, *image.size)):
        part = image.crop(strip).convert("RGBA")
        visible += part.histogram(mask=part.getchannel("A"))
    if not visible.any():
        return True
    levels, pixel_count = ImageStat.Stat(visible.tolist()), image.width * image.height
    is_flat = max(levels.stddev[:3]) <= _FLAT_DEVIATION
    if levels.count[3] == pixel_count:  # No pixel turns black.
        return is_flat and levels.stddev[3] > _INK_DEVIATION
    is_dark = np.mean(levels.mean[:3]) <= _DARK_LEVEL and max(levels.stddev[:3]) <= _INK_DEVIATION
    return bool(is_dark) and (is_flat or levels.sum[3] / pixel_count <= _MAX_INK_ALPHA)


def _to_eight_bits(image: Image.Image, name: str, path: str | None) -> Image.Image:
    """Grey levels of 16 or 32 bits, which Pillow's own conversion would clip at 255."""
    levels = np.asarray(image)
    darkest, brightest = int(levels.min()), int(levels.max())
    has_16_bits = image.mode != "I" or image.format in ("PPM", "PNG")  # Pillow may widen those.
    if has_16_bits and darkest >= 0 and not 0 < brightest <= 255:
        in_eight_bits = np.rint(np.arange(65536) / 257).astype(np.uint8)
        return Image.fromarray(in_eight_bits[levels])
    if not has_16_bits and darkest >= 0 and brightest <= 255:
        return Image.fromarray(levels.astype(np.uint8))
    raise FileError(
        f"{name} holds levels from {darkest} to {brightest} in {16 if has_16_bits else 32} bits, "
        "so its range is unknown; save it with 8 bits a pixel, or as .npy",
        path=path,
    )
