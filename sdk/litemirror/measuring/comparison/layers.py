"""Signal and noise inside two exports of a model, tensor by tensor."""

import collections
import difflib
import math
from collections.abc import Hashable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._mirror.graph_info import GraphInfo
from litemirror._mirror.values import to_floats
from litemirror.engines import Settings
from litemirror.engines.instruments import TensorProbe
from litemirror.measuring import dataflow
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.specs import TensorSpec
from litemirror_signatures.tflite.nodes import Node
from litemirror_signatures.tflite.reader import TFLiteDeclaration

_POST_PROCESS = "TFLite_Detection_PostProcess"
"""Its rows are in the order of their scores, and those that it does not need hold garbage."""

_AMPLIFIERS = ("SOFTMAX", "LOG_SOFTMAX", "LOGISTIC", "TANH", "L2_NORMALIZATION")
"""They magnify the noise that reaches them. They have no weights, and TFLite fixes their scale."""

_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")
_MIN_COSINE = 0.5
"""Between a layer's weights in two exports. Those of separate trainings have about 0."""

_CLEAN_DB = {8: 40.0, 16: 60.0}
"""What rounding to that many bits leaves of a first layer. A fall to this is no layer's fault."""

_EXACT_DB = 120.0
"""Above it, only float32's own rounding is left."""


@attrs.frozen
class Layer:
    """A tensor that both models compute.

    Attributes:
        index: The place, in the candidate, of the operator that computes it.
        operator: That operator's type.
        name: The tensor's name in the candidate.
        snr_db: The power of the reference's values over that of the difference, in decibels.
            Each 20 dB less is ten times the error, and infinity is none.
        fall_db: How far below the worst of the layers that feed it ``snr_db`` is. It is 0
            for an operator such as SOFTMAX, where that only magnifies their noise.
    """

    index: int
    operator: str
    name: str
    snr_db: float
    fall_db: float


@attrs.frozen
class _Activation:
    """A tensor of real values that depends on the model's inputs."""

    node: Node
    tensor: int
    spec: TensorSpec

    @property
    def identity(self) -> Hashable:
        # A quantized export gives the name of a float output to the conversion that it appends.
        is_conversion = self.node.operator.name in ("QUANTIZE", "DEQUANTIZE")
        return self.spec.name, self.spec.shape, is_conversion

    @property
    def likeness(self) -> Hashable:
        return self.node.operator.name, self.spec.shape


class Pairing:
    """The tensors that two TFLite graphs have in common, in the candidate's running order.

    Unless ``is_one_network``, the graphs differ by design, and no layer is to blame.
    """

    def __init__(self, reference: GraphInfo, candidate: GraphInfo) -> None:
        self.graphs = reference, candidate
        activations = _activations(reference), _activations(candidate)
        self.pairs = _paired(*activations)
        has_most_layers = 2 * len(self.pairs) >= min(map(len, activations))
        self.is_one_network = has_most_layers and _share_weights(self.graphs, self.pairs)
        if not self.pairs:
            raise InvalidOptionError(
                "no tensor of the two models has the same name or the same operator and shape, so "
                "they have no layers to compare",
                arguments=("layers",),
            )

    def layers(self, powers: NDArray[np.float64]) -> tuple[Layer, ...]:
        """The layers, from the sums of what ``LayerMeter.measure`` gave."""
        measured = [
            (activation, _decibels(signal, noise))
            for (_, activation), (signal, noise) in zip(self.pairs, powers.tolist(), strict=True)
            if signal or noise
        ]
        falls = _falls(
            self.graphs[1], {found.tensor: snr for found, snr in measured}, self._ceiling()
        )
        if not self.is_one_network:
            falls = dict.fromkeys(falls, 0.0)
        return tuple(
            Layer(a.node.index, a.node.operator.name, a.spec.name, snr, falls[a.tensor])
            for a, snr in measured
        )

    def _ceiling(self) -> float:
        """The best ratio that can be expected, given the two models' types."""
        bits = {_fewest_bits(graph) for graph in self.graphs}
        return _CLEAN_DB[min(bits)] if len(bits) > 1 else _EXACT_DB


class LayerMeter:
    """Runs both models of a pairing with every tensor kept."""

    def __init__(self, pairing: Pairing, settings: Sequence[Settings]) -> None:
        self._pairing = pairing
        self._settings = settings
        self._probes: list[TensorProbe] = []
        self._stateful = any(graph.model.is_stateful for graph in pairing.graphs)

    def measure(self, *inputs: Sequence[NDArray[Any]]) -> NDArray[np.float64]:
        """A row of signal power and noise power for each pair, on each model's own arrays."""
        if self._stateful or not self._probes:
            self._probes = [
                TensorProbe(_declaration(graph), graph.graph_index, settings)
                for graph, settings in zip(self._pairing.graphs, self._settings, strict=True)
            ]
        for probe, arrays in zip(self._probes, inputs, strict=True):
            probe.run(arrays)
        powers = np.zeros((len(self._pairing.pairs), 2))
        for row, pair in zip(powers, self._pairing.pairs, strict=True):
            expected, actual = map(_real_values, self._probes, pair)
            if expected.shape == actual.shape:  # Dynamic shapes may turn out to differ.
                row[:] = _powers(expected, actual)
        return powers


def _declaration(graph: GraphInfo) -> TFLiteDeclaration:
    return dataflow.tflite_declaration(graph.model, "comparing layers")


def _activations(graph: GraphInfo) -> list[_Activation]:
    model, index = _declaration(graph), graph.graph_index
    nodes, ends = model.nodes(index), model.graph(index)
    fed = dataflow.downstream(nodes, ends.input_ids)
    # A loop never writes the results that nothing reads.
    used = {tensor for node in nodes for tensor in node.inputs}.union(ends.output_ids)
    found = [
        _Activation(node, tensor, model.tensor_spec(tensor, index))
        for node in nodes
        if node.index in fed and node.operator.name != _POST_PROCESS
        for tensor in node.outputs
        if tensor in used
    ]
    return [activation for activation in found if _holds_reals(activation.spec)]


def _holds_reals(spec: TensorSpec) -> bool:
    return bool(spec.quantization_parameters or (spec.data_type and spec.data_type.is_float))


def _paired(
    reference: Sequence[_Activation], candidate: Sequence[_Activation]
) -> list[tuple[_Activation, _Activation]]:
    """Pairs by name, and among the rest by operator and shape, in order."""
    by_name, own_names = _by_name(reference), _by_name(candidate)
    twins = {found.tensor: by_name[name] for name, found in own_names.items() if name in by_name}
    taken = {twin.tensor for twin in twins.values()}
    left = [found for found in reference if found.tensor not in taken]
    right = [found for found in candidate if found.tensor not in twins]
    matcher = difflib.SequenceMatcher(
        None, [a.likeness for a in left], [a.likeness for a in right], autojunk=False
    )
    for left_start, right_start, size in matcher.get_matching_blocks():
        for offset in range(size):
            twins[right[right_start + offset].tensor] = left[left_start + offset]
    return [(twins[found.tensor], found) for found in candidate if found.tensor in twins]


def _by_name(activations: Sequence[_Activation]) -> dict[Hashable, _Activation]:
    """Those whose name is their own. Some files have had their names stripped."""
    counts = collections.Counter(found.identity for found in activations)
    return {found.identity: found for found in activations if counts[found.identity] == 1}


def _share_weights(
    graphs: Sequence[GraphInfo], pairs: Sequence[tuple[_Activation, _Activation]]
) -> bool:
    """Whether at least half of the paired layers that have weights have much the same."""
    readers = [_WeightReader(graph) for graph in graphs]
    verdicts = []
    for pair in pairs:
        ours, theirs = (reader.weights(a.node) for reader, a in zip(readers, pair, strict=True))
        if ours is not None and theirs is not None:
            verdicts.append(ours.shape == theirs.shape and _cosine(ours, theirs) > _MIN_COSINE)
    return 2 * sum(verdicts) >= len(verdicts)


class _WeightReader:
    def __init__(self, graph: GraphInfo) -> None:
        self._model, self._index = _declaration(graph), graph.graph_index
        self._stored = {
            node.outputs[0]: node.inputs[0]
            for node in self._model.nodes(self._index)
            if node.operator.name == "DEQUANTIZE"
        }

    def weights(self, node: Node) -> NDArray[Any] | None:
        """The real values of a layer's filters, if it has constant ones."""
        if node.operator.name not in _WEIGHTED:
            return None
        tensor = self._stored.get(node.inputs[1], node.inputs[1])
        spec = self._model.tensor_spec(tensor, self._index)
        values = self._model.constant(tensor, self._index)
        return None if values is None else to_floats(values, spec, spec.name)


def _cosine(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    with np.errstate(all="ignore"):
        return float(np.vdot(ours, theirs) / np.linalg.norm(ours) / np.linalg.norm(theirs))


def _real_values(probe: TensorProbe, activation: _Activation) -> NDArray[np.float64]:
    values, quantization = probe.tensor(activation.tensor), activation.spec.quantization_parameters
    return np.asarray(quantization.dequantize(values) if quantization else values, np.float64)


def _powers(expected: NDArray[np.float64], actual: NDArray[np.float64]) -> tuple[float, float]:
    """Where the reference is infinite, as in an attention mask, there is nothing to measure."""
    finite = np.isfinite(expected)
    expected, actual = expected[finite], actual[finite]
    return np.square(expected).sum(), np.square(actual - expected).sum()


def _decibels(signal: float, noise: float) -> float:
    if not noise:
        return math.inf
    return 10 * math.log10(signal / noise) if signal and math.isfinite(noise) else -math.inf


def _falls(graph: GraphInfo, ratios: dict[int, float], ceiling: float) -> dict[int, float]:
    """For each measured tensor, how much lower its ratio is than the lowest that feeds it."""
    levels: dict[int, float] = {}
    falls = {}
    for node in _declaration(graph).nodes(graph.graph_index):
        incoming = min((levels.get(tensor, ceiling) for tensor in node.inputs), default=ceiling)
        only_magnifies = node.operator.name in _AMPLIFIERS and incoming < _EXACT_DB
        for tensor in node.outputs:
            levels[tensor] = min(ratios.get(tensor, incoming), ceiling)
            is_to_blame = levels[tensor] < incoming and not only_magnifies
            falls[tensor] = incoming - levels[tensor] if is_to_blame else 0.0
    return falls


def _fewest_bits(graph: GraphInfo) -> int:
    """8, 16 or 32: the coarsest of the real tensors that the graph's operators read."""
    model, index = _declaration(graph), graph.graph_index
    tensors = {tensor for node in model.nodes(index) for tensor in node.inputs if tensor >= 0}
    specs = [model.tensor_spec(tensor, index) for tensor in tensors]
    bits = [spec.data_type.bits or 32 for spec in specs if spec.data_type and _holds_reals(spec)]
    return max(8, min([32, *bits]))
