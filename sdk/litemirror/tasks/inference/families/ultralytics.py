"""What Ultralytics' description says of any model: how it is fed, and whether we can read it."""

from litemirror.tasks.inference.draft import Preprocessing
from litemirror.tasks.origins import Origin
from litemirror_signatures.ultralytics import Description

DETECTING_TASKS = ("detect", "segment", "pose", "obb")
DECODED_TASKS = (*DETECTING_TASKS, "classify", "semantic", "depth")

LETTERBOX = Preprocessing(
    "as for YOLO", {"resize": "pad", "pad_color": 114, "antialias": False, "mean": 0, "std": 255}
)


def described_preprocessing(description: Description) -> Preprocessing:
    if description.task == "classify":
        settings = {"resize": "crop", "mean": 0, "std": 255}
        return Preprocessing("as for Ultralytics' classifiers", settings, Origin.FILE)
    if description.is_rt_detr:
        settings = {"resize": "stretch", "antialias": False, "mean": 0, "std": 255}
        return Preprocessing("as for RT-DETR", settings, Origin.FILE)
    return Preprocessing(LETTERBOX.reason, LETTERBOX.settings, Origin.FILE)
