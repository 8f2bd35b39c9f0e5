"""What the four outputs of the standard detection post-process are, whatever their order."""

import attrs

from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.tensor import TensorKind
from litemirror_signatures.specs import TensorSpec

_ROLES = ("boxes", "classes", "scores", "count")


def role(graph: GraphInfo, tensor: TensorInfo) -> str | None:
    """One of "boxes", "classes", "scores" and "count"; None for any other tensor."""
    detector = graph.model.declaration.detector
    if detector is None or graph.graph_index != 0 or tensor.kind is not TensorKind.OUTPUT:
        return None
    return dict(zip(detector.positions, _ROLES, strict=True)).get(tensor.position)


def allocated_spec(graph: GraphInfo, tensor: TensorInfo) -> TensorSpec:
    """The tensor's spec, with the shape that the post-process gives it if it has a role."""
    detector = graph.model.declaration.detector
    found = role(graph, tensor)
    if found is None or detector is None or detector.capacity is None:
        return tensor.spec
    shapes = {"boxes": (1, detector.capacity, 4), "count": (1,)}
    shape = shapes.get(found, (1, detector.capacity))
    return attrs.evolve(tensor.spec, shape=shape, shape_signature=shape)
