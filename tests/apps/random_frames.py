"""Seeded camera frames and recipes, as files for the harness and as Python's own tensors."""

import numpy as np

import litemirror as lm
from models import identity

RECIPES, FRAMES_A_RECIPE = 100, 3
_TENSORS = [
    ("float32",),
    ("uint8",),
    ("uint8", 0.011, 90),
    ("int16", 0.0001, 0),
    ("int32",),
    ("int8", 0.02, -7),
]


def write_frames(folder, language):
    """Returns what ``prepare_input`` makes of each frame. A recipe is kept for several frames."""
    folder.mkdir()
    random = np.random.default_rng(14)
    lines, expected = [], []
    for _ in range(RECIPES):
        model, keywords, tensor_fields = _tensor(random, language)
        size = _size(random)
        for turn in range(FRAMES_A_RECIPE):
            # The upright size often stays as it is, while rows and columns change places in memory.
            size = _pick(random, size, size[::-1]) if turn == 1 else _size(random)
            data, frame, frame_fields = _frame(random, *size)
            source, crops = _cropped(random, frame)
            (folder / f"{len(lines)}.bin").write_bytes(data)
            prepared = lm.prepare_input(source, model, **keywords)
            fields = tensor_fields | frame_fields | _recipe_fields(prepared.recipe)
            fields |= {"is_new": turn == 0, "crops": _joined(crops)}
            lines.append(" ".join(f"{key}={value}" for key, value in fields.items()))
            expected.append(prepared)
    (folder / "list.txt").write_text("\n".join(lines))
    return list(zip(lines, expected, strict=True))


def random_case(random):
    """A frame or a crop, a model, and the keywords of a recipe for it."""
    model, keywords, _ = _tensor(random, "kotlin")
    _, frame, _ = _frame(random, *_size(random))
    return _cropped(random, frame)[0], model, keywords


def _pick(random, *choices):
    return choices[random.integers(len(choices))]


def _joined(numbers):
    return ",".join(map(str, numbers or ()))


def _size(random):
    return tuple(random.integers(1, _pick(random, 6, 40, 130), 2).tolist())


def _tensor(random, language):
    dtype, *quantization = _pick(random, *(_TENSORS if language == "kotlin" else _TENSORS[:-1]))
    channels = _pick(random, 1, 3, 3, 3, 4)
    width, height = (_pick(random, -1, *random.integers(5, 40, 7).tolist()) for _ in range(2))
    is_planar = width > 0 and random.random() < 0.4
    shape = (1, channels, height, width) if is_planar else (1, height, width, channels)
    keywords = {
        "resize": _pick(random, "stretch", "crop", "pad"),
        "filter": _pick(random, "bilinear", "bilinear", "bilinear", "nearest"),
        "antialias": _pick(random, True, False),
        "pad_color": random.integers(0, 256, 3).tolist(),
        "color": _pick(random, "rgb", "bgr") if channels == 3 else None,
    }
    keywords["warp"] = bool(min(width, height) > 0 and random.random() < 0.3)
    if min(width, height) > 0 and not keywords["warp"]:
        keywords |= _arrangement(random, keywords["resize"])
    if keywords["antialias"] and random.random() < 0.5:
        keywords["filter"] = "bicubic"
    model = lm.Model.load(identity(dtype, shape, *quantization))
    if dtype == "float32" or quantization:
        keywords |= _normalization(random, model, _pick(random, 1, channels))
    scale, zero_point = quantization or (0, 0)
    fields = {"type": dtype, "shape": _joined(shape), "scale": scale, "zero_point": zero_point}
    fields |= {
        "tensor_width": width if width > 0 else None,
        "tensor_height": height if height > 0 else None,
    }
    return model, keywords, fields


def _normalization(random, model, count):
    """One whose values the tensor can hold, but for slight saturation. Others are refused."""
    while True:
        numbers = {"mean": random.uniform(0, 200, count), "std": random.uniform(30, 255, count)}
        try:
            lm.infer_task(model, decoder="raw", **numbers)
        except lm.InvalidOptionError as error:
            if error.arguments != ("normalization",):
                raise
        else:
            return numbers


def _arrangement(random, resize):
    """Where the resized frame lies in the tensor, and which way round."""
    keywords = {"transposed": _pick(random, False, False, True)}
    if resize == "pad":
        return keywords | {"align": _pick(random, "center", "top_left")}
    return keywords | {"crop_fraction": _pick(random, None, None, 0.875, 0.6)}


def _recipe_fields(recipe):
    names = "layout", "color", "resize", "filter", "antialias", "warp"
    names += "crop_fraction", "align", "transposed"
    return {name: getattr(recipe, name) for name in names} | {
        "pad_color": int.from_bytes(bytes(recipe.pad_color), "big"),
        "mean": _joined(recipe.mean),
        "std": _joined(recipe.std),
    }


def _frame(random, width, height):
    """All planes lie in one buffer, after a few other bytes. The last row has no padding."""
    turn = {"rotation": _pick(random, 0, 90, 180, 270), "mirrored": _pick(random, True, False)}
    kind = _pick(random, "rgba", "bgra", "argb", "yuv", "yuv", "yuv")
    start, padding = random.integers(0, 6, 2).tolist()
    fields = {"format": kind, "width": width, "height": height, "start": start, **turn}
    if kind == "yuv":
        data, frame, layout = _yuv(random, width, height, start, width + padding, turn)
        return data, frame, fields | layout
    stride = 4 * width + (4 * padding if kind == "argb" else padding)
    data = random.bytes(start + (height - 1) * stride + 4 * width)
    make = lm.CameraFrame.bgra if kind == "bgra" else lm.CameraFrame.rgba
    pixels = data[start + 1 :] + b"\0" if kind == "argb" else data[start:]
    frame = make(pixels, width, height, row_stride=stride, **turn)
    return data, frame, fields | {"stride": stride}


def _yuv(random, width, height, start, stride, turn):
    """Three planes, NV12 or NV21."""
    pixel_stride = _pick(random, 1, 2)
    row_size = (width - 1) // 2 * pixel_stride + 1
    uv_stride = row_size + pixel_stride - 1 + int(random.integers(0, 5))
    plane_size = (height - 1) // 2 * uv_stride + row_size
    first = start + height * stride
    second = first + (plane_size if pixel_stride == 1 else 1)
    u_start, v_start = _pick(random, (first, second), (second, first))
    data = random.bytes(second + plane_size)
    shared = {"uv_pixel_stride": pixel_stride, "video_range": _pick(random, True, False)}
    shared["matrix"] = _pick(random, "bt601", "bt709")
    planes = data[start:], data[u_start:], data[v_start:]
    strides = {"y_row_stride": stride, "uv_row_stride": uv_stride}
    frame = lm.CameraFrame.yuv420(*planes, width, height, **strides, **shared, **turn)
    layout = {"stride": stride, "uv_stride": uv_stride, "u_start": u_start, "v_start": v_start}
    return data, frame, layout | shared


def _cropped(random, source):
    """The frame, a crop of it or a crop of a crop, with the crops' numbers."""
    numbers = []
    for _ in range(_pick(random, 0, 0, 0, 1, 1, 2)):
        centre = random.uniform(0, source.size).tolist()
        size = (random.uniform(0.3, 1.3, 2) * source.size).tolist()
        angle = _pick(random, 0.0, 90.0, random.uniform(-400, 400))
        source = lm.Crop(source, *centre, *size, angle)
        numbers += [*centre, *size, angle]
    return source, numbers
