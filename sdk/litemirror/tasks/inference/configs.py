"""A photo's preprocessing from the configuration files of timm and Hugging Face."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

Json = Mapping[str, Any]

_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}
"""By Pillow's numbers."""
_CONVNEXT_STRETCHES_FROM = 384


def from_timm(config: Json) -> dict[str, Any] | None:
    """None for a config.json of another kind."""
    fields = config.get("pretrained_cfg", config)
    if not {"input_size", "mean", "std"} <= fields.keys():
        return None
    _, height, width = fields["input_size"]
    mode = fields.get("crop_mode", "center")
    if mode not in ("center", "squash"):
        raise ValueError(f"its crop_mode {mode!r:.40} is not supported")
    return {
        "size": (width, height),
        "resize": "crop" if mode == "center" else "stretch",
        "crop_fraction": fields.get("crop_pct", 0.875),
        "filter": fields.get("interpolation", "bicubic"),
        **_normalization(fields["mean"], fields["std"], 1 / 255),
    }


def from_hugging_face(config: Json) -> dict[str, Any]:
    """From a preprocessor_config.json. What it leaves out is as for ViT."""
    settings = _resizing(config) | {"filter": _FILTERS[config.get("resample", 2)]}
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    if config.get("do_normalize", "image_mean" in config):
        settings |= _normalization(config["image_mean"], config["image_std"], factor)
    else:
        settings |= _normalization(0, 1, factor)
    if config.get("do_flip_channel_order"):
        settings |= {"color": "bgr", "mean": settings["mean"][::-1], "std": settings["std"][::-1]}
    return settings


def _resizing(config: Json) -> dict[str, Any]:
    size = config["size"]
    short = size.get("shortest_edge") if isinstance(size, Mapping) else size
    if isinstance(size, Mapping) and "longest_edge" in size:
        raise ValueError("its size has a longest_edge, which is not supported")
    if config.get("crop_pct") and short and short < _CONVNEXT_STRETCHES_FROM:
        return _cropping("crop", (short, short), int(short / config["crop_pct"]))
    if config.get("do_center_crop"):
        kept = _width_and_height(config["crop_size"])
        if short:
            return _cropping("crop", kept, short)
        return _cropping("stretch", kept, min(_width_and_height(size)))
    if short and isinstance(size, Mapping) and not config.get("crop_pct"):
        raise ValueError("it keeps a photo's proportions without a crop, which is not supported")
    return {"size": _width_and_height(short or size), "resize": "stretch"}


def _cropping(resize: str, kept: tuple[int, int], short: int) -> dict[str, Any]:
    fraction = min(kept) / short
    if math.floor(min(kept) / fraction) < short:  # Rounding would lose a pixel.
        fraction = math.nextafter(fraction, 0)
    return {"size": kept, "resize": resize, "crop_fraction": fraction, "crop_rounding": "down"}


def _width_and_height(size: Any) -> tuple[int, int]:
    return (size["width"], size["height"]) if isinstance(size, Mapping) else (size, size)


def _normalization(mean: Any, std: Any, factor: float) -> dict[str, Any]:
    """Theirs are for pixels that have been multiplied by ``factor``."""
    numbers = {"mean": mean, "std": std}
    if not {np.size(mean), np.size(std)} <= {1, 3}:
        raise ValueError("its mean and std are not for one or three channels")
    return {key: [round(x / factor, 6) for x in np.ravel(numbers[key]).tolist()] for key in numbers}
