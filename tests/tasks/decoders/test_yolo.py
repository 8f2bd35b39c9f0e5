import json

import numpy as np
import pytest
from numpy import float32, int32
from numpy.testing import assert_allclose, assert_array_equal

import litemirror as lm
from litemirror.tasks.decoders.geometry import suppress
from models import DEQUANTIZE, RESHAPE
from task_models import WIDE, corners, giving, overlap, task
from tflite_writer import Graph
from tflite_writer import model as build

CELLS = 8 * 8 + 4 * 4 + 2 * 2
NCHW = (1, 3, 64, 64)

# Centre, size and two class scores. The second is suppressed, and the last is too weak.
CANDIDATES = float32(
    [
        [0.25, 0.5, 0.25, 0.25, 0.875, 0.125],
        [0.25, 0.5, 0.25, 0.265625, 0.75, 0],
        [0.25, 0.5, 0.25, 0.25, 0, 0.625],
        [0.75, 0.5, 0.25, 0.25, 0.25, 0],
    ]
)
EXPECTED = [(0, 0.875, [16, 16, 48, 48]), (1, 0.625, [16, 16, 48, 48])]


def table(rows, count=CELLS):
    return np.pad(float32(rows), [(0, count - len(rows)), (0, 0)])[None]


def columns(rows):
    return np.ascontiguousarray(table(rows).transpose(0, 2, 1))


def found(result):
    return [(item.index, item.score, corners(item)) for item in result.detections]


def describing(**fields):
    return {"task": "detect", "names": {0: "cat", 1: "dog"}, **fields}


@pytest.mark.parametrize("image", [(1, 64, 64, 3), NCHW])
@pytest.mark.parametrize("unit", [1, 64], ids=["shares", "pixels"])
@pytest.mark.parametrize("arrange", [columns, table])
def test_v8_in_every_layout_and_unit(image, unit, arrange):
    model = giving(arrange(CANDIDATES * float32([unit] * 4 + [1, 1])), image=image)
    assert found(task(model).run(WIDE)) == EXPECTED


def test_quantized_candidates():
    steps = np.rint(columns(CANDIDATES) * 64 - 100).astype(np.int8)
    assert found(task(giving(steps, scale=(1 / 64, -100))).run(WIDE)) == EXPECTED


@pytest.mark.parametrize("min_score", [0, 0.75, 0.984375, 1])
@pytest.mark.parametrize("candidates_last", [False, True])
@pytest.mark.parametrize("settings", [{"keypoints": 1}, {"variant": "v5"}, {"variant": "obb"}])
def test_stored_scores_are_thresholded_as_their_real_values(settings, candidates_last, min_score):
    shape = (1, 9, CELLS) if candidates_last else (1, CELLS, 9)
    steps = np.random.default_rng(0).integers(-100, -35, shape, np.int8)
    layout = {"candidates_last": candidates_last, "units": "shares", "variant": "v8"}
    decoder = {"kind": "yolo", "min_score": min_score, **layout, **settings}
    models = giving(steps, scale=(1 / 64, -100)), giving((float32(steps) + 100) / 64)
    stored, real = (task(model, **decoder).run(WIDE) for model in models)
    assert stored.to_dict()["detections"] == real.to_dict()["detections"]
    assert real.detections or min_score > 0.75


def test_v5_multiplies_by_objectness():
    rows = np.insert(CANDIDATES, 4, [0.5, 0.5, 0.25, 1], axis=1)
    assert found(task(giving(table(rows, 3 * CELLS))).run(WIDE)) == [(0, 0.4375, EXPECTED[0][2])]


@pytest.mark.parametrize(("image", "unit"), [((1, 64, 64, 3), 1 / 64), (NCHW, 1)])
def test_end_to_end_rows_are_not_suppressed(image, unit):
    box = np.multiply([8, 24, 24, 40], unit)
    model = giving(table([[*box, 0.5, 1], [*box, 0.75, 1]], 300), image=image)
    assert found(task(model).run(WIDE)) == [(1, 0.75, EXPECTED[0][2]), (1, 0.5, EXPECTED[0][2])]


def test_a_batch_maps_each_item_to_its_own_photo():
    model = giving(np.concatenate([columns(CANDIDATES)] * 2), image=(2, 64, 64, 3))
    wide, tall = task(model).run([WIDE, WIDE.resize((32, 64))]).batch
    assert (found(wide), found(tall)[0][2]) == (EXPECTED, [0, 24, 8, 40])


@pytest.mark.parametrize("unit", [1, 64], ids=["shares", "pixels"])
def test_56_values_are_a_pose_unless_the_user_says_otherwise(unit):
    model = giving(columns([[0.25, 0.5, 0.25, 0.25, 0.875, *[0.25 * unit, 0.5 * unit, 0.5] * 17]]))
    assert "52 classes" in lm.infer_task(model).assumed[-1]
    (person,) = task(model).run(WIDE).detections
    assert person.keypoints == (lm.Keypoint(32, 32, None, 0.5),) * 17
    for settings in {"keypoints": 0}, {"labels": ["class"] * 52}:
        assert task(model, **settings).run(WIDE).detections[0].keypoints is None


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("prototypes_lead", [False, True])
def test_a_mask_is_the_weighted_prototypes_within_the_box(channels_first, prototypes_lead):
    prototypes = np.zeros((1, 16, 16, 32), float32)
    prototypes[:, :, :4, 0], prototypes[:, :, 4:, 0] = -1, 1
    if channels_first:
        prototypes = np.ascontiguousarray(prototypes.transpose(0, 3, 1, 2))
    outputs = [columns([[*CANDIDATES[0], -2, *[0] * 31]]), prototypes][:: 1 - 2 * prototypes_lead]
    model = giving(*outputs, image=NCHW if channels_first else (1, 64, 64, 3))
    (thing,) = task(model).run(WIDE).detections
    expected = np.zeros((64, 128), bool)
    expected[16:48, 16:32] = True
    assert_array_equal(thing.mask, expected)
    assert thing.to_dict()["mask_area"] == 32 * 16


@pytest.mark.parametrize(("name", "text"), [("metadata.json", json.dumps), ("temp_meta.txt", repr)])
def test_a_packed_description_leaves_nothing_to_guess(name, text):
    spec = lm.infer_task(giving(columns(CANDIDATES), files={name: text(describing())}))
    assert (spec.assumed, spec.decoder.labels) == ((), ("cat", "dog"))
    recipe = spec.inputs[0]
    assert (recipe.resize, recipe.pad_color, recipe.antialias) == ("pad", (114,) * 3, False)
    assert (recipe.mean, recipe.std) == ((0,), (255,))


def test_the_user_beats_the_family():
    recipe = task(giving(columns(CANDIDATES)), {"resize": "crop", "filter": "bicubic"}).spec.inputs[
        0
    ]
    assert (recipe.resize, recipe.filter) == ("crop", "bicubic")


def described(*outputs, **fields):
    return giving(*outputs, files={"metadata.json": json.dumps(describing(**fields))})


def test_a_task_that_no_decoder_reads_is_named():
    spec = lm.infer_task(described(columns(CANDIDATES), task="track"))
    assert (spec.decoder.kind, spec.inputs[0].resize) == ("raw", "pad")
    assert "the task 'track'" in spec.assumed[0]


def test_a_described_depth_model_is_padded():
    spec = lm.infer_task(described(np.ones((1, 64, 64, 1), float32), task="depth"))
    assert (spec.decoder.kind, spec.inputs[0].resize, spec.assumed) == ("depth", "pad", ())


def test_rt_detr_gives_centres_in_a_stretched_photo():
    model = described(table([[0.25, 0.5, 0.25, 0.5, 0.75, 1]] * 2, 300), head="RTDETRDecoder")
    assert found(lm.Task(model).run(WIDE)) == [(1, 0.75, [16, 16, 48, 48])] * 2


@pytest.mark.parametrize("fields", [{"end2end": True}, {"args": {"nms": True}}])
def test_the_description_tells_end_to_end_rows_from_as_many_cells(fields):
    model = described(table([[0.125, 0.375, 0.375, 0.625, 0.75, 1]]), **fields)
    assert found(lm.Task(model).run(WIDE)) == [(1, 0.75, EXPECTED[0][2])]


def test_an_old_description_has_its_boxes_in_pixels():
    model = described(columns(CANDIDATES * float32([64] * 4 + [1, 1])))
    assert found(lm.Task(model).run(WIDE)) == EXPECTED


@pytest.mark.parametrize("names", [["road"], ["ground", "road"]])
@pytest.mark.parametrize("form", ["logits", "classes"])
def test_a_semantic_mask_is_of_a_padded_photo(names, form):
    is_road = np.zeros((1, 64, 64), bool)
    is_road[:, 16:32] = True
    logits = np.stack([~is_road, is_road], -1)[..., -len(names) :] * float32(0.5) - float32(0.25)
    output = logits if form == "logits" else is_road.astype(np.int32)
    result = lm.Task(described(output, task="semantic", names=names)).run(WIDE)
    assert_array_equal(result.mask[:, 0], np.arange(64) < 32)


@pytest.mark.parametrize("last", [None, DEQUANTIZE])
def test_scores_on_the_scale_of_pixels_are_refused(last):
    steps = np.rint(columns(CANDIDATES * float32([64] * 4 + [1, 1])) / 1.3).astype(np.int8)
    graph = Graph()
    graph.inputs = [graph.tensor("image", "float32", (1, 64, 64, 3))]
    scale = {"scale": 1.3, "zero_point": 0}
    constants = [graph.constant("steps", steps, **scale), graph.constant("to", int32(steps.shape))]
    graph.outputs = [graph.tensor("out", "int8", steps.shape, **scale)]
    graph.operator(RESHAPE, constants, graph.outputs)
    if last:
        quantized, graph.outputs = graph.outputs, [graph.tensor("real", "float32", steps.shape)]
        graph.operator(last, quantized, graph.outputs)
    with pytest.raises(lm.SuspectOutputError, match=r"steps of 1\.3.*normalized boxes"):
        task(build([graph])).run(WIDE)


@pytest.mark.parametrize(
    "text",
    [
        "{'task': 'detect', 'names': __import__('os').mkdir('ran')}",
        "{'task': 'detect', 'names': {5: 'gap'}}",
        "{'task': 'detect', 'names': " + "[" * 100_000,
        "{'task': 'detect', 'names': '" + "x" * (1 << 20) + "'}",
    ],
    ids=["code", "gap", "deep", "large"],
)
def test_a_description_is_never_run_or_believed(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lm.ModelLoadError, match="packed description"):
        lm.infer_task(giving(columns(CANDIDATES), files={"temp_meta.txt": text}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(3))
def test_suppression_equals_the_textbook_loop(seed):
    random = np.random.default_rng(seed)
    starts = random.uniform(0, 20, (600, 2))
    boxes = np.hstack([starts, starts + random.uniform(10, 30, (600, 2))])
    classes, kept = random.integers(0, 3, 600).tolist(), []
    rows = boxes.tolist()
    for at, box in enumerate(rows):
        if all(classes[k] != classes[at] or overlap(rows[k], box) <= 0.5 for k in kept):
            kept.append(at)
    assert_allclose(suppress(boxes, np.array(classes), 0.5, 300), kept)
    assert suppress(boxes, np.array(classes), 0.5, 7) == kept[:7]
