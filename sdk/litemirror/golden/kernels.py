"""The ways in which a model can be run here, each of which takes the cases one after another."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.graph_info import GraphInfo
from litemirror.engines.float16 import Float16Runner
from litemirror.engines.litert_packages import choose_runtime, installed_runtimes
from litemirror.golden.judging import Arrays
from litemirror.interpreter import Interpreter
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.tasks.pipeline import Feed, Pipeline, State
from litemirror_signatures.errors import LiteMirrorError

if TYPE_CHECKING:
    from numpy.typing import NDArray

FLOAT16 = "litert/float16"
DITHERED = "dithered inputs"

_DITHER = 1e-6
_DITHERED_SHARE = 0.01
_LEAST_DITHERED = 1024


def kernel_sets(model: Model, options: InterpreterOptions) -> dict[str, InterpreterOptions]:
    """The options for each kernel set of each installed engine by name, with ``options`` first."""
    if model.format != "tflite":
        return {model.format: options}
    sets = {f"{choose_runtime(options.runtime)}/{options.kernels}": options}
    for runtime in installed_runtimes():
        for kernels in "xnnpack", "builtin", "reference":
            other = attrs.evolve(
                options,
                use_xnnpack=kernels == "xnnpack",
                use_reference_kernels=kernels == "reference",
                platform=None,
                runtime=runtime,
            )
            sets.setdefault(f"{runtime}/{kernels}", other)
    return sets


class Runner:
    """One kernel set. The model's variables carry on from run to run until ``reset``."""

    def __init__(self, graph: GraphInfo, options: InterpreterOptions) -> None:
        self._graph = graph
        self._interpreter = Interpreter(graph.model, options)

    def run(self, inputs: Arrays, expected: Arrays = ()) -> Arrays:
        """``expected`` are the first kernel set's outputs, for a runner that needs their shapes."""
        return self._graph.run(self._interpreter, inputs)

    def reset(self) -> None:
        if self._graph.model.is_stateful:
            self._interpreter.reset()

    def close(self) -> None:
        self._interpreter.close()


class DitheredRunner(Runner):
    """Stands in for other kernels where there are none: inputs are moved by a rounding error.

    Rounding errors grow through a model alike, whether they begin in its input or in its kernels.
    """

    def run(self, inputs: Arrays, expected: Arrays = ()) -> Arrays:
        return super().run(list(map(_dither, inputs)))


class HalfRunner(Runner):
    """Float16 arithmetic, as a phone's GPU has it."""

    def __init__(self, graph: GraphInfo) -> None:
        self._graph = graph
        self._engine = Float16Runner(graph.model.declaration, graph.graph_index)

    def run(self, inputs: Arrays, expected: Arrays = ()) -> Arrays:
        return self._engine.run(inputs, [array.shape for array in expected])

    def reset(self) -> None:
        if self._graph.model.is_stateful:
            self._engine = Float16Runner(self._graph.model.declaration, self._graph.graph_index)

    def close(self) -> None:
        pass


@attrs.frozen
class Run:
    """One case as the first kernel set ran it, and the ``samples`` that the others gave."""

    inputs: Arrays
    outputs: Arrays
    samples: Mapping[str, Arrays]


class KernelSets:
    """Runs each case with every kernel set, each of which has a state of its own.

    The first set gives the expected outputs. Any other that fails is ``skipped`` from then on.
    """

    def __init__(self, pipeline: Pipeline, options: InterpreterOptions, precision: str) -> None:
        self._pipeline, self._options = pipeline, options
        graph = pipeline.graph
        (self.first, _), *others = kernel_sets(graph.model, options).items()
        self.skipped: dict[str, str] = {}
        self._runners = {self.first: Runner(graph, options)}
        self._states: dict[str, State] = {}
        self._has_run = False
        for name, other in others:
            with self._skipping(name):
                self._runners[name] = Runner(graph, other)
        if precision == "float16":
            self._runners[FLOAT16] = HalfRunner(graph)

    @property
    def names(self) -> list[str]:
        return list(self._runners)

    def run(self, feed: Feed) -> Run:
        inputs, outputs = self._run(self.first, feed)
        samples = {}
        for name in self.names[1:]:
            with self._skipping(name):
                _, samples[name] = self._run(name, feed, outputs)
        if samples.keys() <= {FLOAT16} and DITHERED not in self.skipped:
            self._runners[DITHERED] = DitheredRunner(self._pipeline.graph, self._options)
            with self._skipping(DITHERED):
                _, samples[DITHERED] = self._run(DITHERED, feed)
        if not self._has_run:
            self._has_run = True
            samples |= self._reloaded(inputs)
        return Run(inputs, outputs, samples)

    def reset(self) -> None:
        self._states.clear()
        for runner in self._runners.values():
            runner.reset()

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def _run(self, name: str, feed: Feed, expected: Arrays = ()) -> tuple[Arrays, Arrays]:
        inputs = feed.arrays(self._states.get(name) or self._pipeline.first_state())
        outputs = self._runners[name].run(inputs, expected)
        self._states[name] = self._pipeline.next_state(outputs)
        return inputs, outputs

    def _reloaded(self, inputs: Arrays) -> Iterator[tuple[str, Arrays]]:
        """New interpreters get memory that has been used. A broken model's answer depends on it."""
        for load in "second", "third":
            with contextlib.closing(Runner(self._pipeline.graph, self._options)) as runner:
                outputs = runner.run(inputs)
            yield f"{self.first}, loaded a {load} time,", outputs

    @contextlib.contextmanager
    def _skipping(self, name: str) -> Iterator[None]:
        try:
            yield
        except LiteMirrorError as error:
            if name == FLOAT16:  # It was asked for.
                raise
            self.skipped[name] = str(error)
            self._runners.pop(name, None)


def _dither(array: NDArray[Any]) -> NDArray[Any]:
    """In a small input, one step is more than noise."""
    if array.size < _LEAST_DITHERED:
        return array
    random = np.random.default_rng(0)
    if array.dtype.kind == "f":
        return np.asarray(array * random.normal(1, _DITHER, array.shape), array.dtype)
    if array.dtype.kind in "iu" and array.itemsize == 1:
        return np.asarray(array ^ (random.random(array.shape) < _DITHERED_SHARE), array.dtype)
    return array
