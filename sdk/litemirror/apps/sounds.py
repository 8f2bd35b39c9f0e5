"""The audio's recipe as the call that makes its input in generated code."""

from litemirror._common.expressions import Call, Expression, Member, pascal_case
from litemirror._common.settings import settings_of
from litemirror._mirror.graph_info import TensorInfo
from litemirror.inputs.audio.features.settings import Features
from litemirror.inputs.audio.features.shapes import tensor_shape
from litemirror.inputs.kinds import SoundRecipe
from litemirror.inputs.layouts import waveform_layout
from litemirror_signatures.specs import Shape


def sound_input(recipe: SoundRecipe, tensor: TensorInfo) -> Call:
    assert recipe.sample_rate is not None
    named: dict[str, Expression] = {"sample_rate": recipe.sample_rate}
    hop = {"hop_frames": max(1, round(recipe.hop * recipe.sample_rate))} if recipe.hop else {}
    if features := recipe.features:
        if recipe.frames:
            named["samples"] = recipe.frames
        named["shape"] = _feature_shape(features, recipe.frames, tensor)
        return Call("FeatureInput", {**named, **hop, "features": _features(features)})
    layout = waveform_layout(tensor)
    length = recipe.frames * layout.interleaved if recipe.frames else -1
    named["channels"] = recipe.channels
    named["shape"] = [length if size < 0 else size for size in layout.shape]
    if recipe.channels > 1:
        named["channels_first"] = layout.channels_first
    return Call("SoundInput", {**named, **hop})


def _feature_shape(features: Features, samples: int | None, tensor: TensorInfo) -> Shape:
    """With -1 for the axis, if any, that follows the audio's length."""
    long = 2 * features.span + 10 * features.hop_length
    one, other = (tensor_shape(features, samples or n, tensor.shape) for n in (long, 2 * long))
    if one and other:
        return tuple(size if size == same else -1 for size, same in zip(one, other, strict=True))
    return tensor_shape(features, samples, tensor.shape) or tensor.shape


def _features(features: Features) -> Call:
    named: dict[str, Expression] = {}
    for name, value in features.to_dict().items():
        if (name, value) == ("gain", "max"):
            named["divides_by_max"] = True
        elif value is not None:
            is_choice = settings_of(Features)[name].values.choices
            named[name] = (
                Member(f"SoundFeatures.{pascal_case(name)}", value) if is_choice else value
            )
    return Call("SoundFeatures", {**named, "is_symmetric": features.is_symmetric})
