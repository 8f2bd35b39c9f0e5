"""Which tensor of an old export became which of a new one."""

import collections
from collections.abc import Iterable, Iterator, Sequence

from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.inspection.roles import role
from litemirror.tensor import TensorKind


def pair_tensors(
    old: GraphInfo, new: GraphInfo, kind: TensorKind
) -> list[tuple[TensorInfo, TensorInfo]]:
    """The inputs or outputs that both graphs have, as (old, new), in the old graph's order."""
    old_left = dict(enumerate(tensors_of(old, kind)))
    new_left = dict(enumerate(tensors_of(new, kind)))
    pairs = []
    for old_clues, new_clues in zip(_clues(old, kind), _clues(new, kind), strict=True):
        new_by_clue = _unique(new_clues, new_left)
        for clue, old_index in _unique(old_clues, old_left).items():
            if clue in new_by_clue:
                pairs.append((old_left.pop(old_index), new_left.pop(new_by_clue[clue])))
    return sorted(pairs, key=lambda pair: pair[0].position)


def tensors_of(graph: GraphInfo, kind: TensorKind) -> Sequence[TensorInfo]:
    return graph.inputs if kind is TensorKind.INPUT else graph.outputs


def _unique(clues: Sequence[object], indices: Iterable[int]) -> dict[object, int]:
    """Each clue that only one of these tensors has, and its index. A false clue says nothing."""
    holders = collections.defaultdict(list)
    for index in indices:
        holders[clues[index]].append(index)
    return {clue: found[0] for clue, found in holders.items() if clue and len(found) == 1}


def _clues(graph: GraphInfo, kind: TensorKind) -> Iterator[Sequence[object]]:
    """What identifies the tensors, as a value for each of them, the most telling clue first.

    Converters renumber names such as "Identity_1" and "StatefulPartitionedCall:0" at will, so the
    name in the graph comes late.
    """
    tensors, by_position = tensors_of(graph, kind), _signature_names(graph, kind)
    signature_names = [by_position.get(tensor.position) for tensor in tensors]
    names = [tensor.name for tensor in tensors]
    layouts = [(tensor.spec.data_type, tensor.spec.shape) for tensor in tensors]
    yield [role(graph, tensor) for tensor in tensors]
    yield [name and (name, layout) for name, layout in zip(signature_names, layouts, strict=True)]
    yield [tensor.metadata.name for tensor in tensors]
    yield list(zip(names, layouts, strict=True))
    yield layouts
    yield signature_names
    yield names
    yield [(tensor.position,) for tensor in tensors]


def _signature_names(graph: GraphInfo, kind: TensorKind) -> dict[int, str]:
    """Each position's name in the first signature of its graph."""
    for signature in graph.model.signatures.values():
        if signature.graph_index == graph.graph_index:
            is_input = kind is TensorKind.INPUT
            positions = signature.input_positions if is_input else signature.output_positions
            return {position: name for name, position in positions.items()}
    return {}
