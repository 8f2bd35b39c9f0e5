"""Running one graph of a model by the names in its signature."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from litemirror._mirror.graph import Graph, Keyed
from litemirror._mirror.graph_accessor import GraphAccessor, quoted
from litemirror._mirror.slot import Slot
from litemirror.tensor import Tensor, TensorKind
from litemirror_signatures.errors import (
    InvalidInputCountError,
    InvalidInputTypeError,
    UnknownTensorError,
)
from litemirror_signatures.specs import Signature, format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray


class SignatureRunner(GraphAccessor):
    """One signature of an interpreter, made by ``Interpreter.signature_runner``.

    Runners of one signature share their tensors, and so do the interpreter and the signature of
    its primary graph.
    """

    def __init__(self, interpreter: object, graph: Graph, signature: Signature) -> None:
        super().__init__(graph)
        self._interpreter = interpreter  # Strong; the interpreter does not know its runners.
        self._key = signature.key
        self._positions = {
            TensorKind.INPUT: signature.input_positions,
            TensorKind.OUTPUT: signature.output_positions,
        }
        self._input_names = set(signature.inputs)
        self._inputs = _by_name(graph.inputs, signature.input_positions)
        self._outputs = _by_name(graph.outputs, signature.output_positions)

    @property
    def signature_key(self) -> str:
        """The signature's name in the model."""
        return self._key

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs' names, sorted. That need not be the order of their positions."""
        return tuple(self._positions[TensorKind.INPUT])

    @property
    def outputs(self) -> tuple[str, ...]:
        """The outputs' names, sorted."""
        return tuple(self._positions[TensorKind.OUTPUT])

    def input_tensor(self, name: str) -> Tensor:
        """A handle on the input with that name in the signature."""
        return self._tensor(TensorKind.INPUT, self._position(TensorKind.INPUT, name), name)

    def output_tensor(self, name: str) -> Tensor:
        """A handle on the output with that name in the signature."""
        return self._tensor(TensorKind.OUTPUT, self._position(TensorKind.OUTPUT, name), name)

    def resize_input_tensor(self, name: str, shape: Iterable[int], strict: bool = False) -> None:
        """Give an input another shape; with ``strict``, only on its dynamic axes."""
        self._turns.take(self._graph.resize, self._input(name), shape, strict)

    def invoke(self, inputs: Mapping[str, Any] | None = None) -> None:
        """As on iOS: allocate if need be, copy ``inputs`` in, and run. It never resizes."""
        values = self._merged(inputs, {})
        slots = [(self._input(name), data) for name, data in values.items()]
        self._turns.take(self._graph.write_and_invoke, slots)

    def run(
        self, inputs: Mapping[str, Any] | None = None, /, **named: Any
    ) -> dict[str, NDArray[Any]]:
        """Run on a value for each input, resizing dynamic axes, and return the outputs by name.

        Pass a mapping for names that are not identifiers. The whole is one step under the lock.
        """
        values = named if inputs is None else self._merged(inputs, named)
        if values.keys() != self._input_names:
            for name in values:
                self._input(name)
            self._graph.check_open()
            raise InvalidInputCountError(
                f"signature {self._key!r} also needs {sorted(self._input_names - values.keys())}; "
                f"pass each of {list(self.inputs)}",
                provided=len(values),
                required=len(self._inputs),
            )
        results: dict[str, NDArray[Any]] = {}
        self._turns.take(self._graph.run, self._inputs, values, self._outputs, results)
        return results

    def __repr__(self) -> str:
        def side(slots: Keyed) -> str:
            return ", ".join(
                f"{name}: {format_tensor(slot.spec.data_type, slot.spec.shape_signature)}"
                for name, slot in slots
            )

        return (
            f"<SignatureRunner {self._key!r} ({side(self._inputs)}) -> ({side(self._outputs)}), "
            f"{self._graph.state}>"
        )

    def _input(self, name: str) -> Slot:
        return self._graph.inputs[self._position(TensorKind.INPUT, name)]

    def _position(self, kind: TensorKind, name: str) -> int:
        self._graph.check_open()
        positions = self._positions[kind]
        if not isinstance(name, str) or name not in positions:
            raise UnknownTensorError(
                f"signature {self._key!r} has no {kind.value} {quoted(name)}; "
                f"it has {list(positions)}",
                name=name,
                available=tuple(positions),
            )
        return positions[name]

    def _merged(self, inputs: object, named: dict[str, Any]) -> dict[str, Any]:
        if inputs is None:
            return named
        if not isinstance(inputs, dict | Mapping):
            raise InvalidInputTypeError(
                f"signature {self._key!r} takes its inputs by name, {list(self.inputs)}; got a "
                f"{type(inputs).__name__}, not a mapping"
            )
        if named and (twice := named.keys() & inputs.keys()):
            raise InvalidInputCountError(f"{sorted(twice)} came both in the mapping and by keyword")
        return {**inputs, **named}


def _by_name(slots: Sequence[Slot], positions: Mapping[str, int]) -> Keyed:
    return tuple((name, slots[position]) for name, position in positions.items())
