"""A preprocessor_config.json beside a model. Expected values are recorded from transformers."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import litemirror as lm
import models
from litemirror.tasks.origins import Origin
from support import saved
from tasks.makers.record_processors import SIZES, photo, sampled

with np.load(Path(__file__).parent / "makers/transformers.npz") as stored:
    RECORDED = {config: stored[config] for config in stored if config != "version"}


def beside(folder, config, model_config=None):
    (folder / "preprocessor_config.json").write_text(json.dumps(config))
    (folder / "config.json").write_text(json.dumps(model_config or {}))
    return saved(folder, models.identity("float32", (1, 3, -1, -1)))


@pytest.mark.parametrize("config", RECORDED)
def test_the_pixels_are_those_of_transformers(tmp_path, config):
    model = beside(tmp_path, json.loads(config))
    spec = lm.infer_task(model)
    assert (spec.origin("std", 0), spec.assumed) == (Origin.BESIDE, ())
    tensors = [sampled(lm.load_input(photo(size), model)[0]) for size in SIZES]
    assert_allclose(tensors[0], RECORDED[config][0], atol=1e-4)
    # Pillow resizes the height of a tall photo first, which moves a few values by one level.
    assert_allclose(tensors[1], RECORDED[config][1], atol=1.01 / min(spec.inputs[0].std))


@pytest.mark.parametrize(
    ("config", "model_config"),
    [
        ({"feature_extractor_type": "ConvNextFeatureExtractor"}, {"model_type": "vit"}),
        ({"image_processor_type": "ConvNextImageProcessorFast"}, None),
        ({}, {"model_type": "resnet"}),
    ],
)
def test_the_other_ways_to_name_the_class(tmp_path, config, model_config):
    model = beside(tmp_path, config | {"size": 64}, model_config)
    expected = RECORDED[json.dumps({"image_processor_type": "ConvNextImageProcessor", "size": 64})]
    assert lm.infer_task(model).assumed == ()
    assert_allclose(sampled(lm.load_input(photo(SIZES[0]), model)[0]), expected[0], atol=1e-4)


def test_without_a_class_it_is_a_guess(tmp_path):
    spec = lm.infer_task(beside(tmp_path, {"size": 64, "image_mean": 0.5, "image_std": 0.5}))
    assert spec.origin("std", 0).is_guess and spec.origin("resize", 0).is_guess
    assert "names no image_processor_type" in spec.assumed[0]


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("Donut", {"size": 64, "image_mean": 0.5, "image_std": 0.5}, "'DonutImageProcessor'"),
        ("ViT", {"auto_map": {"AutoImageProcessor": "own.ViTImageProcessor"}}, "not known"),
        ("MobileViT", {}, "pads the image"),
        ("CLIP", {"crop_size": {"height": 100, "width": 200}}, "without a square crop"),
        ("DeiT", {"crop_size": {"height": 100, "width": 200}}, "other proportions"),
        ("DPT", {"keep_aspect_ratio": True}, "keep_aspect_ratio"),
        ("ViT", {"size": {"shortest_edge": 64, "longest_edge": 99}}, "longest_edge"),
    ],
)
def test_what_is_not_known_settles_nothing(tmp_path, name, settings, cause):
    model = beside(tmp_path, {"image_processor_type": f"{name}ImageProcessor", **settings})
    with pytest.raises(lm.UnsettledTaskError, match=cause):
        lm.load_input(photo(SIZES[0]), model)
