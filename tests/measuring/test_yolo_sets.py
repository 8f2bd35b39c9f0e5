"""Detectors on data.yaml. The oracle is pycocotools' summary of the same boxes in pixels."""

import numpy as np
import pytest
from PIL import ExifTags, Image

import litemirror as lm
import models
from measured_models import write_coco
from measuring.test_coco import CATEGORIES, LABELS, SIZES, annotations, detections, evaluate
from support import DIGITS, cli, cli_json, saved

pytestmark = pytest.mark.filterwarnings("ignore::litemirror.AssumedInputWarning")

NAMES = "names: ['traffic light', 'dog']\n"
"""In another order than the model's."""
INDICES = {10: 0, 18: 1}
ROBOFLOW = f"""train: ../train/images
val: ../valid/images
test: ../test/images

nc: 2
{NAMES}
roboflow:
  workspace: pets
  url: https://universe.roboflow.com/pets/pets/dataset/1
"""
ULTRALYTICS = """# A data set
path: ../datasets/pets # dataset root dir
train: images/train
val: images/val
test: # test images (optional)
names:
  0: traffic light
  1: dog
download: |
  raise SystemExit("never run")
"""


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    images = [{"id": number} for number in range(len(SIZES))]
    boxes = [box | {"iscrowd": 0} for box in annotations()]
    truth = COCO(write_coco(tmp_path_factory.mktemp("c") / "a.json", images, boxes, CATEGORIES))
    truth.dataset["info"] = {}
    oracle = COCOeval(truth, truth.loadRes(list(detections())), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()
    assert 0.1 < oracle.stats[0] < 1
    return pytest.approx(oracle.stats[0])


def box(left, top, right, bottom):
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def polygon(left, top, right, bottom):
    return left, top, right, top, right, bottom, (left + right) / 2, bottom, left, top


def write_set(root, images="valid/images", labels="valid/labels", row=box, indices=INDICES):
    """The last photo has no box, and no label file."""
    for folder in images, labels:
        (root / folder).mkdir(parents=True, exist_ok=True)
    for number, size in enumerate(SIZES):
        Image.new("RGB", size).save(root / images / f"{number:02}_png.rf.1a.png")
    for found in annotations():
        x, y, width, height = found["bbox"] / np.tile(SIZES[found["image_id"]], 2)
        values = indices[found["category_id"]], *row(x, y, x + width, y + height)
        with (root / labels / f"{found['image_id']:02}_png.rf.1a.txt").open("a") as file:
            print(*values, file=file)


def scored(root, text=ROBOFLOW, **keywords):
    (root / "data.yaml").write_text(text, "utf-8")
    return evaluate(root / "data.yaml", **keywords)


@pytest.mark.parametrize(
    ("text", "images", "labels"),
    [
        (ROBOFLOW, "valid/images", "valid/labels"),
        (ULTRALYTICS, "images/val", "labels/val"),
        (ULTRALYTICS, "../datasets/pets/images/val", "../datasets/pets/labels/val"),
        (ULTRALYTICS, "datasets/pets/images/val/deep", "datasets/pets/labels/val/deep"),
        (NAMES + "val: /content/Pets-1/valid/images", "valid/images", "valid/labels"),
        (NAMES + r"val: C:\Users\me\valid\images", "valid/images", "valid/labels"),
        ("\ufeff" + NAMES + "path: .\r\nvalidation: [valid]\r\n", "valid", "valid"),
        (NAMES + "val: images", "images", "labels"),
    ],
    ids=range(8),
)
def test_layouts_as_they_are_exported(tmp_path, expected, text, images, labels):
    root = tmp_path / "images" / "set"
    root.mkdir(parents=True)
    write_set(root, images, labels)
    (root / images / "README.txt").write_text("not a photo")
    report = scored(root, text)
    assert (report.count, report.mean_average_precision, report.failed) == (12, expected, ())
    assert "1 image(s) have no label file" in report.notes[1]
    assert evaluate(root).mean_average_precision == expected


@pytest.mark.parametrize(
    ("row", "more"),
    [
        (polygon, ""),
        (lambda *sides: (*box(*sides), 0.9), ""),
        (lambda *sides: (*box(*sides), 0.1, 0.1, 0.9, 0.9), "kpt_shape: [2, 2]"),
    ],
    ids=["polygons", "scores", "keypoints"],
)
def test_other_rows_count_by_their_boxes(tmp_path, expected, row, more):
    write_set(tmp_path, row=row)
    for file in (tmp_path / "valid/labels").iterdir():
        file.write_text(f"\ufeff{file.read_text()}\n{file.read_text()}", "utf-8", newline="\r\n")
    assert scored(tmp_path, ROBOFLOW + more).mean_average_precision == expected


def test_a_list_of_images_as_cvat_writes_it(tmp_path, expected):
    write_set(tmp_path, "images/train", "labels/train")
    names = sorted(path.name for path in (tmp_path / "images/train").iterdir())
    listed = [f"data/images/train/{name}" for name in names[:6]]
    listed += [f"./images/train/{name}" for name in (*names[6:], "gone.png")]
    (tmp_path / "train.txt").write_text("\n".join(listed))
    report = scored(tmp_path, NAMES + "path: .\ntrain: train.txt")
    assert (report.mean_average_precision, len(report.failed)) == (expected, 1)
    assert "scored those of 'train'" in report.notes[1]


def test_the_split_beside_the_file_comes_first_and_images_names_another(tmp_path, expected):
    write_set(tmp_path / "set")
    write_set(tmp_path, indices={10: 1, 18: 0})
    assert scored(tmp_path / "set").mean_average_precision == expected
    assert scored(tmp_path / "set", images=tmp_path / "valid/images").mean_average_precision == 0


def test_boxes_are_in_the_upright_photo(tmp_path, expected):
    write_set(tmp_path)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for path in (tmp_path / "valid/images").iterdir():
        Image.open(path).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    assert scored(tmp_path).mean_average_precision == expected


def test_without_names_on_one_side_the_indices_count(tmp_path, expected):
    write_set(tmp_path, indices={18: 0, 10: 1})
    assert scored(tmp_path, "val: valid/images\nnc: 2").mean_average_precision == expected
    (tmp_path / "data.yaml").write_text("val: valid/images\nnames: [no, 007]")
    for labels in None, tmp_path / "data.yaml":
        report = lm.evaluate(models.detector(), tmp_path / "data.yaml", labels=labels)
        assert report.mean_average_precision == expected
        assert [found.label for found in report.classes] == ["no", "007"]
        assert any("in their order" in note for note in report.notes) is (labels is None)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("2 0.5 0.5 0.1 0.1", "class 2 is not among the 2"),
        ("0 20 20 10 10", "not normalized"),
        ("0 0.5 0.5 nan 0.1", "not normalized"),
        ("0 0.5 0.5", "a row of 3 numbers"),
        ("dog 0.5 0.5 0.1 0.1", "'dog'"),
    ],
)
def test_a_bad_label_file_is_named(tmp_path, line, words):
    write_set(tmp_path)
    first, *others = sorted((tmp_path / "valid/labels").iterdir())
    first.write_text(line)
    report = scored(tmp_path)
    assert report.count == 11
    assert first.name in report.notes[-1] and words in report.notes[-1]
    for file in others:
        file.write_text(line)
    with pytest.raises(lm.FileError, match=words):
        scored(tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (NAMES + "val: elsewhere/images", "no images.*'elsewhere/images'; set images"),
        (NAMES + "val: [valid/images, gone]", "only some of"),
        (NAMES + "val: bare", "no .txt file of its name"),
        (NAMES, 'a key "val"'),
        ("- a list", "no keys"),
        ("val: [", "as a data set"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("val: valid/images\nnames: [cat, cow]", "matches a label"),
    ],
    ids=range(8),
)
def test_a_set_that_cannot_be_used_is_refused(tmp_path, text, words):
    write_set(tmp_path)
    write_set(tmp_path, "bare", "unknown")
    write_set(tmp_path, "images", "labels")
    with pytest.raises(lm.FileError, match=words):
        scored(tmp_path, text)


def test_compare_and_search_take_it_too(tmp_path, expected):
    write_set(tmp_path)
    scored(tmp_path)
    model, data = models.detector(), tmp_path / "data.yaml"
    comparison = lm.compare(model, model, data, labels=LABELS)
    assert comparison.candidate.mean_average_precision == expected
    best = lm.search_task(model, data, labels=LABELS).trials[0]
    shuffled = pytest.approx(expected.expected, abs=0.05)  # All scores tie, so the order counts.
    assert (best.count, best.mean_average_precision) == (12, shuffled)


def test_min_accuracy_sets_the_exit_status(tmp_path, expected):
    write_set(tmp_path, indices={18: 0, 10: 1})
    (tmp_path / "data.yaml").write_text("val: valid/images\nnc: 2")
    detector = "evaluate", saved(tmp_path, models.detector()), tmp_path, "--min-accuracy"
    assert cli_json(*detector, expected.expected - 0.001)["ok"]
    assert "FAILED: the least mAP" in cli(*detector, expected.expected + 0.001, status=1).stdout
    classifier = "evaluate", DIGITS, "example:digits", "--min-accuracy"
    assert "ok: the least accuracy allowed is 98.5%" in cli(*classifier, 0.985).stdout
    assert not cli_json(*classifier, 0.99, status=1)["ok"]
    with pytest.raises(lm.InvalidOptionError, match="from 0 to 1"):
        lm.evaluate(DIGITS, tmp_path, min_accuracy=95)
