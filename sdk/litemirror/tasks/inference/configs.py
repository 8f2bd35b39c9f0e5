"""A photo's preprocessing from timm's config.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Json = Mapping[str, Any]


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
        **normalization(fields["mean"], fields["std"], 1 / 255),
    }


def normalization(mean: Any, std: Any, factor: float) -> dict[str, Any]:
    """Theirs are for pixels that have been multiplied by ``factor``."""
    numbers = {"mean": mean, "std": std}
    if not {np.size(mean), np.size(std)} <= {1, 3}:
        raise ValueError("its mean and std are not for one or three channels")
    return {key: [round(x / factor, 6) for x in np.ravel(numbers[key]).tolist()] for key in numbers}
