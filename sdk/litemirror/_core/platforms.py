"""The facts of each mobile binding, which the interpreter applies and ``check`` reports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration

_EVERYWHERE = {
    DataType.FLOAT32,
    DataType.INT16,
    DataType.INT32,
    DataType.INT64,
    DataType.UINT8,
    DataType.BOOL,
}
_FLEX_POD = "pod 'TensorFlowLiteSelectTfOps' (CocoaPods)"
_FLEX_GRADLE = "implementation 'org.tensorflow:tensorflow-lite-select-tf-ops' (Gradle)"


class Platform(NamedTuple):
    title: str
    xnnpack: bool
    data_types: set[DataType] | None
    """None where any type can be reached as bytes."""
    resizes_to_nothing: bool
    """Whether a resize may give an empty shape or a zero dimension."""
    flex_dependency: str

    def type_problems(self, model: Declaration) -> Iterator[str]:
        """A sentence for each input or output, of any signature, that the binding cannot reach."""
        if self.data_types is None:
            return
        specs = [*model.inputs, *model.outputs]
        for signature in model.signatures.values():
            specs += [*signature.inputs.values(), *signature.outputs.values()]
        for spec in dict.fromkeys(specs):
            if spec.data_type not in self.data_types:
                yield (
                    f"tensor {spec.name!r} is {spec.data_type}, which the {self.title} API lacks; "
                    "export the model with inputs and outputs of "
                    + ", ".join(sorted(map(str, self.data_types)))
                )


PLATFORMS: dict[str | None, Platform] = {
    None: Platform("Python", True, None, True, f"{_FLEX_GRADLE} or {_FLEX_POD}"),
    "objc": Platform("Objective-C", False, None, False, _FLEX_POD),
    "swift": Platform(
        "Swift", False, _EVERYWHERE | {DataType.FLOAT16, DataType.FLOAT64}, True, _FLEX_POD
    ),
    "java": Platform(
        "Java", True, _EVERYWHERE | {DataType.INT8, DataType.STRING}, True, _FLEX_GRADLE
    ),
}
