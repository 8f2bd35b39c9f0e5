"""What a TFLite model asks of a runtime, and which stock releases provide it.

The engine's errors and ``check`` both draw on this. A ``runtime_version`` is text such as "2.14"
or "litert-1.4.0".
"""

from __future__ import annotations

from typing import NamedTuple

from litemirror_signatures.data_type import DataType
from litemirror_signatures.specs import Operator
from litemirror_signatures.tflite.operators import first_releases, select_tf_ops
from litemirror_signatures.tflite.reader import TFLiteDeclaration
from litemirror_signatures.tflite.runtimes import FirstReleases, Runtime
from litemirror_signatures.tflite.survey import Feature

# A stock runtime has version 1 of these custom operators.
_STOCK_CUSTOM = {
    "TFLite_Detection_PostProcess": FirstReleases(),
    "AudioSpectrogram": FirstReleases(),
    "Mfcc": FirstReleases(),
    "NumericVerify": FirstReleases(),
    "aeq.hadamard_rotation": FirstReleases("2.20.0", "1.3.0"),
}
_XNNPACK_CUSTOM = {
    "Convolution2DTransposeBias",
    "MaxPoolingWithArgmax2D",
    "MaxUnpooling2D",
    "odml.scaled_dot_product_attention",
}
_XNNPACK_TAKES_CUSTOM = FirstReleases("2.17.0")

_FEATURES: dict[Feature | DataType, FirstReleases] = {
    Feature.WEIGHTS_AFTER_FLATBUFFER: FirstReleases("2.14.0"),
    DataType.BFLOAT16: FirstReleases("2.17.0"),
    Feature.PADDED_WEIGHTS: FirstReleases("2.18.0"),
    Feature.BLOCKWISE: FirstReleases("2.19.0", "1.3.0"),  # LiteRT 1.2 loads it, and gives zeros.
    DataType.INT2: FirstReleases("2.21.0", "2.0.0"),
    DataType.UINT4: FirstReleases("2.21.0", "2.1.3"),
    Feature.WEIGHTS_IN_OTHER_FILES: FirstReleases("2.21.0", "2.1.3"),
    Feature.MULTI_AXIS: FirstReleases("2.22.0", "2.2.0"),
    Feature.PARTIAL_SIGNATURE: FirstReleases("2.22.0", "2.2.0"),
    DataType.FLOAT8_E4M3FN: FirstReleases("2.22.0", "2.2.0"),
    DataType.FLOAT8_E5M2: FirstReleases("2.22.0", "2.2.0"),
}


class Requirement(NamedTuple):
    """An operator version or a file feature, and the first releases with it, if any is recorded."""

    subject: str
    first: FirstReleases | None
    is_operator: bool

    @property
    def release(self) -> str | None:
        """The first TensorFlow Lite release with it."""
        return self.first.tflite if self.first else None

    def met_by(self, runtime_version: str | None) -> bool:
        """Without a version, any recorded release is taken to be at hand."""
        return _has(runtime_version, self.first)

    def __str__(self) -> str:
        return f"{self.subject} (first release: {self.release or 'unknown'})"


def _has(runtime_version: str | None, first: FirstReleases | None) -> bool:
    if first is None:
        return False
    return runtime_version is None or first.reached_by(Runtime.parse(runtime_version))


def requirements(model: TFLiteDeclaration) -> list[Requirement]:
    """Every builtin operator version that the file lists, then its newer features."""
    operators = [
        Requirement(str(operator), first_releases(operator.name, operator.version or 0), True)
        for operator in model.listed_operators
        if operator.kind == "builtin"
    ]
    survey = model.survey
    features = [
        Requirement(feature.value, _FEATURES[feature], False) for feature in survey.features
    ]
    features += [
        Requirement(f"{data_type} tensors", _FEATURES[data_type], False)
        for data_type in survey.data_types
        if data_type in _FEATURES
    ]
    features += [Requirement(f"type {code} tensors", None, False) for code in survey.unknown_types]
    return operators + sorted(features)


def custom_requirements(model: TFLiteDeclaration) -> list[Requirement]:
    """The custom operators in use that some stock runtime has, if need be under XNNPACK."""
    kernels = {operator: _kernel(operator, xnnpack=True) for operator in model.operators}
    return [Requirement(str(operator), first, True) for operator, first in kernels.items() if first]


def missing_operators(
    model: TFLiteDeclaration, xnnpack: bool, runtime_version: str | None
) -> list[Operator]:
    """The Flex and custom operators in use that a stock runtime has no kernel for."""
    return [
        operator
        for operator in model.operators
        if operator.kind != "builtin" and not _has(runtime_version, _kernel(operator, xnnpack))
    ]


def _kernel(operator: Operator, xnnpack: bool) -> FirstReleases | None:
    if operator.kind != "custom":
        return None
    if operator.name in _XNNPACK_CUSTOM:
        return _XNNPACK_TAKES_CUSTOM if xnnpack else None
    return _STOCK_CUSTOM.get(operator.name) if operator.version == 1 else None


def advice(operator: Operator, runtime_version: str | None = None, dependency: str = "") -> str:
    """The step that gets a model with this Flex or custom operator running.

    ``dependency`` is how the app would link the select-tf-ops library, where that is known.
    """
    steps = []
    if "TensorList" in operator.name:
        steps.append(
            "TensorList operators become builtins when every list has a static element shape: "
            "give the inputs fixed shapes (batch size too) or set element_shape, leave "
            "converter._experimental_lower_tensor_list_ops on, and export again"
        )
    if operator.kind == "flex":
        steps.append(_flex_advice(operator, runtime_version, dependency))
    return "; ".join(steps) or _custom_advice(operator)


def _flex_advice(operator: Operator, runtime_version: str | None, dependency: str) -> str:
    export = "export with TFLITE_BUILTINS only"
    if operator.name not in select_tf_ops():
        return (
            "this Flex operator is not on TensorFlow's list for mobile builds, so not even the "
            f"select-tf-ops library has it: replace it in the model and {export}"
        )
    if runtime_version is not None and Runtime.parse(runtime_version).is_litert:
        return (
            "Flex operators need TensorFlow's own kernels, and LiteRT builds no library of them: "
            f"{export}, or keep the app on TensorFlow Lite"
        )
    return (
        f"Flex operators need TensorFlow's own kernels: {export}, compute that step in the app, "
        "or link the select-tf-ops library, which only TensorFlow Lite has"
    ) + (f": {dependency}" if dependency else "")


def _custom_advice(operator: Operator) -> str:
    if operator.name in _XNNPACK_CUSTOM:
        return (
            f"this operator runs only under XNNPACK, from runtime {_XNNPACK_TAKES_CUSTOM.tflite} "
            "or any LiteRT, and iOS leaves XNNPACK off: turn it on, or register MediaPipe's "
            "kernel in the app"
        )
    if first := _kernel(operator, xnnpack=False):
        return (
            f"stock runtimes have this operator from {first.tflite}, or LiteRT {first.litert}: "
            "update the app's runtime"
        )
    return (
        "a custom operator needs its own kernel or delegate: register it in the app, or export "
        "the model without it"
    )
