"""Timing each step of LiteRT's execution plan.

The engine shows its plan to delegates only. So a delegate that takes no operator is applied, and
it puts a clock around each step's ``invoke``. The structures are the first fields of those in
TFLite's C interface for delegates, which is stable.
"""

from __future__ import annotations

import ctypes
import statistics
import time
from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, c_int, c_int64, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any

import attrs

from litemirror.engines import Settings
from litemirror.engines.instruments import Instrument
from litemirror_signatures.errors import EngineUnavailableError
from litemirror_signatures.tflite.reader import TFLiteDeclaration

if TYPE_CHECKING:
    from numpy.typing import NDArray

_OK = 0
_DELEGATE_CODE = 51
_ALLOW_DYNAMIC_TENSORS = 1

_Callback = CFUNCTYPE(c_int, c_void_p, c_void_p)
"""A kernel's ``invoke(context, node)``, and a delegate's ``Prepare(context, delegate)``."""


class _DelegateParams(ctypes.Structure):
    _fields_ = (("delegate", c_void_p), ("nodes_to_replace", c_void_p))


class _Node(ctypes.Structure):
    _fields_ = (("unused", c_void_p * 5), ("builtin_data", POINTER(_DelegateParams)))


class _Registration(ctypes.Structure):
    _fields_ = (
        ("unused", c_void_p * 3),
        ("invoke", c_void_p),
        ("profiling_string", c_void_p),
        ("builtin_code", c_int),
    )


class _Context(ctypes.Structure):
    _fields_ = (
        ("tensors_size", c_size_t),
        ("GetExecutionPlan", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("unused", c_void_p * 5),
        ("GetNodeAndRegistration", CFUNCTYPE(c_int, c_void_p, c_int, c_void_p, c_void_p)),
    )


class _Delegate(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("Prepare", _Callback),
        ("buffer_functions", c_void_p * 3),
        ("flags", c_int64),
        ("opaque_delegate_builder", c_void_p),
    )


@attrs.frozen
class Step:
    """One operator, or the operators of one of XNNPACK's partitions, and its median time."""

    operators: tuple[int, ...]
    delegated: bool
    seconds: float


@attrs.frozen
class _PlannedStep:
    operators: tuple[int, ...]
    delegated: bool
    registration: _Registration


class StepTimer(Instrument):
    """Times one plan. Unless ``fused``, each operator that XNNPACK takes is a step of its own."""

    def __init__(
        self, model: TFLiteDeclaration, graph: int, settings: Settings, *, fused: bool
    ) -> None:
        super().__init__(
            model, graph, settings, experimental_disable_delegate_node_fusion=not fused
        )
        self._operator_count = len(model.nodes(graph))
        self._native: list[object] = []  # What the engine has pointers to.

    def time_steps(self, arrays: Sequence[NDArray[Any]], runs: int) -> list[Step]:
        """The steps in running order. Call it once."""
        self.run(arrays)  # XNNPACK takes its operators on the first allocation.
        plan = self._read_plan()
        interruptions: list[BaseException] = []
        times = [self._attach_clock(step.registration, interruptions) for step in plan]
        for _ in range(runs):
            self.run(arrays)
            if interruptions:
                raise interruptions[0]
        return [
            Step(step.operators, step.delegated, statistics.median(seconds))
            for step, seconds in zip(plan, times, strict=True)
        ]

    def _read_plan(self) -> list[_PlannedStep]:
        plans = []

        def prepare(context: int, delegate: int) -> int:  # It is called for each graph in turn.
            plans.append(_plan_of(context))
            return _OK

        delegate = _Delegate(Prepare=_Callback(prepare), flags=_ALLOW_DYNAMIC_TENSORS)
        self._native.append(delegate)
        self._raw.ModifyGraphWithDelegate(ctypes.addressof(delegate))
        plan = plans[self._graph_index] if self._graph_index < len(plans) else []
        planned = sorted(index for step in plan for index in step.operators)
        has_kernels = all(step.registration.invoke for step in plan)
        if planned != list(range(self._operator_count)) or not has_kernels:
            raise EngineUnavailableError(
                "cannot time the operators: the plan that LiteRT made for this model does not "
                "consist of the operators in its file"
            )
        return plan

    def _attach_clock(
        self, registration: _Registration, interruptions: list[BaseException]
    ) -> list[float]:
        """The list to which each later run of this step adds its seconds."""
        invoke, times = _Callback(registration.invoke), []

        def timed(context: int, node: int) -> int:
            try:
                start = time.perf_counter()
                status: int = invoke(context, node)
                times.append(time.perf_counter() - start)
            except BaseException as interruption:  # Ctrl-C cannot travel through the engine.
                interruptions.append(interruption)
                return _OK
            return status

        callback = _Callback(timed)
        self._native.append(callback)
        registration.invoke = ctypes.cast(callback, c_void_p)
        return times


def _plan_of(address: int) -> list[_PlannedStep]:
    context, order = _Context.from_address(address), c_void_p()
    context.GetExecutionPlan(address, ctypes.byref(order))
    plan = []
    for index in _integers(order.value):
        node, registration = POINTER(_Node)(), POINTER(_Registration)()
        context.GetNodeAndRegistration(
            address, index, ctypes.byref(node), ctypes.byref(registration)
        )
        delegated = registration[0].builtin_code == _DELEGATE_CODE
        operators = _integers(node[0].builtin_data[0].nodes_to_replace) if delegated else (index,)
        plan.append(_PlannedStep(operators, delegated, registration[0]))
    return plan


def _integers(address: int | None) -> tuple[int, ...]:
    """The values of a ``TfLiteIntArray``, which follow their count."""
    array = ctypes.cast(address or 0, POINTER(c_int))
    return tuple(array[1 : 1 + array[0]])
