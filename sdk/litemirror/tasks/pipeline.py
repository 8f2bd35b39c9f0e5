"""A task's steps on either side of the engine. They keep no state, so any thread may take them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.assumptions import warn
from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.files import is_file, suffix_of
from litemirror.inputs.loading import PreparedInput, plan, prepare
from litemirror.inputs.placement import Placement
from litemirror.inputs.recipes import ImageRecipe, SoundRecipe, TextRecipe, takes_text
from litemirror.inputs.recipes.sound import SOUND_SUFFIXES
from litemirror.inputs.recipes.text_options import named_as_tokens
from litemirror.interpreter import Interpreter
from litemirror.model import Model
from litemirror.tasks.decoding import decode_run
from litemirror.tasks.result import Result
from litemirror.tasks.spec import TaskSpec
from litemirror.tasks.summary import real_values
from litemirror_signatures.errors import InvalidInputCountError, SuspectOutputWarning

if TYPE_CHECKING:
    from numpy.typing import NDArray

State = Mapping[int, "NDArray[Any]"]
"""The arrays of the inputs that are fed back, by position."""


@attrs.frozen(eq=False)
class Feed:
    """What was prepared for one run, by the inputs' positions, and a sound window's ``start``."""

    prepared: Mapping[int, PreparedInput]
    start: float | None = None

    @property
    def placements(self) -> tuple[Placement, ...]:
        """Those of the first input that was made from pictures."""
        return next((item.placements for item in self.prepared.values() if item.placements), ())

    def arrays(self, state: State) -> list[NDArray[Any]]:
        """An array for every input."""
        arrays = {position: item.array for position, item in self.prepared.items()} | dict(state)
        return [arrays[position] for position in range(len(arrays))]


class Pipeline:
    """``prepare`` before the engine runs, and ``decode`` and ``next_state`` after it."""

    def __init__(self, model: Model, spec: TaskSpec) -> None:
        self.spec = spec
        self.graph = GraphInfo(model, spec.signature)
        fed_back = {link.input for link in spec.state}
        self._positions = [at for at in range(len(self.graph.inputs)) if at not in fed_back]

    @property
    def given_inputs(self) -> list[TensorInfo]:
        """The inputs that the caller gives, which are all but the state."""
        return [self.graph.inputs[position] for position in self._positions]

    @property
    def takes_text(self) -> bool:
        """Whether one text is all that the caller gives."""
        return bool(self._positions) and all(map(self._takes_tokens, self._positions))

    def prepare(self, sources: Sequence[Any], named: Mapping[str, Any] | None = None) -> Feed:
        """Sources go to their inputs by position or by name. One text serves all of BERT's."""
        return Feed(
            {
                at: prepare(source, self.graph, self.graph.inputs[at], self.spec.inputs[at])
                for at, source in self._by_position(sources, named or {}).items()
            }
        )

    def is_sound(self, source: Any) -> bool:
        """Whether this one source is a sound that ``windows`` can cut up."""
        if len(self._positions) != 1:
            return False
        takes_sound = isinstance(self.spec.inputs[self._positions[0]], SoundRecipe)
        if not is_file(source):
            return takes_sound and isinstance(source, np.ndarray)
        return suffix_of(source) in SOUND_SUFFIXES or (takes_sound and not suffix_of(source))

    def windows(self, sound: Any, hop: float | None = None) -> Iterator[Feed]:
        """A feed for each window of a sound, read as it is needed."""
        from litemirror.inputs.sounds import sound_windows

        (position,) = self._positions
        tensor, recipe = self.graph.inputs[position], self.spec.inputs[position]
        if not isinstance(recipe, SoundRecipe):
            recipe = plan("sound", self.graph, tensor, {})
            assert isinstance(recipe, SoundRecipe)
            for assumption in recipe.assumptions:
                assumption.warn()
        for start, array, applied in sound_windows(sound, recipe, tensor, hop):
            yield Feed({position: PreparedInput(array, applied)}, start)

    def first_state(self) -> State:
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

    def next_state(self, outputs: Sequence[NDArray[Any]]) -> State:
        """Copies of the outputs that are fed back, on the scale of their inputs."""
        state = {}
        for link in self.spec.state:
            source, target = self.graph.outputs[link.output], self.graph.inputs[link.input]
            array = outputs[link.output].copy()
            if source.spec.quantization_parameters != target.spec.quantization_parameters:
                array = from_floats(real_values(source, array), target.spec, target.label)
            state[link.input] = array
        return state

    def run(self, interpreter: Interpreter, feed: Feed, state: State) -> Result:
        """Run the engine on a feed, and decode its outputs."""
        inputs = feed.arrays(state)
        return self.decode(inputs, self.graph.run(interpreter, inputs), feed.placements, feed.start)

    def decode(
        self,
        inputs: Sequence[NDArray[Any]],
        outputs: Sequence[NDArray[Any]],
        placements: Sequence[Placement] = (),
        start: float | None = None,
    ) -> Result:
        """The result of one run. Without placements, coordinates are in the input's pixels."""
        written = self.spec.decoder.cleared(outputs)
        for tensor, values in zip(self.graph.outputs, written, strict=True):
            if values.dtype.kind == "f" and values.size and np.isnan(values.max()):
                warn(SuspectOutputWarning(f"{tensor.label} holds NaN, so its answer means nothing"))
        placements = placements or [self._own_placement(inputs)]
        return decode_run(self.spec.decoder, self.graph.outputs, inputs, outputs, placements, start)

    def _by_position(self, sources: Sequence[Any], named: Mapping[str, Any]) -> dict[int, Any]:
        if not named and len(sources) == len(self._positions):
            return dict(zip(self._positions, sources, strict=True))
        given = {self.graph.inputs.index(self.graph.input(n)): named[n] for n in named}
        free = [position for position in self._positions if position not in given]
        if len(sources) == 1 and all(map(self._takes_tokens, free)):
            sources = [sources[0]] * (len(free) or 1)
        if len(sources) != len(free) or len(given) + len(free) != len(self._positions):
            labels = ", ".join(tensor.label for tensor in self.given_inputs) or "none"
            raise InvalidInputCountError(
                f"the task takes one source for each of {len(self._positions)} input(s) "
                f"({labels}); got {len(sources) + len(named)}. An input that the task's state "
                "feeds is left out."
            )
        return dict(sorted((given | dict(zip(free, sources, strict=True))).items()))

    def _takes_tokens(self, position: int) -> bool:
        tensor = self.graph.inputs[position]
        if isinstance(self.spec.inputs[position], TextRecipe):
            return True
        return takes_text(self.graph, tensor, {}) or named_as_tokens(self.graph, tensor)

    def _own_placement(self, inputs: Sequence[NDArray[Any]]) -> Placement:
        for recipe, array in zip(self.spec.inputs, inputs, strict=True):
            if isinstance(recipe, ImageRecipe):
                axes = dict(zip(recipe.layout, array.shape, strict=True))
                return Placement.identity((axes["W"], axes["H"]))
        return Placement.identity((1, 1))
