"""What a TFLite model asks of a runtime, and which stock releases provide it.

Releases are TensorFlow Lite's. The engine's errors and ``check`` both draw on this.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.specs import Operator
from litemirror_signatures.tflite.operators import first_release
from litemirror_signatures.tflite.reader import TFLiteDeclaration

_STOCK_CUSTOM = {"TFLite_Detection_PostProcess", "AudioSpectrogram", "Mfcc", "NumericVerify"}
_XNNPACK_CUSTOM = {"Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"}
_XNNPACK_CUSTOM_MISSING_IN = (2, 14)

# The first release with the feature in its schema, from TensorFlow's wheels of 2.13 to 2.22.
_FEATURES = {
    "weights stored after the flatbuffer": "2.14.0",
    "bfloat16 tensors": "2.17.0",
    "blockwise quantization": "2.19.0",
    "int2 tensors": "2.21.0",
    "uint4 tensors": "2.21.0",
    "weights stored in other files": "2.21.0",
    "multi-axis quantization": "2.22.0",
    "float8_e4m3fn tensors": "2.22.0",
    "float8_e5m2 tensors": "2.22.0",
}


class Requirement(NamedTuple):
    """An operator version or a file feature, and the first release with it, if one is recorded."""

    subject: str
    release: str | None
    is_operator: bool

    def met_by(self, runtime_version: str) -> bool:
        return self.release is not None and release(self.release) <= release(runtime_version)

    def __str__(self) -> str:
        return f"{self.subject} (first release: {self.release or 'unknown'})"


def release(version: str) -> tuple[int, ...]:
    """Major, minor and patch of a version such as "2.14" or "2.20.0-dev0"."""
    match = re.fullmatch(r"(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(?:[-+.a-z].*)?", str(version))
    if not match:
        raise InvalidOptionError(f"{version!r} is not a runtime version such as 2.14 or 2.16.1")
    return tuple(int(part or 0) for part in match.groups())


def requirements(model: TFLiteDeclaration) -> list[Requirement]:
    """Every builtin operator version that the file lists, then its newer features."""
    operators = [
        Requirement(str(operator), first_release(operator.name, operator.version), True)
        for operator in model.listed_operators
        if operator.kind == "builtin"
    ]
    return operators + [
        Requirement(feature, _FEATURES.get(feature), False)
        for feature in sorted(model.survey.features)
        if feature in _FEATURES or feature.startswith("type ")
    ]


def missing_operators(
    model: TFLiteDeclaration, xnnpack: bool, runtime_version: str | None
) -> list[Operator]:
    """The Flex and custom operators in use that a stock runtime has no kernel for."""
    old = runtime_version is not None and release(runtime_version)[:2] <= _XNNPACK_CUSTOM_MISSING_IN
    present = _STOCK_CUSTOM | (_XNNPACK_CUSTOM if xnnpack and not old else set())
    return [op for op in model.operators if op.kind != "builtin" and op.name not in present]


def advice(operator: Operator) -> str:
    """The step that gets a model with this Flex or custom operator running."""
    if "TensorList" in operator.name:
        return (
            "TensorList operators become builtins when every list has a static element shape: "
            "give the inputs fixed shapes (batch size too) or set element_shape, leave "
            "converter._experimental_lower_tensor_list_ops on, and export again"
        )
    if operator.kind == "flex":
        return (
            "Flex operators need TensorFlow's own kernels: export with TFLITE_BUILTINS only, or "
            "link the select-tf-ops library in the app"
        )
    if operator.name in _XNNPACK_CUSTOM:
        return (
            "this MediaPipe operator runs only under XNNPACK, in runtimes after 2.14, and iOS "
            "leaves XNNPACK off: turn it on, or register MediaPipe's kernel in the app"
        )
    return (
        "a custom operator needs its own kernel or delegate: register it in the app, or export "
        "the model without it"
    )
