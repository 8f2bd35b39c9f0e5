"""From what a TFLite runtime reports to the error that names the cause."""

from __future__ import annotations

import re

from litemirror.engines.signals import reraise_from_handler
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import (
    AllocationError,
    DelegateError,
    InvokeError,
    LiteMirrorError,
    ModelLoadError,
    UnsupportedDataTypeError,
    UnsupportedOperatorError,
)
from litemirror_signatures.specs import Shape, TensorSpec, format_tensor
from litemirror_signatures.tflite.reader import TFLiteDeclaration
from litemirror_signatures.tflite.releases import (
    Requirement,
    advice,
    missing_operators,
    requirements,
)

_MISSING_OPERATOR = "unresolved custom op|Select TensorFlow op|Didn't find op|code out of range"
_ALWAYS_COPIED = {
    DataType.FLOAT32,
    DataType.INT8,
    DataType.INT16,
    DataType.INT32,
    DataType.INT64,
    DataType.UINT8,
    DataType.BOOL,
    DataType.STRING,
}
"""The types that every runtime can copy, so that a failure to do so has another cause."""


def last_words(error: RuntimeError) -> str:
    """Of a ``CompiledModel``'s error, the line that is nearest to the cause."""
    reraise_from_handler(error)
    return str(error).rpartition("\n")[2].lstrip("└ ")


class Failures:
    """Makes the error for each kind of failure of one native interpreter."""

    def __init__(
        self, model: TFLiteDeclaration, runtime: str, release: str | None, xnnpack: bool
    ) -> None:
        self._model = model
        self._runtime = runtime
        self._release = release
        self._xnnpack = xnnpack
        self._earlier_reports = ""

    def load(self, error: Exception) -> LiteMirrorError:
        self._model.verify()
        if self._model.survey.faults:
            return ModelLoadError(f"cannot load the model: {self._model.survey.fault_summary}")
        report = self._report(error)
        if re.search(_MISSING_OPERATOR, report):
            return self._missing_operators(report, at_load=True)
        return ModelLoadError(f"{self._runtime} could not load the model: {report}.")

    def delegate(self, error: Exception, delegate: object) -> DelegateError:
        return DelegateError(
            f"{delegate!r} could not take the model ({self._report(error)}); check that the model "
            "was compiled for it, or leave the delegate out"
        )

    def allocate(self, error: Exception, inputs: list[tuple[TensorSpec, Shape]]) -> LiteMirrorError:
        given = ", ".join(
            f"{spec.name!r} as {format_tensor(spec.data_type, shape)}" for spec, shape in inputs
        )
        advice = ""
        if any(shape != spec.shape for spec, shape in inputs):
            advice = (
                " Resize the inputs to shapes that fit each other and the model; sizes fixed at "
                "conversion, as in a RESHAPE, change only with a new export."
            )
        return self._failure(error, AllocationError, f"allocate for {given}", advice)

    def invoke(self, error: Exception) -> LiteMirrorError:
        advice = " Check the inputs' values and shapes; the interpreter can be used again."
        return self._failure(error, InvokeError, "run the model", advice)

    def reset_variables(self, error: Exception) -> LiteMirrorError:
        return self._failure(error, InvokeError, "reset the variable tensors", "")

    def copy(self, error: Exception, verb: str, spec: TensorSpec) -> LiteMirrorError:
        report = self._report(error)
        message = f"{self._runtime} cannot {verb} {spec.data_type} tensor {spec.name!r}: {report}"
        if spec.data_type in _ALWAYS_COPIED or isinstance(error, MemoryError):
            return InvokeError(message)
        return UnsupportedDataTypeError(message, name=spec.name)

    def _failure(
        self, error: Exception, kind: type[LiteMirrorError], action: str, advice: str
    ) -> LiteMirrorError:
        report = self._report(error)
        if re.search(_MISSING_OPERATOR, report):
            return self._missing_operators(report, at_load=False)
        return kind(f"{self._runtime} could not {action}: {report}.{advice}")

    def _report(self, error: Exception) -> str:
        """The engine's words on one line, less the earlier reports that it repeats before them."""
        reraise_from_handler(error)
        all_reports = str(error)
        new_report = all_reports.removeprefix(self._earlier_reports) or all_reports
        self._earlier_reports = all_reports
        lines = dict.fromkeys(line.strip() for line in new_report.splitlines())
        report = " ".join(lines).strip(" .")
        return report[:600] or f"{type(error).__name__}, most likely no memory"

    def _missing_operators(self, report: str, at_load: bool) -> UnsupportedOperatorError:
        """The engine names only the first, so the model is searched for them all."""
        missing = missing_operators(self._model, self._xnnpack, self._release)
        operators = [str(operator) for operator in missing]
        descriptions = operators.copy()
        steps = list(dict.fromkeys(advice(operator) for operator in missing))
        if at_load:  # Loading stops at a builtin that is newer than the runtime.
            newer = self._newer_builtins()
            operators += [need.subject for need in newer]
            descriptions += [str(need) for need in newer]
            steps.append(f"use a newer runtime or an older converter (the engine says: {report})")
        return UnsupportedOperatorError(
            f"{self._runtime} has no kernel for {', '.join(descriptions) or 'an operator'}: "
            f"{'; '.join(steps) or report}.",
            operators=tuple(operators),
        )

    def _newer_builtins(self) -> list[Requirement]:
        needs = [need for need in requirements(self._model) if need.is_operator]
        if self._release is None:  # The newest runtime lacks only what no release has.
            return [need for need in needs if not need.release]
        return [need for need in needs if not need.met_by(self._release)]
