"""What the ``CompiledModel`` of some LiteRT releases gets wrong, though their interpreter does not.

``benchmarks/releases.py`` found these on the Linux wheel of each release from 2.1.0 to 2.4.1.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from litemirror_signatures.data_type import DataType
from litemirror_signatures.tflite.reader import TFLiteDeclaration
from litemirror_signatures.tflite.runtimes import Runtime, version
from litemirror_signatures.tflite.survey import Feature

FIRST_COMPILED_MODEL = "2.0.3"


class Defect(NamedTuple):
    """It is in the releases from ``first`` until ``fixed``, which is None if none has a fix."""

    affects: Callable[[TFLiteDeclaration], bool]
    effect: str
    first: str
    fixed: str | None

    def is_in(self, runtime: Runtime | None) -> bool:
        """Without a runtime, whether it is in the newest."""
        if runtime is None:
            return self.fixed is None
        is_fixed = self.fixed is not None and runtime.version >= version(self.fixed)
        return runtime.version >= version(self.first) and not is_fixed

    def __str__(self) -> str:
        if self.fixed is None:
            return f"CompiledModel {self.effect}"
        if self.first == FIRST_COMPILED_MODEL:
            return f"CompiledModel before LiteRT {self.fixed} {self.effect}"
        return f"CompiledModel from LiteRT {self.first} and before {self.fixed} {self.effect}"


_DEFECTS = (
    Defect(
        lambda model: bool(model.survey.graphs_with_variables),
        "cannot load variable tensors, as a stateful LSTM has",
        first=FIRST_COMPILED_MODEL,
        fixed=None,
    ),
    Defect(
        lambda model: Feature.BLOCKWISE in model.survey.features,
        "cannot load blockwise quantization",
        first=FIRST_COMPILED_MODEL,
        fixed="2.1.2",
    ),
    Defect(
        lambda model: DataType.RESOURCE in model.survey.data_types,
        "cannot load resource variables",
        first=FIRST_COMPILED_MODEL,
        fixed="2.1.5",
    ),
    Defect(
        lambda model: model.detector is not None,
        "gives the outputs of TFLite_Detection_PostProcess too few bytes, which corrupts the heap",
        first="2.1.6",
        fixed="2.4.1",
    ),
)


def defects(model: TFLiteDeclaration) -> list[Defect]:
    """Those that this model meets in any release, with the earlier fixes first."""
    return [defect for defect in _DEFECTS if defect.affects(model)]
