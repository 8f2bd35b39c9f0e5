"""Rewriting TensorArray operators into the forms that MNN gets right, or refusing them by name.

MNN stores an array in one of two ways, chosen by ``identical_element_shapes``. The uniform way is
right for write, read, gather and for a scatter that fills a new array in order. The ragged way is
right for split, read, concat and for writes in ascending order. Each array is brought into one.
"""

from __future__ import annotations

import collections
import functools
from typing import Any

from litemirror.convert.graphdef.graph import Graph, set_shape, shape_of
from litemirror.convert.graphdef.ranks import Ranks
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import ModelLoadError, UnsupportedOperatorError

# Operator -> how many inputs it has. The handle is the first and the flow the last.
_INPUTS = {"Size": 2, "Read": 3, "Write": 4, "Gather": 3, "Scatter": 4, "Split": 4, "Concat": 2}
_TYPES = {member.code("mnn"): member for member in (DataType.FLOAT32, DataType.INT32)}
_MAX_UNROLLED = 256


def repair_tensor_arrays(graph: Graph) -> None:
    users: dict[str, dict[str, list[Any]]] = {
        name: collections.defaultdict(list)
        for name, node in graph.nodes.items()
        if node.op == "TensorArrayV3" and node.input
    }
    for node in graph.nodes.values():
        kind = node.op.removeprefix("TensorArray").removesuffix("V3")
        if not node.op.startswith("TensorArray") or node.name in users or kind == "Close":
            continue
        if kind not in _INPUTS or not node.op.endswith("V3"):
            raise _refusal(node, "only the V3 operators of inference are supported")
        if len([name for name in node.input if name[0] != "^"]) != _INPUTS[kind]:
            raise ModelLoadError(f"the graph is damaged: {node.op} {node.name!r} lacks inputs")
        array = graph.origin(node.input[0]).name
        if array not in users:
            raise _refusal(node, "its array is chosen while the graph runs")
        users[array][kind].append(node)
    for node in graph.nodes.values():
        for tensor in node.input:
            if tensor.endswith(":1") and graph.producer(tensor).op == "TensorArrayConcatV3":
                raise _refusal(graph.producer(tensor), "MNN lacks its second output, the lengths")

    ranks = Ranks(graph)
    arrays = [_Array(graph, graph.nodes[name], uses) for name, uses in users.items()]
    for array in arrays * 2:  # One array's elements may come from another's.
        if (rank := array.element_rank(ranks)) is not None:
            ranks.elements[array.node.name] = rank
    for array in arrays:
        array.repair(ranks.elements.get(array.node.name))


def _refusal(node: Any, reason: str) -> UnsupportedOperatorError:
    return UnsupportedOperatorError(
        f"cannot make {node.op} {node.name!r} run right on MNN: {reason}"
    )


class _Array:
    """One TensorArrayV3 and the nodes that use it, by their kind."""

    def __init__(self, graph: Graph, node: Any, uses: dict[str, list[Any]]) -> None:
        self.node, self._graph, self._uses = node, graph, uses
        if node.attr["dtype"].type not in _TYPES:
            name = DataType.from_code("mnn", node.attr["dtype"].type)
            raise _refusal(node, f"MNN would not keep its {name} elements; use float32 or int32")
        self._type = _TYPES[node.attr["dtype"].type]
        self._shape = shape_of(node, "element_shape")
        self._grows = node.attr["dynamic_size"].b
        self._start = node  # Whose flow is that of the array before any write.

    def element_rank(self, ranks: Ranks) -> int | None:
        uses = self._uses
        shapes = [self._shape, *(shape_of(node, "element_shape") for node in uses["Gather"])]
        found = [None if shape is None else len(shape) for shape in shapes]
        found += [ranks.of(node.input[2]) for node in uses["Write"]]
        found += [ranks.of(node.input[1]) for node in uses["Split"]]
        found += [rank - 1 for node in uses["Scatter"] if (rank := ranks.of(node.input[2]))]
        return next((rank for rank in found if rank is not None), None)

    def repair(self, rank: int | None) -> None:
        uses = self._uses
        whole_shape = self._shape is not None and -1 not in self._shape
        uniform = not uses["Split"] and (
            whole_shape or self.node.attr["identical_element_shapes"].b or not uses["Write"]
        )
        self.node.attr["identical_element_shapes"].b = uniform
        if uniform and self._grows:
            self._start_full_grown()
        if uniform and whole_shape:
            self._fill_with_zeros()
        else:  # MNN would take it for the shape of a first element.
            set_shape(self.node, "element_shape", None)
        for node in uses["Scatter"]:
            if not (uniform and self._fills_in_order(node)):
                self._unroll(node)
        if not uniform:
            self._check_ragged()
        for node in uses["Write"] + uses["Read"] + uses["Gather"]:
            self._guard_index(node)
        for node in uses["Concat"] if uniform else ():
            self._concat_by_gather(node)
        for node in uses["Gather"]:
            if rank is None:
                raise _refusal(node, "the rank of its elements is unknown; set element_shape")
            set_shape(node, "element_shape", [-1] * rank)
        for node in uses["Write"] if uniform else ():
            # MNN measures the elements after the index on the handle, which knows no shapes.
            node.input[0] = node.input[3]
        for node in uses["Size"]:
            vector = self._graph.add(node, node.op, node.input)
            self._graph.replace(node, "Squeeze", [vector])

    def _size(self, near: Any, flow: str) -> str:
        name = self._graph.add(near, "TensorArraySizeV3", [near.input[0], flow])
        self._uses["Size"].append(self._graph.nodes[name])
        return name

    def _start_full_grown(self) -> None:
        """MNN cannot grow past a gap. Where nothing could tell, start at the final size."""
        graph, uses = self._graph, self._uses
        writes = uses["Write"] + uses["Scatter"]
        indices = [graph.integers(node.input[1]) for node in writes]
        size = graph.integers(self.node.input[0])
        continued = {graph.origin(node.input[3]).name for node in writes}
        ends = {node.name for node in writes} - continued
        seen = {graph.origin(node.input[1]).name for node in uses["Size"] + uses["Concat"]}
        if size and all(indices) and len(ends) == 1 and seen <= ends:
            final = max(size[0], *(max(known or ()) + 1 for known in indices))
            self.node.input[0] = graph.constant(self.node, final)

    def _fill_with_zeros(self) -> None:
        """An element of known shape that was never written is zeros, and in MNN garbage."""
        graph, array = self._graph, self.node
        shape, size = self._shape or (), graph.integers(array.input[0])
        if size == [0] or any(map(self._fills_whole, self._uses["Scatter"])):
            return
        flow = f"{array.name}:1"
        readers = [node for node in graph.nodes.values() if flow in node.input]
        zero = graph.constant(array, 0)
        count = graph.add(array, "Reshape", [array.input[0], [1]])
        if shape:
            count = graph.add(array, "ConcatV2", [count, shape, zero], N=2)
        filled = graph.add(array, "Fill", [count, zero])
        zeros = graph.add(array, "Cast", [filled], SrcT=DataType.INT32, DstT=self._type)
        every = graph.add(array, "Range", [zero, array.input[0], 1], Tidx=DataType.INT32)
        self._start = graph.nodes[
            graph.add(array, "TensorArrayScatterV3", [array.name, every, zeros, flow], T=self._type)
        ]
        for node in readers:
            node.input[list(node.input).index(flow)] = self._start.name

    def _fills_whole(self, scatter: Any) -> bool:
        indices, size = (
            self._graph.integers(name) for name in (scatter.input[1], self.node.input[0])
        )
        return indices is not None and size == [len(indices)] and self._fills_in_order(scatter)

    def _guard_index(self, node: Any) -> None:
        """Make an index outside the array fail the run. MNN would read or write past its memory."""
        graph, index = self._graph, node.input[1]
        known, size = graph.integers(index), graph.integers(self.node.input[0])
        if known and size and min(known) >= 0 and max(known) < size[0]:
            return
        if known and size and not self._grows:
            raise _refusal(node, f"its index {known} is outside the array's {size[0]} elements")
        add = functools.partial(graph.add, node, T=DataType.INT32)
        zero, one = graph.constant(node, 0), graph.constant(node, 1)
        last = self._size(node, node.input[3 if node.op == "TensorArrayWriteV3" else 2])
        if not (self._grows and node.op == "TensorArrayWriteV3"):  # Growing leaves no gaps.
            last = add("Sub", [last, one])
        inside = add("Maximum", [add("Minimum", [index, last]), zero])
        apart = add("Reshape", [add("NotEqual", [inside, index]), [-1]])
        apart = add("Cast", [apart], SrcT=DataType.BOOL, DstT=DataType.INT32)
        wrong = add("Sum", [apart, zero], keep_dims=True)
        # One value cannot be reshaped to more than one, and that is a failure which MNN reports.
        gate = add("Reshape", [[0], add("Add", [wrong, one])])
        node.input[1] = add("Add", [inside, add("Squeeze", [gate])])

    def _is_first(self, node: Any) -> bool:
        return self._graph.origin(node.input[3]) is self._start

    def _fills_in_order(self, scatter: Any) -> bool:
        """Whether it writes elements 0 to n of a new array. MNN takes that for granted."""
        graph = self._graph
        indices, source = graph.integers(scatter.input[1]), graph.origin(scatter.input[1])
        if indices is not None:
            order = indices if self._grows else sorted(indices)  # It grows to the last index.
            return self._is_first(scatter) and order == [*range(len(indices))]
        steps = [graph.integers(name) for name in source.input[0:3:2]]
        return self._is_first(scatter) and source.op == "Range" and steps == [[0], [1]]

    def _unroll(self, scatter: Any) -> None:
        """Turn a scatter into one write for each index."""
        graph = self._graph
        handle, indices, values, flow = scatter.input[:4]
        known, source = graph.integers(indices), graph.origin(indices)
        count = len(known) if known is not None else (shape_of(source, "shape") or [-1])[0]
        if not 0 < count <= _MAX_UNROLLED:
            raise _refusal(
                scatter,
                f"give it indices 0 to n of a new array, or a fixed number up to {_MAX_UNROLLED}",
            )
        axis = graph.constant(scatter, 0)
        for row in sorted(range(count), key=known.__getitem__) if known else range(count):
            at = graph.constant(scatter, row)
            index = known[row] if known else graph.add(scatter, "GatherV2", [indices, at, axis])
            value = graph.add(scatter, "GatherV2", [values, at, axis])
            flow = graph.add(
                scatter, "TensorArrayWriteV3", [handle, index, value, flow], T=self._type
            )
            self._uses["Write"].append(graph.nodes[flow])
        graph.replace(scatter, "Identity", [flow])

    def _check_ragged(self) -> None:
        graph, uses = self._graph, self._uses
        if uses["Split"] and (len(uses["Split"]) > 1 or uses["Write"]):
            raise _refusal(uses["Split"][0], "its array is also written in another way")
        lengths = [graph.integers(node.input[2]) or () for node in uses["Split"]]
        for node in uses["Gather"] if [len(set(parts)) for parts in lengths] != [1] else ():
            indices = graph.origin(node.input[1])
            first = indices.input[0] if indices.op == "Range" and indices.input else node.input[1]
            if 0 not in (graph.integers(first) or ()):
                raise _refusal(node, "MNN gathers elements that may differ only with element 0")
        for node in uses["Write"]:
            before, index = graph.origin(node.input[3]), graph.integers(node.input[1])
            if index is None:
                in_order = len(uses["Write"]) == 1 and self._counts_up(node.input[1])
            elif before.op == "TensorArrayWriteV3":
                in_order = graph.integers(before.input[1]) == [index[0] - 1]
            else:
                in_order = before is self.node and index == [0]
            if not in_order:
                raise _refusal(
                    node,
                    "elements that may differ in shape must be written from 0 upwards; if they are "
                    "alike, set element_shape or infer_shape",
                )

    def _counts_up(self, tensor: str) -> bool:
        """Whether it is a loop's counter, from 0 in steps of 1."""
        graph = self._graph
        merge = graph.origin(tensor, ("Identity", "Switch"))
        if merge.op != "Merge" or len(merge.input) != 2:
            return False
        step = graph.origin(merge.input[1], ("Identity", "NextIteration"))
        return (
            graph.integers(merge.input[0]) == [0]
            and step.op in ("Add", "AddV2")
            and [graph.integers(name) for name in step.input[1:2]] == [[1]]
            and graph.origin(step.input[0], ("Identity", "Switch")) is merge
        )

    def _concat_by_gather(self, node: Any) -> None:
        """Gather all elements, then join their first axis with the array's."""
        graph = self._graph
        handle, flow = node.input[:2]
        size = self._size(node, flow)
        every = graph.add(node, "Range", [0, size, 1], Tidx=DataType.INT32)
        stack = graph.add(node, "TensorArrayGatherV3", [handle, every, flow], dtype=self._type)
        self._uses["Gather"].append(graph.nodes[stack])
        shape = graph.add(node, "Shape", [stack], out_type=DataType.INT32)
        inner = graph.add(node, "Slice", [shape, [2], [-1]])
        joined = graph.add(node, "ConcatV2", [[-1], inner, 0], N=2)
        graph.replace(node, "Reshape", [stack, joined])
