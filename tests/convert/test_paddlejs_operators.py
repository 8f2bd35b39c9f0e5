"""Each lowered Paddle operator against NumPy."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import litemirror as lm
from litemirror.convert.paddlejs import lowering
from other_models import as_json, paddle_model, paddle_op

RANDOM = np.random.default_rng(0)


def random(*shape):
    return RANDOM.normal(0, 2, shape).astype(np.float32)


X, Y, CHANNELS, MATRIX = random(1, 4, 5, 6), random(1, 4, 5, 6), random(4), random(6, 3)
POSITIVE, PER_CHANNEL = np.abs(X) + 0.1, CHANNELS[:, None, None]
FILTERS, DEPTHWISE, TRANSPOSED, DENSE = (
    random(4, 2, 3, 2),
    random(4, 1, 3, 3),
    random(4, 2, 3, 3),
    random(120, 4),
)


def windows(x, size, strides=(1, 1), pads=(0, 0, 0, 0), dilations=(1, 1), fill=0.0):
    """Axes: batch, channel, output row, output column, row and column in the window."""
    padded = np.pad(x, [(0, 0), (0, 0), pads[:2], pads[2:]], constant_values=fill)
    reach = [(s - 1) * d + 1 for s, d in zip(size, dilations, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(padded, reach, (2, 3))
    return view[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]


def convolution(filters, groups, **window):
    parts = zip(
        np.split(windows(X, filters.shape[2:], **window), groups, 1),
        np.split(filters, groups),
        strict=True,
    )
    return np.concatenate([np.einsum("nchwij,ocij->nohw", *part) for part in parts], 1)


def transposed_convolution(extra):
    """Stride 2, padding 1."""
    result = np.zeros((1, 2, 12, 14))
    for row, column in itertools.product(range(5), range(6)):
        patch = np.einsum("c,coij->oij", X[0, :, row, column], TRANSPOSED)
        result[0, :, 2 * row : 2 * row + 3, 2 * column : 2 * column + 3] += patch
    return result[:, :, 1 : 10 + extra, 1 : 12 + extra]


def adaptive(reduce):
    rows, columns = [(0, 3), (2, 5)], [(0, 2), (1, 3), (3, 5), (4, 6)]
    cells = [[reduce(X[:, :, a:b, c:d], (2, 3)) for c, d in columns] for a, b in rows]
    return np.transpose(cells, (2, 3, 0, 1))


def resized(sizes, source, linear):
    """``source(positions, old size, new size)`` says where each new position reads."""
    result = X
    for axis, new in zip((2, 3), sizes, strict=True):
        old = result.shape[axis]
        at = np.clip(source(np.arange(new), old, new), 0, old - 1)
        low, high = (
            result.take(np.minimum(at.astype(int) + step, old - 1), axis) for step in (0, 1)
        )
        result = low + (high - low) * (at % 1 * linear).reshape([-1] + [1] * (3 - axis))
    return result


def corners(at, old, new):
    return at * (old - 1) / (new - 1)


def edges(at, old, new):
    return at * old / new


def softmax(axis):
    return np.exp(X) / np.exp(X).sum(axis, keepdims=True)


NORMS = {"Scale": CHANNELS, "Bias": -CHANNELS, "Mean": CHANNELS / 2, "Variance": CHANNELS**2}
NORMALIZED = (X - PER_CHANNEL / 2) / np.sqrt(PER_CHANNEL**2 + 0.1) * PER_CHANNEL - PER_CHANNEL
POOL = {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]}
POOLED = windows(X, (3, 3), (2, 2), (1, 1, 1, 1), fill=np.nan)
UP = {"strides": [2, 2], "paddings": [1, 1]}
VOLUME, PADS = X[None], {"paddings": [1, 2, 0, 1, 2, 0]}
WIDTHS = [(0, 0), (0, 0), (2, 0), (0, 1), (1, 2)]

# Type, inputs (the first is fed, the rest are weights), attributes, expected output or outputs.
CASES = [
    ("relu", {"X": X}, {}, np.maximum(X, 0)),
    ("sigmoid", {"X": X}, {}, 1 / (1 + np.exp(-X))),
    ("tanh", {"X": X}, {}, np.tanh(X)),
    ("sqrt", {"X": POSITIVE}, {}, np.sqrt(POSITIVE)),
    ("exp", {"X": X}, {}, np.exp(X)),
    ("relu6", {"X": X * 4}, {}, np.clip(X * 4, 0, 6)),
    ("relu6", {"X": X}, {"threshold": 1.0}, np.clip(X, 0, 1)),
    ("leaky_relu", {"X": X}, {"alpha": 0.3}, np.where(X > 0, X, 0.3 * X)),
    (
        "prelu",
        {"X": X, "Alpha": CHANNELS},
        {"mode": "channel"},
        np.where(X > 0, X, X * PER_CHANNEL),
    ),
    ("prelu", {"X": X, "Alpha": Y}, {"mode": "element"}, np.where(X > 0, X, X * Y)),
    ("prelu", {"X": X, "Alpha": [0.5]}, {"mode": "all"}, np.where(X > 0, X, X / 2)),
    ("hard_sigmoid", {"X": X}, {"slope": 0.3, "offset": 0.4}, np.clip(0.3 * X + 0.4, 0, 1)),
    (
        "hard_swish",
        {"X": X},
        {"offset": 2, "scale": 5, "threshold": 4},
        X * np.clip(X + 2, 0, 4) / 5,
    ),
    ("pow", {"X": X}, {"factor": 3}, X**3),
    ("scale", {"X": X}, {"scale": 2, "bias": 3}, X * 2 + 3),
    ("scale", {"X": X}, {"scale": 2, "bias": 3, "bias_after_scale": False}, (X + 3) * 2),
    ("dropout", {"X": X}, {"dropout_prob": 0.25}, X * 0.75),
    ("dropout", {"X": X}, {"dropout_implementation": "upscale_in_train"}, X),
    ("softmax", {"X": X}, {}, softmax(-1)),
    ("softmax", {"X": X}, {"axis": 1}, softmax(1)),
    ("batchnorm", {"X": X, **NORMS}, {"epsilon": 0.1}, NORMALIZED),
    ("batch_norm", {"X": X, **NORMS}, {"epsilon": 0.1}, NORMALIZED),
    ("elementwise_add", {"X": X, "Y": CHANNELS}, {"axis": 1}, X + PER_CHANNEL),
    ("elementwise_sub", {"Y": X, "X": CHANNELS}, {"axis": 1}, PER_CHANNEL - X),
    ("elementwise_mul", {"X": X, "Y": Y[0, 0]}, {"axis": -1}, X * Y[0, 0]),
    ("elementwise_div", {"X": X, "Y": POSITIVE}, {"axis": 0}, X / POSITIVE),
    ("elementwise_pow", {"X": POSITIVE, "Y": CHANNELS}, {"axis": 1}, POSITIVE**PER_CHANNEL),
    ("greater_than", {"X": X, "Y": Y}, {}, np.greater(X, Y)),
    ("where", {"X": X, "Y": Y, "Condition": (Y > 0) * 1.0}, {}, np.where(Y > 0, X, Y)),
    ("cast", {"X": X}, {"in_dtype": 5, "out_dtype": 2}, X.astype(np.int32)),
    ("matmul", {"X": X, "Y": MATRIX.T}, {"transpose_Y": True, "alpha": 0.5}, X @ MATRIX / 2),
    ("matmul_v2", {"X": X, "Y": Y}, {"trans_x": True}, X.swapaxes(2, 3) @ Y),
    ("mul", {"X": X, "Y": DENSE}, {}, X.reshape(1, -1) @ DENSE),
    (
        "mul",
        {"X": X, "Y": DENSE.reshape(5, 6, 4, 4)},
        {"x_num_col_dims": 2, "y_num_col_dims": 2},
        np.tensordot(X, DENSE.reshape(5, 6, 4, 4)),
    ),
    (
        "fc",
        {"Input": X, "W": DENSE, "Bias": CHANNELS},
        {"activation_type": "relu"},
        np.maximum(X.reshape(1, -1) @ DENSE + CHANNELS, 0),
    ),
    ("reduce_mean", {"X": X}, {"dim": [1, -1], "keep_dim": True}, X.mean((1, 3), keepdims=True)),
    ("reduce_sum", {"X": X}, {"dim": [2]}, X.sum(2)),
    ("reduce_sum", {"X": X}, {"dim": [2], "reduce_all": True}, X.sum()),
    ("arg_max", {"X": X}, {"axis": 1}, X.argmax(1)),
    (
        "arg_min",
        {"X": X},
        {"axis": -1, "keepdims": True, "dtype": 2},
        X.argmin(-1, keepdims=True).astype(np.int32),
    ),
    ("arg_max", {"X": X}, {"flatten": True}, X.argmax()),
    ("reshape", {"X": X}, {"shape": [0, -1, 3]}, X.reshape(1, -1, 3)),
    ("reshape2", {"X": X}, {"new_shape": [2, 2, 5, 6]}, X.reshape(2, 2, 5, 6)),
    ("flatten2", {"X": X}, {"axis": 2}, X.reshape(4, 30)),
    ("flatten_contiguous_range", {"X": X}, {"start_axis": 1, "stop_axis": -2}, X.reshape(1, 20, 6)),
    ("squeeze2", {"X": X[:, :, :1]}, {"axes": [1, -2]}, X[:, :, 0]),
    ("squeeze2", {"X": X[:, :, :1]}, {"axes": []}, X[0, :, 0]),
    ("unsqueeze2", {"X": X}, {"axes": [2, 0, -1]}, X[None, :, :, None, :, :, None]),
    ("transpose2", {"X": X}, {"axis": [0, 2, 3, 1]}, X.transpose(0, 2, 3, 1)),
    ("transpose2", {"X": X}, {"axis": [1, 2, 0]}, X.transpose(0, 2, 3, 1)),
    ("concat", {"X": X, "Y": Y}, {"axis": -2}, np.concatenate([X, Y], 2)),
    ("concat_mul", {"X": X, "Y": Y, "Z": -Y}, {"axis": 1}, np.concatenate([X, Y, -Y], 1)),
    ("stack", {"X": X, "Y": Y}, {"axis": -1}, np.stack([X, Y], -1)),
    ("split", {"X": X}, {"axis": 1, "num": 2, "sections": []}, np.split(X, 2, 1)),
    ("split", {"X": X}, {"axis": -1, "num": 0, "sections": [1, -1, 2]}, np.split(X, [1, 4], 3)),
    (
        "slice",
        {"Input": X},
        {"axes": [1, 3], "starts": [2, -4], "ends": [3, 99], "decrease_axis": [1]},
        X[:, 2, :, -4:],
    ),
    (
        "shuffle_channel",
        {"X": X.swapaxes(1, 3)},
        {"group": 2},
        X.swapaxes(1, 3)[:, [0, 3, 1, 4, 2, 5]],
    ),
    ("pad3d", {"X": VOLUME}, {**PADS, "value": 7}, np.pad(VOLUME, WIDTHS, constant_values=7)),
    ("pad3d", {"X": VOLUME}, {**PADS, "mode": "reflect"}, np.pad(VOLUME, WIDTHS, "reflect")),
    ("pad3d", {"X": VOLUME}, {**PADS, "mode": "replicate"}, np.pad(VOLUME, WIDTHS, "edge")),
    ("pad3d", {"X": VOLUME}, {**PADS, "mode": "circular"}, np.pad(VOLUME, WIDTHS, "wrap")),
    (
        "fill_constant_batch_size_like",
        {"Input": X},
        {"shape": [2, -1], "input_dim_idx": 1, "output_dim_idx": 1, "value": 1.5},
        np.full((2, 4), 1.5),
    ),
    (
        "conv2d",
        {"Input": X, "Filter": FILTERS},
        {"groups": 2, "strides": [2, 1], "paddings": [1, 2, 0, 1], "dilations": [1, 2]},
        convolution(FILTERS, 2, strides=(2, 1), pads=(1, 2, 0, 1), dilations=(1, 2)),
    ),
    (
        "conv2d",
        {"Input": X, "Filter": FILTERS, "Bias": CHANNELS},
        {"groups": 2, "padding_algorithm": "SAME", "fuse_relu": True},
        np.maximum(convolution(FILTERS, 2, pads=(1, 1, 0, 1)) + PER_CHANNEL, 0),
    ),
    (
        "depthwise_conv2d",
        {"Input": X, "Filter": DEPTHWISE},
        {"groups": 4, "paddings": [1, 0]},
        convolution(DEPTHWISE, 4, pads=(1, 1, 0, 0)),
    ),
    ("conv2d_transpose", {"Input": X, "Filter": TRANSPOSED}, UP, transposed_convolution(0)),
    (
        "conv2d_transpose",
        {"Input": X, "Filter": TRANSPOSED},
        {**UP, "output_padding": [1, 1]},
        transposed_convolution(1),
    ),
    (
        "conv2d_transpose",
        {"Input": X, "Filter": TRANSPOSED},
        {**UP, "output_size": [10, 12]},
        transposed_convolution(1),
    ),
    ("pool2d", {"X": X}, {**POOL, "pooling_type": "max"}, np.nanmax(POOLED, (4, 5))),
    ("pool2d", {"X": X}, {**POOL, "pooling_type": "avg"}, np.nanmean(POOLED, (4, 5))),
    (
        "pool2d",
        {"X": X},
        {**POOL, "pooling_type": "avg", "exclusive": False},
        np.nansum(POOLED, (4, 5)) / 9,
    ),
    (
        "pool2d",
        {"X": X},
        {"pooling_type": "avg", "ksize": [2, 2], "strides": [2, 2], "ceil_mode": True},
        np.nanmean(windows(X, (2, 2), (2, 2), (0, 1, 0, 0), fill=np.nan), (4, 5)),
    ),
    (
        "pool2d",
        {"X": X},
        {**POOL, "pooling_type": "max", "global_pooling": True},
        X.max((2, 3), keepdims=True),
    ),
    (
        "pool2d",
        {"X": X},
        {"pooling_type": "avg", "adaptive": True, "ksize": [2, 4]},
        adaptive(np.mean),
    ),
    (
        "pool2d",
        {"X": X},
        {"pooling_type": "max", "adaptive": True, "ksize": [2, 4]},
        adaptive(np.max),
    ),
    (
        "bilinear_interp",
        {"X": X},
        {"out_h": 7, "out_w": 4, "scale": 0.0},
        resized((7, 4), corners, 1),
    ),
    (
        "bilinear_interp",
        {"X": X},
        {"scale": 1.5, "align_corners": False, "align_mode": 1},
        resized((7, 9), edges, 1),
    ),
    (
        "bilinear_interp_v2",
        {"X": X},
        {"scale": [1.5, 1.5], "align_corners": False, "align_mode": 0},
        resized((7, 9), lambda at, *_: (at + 0.5) / 1.5 - 0.5, 1),
    ),
    (
        "bilinear_interp_v2",
        {"X": X},
        {"out_h": 1, "out_w": 1, "align_corners": False, "align_mode": 0},
        X[:, :, :1, :1],
    ),
    (
        "nearest_interp",
        {"X": X},
        {"out_h": 9, "out_w": 8},
        resized((9, 8), lambda *a: corners(*a) + 0.5, 0),
    ),
    (
        "nearest_interp_v2",
        {"X": X},
        {"scale": [2.0, 3.0], "align_corners": False},
        X.repeat(2, 2).repeat(3, 3),
    ),
]


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes", "expected"), CASES, ids=[c[0] for c in CASES]
)
def test_an_operator(kind, inputs, attributes, expected):
    (fed, x), *weights = inputs.items()
    expected = expected if isinstance(expected, list) else [np.asarray(expected)]
    names = " ".join(f"y{at}" for at in range(len(expected)))
    op = paddle_op(kind, {slot: slot for slot in inputs}, names, **attributes)
    interpreter = lm.Interpreter(as_json(paddle_model([op], {fed: x.shape}, dict(weights), names)))
    for spec, got, wanted in zip(
        interpreter.model.outputs, interpreter.run(x), expected, strict=True
    ):
        assert got.shape == spec.shape == wanted.shape
        assert got.dtype == (np.float32 if wanted.dtype.kind == "f" else wanted.dtype)
        assert_allclose(got.astype(float), wanted.astype(float), rtol=1e-4, atol=1e-4)


def test_every_registered_operator_has_a_case():
    assert set(lowering.OPERATORS) == {case[0] for case in CASES}
