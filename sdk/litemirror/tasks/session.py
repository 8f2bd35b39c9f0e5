"""The one loop that prepares, runs, decodes, carries state and warns."""

from __future__ import annotations

import cmath
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._common.assumptions import warn, warn_of
from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror._mirror.values import from_floats
from litemirror.inputs.arrays import as_input_array, read_values
from litemirror.inputs.files.sources import is_video
from litemirror.inputs.image.crops import Crop
from litemirror.inputs.image.placement import Placement
from litemirror.inputs.kinds import ImageRecipe, PreparedInput, Recipe, SoundRecipe
from litemirror.inputs.layouts import picture_size
from litemirror.interpreter import Interpreter
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.tasks.cases import Case, CaseReader
from litemirror.tasks.decoders.base import Decoder, Item
from litemirror.tasks.decoders.tables import Table
from litemirror.tasks.inference.inputs.planning import Kind, plan
from litemirror.tasks.result import Result
from litemirror.tasks.second_stage import with_second_stage
from litemirror.tasks.spec import Origin, TaskSpec
from litemirror_signatures.errors import SuspectOutputWarning

if TYPE_CHECKING:
    from typing_extensions import Self

Arrays = Sequence[NDArray[Any]]


@attrs.frozen(eq=False)
class Feed:
    """What was prepared for one run, by position, and the ``start`` of a window or a frame."""

    prepared: Mapping[int, PreparedInput]
    start: float | None = None

    @staticmethod
    def of(arrays: Mapping[int, NDArray[Any]]) -> Feed:
        return Feed({position: PreparedInput(array) for position, array in arrays.items()})

    @property
    def placements(self) -> Sequence[Placement]:
        """Those of the first input that was made from images."""
        return next((item.placements for item in self.prepared.values() if item.placements), ())


@attrs.frozen(eq=False)
class Run:
    """What went into a model and what came out, which ``tensors`` describe.

    The last of the ``placements`` serves the rest of a batch.
    """

    tensors: Sequence[TensorInfo]
    inputs: Arrays
    outputs: Arrays
    placements: Sequence[Placement]
    start: float | None = None

    def decode(self, decoder: Decoder) -> Result:
        """It needs no model, so a phone's outputs are decoded alike."""
        results = []
        with np.errstate(invalid="ignore", over="ignore"):  # ``suspicions`` speaks of NaN.
            for item in self._items(decoder):
                answer = decoder.answer.parts(decoder.decode(item))
                results.append(self._result(item.placement, answer))
        first, *others = results or [self._result(self.placements[0], {})]
        return attrs.evolve(first, later_items=tuple(others)) if others else first

    def suspicions(self, decoder: Decoder) -> Iterator[str]:
        """Why the answer may mean nothing."""
        for position, values in enumerate(self.outputs):
            if _holds_nan(values) and _holds_nan(decoder.cleared(self.outputs)[position]):
                yield f"{self.tensors[position].label} holds NaN, so its answer means nothing"

    def _items(self, decoder: Decoder) -> Iterator[Item]:
        if not decoder.outputs_read:
            return
        tables = list(map(_table, self.tensors, self.outputs))
        size = decoder.batch_size(self.outputs)
        if size is None:
            yield Item(tables, self.inputs, self.placements[0])
        for row in range(size or 0):
            own = [Table(_row(stored, row, size), parameters) for stored, parameters in tables]
            inputs = [_row(array, row, size) for array in self.inputs]
            yield Item(own, inputs, self.placements[min(row, len(self.placements) - 1)])

    def _result(self, placement: Placement, answer: Mapping[str, Any]) -> Result:
        return Result(
            **answer,
            outputs=self.outputs,
            placement=placement,
            start=self.start,
            tensors=self.tensors,
        )


class Session:
    """A model with its spec and its state, which carries on from run to run until ``reset``.

    With ``says_guesses``, each of the spec's guesses is warned of when it first matters. Any
    thread may use a session.
    """

    def __init__(
        self,
        model: Model,
        spec: TaskSpec,
        options: InterpreterOptions | None = None,
        *,
        says_guesses: bool = False,
    ) -> None:
        self.spec = spec
        self.graph = GraphInfo(model, spec.signature)
        self.cases = CaseReader(self.graph, spec)
        self._unsaid = spec.assumptions if says_guesses else ()
        self._suspected: set[str] = set()
        self._has_own_activation = spec.origin("activation") is Origin.USER
        self._doubts = tuple(spec.decoder.doubts(self.graph))
        self._state = self._first_state()
        self._has_run = False
        self._lock = threading.RLock()
        self.interpreter = Interpreter(model, options)
        self._second = spec.then and Session(spec.then.model, spec.then.spec, options)
        if says_guesses:
            warn_of(spec.guesses[len(spec.assumptions) :])

    def prepare(self, case: Case) -> Feed:
        return self._said(Feed({at: self._prepare(source, at) for at, source in case.items()}))

    def is_sound(self, case: Case) -> bool:
        """Whether the case is one sound, which ``feeds`` cuts into windows."""
        if len(case) != 1:
            return False
        ((position, source),) = case.items()
        if isinstance(source, np.ndarray):  # Even if it has the size of one window.
            is_expected = self.cases.expected_kinds[position] is SoundRecipe
            return is_expected and not self.cases.holds_features(source, position)
        return self.cases.kind_of(source, position) is SoundRecipe

    def is_video(self, case: Case) -> bool:
        """Whether the case is one video, for an input that takes images."""
        if len(case) != 1:
            return False
        ((position, source),) = case.items()
        return is_video(source) and self.cases.kind_of(source, position) is ImageRecipe

    def frames(self, case: Case, shows_progress: bool) -> Iterator[Feed]:
        """A feed for each frame of a video, decoded as it is needed."""
        from litemirror.inputs.image.video import video_frames  # It needs an extra.

        ((position, video),) = case.items()
        for start, frame in video_frames(video, shows_progress):
            yield attrs.evolve(self.prepare({position: frame}), start=start)

    def feeds(self, case: Case, hop: float | None = None) -> Iterator[Feed]:
        """A feed for each window of audio, read as it is needed. Any other case has one."""
        return self.windows(case, hop) if self.is_sound(case) else iter([self.prepare(case)])

    def windows(self, case: Case, hop: float | None) -> Iterator[Feed]:
        ((position, sound),) = case.items()
        recipe = self._recipe(SoundRecipe, position)
        assert isinstance(recipe, SoundRecipe)
        if recipe is not self.spec.inputs[position]:
            warn_of(recipe.assumptions)
        if hop is not None:
            recipe = attrs.evolve(recipe, hop=hop)
        for start, window in recipe.windows(sound, self.graph.inputs[position]):
            yield self._said(Feed({position: window}, start))

    def invoke(self, feed: Feed) -> Run:
        """Run the model. The state goes into the inputs that the feed leaves out."""
        with self._lock:
            arrays = self._state | {at: item.array for at, item in feed.prepared.items()}
            inputs = [arrays[position] for position in range(len(arrays))]
            self._has_run = True
            outputs = self._compute(inputs)
            self._state = self._next_state(outputs)
        placements = feed.placements or [self._own_placement(inputs)]
        return Run(self.graph.outputs, inputs, outputs, placements, feed.start)

    def decode(self, run: Run) -> Result:
        for message in (*self._doubts, *run.suspicions(self.spec.decoder)):
            warn(SuspectOutputWarning(message))
        result = run.decode(self.spec.decoder)
        for message, arguments in result.answer.suspicions(run.inputs):
            is_chosen = arguments == ("activation",) and self._has_own_activation
            if not is_chosen and message not in self._suspected:
                self._suspected.add(message)
                warn(SuspectOutputWarning(message, arguments=arguments))
        stage = self.spec.then
        return with_second_stage(stage, result, self._run_second_stage) if stage else result

    def run(self, feed: Feed) -> Result:
        return self.decode(self.invoke(feed))

    def reset(self) -> None:
        """Forget all state: the outputs that are fed back, and the model's own variables."""
        with self._lock:
            self._state = self._first_state()
            if self._has_run and self.graph.model.is_stateful:
                self.interpreter.reset()
            self._has_run = False

    def cancel(self) -> None:
        self.interpreter.cancel()
        if self._second:
            self._second.cancel()

    def close(self) -> None:
        self.interpreter.close()
        if self._second:
            self._second.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run_second_stage(self, crop: Crop) -> Result:
        assert self._second
        return self._second.run(self._second.prepare({0: crop}))

    def _compute(self, inputs: Arrays) -> Arrays:
        return self.graph.run(self.interpreter, inputs)

    def _prepare(self, source: Any, position: int) -> PreparedInput:
        tensor = self.graph.inputs[position]
        if isinstance(source, PreparedInput):
            return attrs.evolve(source, array=as_input_array(source.array, tensor))
        kind = self.cases.kind_of(source, position)
        if kind is None:
            return PreparedInput(read_values(source, tensor))
        recipe = self._recipe(kind, position)
        prepared = recipe.apply(source, tensor)
        if recipe is not self.spec.inputs[position]:
            warn_of(prepared.assumptions)
        return prepared

    def _recipe(self, kind: Kind, position: int) -> Recipe:
        """The spec's. A source of a kind that the spec did not foresee gets one of its own."""
        recipe = self.spec.inputs[position]
        if not isinstance(recipe, kind):
            recipe, _ = plan(kind, self.graph, self.graph.inputs[position], {})
        return recipe

    def _said(self, feed: Feed) -> Feed:
        """A guess about preparing an input does not matter to values that go in as they are."""
        if self._unsaid:
            used = {None, *(at for at, item in feed.prepared.items() if item.recipe)}
            warn_of(guess for guess in self._unsaid if guess.input in used)
            self._unsaid = tuple(guess for guess in self._unsaid if guess.input not in used)
        return feed

    def _first_state(self) -> dict[int, NDArray[Any]]:
        """Zeros, which in a quantized tensor are its zero point."""
        state = {}
        for link in self.spec.state:
            tensor = self.graph.inputs[link.input]
            zeros = np.zeros(tensor.spec.shape or (), tensor.data_type.numpy_dtype)
            is_quantized = tensor.spec.quantization_parameters is not None
            state[link.input] = (
                from_floats(zeros, tensor.spec, tensor.label) if is_quantized else zeros
            )
        return state

    def _next_state(self, outputs: Arrays) -> dict[int, NDArray[Any]]:
        """Copies of the outputs that are fed back, on the scale of their inputs."""
        state = {}
        for link in self.spec.state:
            source, target = self.graph.outputs[link.output], self.graph.inputs[link.input]
            state[link.input] = target.converted(outputs[link.output].copy(), source)
        return state

    def _own_placement(self, inputs: Arrays) -> Placement:
        """Without a photo, coordinates are in the pixels of the image's tensor."""
        position = self.spec.picture_input
        if position is None:
            return Placement.identity((1, 1))
        recipe = self.spec.inputs[position]
        assert isinstance(recipe, ImageRecipe)
        return Placement.identity(picture_size(inputs[position].shape, recipe.layout))


def _holds_nan(values: NDArray[Any]) -> bool:
    return values.dtype.kind not in "iubO" and bool(values.size) and cmath.isnan(values.max())


def _table(tensor: TensorInfo, output: NDArray[Any]) -> Table:
    parameters = tensor.spec.quantization_parameters
    if parameters and parameters.axis is None:
        return Table(output, parameters)
    return Table(tensor.real_values(output), None)


def _row(array: NDArray[Any], row: int, size: int | None) -> NDArray[Any]:
    """One item's part, if the array has the batch axis."""
    return array[row, ...] if array.shape[:1] == (size,) else array
