"""A model that finds a bright spot finds it where it is, however the photo reaches it."""

import numpy as np
import pytest
from numpy import float32, int32

import litemirror as lm
from models import ADD, DIV, MUL, RESHAPE
from task_models import task
from tflite_writer import Graph, model

SUM, CONCATENATION = 74, 2
WIDTH, HEIGHT = 56, 40


def spot_finder():
    """Outputs: the centre of brightness as x and y, a box around it, its class, its score, the
    count of boxes, and the picture itself."""
    graph = Graph()

    def apply(code, operands, shape, options=(0, None)):
        operands = [o if isinstance(o, int) else graph.constant("constant", o) for o in operands]
        result = graph.tensor(f"step{len(graph.tensors)}", "float32", shape)
        graph.operator(code, operands, [result], options)
        return result

    image = graph.tensor("image", "float32", (1, HEIGHT, WIDTH, 1))
    centres = float32(np.stack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), -1)[None] + 0.5)
    weighted = apply(MUL, [image, centres], centres.shape)
    moments = apply(SUM, [weighted, int32([1, 2])], (1, 2), (27, {}))
    total = apply(SUM, [image, int32([1, 2])], (1, 1), (27, {}))
    point = apply(RESHAPE, [apply(DIV, [moments, total], (1, 2)), int32([1, 1, 2])], (1, 1, 2))
    twice = apply(CONCATENATION, [point, point], (1, 1, 4), (10, {0: int32(2)}))
    box = apply(ADD, [twice, float32([-1, -1, 1, 1])], (1, 1, 4))
    rest = [apply(MUL, [total, float32([0])], (1, 1))]
    rest += [apply(ADD, [rest[0], float32([value])], (1, 1)) for value in (0.5, 1)]
    graph.inputs = [image]
    graph.outputs = [point, box, *rest, apply(MUL, [image, float32([1])], (1, HEIGHT, WIDTH, 1))]
    return model([graph])


FINDER = lm.Model.load(spot_finder())


def scene(random):
    """A source with a white square on black, and the square's centre in the upright photo."""
    width, height = random.integers(90, 140, 2).tolist()
    x, y = width // 2 + random.integers(-8, 9), height // 2 + random.integers(-8, 9)
    upright = np.zeros((height, width), np.uint8)
    upright[y - 7 : y + 7, x - 7 : x + 7] = 255
    rotation, mirrored = int(random.choice([0, 90, 180, 270])), bool(random.integers(2))
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, rotation // 90)
    rows, columns = stored.shape
    stride = columns + int(random.integers(0, 9))
    padded = np.pad(stored, [(0, 0), (0, stride - columns)], constant_values=255)
    turn = {"rotation": rotation, "mirrored": mirrored}
    if random.integers(2):
        chroma = bytes([128]) * ((rows + 1) // 2 * ((columns + 1) // 2))
        planes = padded.tobytes(), chroma, chroma
        source = lm.CameraFrame.yuv420(*planes, columns, rows, y_row_stride=stride, **turn)
    else:
        source = lm.CameraFrame.bgra(
            padded.repeat(4).tobytes(), columns, rows, row_stride=4 * stride, **turn
        )
    if random.integers(3):
        centre = random.uniform(-5, 5, 2) + (x, y)  # noqa: RUF005 (these are arrays)
        source = lm.Crop(source, *centre, *random.uniform(70, 110, 2), random.uniform(-180, 180))
    return source, (x, y), upright


@pytest.mark.parametrize("seed", range(40))
def test_points_boxes_and_masks_land_on_the_spot(seed):
    random = np.random.default_rng(seed)
    source, spot, upright = scene(random)
    resize = ["stretch", "crop", "pad"][seed % 3]
    recipe = {"resize": resize, "antialias": bool(seed % 2), "mean": 0, "std": 255}
    near = pytest.approx(spot, abs=0.7)

    points = task(
        FINDER, recipe, kind="keypoints", order="xy", units="pixels", presence_output=None
    )
    (point,) = points.run(source).keypoints
    assert (point.x, point.y) == near

    roles = {"output": 1, "classes_output": 2, "scores_output": 3, "count_output": 4}
    boxes = task(FINDER, recipe, kind="boxes", box_order=[0, 1, 2, 3], units="pixels", **roles)
    box = boxes.run(source).detections[0].box
    assert (box.x + box.width / 2, box.y + box.height / 2) == near

    mask = task(FINDER, recipe, kind="mask", output=5).run(source).mask
    assert mask.shape == upright.shape
    assert np.sum(mask & (upright > 0)) / np.sum(mask | (upright > 0)) > 0.6
