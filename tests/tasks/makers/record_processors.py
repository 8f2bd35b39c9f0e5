"""Record what the image processors of transformers make of two photos.

    python tests/tasks/makers/record_processors.py

It needs transformers and Pillow, and not litemirror. It writes transformers.npz beside itself: the
version, and every few pixels of each tensor, under a name that is the configuration as JSON.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

SIZES = (333, 251), (190, 301)
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
CLASSES = (
    "Beit Bit Blip CLIP ConvNext DeiT DPT EfficientNet Levit MobileNetV1 MobileNetV2 PoolFormer "
    "Segformer Siglip ViT"
)
CONFIGS = [
    *((name, {}) for name in CLASSES.split()),
    ("Beit", {"size": 72, "do_center_crop": True, "crop_size": 64, "resample": 2}),
    ("Bit", {"size": {"shortest_edge": 73}, "crop_size": {"height": 64, "width": 64}, **IMAGENET}),
    ("CLIP", {"size": 64, "crop_size": 64, "do_normalize": None}),
    ("ConvNext", {"size": 64}),
    ("ConvNext", {"size": {"shortest_edge": 64}, "crop_pct": 0.95, **IMAGENET}),
    ("DeiT", {"size": 73, "crop_size": 64, **IMAGENET}),
    ("DeiT", {"size": 64, "do_center_crop": False}),
    ("EfficientNet", {"size": 64, "resample": 0, **IMAGENET}),
    ("EfficientNet", {"size": 64, "include_top": False, **IMAGENET}),
    ("EfficientNet", {"size": 64, "rescale_offset": True, "rescale_factor": 1 / 127.5}),
    ("EfficientNet", {"size": 80, "do_center_crop": True, "crop_size": 64, "do_normalize": False}),
    ("Levit", {"size": 64, "crop_size": 64}),
    ("Levit", {"size": {"height": 80, "width": 80}, "crop_size": 64}),
    ("MobileViT", {"size": 72, "crop_size": 64, "resample": 2, "do_flip_channels": True}),
    (
        "MobileViT",
        {"size": 72, "crop_size": 64, "do_flip_channel_order": False, "do_normalize": True},
    ),
    ("PoolFormer", {"size": {"height": 64, "width": 64}, "crop_size": 64}),
    ("Segformer", {"size": 64, "do_center_crop": True, "crop_size": 32}),
    ("ViT", {"size": {"height": 48, "width": 64}, "do_normalize": False}),
    ("ViT", {"size": [48, 64], "do_rescale": False, "image_mean": 100, "image_std": 50}),
    ("ViT", {"size": 64, "crop_pct": 0.875, "do_flip_channel_order": True, "include_top": True}),
]


def photo(size):
    """Noise that is far from black and white, so that no filter clips it."""
    return Image.fromarray(np.random.RandomState(0).randint(64, 192, (*size[::-1], 3), np.uint8))


def sampled(tensor):
    """Eight rows and columns of a tensor of channels x height x width, with the first and last."""
    rows, columns = (np.linspace(0, side - 1, 8).astype(int) for side in tensor.shape[1:])
    return tensor[:, rows][:, :, columns]


def record():
    import transformers

    arrays = {}
    for name, settings in CONFIGS:
        config = json.dumps({"image_processor_type": f"{name}ImageProcessor", **settings})
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "preprocessor_config.json").write_text(config)
            processor = getattr(transformers, f"{name}ImageProcessorPil").from_pretrained(folder)
        tensors = [processor(photo(size))["pixel_values"][0] for size in SIZES]
        arrays[config] = np.float32([sampled(tensor) for tensor in tensors])
    target = Path(__file__).with_name("transformers")
    np.savez_compressed(target, version=transformers.__version__, **arrays)


if __name__ == "__main__":
    record()
