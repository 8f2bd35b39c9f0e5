"""The outputs that a task feeds back as inputs, checked against the model."""

from collections.abc import Mapping, Sequence
from typing import Any

from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.tasks.spec import StateLink
from litemirror_signatures.errors import InvalidOptionError


def state_links(graph: GraphInfo, links: Sequence[Mapping[str, Any]]) -> tuple[StateLink, ...]:
    state: list[StateLink] = []
    for link in links:
        output = _place(link.get("output"), [tensor.name for tensor in graph.outputs], "output")
        input = _place(link.get("input"), [tensor.name for tensor in graph.inputs], "input")
        source, target = graph.outputs[output], graph.inputs[input]
        if not _can_feed(source, target):
            raise InvalidOptionError(
                f"state cannot feed {source.label}, {source.type_and_shape}, back as "
                f"{target.label}, {target.type_and_shape}"
            )
        if input in (earlier.input for earlier in state):
            raise InvalidOptionError(f"state feeds {target.label} twice")
        state.append(StateLink(output, input))
    return tuple(state)


def _can_feed(source: TensorInfo, target: TensorInfo) -> bool:
    """What the file leaves open is checked in the run."""
    if source.spec.data_type not in (None, target.data_type):
        return False
    if not source.shape:
        return True
    axes = zip(source.shape, target.shape, strict=False)
    return len(source.shape) == len(target.shape) and all(a == b or -1 in (a, b) for a, b in axes)


def _place(key: object, names: list[str], side: str) -> int:
    if key in names:
        return names.index(str(key))
    if type(key) is int and 0 <= key < len(names):
        return key
    raise InvalidOptionError(
        f"a state's {side} must be a position or a name among {names}; got {key!r:.100}"
    )
