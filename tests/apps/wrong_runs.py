"""Outputs that a device might give in place of the right ones, which a generated test must fail."""

import numpy as np

from apps.samples import Sample, giving
from support import photo

_BOXES = np.float32([[[0.3, 0.3, 0.4, 0.4, 0.9, 0], [0.8, 0.8, 0.2, 0.2, 0.6, 1]]])
_POINTS = np.float32([[[[0.2 + 0.03 * at, 0.5, 0.9] for at in range(17)]]])
_MASK = np.float32(np.arange(64).reshape(1, 8, 8, 1) < 32)
_SCORES = np.float32([[0.7, 0.2, 0.1]])
_DETR = {"kind": "yolo", "variant": "detr"}


def _changed(array, where, value):
    changed = array.copy()
    changed[where] = value
    return changed


WRONG_RUNS = {
    # The right outputs with their decoder, the wrong ones, and what the failure says.
    "RunScore": ((_BOXES, _DETR), _changed(_BOXES, (0, 0, 4), 0.3), "the score of"),
    "RunBox": ((_BOXES, _DETR), _changed(_BOXES, (0, 0, 0), 0.45), "the box of"),
    "RunLost": ((_BOXES, _DETR), _changed(_BOXES, (0, 1, 4), 0), "a missing"),
    "RunClass": ((_SCORES, {"kind": "classes"}), _SCORES[:, [1, 0, 2]], "the lead of class 1"),
    "RunPoint": ((_POINTS, {"kind": "keypoints"}), _changed(_POINTS, (0, 0, 3, 1), 0.8), "Keyp"),
    "RunMask": ((_MASK, {"kind": "mask"}), _changed(_MASK, (0, 4), 1), "the mask of class"),
    "RunVector": ((_SCORES, {"kind": "embedding"}), _SCORES[:, ::-1], "cosine"),
}


def run_sample(name):
    outputs, decoder = WRONG_RUNS[name][0]
    task = {"inputs": [{"normalization": "0..1"}], "decoder": decoder}
    return Sample(giving(outputs), [photo()], task)
