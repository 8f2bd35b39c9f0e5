"""Audio input's recipe: from the given settings, the model's file, or a guess."""

import numpy as np

from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.audio.recipe import SoundRecipe
from litemirror.inputs.layouts import WaveformLayout, waveform_layout
from litemirror.tasks.inference.draft import Draft
from litemirror.tasks.origins import Origin
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError

_MIN_SAMPLES = 7800
"""About half a second at 16 kHz. A shorter row of floats is more often a list of features."""
_SHORTEST_WAVEFORM = 256
_SHORTEST_WITH_A_RATE = 65
"""A shorter row is taken for a waveform only on someone's word. Setting a rate is half a word."""


def takes_audio(graph: GraphInfo, tensor: TensorInfo) -> bool:
    """Whether the metadata or the shape shows that the input is a waveform."""
    if tensor.metadata.audio:
        return True
    is_plain = tensor.data_type in (DataType.FLOAT32, DataType.INT16)
    long_axes = [size for size in tensor.shape if size > 2]
    return is_plain and len(long_axes) == 1 and long_axes[0] >= _MIN_SAMPLES


def plan_audio(graph: GraphInfo, tensor: TensorInfo, draft: Draft) -> SoundRecipe:
    unknown_rate = f"the model does not say which sample rate {tensor.label} takes."
    if audio := tensor.metadata.audio:
        draft.declare("sample_rate", audio.sample_rate or None)
    if "features" in draft.given:
        from litemirror.tasks.inference.inputs.features import plan_features  # Few models need it.

        return plan_features(tensor, draft, unknown_rate)
    if audio:
        draft.declare("waveform", True)
    layout = _layout(tensor, draft)
    message = (
        f"the model does not say whether {tensor.label} takes a waveform or features, such as a "
        "spectrogram; assumed a waveform. If it takes features, the answer means nothing. Set "
        "waveform to true if it does take samples."
    )
    if not draft.guess("waveform", True, message):
        raise InvalidOptionError(f"waveform is false for {tensor.label}. {_advice(tensor, draft)}")
    draft.guess("sample_rate", None, unknown_rate, Origin.UNKNOWN)
    samples = draft.values.get("samples")
    if samples and layout.frames not in (None, samples):
        raise InvalidOptionError(
            f"{tensor.label} takes exactly {layout.frames} samples, so samples cannot be {samples}",
            arguments=("samples",),
        )
    return SoundRecipe(
        sample_rate=draft.values.get("sample_rate"),
        hop=draft.values.get("hop"),
        samples=samples,
        channels=layout.channels,
        frames=layout.frames or samples,
        data_type=tensor.data_type,
        quantization_parameters=tensor.spec.quantization_parameters,
    )


def _layout(tensor: TensorInfo, draft: Draft) -> WaveformLayout:
    """A tensor that looks as if it takes features is refused."""
    try:
        layout = waveform_layout(tensor)
    except InvalidShapeError as error:
        raise InvalidShapeError(f"{error}. {_advice(tensor, draft)}") from None
    if "waveform" in draft.values:
        return layout
    shortest = _SHORTEST_WITH_A_RATE if "sample_rate" in draft.values else _SHORTEST_WAVEFORM
    if _lacks_negative_values(tensor):
        cause = "cannot hold values below 0, so it takes features and not a waveform"
    elif layout.frames and layout.frames < shortest:
        cause = f"is {tensor.type_and_shape}, too short for a waveform unless waveform is true"
    else:
        return layout
    raise InvalidShapeError(f"{tensor.label} {cause}. {_advice(tensor, draft)}")


def _advice(tensor: TensorInfo, draft: Draft) -> str:
    from litemirror.tasks.inference.inputs.features import features_advice

    return features_advice(tensor, draft.values.get("sample_rate"))


def _lacks_negative_values(tensor: TensorInfo) -> bool:
    parameters, dtype = tensor.spec.quantization_parameters, tensor.data_type.numpy_dtype
    if not parameters or parameters.axis is not None or dtype.kind not in "iu":
        return False
    (lowest,) = parameters.dequantize([np.iinfo(dtype).min])
    return bool(lowest >= 0)
