"""Which tensor of an old export became which of a new one."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.inspection.roles import role
from litemirror.tensor import TensorKind


class _Clues(NamedTuple):
    """What identifies a tensor, the most telling first. A clue that is false says nothing.

    Converters renumber names such as "Identity_1" and "StatefulPartitionedCall:0" at will, so the
    name in the graph comes late.
    """

    role: object
    signature_name_and_layout: object
    metadata_name: object
    name_and_layout: object
    layout: object
    signature_name: object
    name: object
    position: object


def pair_tensors(
    old: GraphInfo, new: GraphInfo, kind: TensorKind
) -> list[tuple[TensorInfo, TensorInfo]]:
    """The inputs or outputs that both graphs have, as (old, new), in the old graph's order."""
    old_tensors, new_tensors = tensors_of(old, kind), tensors_of(new, kind)
    old_clues, new_clues = _clues(old, kind), _clues(new, kind)
    pairs = []
    for rank in range(len(_Clues._fields)):
        new_by_clue = _unique(new_clues, rank)
        for clue, old_index in _unique(old_clues, rank).items():
            if clue in new_by_clue:
                pairs.append((old_tensors[old_index], new_tensors[new_by_clue[clue]]))
                del old_clues[old_index], new_clues[new_by_clue[clue]]
    return sorted(pairs, key=lambda pair: pair[0].position)


def tensors_of(graph: GraphInfo, kind: TensorKind) -> Sequence[TensorInfo]:
    return graph.inputs if kind is TensorKind.INPUT else graph.outputs


def _unique(clues: dict[int, _Clues], rank: int) -> dict[object, int]:
    """Each clue of that rank which one tensor alone has, and that tensor's index."""
    holders = collections.defaultdict(list)
    for index, found in clues.items():
        holders[found[rank]].append(index)
    return {clue: indices[0] for clue, indices in holders.items() if clue and len(indices) == 1}


def _clues(graph: GraphInfo, kind: TensorKind) -> dict[int, _Clues]:
    signature_names = _signature_names(graph, kind)
    clues = {}
    for index, tensor in enumerate(tensors_of(graph, kind)):
        signature_name = signature_names.get(tensor.position)
        layout = tensor.spec.data_type, tensor.spec.shape
        clues[index] = _Clues(
            role=role(graph, tensor),
            signature_name_and_layout=signature_name and (signature_name, layout),
            metadata_name=tensor.metadata.name,
            name_and_layout=(tensor.name, layout),
            layout=layout,
            signature_name=signature_name,
            name=tensor.name,
            position=(tensor.position,),
        )
    return clues


def _signature_names(graph: GraphInfo, kind: TensorKind) -> dict[int, str]:
    """Each position's name in the first signature of its graph."""
    for signature in graph.model.signatures.values():
        if signature.graph_index == graph.graph_index:
            is_input = kind is TensorKind.INPUT
            positions = signature.input_positions if is_input else signature.output_positions
            return {position: name for name, position in positions.items()}
    return {}
