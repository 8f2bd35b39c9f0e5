"""Quantize a float model to int8, calibrated on the very tensors that the app will make.

pip install ai-edge-quantizer
python quantize.py resnet18.tflite calibration_photos/ resnet18_int8.tflite
"""

import sys
from pathlib import Path

from ai_edge_quantizer import quantizer, recipe

import litemirror as lm

source, photos, destination = sys.argv[1:]
model = lm.Model.load(source)
task, signature = lm.infer_task(model), model.signature()
(name,) = signature.inputs
samples = [{name: lm.load_input(photo, model, task=task)} for photo in Path(photos).iterdir()]

to_int8 = quantizer.Quantizer(source, recipe.static_wi8_ai8())
calibration = to_int8.calibrate({signature.key: samples})
to_int8.quantize(calibration).export_model(destination, overwrite=True)
