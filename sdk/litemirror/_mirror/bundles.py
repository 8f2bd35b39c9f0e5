"""Loading MediaPipe's face, hand and pose bundles, whose two models run one after the other."""

import os
from collections.abc import Sequence

import attrs

from litemirror.model import Model, ModelSource
from litemirror_signatures.errors import ModelLoadError


def stage_names(models: Sequence[str]) -> tuple[str, ...]:
    """Of a bundle's models, the detector and the landmark model. Empty for another bundle."""
    for subject in "face", "hand", "pose":
        names = f"{subject}_detector.tflite", f"{subject}_landmarks_detector.tflite"
        if set(names) <= set(models):
            return names
    return ()


def load_task_model(source: ModelSource, format: str | None = None) -> Model:
    """As ``Model.load``, but such a bundle gives its detector, which holds the other model."""
    try:
        return Model.load(source, format)
    except ModelLoadError as error:
        names = stage_names(error.models)
        if not names or isinstance(source, Model):
            raise
    first, second = (_member(source, name) for name in names)
    return attrs.evolve(first, second_stage=second)


def _member(bundle: "str | os.PathLike[str] | bytes | bytearray | memoryview", name: str) -> Model:
    from litemirror_signatures.archives import Bundle

    if isinstance(bundle, str | os.PathLike):
        return Model.load(os.path.join(bundle, name))
    return attrs.evolve(Model.load(Bundle(bytes(bundle)).read(name) or b""), file_name=name)
