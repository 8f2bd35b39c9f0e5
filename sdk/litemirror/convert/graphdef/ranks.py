"""The rank of a tensor in a GraphDef, as far as the common operators tell it."""

from __future__ import annotations

from litemirror.convert.graphdef.graph import Graph, shape_of, sizes_of

_MAX_STEPS = 200

_AS_FIRST_INPUT = set(
    """Identity Enter Exit Merge Switch NextIteration StopGradient Cast Neg Abs Exp Log Sqrt Rsqrt
    Square Relu Relu6 Elu LeakyRelu Sigmoid Tanh Softmax Softplus Floor Ceil Round Sin Cos BiasAdd
    Transpose ConcatV2 Tile Pad Slice ReverseV2 Cumsum ZerosLike OnesLike Conv2D MaxPool AvgPool
    DepthwiseConv2dNative MatMul""".split()
)
_BROADCASTING = set("Add AddV2 Sub Mul RealDiv Div Maximum Minimum Pow SquaredDifference".split())
_REDUCING = {"Sum", "Mean", "Max", "Min", "Prod"}


class Ranks:
    """``elements`` holds the element rank of each TensorArray, by name, once that is known."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.elements: dict[str, int] = {}
        self._known: dict[str, int | None] = {}

    def of(self, tensor: str) -> int | None:
        self._known = {}
        return self._rank(tensor, 0)

    def _rank(self, tensor: str, depth: int) -> int | None:
        if tensor not in self._known and depth < _MAX_STEPS:
            self._known[tensor] = self._derive(tensor, depth + 1)
        return self._known.get(tensor)

    def _derive(self, tensor: str, depth: int) -> int | None:
        graph = self._graph
        node = graph.producer(tensor)
        recorded = node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else []
        if len(recorded) == 1 and not recorded[0].unknown_rank:
            return len(recorded[0].dim)
        if node.op in ("Placeholder", "Const"):
            is_const = node.op == "Const"
            shape = (
                sizes_of(node.attr["value"].tensor.shape) if is_const else shape_of(node, "shape")
            )
            return None if shape is None else len(shape)
        if not node.input:
            return None
        if node.op in ("Range", "Shape"):
            return 1
        if node.op.startswith("TensorArray"):
            rank = self.elements.get(graph.origin(node.input[0]).name)
            extra = {"TensorArrayReadV3": 0, "TensorArrayConcatV3": 0, "TensorArrayGatherV3": 1}
            if node.op not in extra or rank is None:
                return 0 if node.op == "TensorArraySizeV3" else None
            return rank + extra[node.op]
        listed = graph.integers(node.input[-1])
        if node.op == "Reshape":
            return None if listed is None else len(listed)
        first = self._rank(node.input[0], depth)
        if first is None or node.op in _AS_FIRST_INPUT:
            return first
        if node.op == "StridedSlice":
            added, dropped = (
                node.attr[f"{key}_axis_mask"].i.bit_count() for key in ("new", "shrink")
            )
            return int(first + added - dropped)
        if node.op in ("Gather", "GatherV2") and len(node.input) > 1:
            indices = self._rank(node.input[1], depth)
            return None if indices is None else first - 1 + indices
        if node.op in ("Pack", "ExpandDims"):
            return first + 1
        if node.op in _BROADCASTING and len(node.input) > 1:
            second = self._rank(node.input[1], depth)
            return None if second is None else max(first, second)
        if node.op in _REDUCING and listed is not None:
            return (
                first
                if "keep_dims" in node.attr and node.attr["keep_dims"].b
                else first - len(listed)
            )
        return None
