"""MediaPipe's face, hand and pose bundles as tasks of two stages."""

import math
from typing import Any

from litemirror.model import Model

_CROPS: dict[str, dict[str, Any]] = {
    "face": {"scale": 1.5, "keypoints": [0, 1]},
    "hand": {
        "scale": 2.6,
        "square": True,
        "keypoints": [0, 2],
        # MediaPipe's tasks take their 90 for radians, and the model's answers follow that.
        "angle": round(math.degrees(90) % 360, 6),
        "shift": -0.5,
    },
    "pose": {"scale": 1.25, "keypoints": [0, 1], "angle": 90, "around": "keypoints"},
}
_MAX_OVERLAPS = {"face": 0.5, "hand": 0.3, "pose": 0.5}


def bundle_task(detector: Model) -> dict[str, Any]:
    """The task file that MediaPipe's code amounts to. The models' metadata has the rest."""
    subject, _, _ = str(detector.file_name).partition("_")
    return {
        "inputs": [{"resize": "pad", "warp": True, "color": "rgb"}],
        "decoder": {
            "kind": "anchors",
            "labels": [subject],
            "min_score": 0.5,
            "max_overlap": _MAX_OVERLAPS[subject],
        },
        "then": {
            "model": detector.second_stage,
            "crop": _CROPS[subject],
            "inputs": [{"resize": "stretch", "warp": True, "color": "rgb"}],
            "decoder": {"kind": "landmarks"},
        },
    }
