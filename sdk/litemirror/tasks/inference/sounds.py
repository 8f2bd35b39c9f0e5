"""A sound input's recipe: from the given settings, the model's file, or a guess."""

import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror.inputs.layouts import FEATURES_ADVICE, waveform_layout
from litemirror.inputs.recipes.sound import SoundRecipe, assumed_rate
from litemirror.tasks.inference.draft import Draft
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError

_LEAST_SAMPLES = 7800
"""About half a second at 16 kHz. A shorter row of floats is more often a list of features."""


def looks_like_waveform(tensor: TensorInfo) -> bool:
    is_plain = tensor.data_type in (DataType.FLOAT32, DataType.INT16)
    long_axes = [size for size in tensor.shape if size > 2]
    return is_plain and len(long_axes) == 1 and long_axes[0] >= _LEAST_SAMPLES


def plan_sound(tensor: TensorInfo, draft: Draft) -> SoundRecipe:
    layout = waveform_layout(tensor)
    if audio := tensor.metadata.audio:
        draft.declare("waveform", True)
        draft.declare("sample_rate", audio.sample_rate or None)
    if "waveform" not in draft.values and _lacks_negative_values(tensor):
        raise InvalidShapeError(
            f"{tensor.label} cannot hold values below 0, so it takes features, such as a "
            f"spectrogram, and not a waveform; {FEATURES_ADVICE}"
        )
    message = (
        f"the model does not say whether {tensor.label} takes a waveform or features, such as a "
        "spectrogram; assumed a waveform. If it takes features, the answer means nothing. Set "
        "waveform to true if it does take samples."
    )
    if not draft.guess("waveform", True, message):
        raise InvalidOptionError(f"waveform is false for {tensor.label}; {FEATURES_ADVICE}")
    if "sample_rate" not in draft.values:
        draft.guesses.append(assumed_rate(tensor, "own rate"))
    return SoundRecipe(
        sample_rate=draft.values.get("sample_rate"),
        hop=draft.values.get("hop"),
        channels=layout.channels,
        frames=layout.frames,
        data_type=tensor.data_type,
        quantization_parameters=tensor.spec.quantization_parameters,
        assumptions=tuple(draft.guesses),
    )


def _lacks_negative_values(tensor: TensorInfo) -> bool:
    parameters, dtype = tensor.spec.quantization_parameters, tensor.data_type.numpy_dtype
    if not parameters or parameters.axis is not None or dtype.kind not in "iu":
        return False
    (lowest,) = parameters.dequantize([np.iinfo(dtype).min])
    return bool(lowest >= 0)
