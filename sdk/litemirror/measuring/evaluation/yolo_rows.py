"""The rows of YOLO's label files: boxes, boxes with keypoints, or polygons."""

import collections
from collections.abc import Sequence
from pathlib import Path

import attrs

from litemirror.inputs.files.folders import read_file

Row = tuple[float, ...]
"""A class and the values that follow it."""

_MAX_LABEL_BYTES = 16 << 20
_FARTHEST = 1.5
"""A rotated box may reach a little beyond its photo. Larger coordinates are pixels."""
_NEARLY_ALL = 0.9
_ROUNDING = 0.01
_OVERHANG = 0.15
"""How far a labelled box may stick out of its image."""
_TRACKED_BOX, _ORIENTED_BOX = 7, 9
"""The lengths of a box's row with a score and a track id, and of a row of four corners."""


def read_label_rows(file: Path) -> list[Row]:
    """A row that is repeated counts once, as it does for Ultralytics. It may raise ValueError."""
    try:
        text = read_file(file, _MAX_LABEL_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            rows.append(tuple(map(float, line.partition("#")[0].split())))
        except ValueError:
            raise ValueError(
                f"line {number}, {line[:60]!r}, is not numbers with spaces between them"
            ) from None
    return list(filter(None, dict.fromkeys(rows)))


@attrs.frozen
class RowFormat:
    """Rows of the ``box_lengths`` begin with a box. Without keypoints, others are polygons."""

    box_lengths: tuple[int, ...]
    keypoint_values: int = 0

    @classmethod
    def of(cls, rows: Sequence[Row], keypoint_values: int, has_polygons: bool) -> "RowFormat":
        """That of a whole set, since one row may fit several. It may raise ValueError.

        ``keypoint_values`` and ``has_polygons`` are what the data.yaml states.
        """
        if keypoint_values:
            length = 5 + keypoint_values
            return cls((5, 6, length, length + 1, length + 2), keypoint_values)
        long_rows = [row for row in rows if len(row) > 6]
        if has_polygons or not long_rows:
            return cls((5, 6))
        if _are_tracked_boxes(long_rows):
            return cls((5, 6, _TRACKED_BOX))
        lengths = collections.Counter(len(row) for row in long_rows if _may_have_keypoints(row))
        for length, count in lengths.most_common(1):
            if count >= _NEARLY_ALL * len(rows):
                raise ValueError(
                    f"its rows of {length} numbers may be boxes with keypoints, or polygons. For "
                    'keypoints, add their count and size, as in "kpt_shape: [17, 3]"; for '
                    'polygons, add "task: segment"'
                )
        return cls((5, 6))

    def bbox(self, row: Row) -> tuple[float, ...]:
        """The normalized x, y, width and height. It may raise ValueError."""
        if len(row) in self.box_lengths:
            _check_normalized(row[1:5])
            x, y, width, height = row[1:5]
            if min(width, height) < 0:
                raise ValueError("a box has a negative size")
            return x - width / 2, y - height / 2, width, height
        if self.keypoint_values:
            raise ValueError(
                f"a row has {len(row)} numbers, and kpt_shape needs {5 + self.keypoint_values}"
            )
        if len(row) < 7 or len(row) % 2 == 0:
            raise ValueError(f"a row of {len(row)} numbers is neither a box nor a polygon")
        _check_normalized(row[1:])
        xs, ys = row[1::2], row[2::2]
        return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _check_normalized(values: Sequence[float]) -> None:
    if not all(abs(value) <= _FARTHEST for value in values):
        raise ValueError("its coordinates are not normalized, from 0 to 1")


def _are_tracked_boxes(rows: Sequence[Row]) -> bool:
    """A triangle has as many numbers, but its last is seldom whole, and never over 1."""
    if not all(len(row) == _TRACKED_BOX and row[-1].is_integer() for row in rows):
        return False
    return len(rows) > 1 or rows[0][-1] > 1


def _may_have_keypoints(row: Row) -> bool:
    return _may_begin_with_a_box(row) and not _is_oriented_box(row)


def _may_begin_with_a_box(row: Row) -> bool:
    """Read as a centre and a size, the first two points of many polygons reach out of the image."""
    x, y, width, height = row[1:5]
    reach = max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2)
    return reach <= 0.5 + _OVERHANG


def _is_oriented_box(row: Row) -> bool:
    """Its diagonals have the same middle."""
    if len(row) != _ORIENTED_BOX:
        return False
    return all(abs(a - b + c - d) <= _ROUNDING for a, b, c, d in (row[1::2], row[2::2]))
