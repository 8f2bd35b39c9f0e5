"""Prints what MediaPipe Tasks answers, as JSON. It runs in MediaPipe's own environment.

Its argument is a JSON list of jobs, each a kind of task, a model's path and a source.
"""

import hashlib
import json
import sys
import wave

import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, audio, text, vision
from mediapipe.tasks.python.components.containers import AudioData


def categories(found):
    return [[category.category_name, category.score] for category in found]


def photo(path):
    return mp.Image(mp.ImageFormat.SRGB, np.load(path))


def classify(model, source):
    options = vision.ImageClassifierOptions(model, max_results=3)
    with vision.ImageClassifier.create_from_options(options) as task:
        return categories(task.classify(photo(source)).classifications[0].categories)


def detect(model, source):
    with vision.ObjectDetector.create_from_options(vision.ObjectDetectorOptions(model)) as task:
        detections = task.detect(photo(source)).detections
    return [[*categories(found.categories)[0], vars(found.bounding_box)] for found in detections]


def segment(model, source):
    options = vision.ImageSegmenterOptions(model, output_category_mask=True)
    with vision.ImageSegmenter.create_from_options(options) as task:
        mask = task.segment(photo(source)).category_mask.numpy_view()
        return [task.labels, np.unique(mask).tolist(), hashlib.sha256(mask.tobytes()).hexdigest()]


def read(model, source):
    with text.TextClassifier.create_from_options(text.TextClassifierOptions(model)) as task:
        return categories(task.classify(source).classifications[0].categories)


def listen(model, source):
    with wave.open(source) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        clip = AudioData.create_from_array(samples.astype(np.float32) / 32768, file.getframerate())
    options = audio.AudioClassifierOptions(model, max_results=1)
    with audio.AudioClassifier.create_from_options(options) as task:
        return [categories(each.classifications[0].categories)[0] for each in task.classify(clip)]


def answer(kind, model, source):
    run = {"classes": classify, "boxes": detect, "mask": segment, "text": read, "sound": listen}
    try:
        return run[kind](BaseOptions(model_asset_path=model), source)
    except (RuntimeError, ValueError) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps([answer(*job) for job in json.loads(sys.argv[1])]))
