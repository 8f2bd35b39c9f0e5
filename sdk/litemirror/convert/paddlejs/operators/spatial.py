"""Operators over height and width: convolution, pooling and resizing."""

from __future__ import annotations

from typing import Any

from litemirror.convert.paddlejs.builder import Builder, Op, Value, operator
from litemirror_signatures.data_type import DataType

_MAX_ADAPTIVE_CELLS = 1024


def _window(op: Op) -> dict[str, Any]:
    """Strides and padding as ONNX attributes."""
    window: dict[str, Any] = {"strides": op.attrs.get("strides", [1, 1])}
    if min(window["strides"]) < 1:
        raise ValueError(f"its strides are {window['strides']}")
    algorithm = op.attrs.get("padding_algorithm", "EXPLICIT")
    if algorithm == "SAME":
        return window | {"auto_pad": "SAME_UPPER"}
    pads = [0, 0] if algorithm == "VALID" else op.attrs.get("paddings", [0, 0])
    return window | {"pads": pads * 2 if len(pads) == 2 else pads[0::2] + pads[1::2]}


def _convolve(graph: Builder, op: Op, op_type: str, x: Value, w: Value, **window: Any) -> Value:
    groups = op.attrs.get("groups") or 1
    taken = w.shape[1] * groups if op_type == "Conv" else w.shape[0]
    if (x.rank, w.rank) != (4, 4) or x.shape[1] != taken:
        raise ValueError(f"filters {w.shape} in {groups} groups do not fit the input {x.shape}")
    if "auto_pad" not in window:  # Paddle drops the dilation under SAME.
        window["dilations"] = op.attrs.get("dilations", [1, 1])
    result = graph.node(op_type, x, w, *op.inputs("Bias"), group=groups, **window)
    return graph.node("Relu", result) if op.attrs.get("fuse_relu") else result


@operator("conv2d", "depthwise_conv2d")
def conv2d(graph: Builder, op: Op) -> Value:
    return _convolve(graph, op, "Conv", op.input("Input"), op.input("Filter"), **_window(op))


@operator("conv2d_transpose")
def conv2d_transpose(graph: Builder, op: Op) -> Value:
    x, w, window = op.input("Input"), op.input("Filter"), _window(op)
    if "auto_pad" in window:
        raise ValueError("SAME padding is not supported here; give the paddings")
    extra = op.attrs.get("output_padding") or [0, 0]
    if sizes := op.attrs.get("output_size"):
        dilations, pads = op.attrs.get("dilations", [1, 1]), window["pads"]
        extra = [
            sizes[at]
            - (x.shape[at + 2] - 1) * window["strides"][at]
            - (dilations[at] * (w.shape[at + 2] - 1) + 1 - pads[at] - pads[at + 2])
            for at in (0, 1)
        ]
    return _convolve(graph, op, "ConvTranspose", x, w, output_padding=extra, **window)


@operator("pool2d")
def pool2d(graph: Builder, op: Op) -> Value:
    x, size = op.input(), op.attrs.get("ksize")
    kind = {"max": "Max", "avg": "Average"}[op.attrs["pooling_type"]]
    if op.attrs.get("global_pooling") or (op.attrs.get("adaptive") and size == [1, 1]):
        return graph.node(f"Global{kind}Pool", x)
    if op.attrs.get("adaptive"):
        return _adaptive_pool(
            graph, x, "ReduceMax" if kind == "Max" else "ReduceMean", op.attrs["ksize"]
        )
    window = _window(op)
    window["ceil_mode"] = int(op.attrs.get("ceil_mode", False))
    if kind == "Average":
        window["count_include_pad"] = int(not op.attrs.get("exclusive", True))
    result = graph.node(f"{kind}Pool", x, kernel_shape=op.attrs["ksize"], **window)
    for at, before in enumerate(window.get("pads", ())[:2]):
        if (result.shape[at + 2] - 1) * window["strides"][at] >= x.shape[at + 2] + before:
            raise ValueError("ceil_mode puts a window wholly outside the input, which is undefined")
    return result


def _adaptive_pool(graph: Builder, x: Value, reduction: str, cells: list[int]) -> Value:
    """Cells may overlap and differ in size, so each is reduced alone, one axis at a time."""
    if max(cells) > _MAX_ADAPTIVE_CELLS:
        raise ValueError(f"its size {cells} passes the limit of {_MAX_ADAPTIVE_CELLS}")
    for axis, count in zip((2, 3), cells, strict=True):
        size = x.shape[axis]
        bounds = [(at * size // count, -(-(at + 1) * size // count)) for at in range(count)]
        parts = [graph.node(reduction, graph.slice(x, axis, *cell), axes=[axis]) for cell in bounds]
        x = graph.node("Concat", *parts, axis=axis)
    return x


@operator("bilinear_interp", "bilinear_interp_v2", "nearest_interp", "nearest_interp_v2")
def interpolate(graph: Builder, op: Op) -> Value:
    x, corners = op.input(), op.attrs.get("align_corners", True)
    linear = op.type.startswith("bilinear")
    centres = (
        "pytorch_half_pixel" if linear and op.attrs.get("align_mode", 1) == 0 else "asymmetric"
    )
    how = {
        "mode": "linear" if linear else "nearest",
        "coordinate_transformation_mode": "align_corners" if corners else centres,
        "nearest_mode": "round_prefer_ceil" if corners else "floor",
    }
    scale = op.attrs.get("scale") or [0]
    scales = (scale * 2)[:2] if isinstance(scale, list) else [scale] * 2
    sizes = [op.attrs.get("out_h", -1), op.attrs.get("out_w", -1)]
    if min(scales) > 0:
        # Only _v2 steps by the scale itself; the others by the ratio of the rounded sizes.
        if all(s == int(s) for s in scales) or (op.type.endswith("_v2") and not corners):
            factors = graph.constant([1, 1, *scales], DataType.FLOAT32)
            return graph.node("Resize", x, None, factors, **how)
        sizes = [int(size * s) for size, s in zip(x.shape[2:], scales, strict=True)]
    return graph.node("Resize", x, None, None, graph.constant([*x.shape[:2], *sizes]), **how)
