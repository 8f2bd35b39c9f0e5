"""An image input's mean and std: given, named, declared by the model, or guessed."""

import numpy as np

from litemirror._common.assumptions import Assumption
from litemirror._common.reports import format_numbers
from litemirror._mirror.graph_info import TensorInfo
from litemirror.inputs.image.values import Numbers, mean_and_std
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.spec import Origin
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError


def expand_normalization(draft: Draft) -> None:
    name = draft.values.get("normalization")
    if name is None:
        return
    if draft.given.keys() & {"mean", "std"}:
        message = "give either normalization, or mean and std"
        raise InvalidOptionError(message, arguments=("normalization",))
    if name == "caffe":
        draft.settle("color", "bgr", Origin.USER)
    mean, std = mean_and_std(name, draft.values.get("color"))
    draft.settle("mean", mean, Origin.USER)
    draft.settle("std", std, Origin.USER)


def settle_normalization(
    tensor: TensorInfo, channels: int, draft: Draft, usual: Preprocessing | None
) -> str:
    """Returns who said so. Without a mean and a std, the pixels go in as they are."""
    is_given = bool(draft.given.keys() & {"mean", "std", "normalization"})
    if tensor.data_type.is_integer and not tensor.is_real:
        return _for_plain_integers(tensor, draft, is_given)
    declared = {"mean": tensor.metadata.mean or None, "std": tensor.metadata.std or None}
    if tensor.data_type is DataType.UINT8 and not is_given:
        # The Task library gives a uint8 input the raw pixels whatever the metadata says, and
        # exporters rely on that.
        return "metadata" if any(declared.values()) else "none"
    if not is_given and not any(declared.values()):
        return _as_usual(draft, usual) if usual else _by_range(tensor, draft)

    source = "user" if is_given else "metadata"
    for key, numbers in declared.items():
        draft.declare(key, numbers)
    for key, other, value in ("mean", "std", 0.0), ("std", "mean", 1.0):
        message = (
            f"the {source} gives a {other} for {tensor.label}, but no {key}; assumed {key} "
            f"{value:g}. Set {key} to that of the model's training."
        )
        _check_numbers(key, draft.guess(key, (value,), message, Origin.DEFAULT), channels, source)
    _doubt_unit_scale(tensor, draft, source)
    if _gives_pixels_back(tensor, draft.values["mean"], draft.values["std"]):
        draft.values |= {"mean": None, "std": None}
    return source


def _doubt_unit_scale(tensor: TensorInfo, draft: Draft, source: str) -> None:
    """PyTorch and Hugging Face divide pixels by 255 before their mean and std."""
    mean, std = np.array(draft.values["mean"]), np.array(draft.values["std"])
    if ((mean > 0) & (mean < 1)).all() and ((std > 0) & (std <= 1)).all():
        message = (
            f"the {source}'s mean and std for {tensor.label} look like those for pixels from 0 to "
            f"1, but are applied to pixels from 0 to 255. Times 255, they are mean "
            f"{format_numbers(mean * 255)} and std {format_numbers(std * 255)}."
        )
        draft.guesses.append(Assumption(message, ("mean", "std")))


def _check_numbers(name: str, numbers: Numbers, channels: int, source: str) -> None:
    is_usable = np.isfinite(numbers).all() and (name == "mean" or all(numbers))
    if len(numbers) not in (1, channels) or not is_usable:
        raise InvalidOptionError(
            f"{name} needs one finite number{' other than 0' if name == 'std' else ''}, or one "
            f"for each of the {channels} channel(s); the {source} gives "
            f"{format_numbers(numbers)}",
            arguments=(name,),
        )


def _for_plain_integers(tensor: TensorInfo, draft: Draft, is_given: bool) -> str:
    """Integers that are not quantized hold the pixels, moved down by 128 to fit an int8."""
    is_int8 = tensor.data_type is DataType.INT8
    if not is_given:
        return _assume(draft, 128.0, 1.0, Origin.EVIDENCE) if is_int8 else "none"
    if not is_int8 and draft.values.get("normalization") == "0..255":
        draft.values |= {"mean": None, "std": None}
        return "user"
    if is_int8 and draft.values.get("mean") == (128,) and draft.settle("std", (1,)) == (1,):
        return "user"
    raise InvalidOptionError(
        f"{tensor.label} is {tensor.data_type} and not quantized: mean and std cannot apply",
        arguments=("mean", "std"),
    )


def _as_usual(draft: Draft, usual: Preprocessing) -> str:
    mean, std = usual.settings["mean"], usual.settings["std"]
    if usual.origin is not Origin.FILE:
        return _assume(draft, mean, std, usual.origin)
    draft.declare("mean", mean)
    draft.declare("std", std)
    return "metadata"


def _by_range(tensor: TensorInfo, draft: Draft) -> str:
    parameters = tensor.spec.quantization_parameters
    if tensor.data_type is not DataType.INT8 or not parameters or parameters.axis is not None:
        return _assume(draft, 0.0, 255.0, Origin.DEFAULT)
    # The one guess that the file supports: the pixels fill the quantized range.
    black, white = parameters.dequantize([-128, 127]).tolist()
    mean, std = 0 - black * 255 / (white - black), 255 / (white - black)
    return _assume(draft, mean, std, Origin.EVIDENCE)


def _assume(draft: Draft, mean: float, std: float, origin: Origin) -> str:
    draft.settle("mean", mean, origin)
    draft.settle("std", std, origin)
    return "assumed"


def _gives_pixels_back(tensor: TensorInfo, mean: Numbers, std: Numbers) -> bool:
    """Whether quantizing only undoes the normalization, to within one step."""
    parameters = tensor.spec.quantization_parameters
    if tensor.data_type is not DataType.UINT8 or not parameters or parameters.axis is not None:
        return False
    pixels = np.arange(256)[:, None]
    steps = parameters.quantize((pixels - np.array(mean)) / np.array(std), DataType.UINT8)
    return bool(np.abs(steps - pixels).max() <= 1)
