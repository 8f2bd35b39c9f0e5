"""Find a face, and then its landmarks, with the two models of a MediaPipe bundle.

python examples/face_landmarks.py face_landmarker.task photo.jpg
"""

import math
import sys

import litemirror as lm

if len(sys.argv) != 3:
    sys.exit(__doc__)
bundle, photo = sys.argv[1:]

# Neither model says what its outputs are. Naming the decoders spares litemirror a guess.
detector = lm.Task(f"{bundle}/face_detector.tflite", {"decoder": {"kind": "anchors"}})
mesh = lm.Task(f"{bundle}/face_landmarks_detector.tflite", {"decoder": {"kind": "keypoints"}})

faces = detector.run(photo).detections
if not faces:
    sys.exit("There is no face in the photo.")
box = faces[0].box
first_eye, second_eye = faces[0].keypoints[:2]

# The second model wants the box 1.5 times as large, and turned so that the eyes are level.
side = 1.5 * max(box.width, box.height)
angle = math.degrees(math.atan2(second_eye.y - first_eye.y, second_eye.x - first_eye.x))
face = lm.Crop(photo, box.x + box.width / 2, box.y + box.height / 2, side, side, angle)

result = mesh.run(face)  # Its points are in the whole photo's pixels.
result.draw().save("landmarks.png")
nose = result.keypoints[1]
print(f"{len(result.keypoints)} landmarks, with the tip of the nose at {nose.x:.0f}, {nose.y:.0f}")
