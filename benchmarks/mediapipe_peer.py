"""MediaPipe Tasks' side of frames.py: mediapipe_peer.py KIND MODEL FRAME.npy.

For each count on its input, it prints the seconds that so many answers took.
"""

import sys
import timeit

import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision


def classifier(model):
    options = vision.ImageClassifierOptions(model, max_results=5)
    task = vision.ImageClassifier.create_from_options(options)
    return task, lambda image: task.classify(image).classifications[0].categories


def detector(model):
    task = vision.ObjectDetector.create_from_options(vision.ObjectDetectorOptions(model))
    return task, lambda image: task.detect(image).detections


def face(model):
    task = vision.FaceDetector.create_from_options(vision.FaceDetectorOptions(model))
    return task, lambda image: task.detect(image).detections


def landmarker(model):
    task = vision.FaceLandmarker.create_from_options(vision.FaceLandmarkerOptions(model))
    return task, lambda image: task.detect(image).face_landmarks


def segmenter(model):
    options = vision.ImageSegmenterOptions(
        model, output_confidence_masks=False, output_category_mask=True
    )
    task = vision.ImageSegmenter.create_from_options(options)
    return task, lambda image: task.segment(image).category_mask.numpy_view()


def main(kind, path, frame_file):
    makers = {
        maker.__name__: maker for maker in (classifier, detector, face, landmarker, segmenter)
    }
    task, answer = makers[kind](BaseOptions(model_asset_path=path))
    frame = np.load(frame_file)

    def from_the_frame():
        return answer(mp.Image(mp.ImageFormat.SRGB, frame))

    with task:
        assert len(from_the_frame())
        for count in sys.stdin:
            print(timeit.timeit(from_the_frame, number=int(count)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
