"""Depth models, known by one channel of the photo's shape that is neither a mask nor an image."""

import re

from litemirror.tasks.decoders.depth import DepthDecoder
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families.base import Family
from litemirror.tasks.inference.families.segmenters import covers_photo, grid_shape, is_probability

_DEPTH_NAMES = re.compile("(?i)depth(?!wise|_?to_?space)|disp|midas|pydnet|PSD/")
"""In the name of an input or an output. PSD is PyDNet's scope."""


class DepthModels(Family):
    reads_with = DepthDecoder
    expects = "a photo in, and 1 x height x width out, perhaps with an axis of one channel"

    @staticmethod
    def recognizes(model: Evidence) -> bool:
        if model.description:
            return model.description.task == "depth"
        planes = [output for output in _planes(model) if covers_photo(model, output)]
        if not planes or model.has_labels or any(map(model.packed_labels, planes)):
            return False
        if _DEPTH_NAMES.search(_names(model)):
            return True
        assert model.image
        is_lone = len(model.answers) == 1 and model.image.color != "grayscale"
        if not is_lone or is_probability(model, planes[0]) or not model.trial:
            return False
        return bool(model.trial[planes[0]].min() >= 0 < model.trial[planes[0]].max())

    def settle(self, model: Evidence, draft: Draft) -> None:
        self.choose_output(sorted(_planes(model), key=lambda at: -grid_shape(model, at)[0]))
        if not model.description:
            self.guess_kind("a depth map", "mask")

    def preprocessing(self) -> Preprocessing | None:
        """MiDaS's ONNX export normalizes inside."""
        if "midas" in _names(self.model).lower() and self.model.graph.model.format == "tflite":
            return Preprocessing("as in MiDaS's own Android app", {"mean": 115, "std": 58})
        return None


def _planes(model: Evidence) -> list[int]:
    outputs = filter(model.is_real, model.of_rank(3, 4) if model.image else ())
    return [at for at in outputs if sum(size > 1 for size in model.shapes[at][1:]) == 2]


def _names(model: Evidence) -> str:
    tensors = *model.graph.inputs, *model.graph.outputs
    return " ".join(f"{t.name} {t.spec.name} {t.metadata.name}" for t in tensors)
