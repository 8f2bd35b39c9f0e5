"""Find faces, and then their landmarks, with the two models of a MediaPipe bundle.

python examples/face_landmarks.py face_landmarker.task photo.jpg
"""

import sys

import litemirror as lm

if len(sys.argv) != 3:
    sys.exit(__doc__)
bundle, photo = sys.argv[1:]

result = lm.Task(bundle).run(photo)
result.draw().save("landmarks.png")
for face in result.detections:
    points = face.result.keypoints  # They are in the whole photo's pixels.
    nose = points[1]
    print(f"{len(points)} landmarks, with the tip of the nose at {nose.x:.0f}, {nose.y:.0f}")
