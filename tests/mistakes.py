"""Porting mistakes, made with NumPy and Pillow as an app would make them."""

import io

import numpy as np
from PIL import Image

import litemirror as lm
import models

SIZE = (112, 96)
SHAPE = (1, 96, 112, 3)
SCALE = 0.0079
NORMALIZATION = {"mean": 127.5, "std": 127.5}
"""Metadata never changes a uint8 image, so its model needs these as keywords."""
MODELS = {
    "float32": models.described("float32", SHAPE, mean=[127.5], std=[127.5]),
    "uint8": models.described("uint8", SHAPE, 0.011, 120, mean=[127.5], std=[127.5]),
    "int8": models.described("int8", SHAPE, SCALE * 0.9, -3, mean=[127.5], std=[127.5]),
}


def another_decoder(photo):
    stream = io.BytesIO()
    photo.save(stream, "JPEG", quality=92)
    return Image.open(stream)


def without_antialiasing(photo, size, box=None):
    """Bilinear as Android, OpenCV and TensorFlow do it."""
    box = box or (0, 0, *photo.size)
    bands = [
        band.convert("F").transform(size, Image.EXTENT, box, Image.BILINEAR)
        for band in photo.split()
    ]
    return Image.fromarray(np.dstack(bands).round().astype(np.uint8))


NOISES = {
    "exact": lambda photo, size: photo.resize(size, Image.BILINEAR),
    "phone": lambda photo, size: without_antialiasing(another_decoder(photo), size),
    "nearest": lambda photo, size: another_decoder(photo).resize(size, Image.NEAREST),
}


class App:
    """Prepares a photo for one of MODELS. Each method but ``right`` makes a mistake."""

    def __init__(self, photo, dtype, noise="exact"):
        self.photo, self.dtype, self.resize = photo, dtype, NOISES[noise]
        self.parameters = lm.Model.load(MODELS[dtype]).inputs[0].quantization_parameters
        self.pixels = np.asarray(self.resize(photo, SIZE))

    def steps(self, pixels, mean=127.5, std=127.5):
        reals = (pixels - np.float32(mean)) / np.float32(std)
        return reals / np.float32(self.parameters.scale) if self.parameters else reals

    def right(self, pixels=None, **normalization):
        values = self.steps(self.pixels if pixels is None else pixels, **normalization)
        if self.parameters:
            limits = np.iinfo(self.dtype)
            rounded = np.trunc(values.astype(float) + np.copysign(0.5, values))
            values = np.clip(rounded + self.parameters.zero_point, limits.min, limits.max)
        return values.astype(self.dtype)

    def truncated(self):
        return (self.steps(self.pixels).astype(int) + self.parameters.zero_point).astype(self.dtype)

    def signed(self):
        if self.parameters:
            return self.right().view(np.uint8) ^ 0x80
        return self.right(self.pixels.view(np.int8))

    def with_alpha(self, pixels):
        return self.right(np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]))

    def framed(self, box):
        return self.right(np.asarray(self.resize(self.photo.crop(box), SIZE)))

    def unwritten(self, place, before=0):
        values = self.right()
        values[place] = np.broadcast_to(before, values.shape)[place]
        return values

    def packed(self, alpha=0):
        """Each pixel as one of Java's ints, in every channel."""
        red, green, blue = np.moveaxis(self.pixels.astype(np.uint32), -1, 0)
        ints = (alpha << 24 | red << 16 | green << 8 | blue).view(np.int32)
        return np.dstack([ints] * 3)

    def encoded(self, format):
        stream = io.BytesIO()
        self.resize(self.photo, SIZE).save(stream, format)
        return np.frombuffer(stream.getvalue(), np.uint8)


def centre(photo, width, height):
    dx, dy = photo.width * (1 - width) / 2, photo.height * (1 - height) / 2
    return dx, dy, photo.width - dx, photo.height - dy


ALL, FLOAT, QUANTIZED = tuple(MODELS), ("float32",), ("uint8", "int8")
IMAGENET = {"mean": [123.7, 116.3, 103.5], "std": [58.4, 57.1, 57.4]}

# Name -> the causes that must lead the diagnosis, the types that it applies to, and the mistake.
MISTAKES = {
    "zero_to_one": (["normalization"], ALL, lambda app: app.right(mean=0, std=255)),
    "zero_to_255": (["normalization"], ALL, lambda app: app.right(mean=0, std=1)),
    "imagenet": (["normalization"], ALL, lambda app: app.right(**IMAGENET)),
    "bgr": (["channel_order"], ALL, lambda app: app.right()[..., ::-1]),
    "nchw": (["layout"], ALL, lambda app: app.right().transpose(2, 0, 1)),
    "mirrored": (["orientation"], ALL, lambda app: app.right()[:, ::-1]),
    "upside_down": (["orientation"], ALL, lambda app: app.right()[::-1, ::-1]),
    "transposed": (["orientation"], ALL, lambda app: app.right().swapaxes(0, 1)),
    "camera_turned": (
        ["orientation"],
        ALL,
        lambda app: app.right(np.asarray(app.resize(app.photo.transpose(Image.ROTATE_90), SIZE))),
    ),
    "big_endian": (["byte_order"], FLOAT, lambda app: app.right().byteswap()),
    "signed": (["signedness"], ALL, App.signed),
    "double": (["element_type"], FLOAT, lambda app: app.right().astype(float)),
    "pixels_for_floats": (["element_type"], FLOAT, lambda app: app.pixels),
    "floats_for_steps": (
        ["element_type"],
        QUANTIZED,
        lambda app: np.float32(app.pixels / 127.5 - 1),
    ),
    "rgba": (["alpha_channel"], ALL, lambda app: app.with_alpha(app.pixels)),
    "truncated": (["quantization"], QUANTIZED, App.truncated),
    "other_filter": (
        ["resampling"],
        ALL,
        lambda app: app.right(np.asarray(app.photo.resize(SIZE, Image.LANCZOS))),
    ),
    "cropped": (["resampling"], ALL, lambda app: app.framed(centre(app.photo, 0.66, 1))),
    "padded": (["resampling"], ALL, lambda app: app.framed(centre(app.photo, 1, 1.5))),
    "wrapped": (["shift"], ALL, lambda app: np.roll(app.right(), 4, axis=1)),
    "last_rows": (["partial_input"], ALL, lambda app: app.unwritten(np.s_[-8:])),
    "third_of_rows": (["partial_input"], ALL, lambda app: app.unwritten(np.s_[:, 37:])),
    "packed": (["element_type"], FLOAT, lambda app: app.right(app.packed(0xFF))),
    "jpeg": (["encoded_file"], ALL, lambda app: app.encoded("JPEG")),
    "png": (["encoded_file"], ALL, lambda app: app.encoded("PNG")),
    "bgr_zero_to_one": (
        ["channel_order", "normalization"],
        ALL,
        lambda app: app.right(mean=0, std=255)[..., ::-1],
    ),
    "bgra": (
        ["alpha_channel", "channel_order"],
        ALL,
        lambda app: app.with_alpha(app.pixels[..., ::-1]),
    ),
    "nchw_big_endian": (
        ["byte_order", "layout"],
        FLOAT,
        lambda app: app.right().transpose(2, 0, 1).byteswap(),
    ),
    "mirrored_signed": (["signedness", "orientation"], ALL, lambda app: app.signed()[:, ::-1]),
}
