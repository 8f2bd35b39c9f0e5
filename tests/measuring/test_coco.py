"""Detectors on COCO files. The oracle is pycocotools' own summary of hand-computed boxes."""

import numpy as np
import pytest
from PIL import Image

import litemirror as lm
import models
from measured_models import fixed_yolo, write_coco

pytest.importorskip("pycocotools", reason="the coco extra is missing")
pytestmark = pytest.mark.filterwarnings("ignore::litemirror.AssumedInputWarning")

LABELS = ["dog", "traffic light"]
CATEGORIES = [{"id": 18, "name": "dog"}, {"id": 10, "name": "traffic light"}]
SIZES = [(40 + 8 * number, 100 - 4 * number) for number in range(12)]


def detections():
    """What ``models.detector`` finds in photos of these sizes."""
    for image, (w, h) in enumerate(SIZES):
        yield {"image_id": image, "category_id": 10, "bbox": [0, 0, w / 2, h / 2], "score": 0.9}
        yield {"image_id": image, "category_id": 18, "bbox": [w / 2, 0, w / 2, h], "score": 0.6}


def annotations():
    """Boxes near the detections. Some are crowds, and some are missing."""
    random = np.random.default_rng(0)
    found = []
    for number, detection in enumerate(detections(), start=1):
        bbox = (detection.pop("bbox") + random.uniform(0, 6, 4)).tolist()
        crowd, area = int(number % 5 == 0), bbox[2] * bbox[3]
        del detection["score"]
        found.append(detection | {"id": number, "bbox": bbox, "area": area, "iscrowd": crowd})
    return found[:-3]


def photos(folder, file_name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, size in enumerate(SIZES):
        Image.new("RGB", size).save(folder / f"{number}.png")
    return [
        {"id": number, "file_name": file_name.format(number), "width": w, "height": h}
        for number, (w, h) in enumerate(SIZES)
    ]


def evaluate(path, **keywords):
    return lm.evaluate(models.detector(), path, labels=LABELS, **keywords)


@pytest.fixture
def clean(tmp_path):
    return write_coco(
        tmp_path / "clean/a.json", photos(tmp_path / "clean"), annotations(), CATEGORIES
    )


def test_the_figures_are_those_of_pycocotools(clean, capsys):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    report = evaluate(clean)
    assert capsys.readouterr().out == ""
    truth = COCO(clean)
    truth.dataset["info"] = {}
    oracle = COCOeval(truth, truth.loadRes(list(detections())), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()
    assert 0.1 < oracle.stats[0] < oracle.stats[1] < 1
    assert report.mean_average_precision == pytest.approx(oracle.stats[0])
    assert report.mean_average_precision_50 == pytest.approx(oracle.stats[1])
    light, dog = oracle.eval["precision"][..., 0, -1].mean(axis=(0, 1))
    assert [c.average_precision for c in report.classes] == pytest.approx([dog, light])
    assert (report.count, report.accuracy) == (12, None)


@pytest.mark.parametrize(
    ("json_path", "folder", "file_name"),
    [
        ("a.json", "images", "{}.png"),
        ("a.json", "images", "images\\{}.png"),
        ("a.json", ".", "C:\\Users\\me\\photos\\{}.png"),
        ("result.json", "images", "/data/upload/1/{}.png"),
        ("annotations/instances_val2017.json", "val2017", "{}.png"),
        ("annotations/instances_default.json", "images/default", "{}.png"),
    ],
)
def test_where_tools_put_the_images(clean, tmp_path, json_path, folder, file_name):
    images = photos(tmp_path / "set" / folder, file_name)
    path = write_coco(tmp_path / "set" / json_path, images, annotations(), CATEGORIES)
    assert evaluate(path) == evaluate(tmp_path / "set") == evaluate(clean)


def test_images_of_one_name_in_two_folders(clean, tmp_path):
    images = photos(tmp_path / "set/val")
    photos(tmp_path / "set/train")
    path = write_coco(tmp_path / "set/boxes.json", images, annotations(), CATEGORIES)
    with pytest.raises(lm.FileError, match=r"could be .*train.* or .*val.*set images"):
        evaluate(path)
    assert evaluate(path, images=tmp_path / "set/val") == evaluate(clean)
    assert evaluate(path.rename(path.with_name("boxes_val.json"))) == evaluate(clean)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_tools_write_it(clean, encoding):
    images = [{"id": f"p{i['id']}", "file_name": i["file_name"]} for i in photos(clean.parent)]
    boxes = [
        {
            "id": 0,
            "image_id": f"p{box['image_id']}",
            "category_id": str(box["category_id"]),
            "bbox": list(map(str, box["bbox"])),
            **({"iscrowd": True} if box["iscrowd"] else {}),
        }
        for box in annotations()
    ]
    names = {0: "supercategory", 18: "Dog", 10: "traffic_light"}
    categories = [{"id": key, "name": name} for key, name in names.items()]
    path = write_coco(clean.with_name("b.json"), images, boxes, categories, encoding)
    assert evaluate(path) == evaluate(clean)


def test_categories_that_the_model_lacks_are_named_and_left_out(clean):
    extra = {"id": 99, "image_id": 0, "category_id": 3, "bbox": [0, 0, 9, 9]}
    categories = [*CATEGORIES, {"id": 3, "name": "dogs"}]
    path = write_coco(
        clean.with_name("b.json"), photos(clean.parent), [*annotations(), extra], categories
    )
    report = evaluate(path)
    assert report.classes == evaluate(clean).classes
    assert "1 of 3 categories match no label, and are left out: 'dogs'" in str(report)
    with pytest.raises(lm.FileError, match=r"no category.*nearest are 'dogs'"):
        lm.evaluate(models.detector(), clean, labels=["dogs", "cats"])
    with pytest.raises(lm.InvalidOptionError, match="set labels"):
        lm.evaluate(models.detector(), clean)


def test_a_missing_image_takes_its_boxes_with_it(clean):
    images = photos(clean.parent)
    without = evaluate(write_coco(clean.with_name("b.json"), images[1:], annotations(), CATEGORIES))
    (clean.parent / "0.png").unlink()
    Image.new("RGB", SIZES[1][::-1]).save(clean.parent / "turned.png")
    report = evaluate(clean)
    assert [failure.path for failure in report.failed] == [str(clean.parent / "0.png")]
    assert (report.count, report.classes) == (11, without.classes)

    (clean.parent / "turned.png").replace(clean.parent / "1.png")
    assert "1 image(s) were resized or turned" in evaluate(clean).notes[-1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ("[]", "it is no object"),
        ('{"images": []}', "'annotations' is missing"),
        ('{"images": 3, "annotations": [], "categories": []}', "COCO annotations"),
        ('{"images": [], "annotations": [], "categories": []}', "no annotated image"),
        ('{"images": [{"id": 1, "w": 1}, {"id": 1}]}', "more than one image"),
    ],
)
def test_a_file_that_is_not_coco(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(lm.FileError, match=f"a.json.*{cause}"):
        evaluate(tmp_path / "a.json")


def test_weak_boxes_count_unless_the_user_set_a_threshold(tmp_path):
    yolo = fixed_yolo([[0.25, 0.25, 0.5, 0.5, 0.01, 0]])
    Image.new("RGB", (100, 100)).save(tmp_path / "0.png")
    box = {"image_id": 0, "category_id": 18, "bbox": [0, 0, 50, 50]}
    path = write_coco(tmp_path / "a.json", [{"id": 0, "file_name": "0.png"}], [box], CATEGORIES)
    decoder = {"kind": "yolo", "labels": LABELS, "units": "shares"}

    for task in {"decoder": decoder}, lm.infer_task(yolo, {"decoder": decoder}):
        report = lm.evaluate(yolo, path, task)
        assert report.mean_average_precision == pytest.approx(1)
        assert "from a score of 0.001" in report.notes[0]
    report = lm.evaluate(yolo, path, {"decoder": decoder | {"min_score": 0.25}})
    assert report.mean_average_precision == 0
    assert "the task's min_score of 0.25" in report.notes[0]


def test_compare_gives_both_figures(clean):
    report = lm.compare(models.detector(), models.detector(), clean, labels=LABELS)
    expected = evaluate(clean).mean_average_precision
    assert (report.agreement, report.count) == (1, 12)
    assert report.reference.mean_average_precision == expected
    assert report.candidate.mean_average_precision == expected
