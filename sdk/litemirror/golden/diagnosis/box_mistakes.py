"""Boxes and points that have the right scores in the wrong places."""

from collections.abc import Iterator, Sequence

import numpy as np

from litemirror._common.findings import Finding
from litemirror.inputs.image.placement import Placement
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.detection_gaps import box_points, shared_gaps
from litemirror.tasks.answers.keypoints import Keypoint
from litemirror.tasks.answers.shared_errors import Points, from_square
from litemirror.tasks.result import Result

_MAX_BOXES = 10
_NEAR = 0.04
"""The mean error of a match, as a fraction of how far the places lie apart."""


def misplaced_boxes(
    expected: Result, written: Sequence[Detection], score_tolerance: float
) -> Finding | None:
    pairs = list(_by_score(expected.detections or (), written, score_tolerance))
    if not pairs:
        return None
    ours, theirs = (np.array([box_points(pair[side]) for pair in pairs]) for side in (0, 1))
    placement = expected.placement
    in_tensor = placement.to_tensor(ours) / placement.tensor_size
    formats = list(_formats(ours))  # An app may misread a box before it maps it, or after.
    for words, wrong in _formats(in_tensor):
        formats.append((words, placement.to_photo(wrong * placement.tensor_size)))
    formats += [(words, boxes.clip(0, placement.photo_size)) for words, boxes in formats]
    mappings = [(words, np.sort(boxes, axis=1)) for words, boxes in _mappings(ours, placement)]
    found = _nearest(ours, theirs, {"box_format": formats, "box_mapping": mappings})
    shared = (gap.words for gap in shared_gaps(pairs, placement))
    return found or next(map(mapping_finding, shared), None)


def misplaced_points(expected: Result, written: Sequence[Keypoint]) -> Finding | None:
    if not written or len(written) != len(expected.keypoints or ()):
        return None
    ours, theirs = (
        np.array([(p.x, p.y) for p in own or ()]) for own in (expected.keypoints, written)
    )
    placement = expected.placement
    swapped = (placement.to_tensor(ours) / placement.tensor_size)[:, ::-1] * placement.tensor_size
    words = "The app takes each point's y for its x. See the order that the task's decoder has."
    layouts = [(words, placement.to_photo(swapped)), (words, ours[:, ::-1])]
    mappings = list(_mappings(ours, placement))
    return _nearest(ours, theirs, {"output_layout": layouts, "box_mapping": mappings})


def mapping_finding(words: str) -> Finding:
    """For an error that all boxes or points share, which the words describe."""
    advice = "No noise does that: crop, resize and map back exactly as the task does."
    return Finding("box_mapping", f"{words[0].upper()}{words[1:]}. {advice}")


def _by_score(
    expected: Sequence[Detection], written: Sequence[Detection], tolerance: float
) -> Iterator[tuple[Detection, Detection]]:
    """The best detections, each with the app's of its class whose score is nearest."""
    left = list(written)
    for ours in expected[:_MAX_BOXES]:
        alike = [found for found in left if found.index == ours.index]
        theirs = min(alike, key=lambda found: abs(found.score - ours.score), default=None)
        if theirs and abs(theirs.score - ours.score) <= tolerance:
            left = [found for found in left if found is not theirs]
            yield ours, theirs


def _formats(boxes: Points) -> Iterator[tuple[str, Points]]:
    start, end = boxes[:, 0], boxes[:, 1]
    centre, size = (start + end) / 2, end - start
    for words, first, second in (
        ("takes y for x. TensorFlow's boxes begin with top", start[:, ::-1], end[:, ::-1]),
        ("takes the far corner for the size", start, start + end),
        ("takes the size for the far corner", start, size),
        ("takes the centre for the top left corner", centre, centre + size),
        ("takes the centre and the size for two corners", centre, size),
        ("takes the top left corner for the centre", start - size / 2, centre),
        ("takes two corners for the centre and the size", start - end / 2, start + end / 2),
    ):
        yield f"The app {words}.", np.stack([first, second], axis=1)


def _mappings(points: Points, placement: Placement) -> Iterator[tuple[str, Points]]:
    photo, in_tensor = np.array(placement.photo_size), placement.to_tensor(points)
    normalized = in_tensor / placement.tensor_size
    to_photo = "Map it to the upright photo's pixels"
    yield f"The answer is in the input tensor's pixels. {to_photo}.", in_tensor
    yield f"The answer is in normalized coordinates. {to_photo}.", normalized
    yield f"The answer is in normalized coordinates. {to_photo}.", points / photo
    yield "The padding or the crop is not undone before scaling to the photo.", normalized * photo
    scale = np.hypot(*placement.matrix[:, :2])
    yield "The answer is scaled to the photo, but the padding's offset stays.", in_tensor * scale
    yield "The answer is scaled by the height for the width.", points / photo * photo[::-1]
    square = from_square(points, placement)
    yield "The app feeds the centre square, and maps the answer to the whole photo.", square
    x, y = np.moveaxis(points, -1, 0)
    width, height = photo
    for words, turned in (
        ("mirrored", (width - x, y)),
        ("flipped", (x, height - y)),
        ("rotated by 90 degrees", (height - y, x)),
        ("rotated by 180 degrees", (width - x, height - y)),
        ("rotated by 270 degrees", (y, width - x)),
    ):
        yield f"The answer is {words}. {to_photo}.", np.stack(turned, axis=-1)


def _nearest(
    ours: Points, theirs: Points, mistakes: dict[str, list[tuple[str, Points]]]
) -> Finding | None:
    """The mistake that gives the app's places, if those are not the right ones."""
    spread = np.ptp(theirs.reshape(-1, 2), axis=0).max()

    def error(points: Points) -> float:
        """Boxes whose scores all but tie may have been paired wrongly, so most must match."""
        return float(np.median(np.abs(points - theirs).reshape(len(theirs), -1).mean(axis=1)))

    if error(ours) <= _NEAR * spread / 2:
        return None
    errors = [
        (error(points), cause, words) for cause in mistakes for words, points in mistakes[cause]
    ]
    least, cause, words = min(errors, key=lambda found: found[0])
    if least <= min(_NEAR * spread, error(ours) / 3):
        return Finding(cause, words)
    return None
