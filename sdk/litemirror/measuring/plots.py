"""The reports as pictures, drawn with matplotlib and without a window."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror._core.files import replacing
from litemirror._core.reports import printable
from litemirror_signatures.errors import FileError
from litemirror_signatures.extras import require

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from litemirror.measuring.comparison.layers import Layer
    from litemirror.measuring.evaluation.report import Evaluation
    from litemirror.measuring.profiling import Profile

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_BLUE, _RED, _GREY = "#2b6cb0", "#d9480f", "#868e96"
_MOST_ROWS = 25
_LONGEST_NAME = 24


def check_destination(path: str | os.PathLike[str]) -> None:
    """Raise now what drawing to ``path`` would raise after a long measurement."""
    require("matplotlib", '"litemirror[plot]"')
    name = os.fspath(path)
    if Path(name).suffix.lower() not in _SUFFIXES:
        endings = ", ".join(_SUFFIXES)
        raise FileError(f"cannot draw {name!r}: its name must end in one of {endings}", path=name)
    if not Path(name).parent.is_dir():
        raise FileError(f"cannot draw {name!r}: its folder does not exist", path=name)


def confusion_matrix(
    path: str | os.PathLike[str], matrix: NDArray[np.int64], report: Evaluation
) -> None:
    """Counts, shaded by their share of the true class. Of many classes, the most confused."""
    places = _most_confused(matrix)
    counts = matrix[np.ix_(places, places)]
    classes = [report.classes[place] for place in places]
    shares = counts / np.array([[max(figures.count, 1)] for figures in classes])
    names = [_short(figures.name) for figures in classes]
    title = f"Accuracy {report.accuracy:.1%} on {report.count} inputs"
    if len(places) < len(matrix):
        title += f"\nThe {len(places)} most confused of {len(matrix)} classes"
    side = 3.5 + 0.27 * len(places)
    with _figure(path, side + 1, side) as figure:
        axes = figure.subplots()
        cells = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            color = "white" if shares[row, column] > 0.5 else "black" if row == column else _RED
            axes.text(column, row, counts[row, column], c=color, ha="center", va="center", size=8)
        for place in range(len(names)):  # The right answers.
            axes.bar(place, 1, 1, place - 0.5, fill=False, edgecolor=_GREY)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="the model's answer", ylabel="true class", title=title)
        figure.colorbar(cells, label="share of the true class", shrink=0.7)


def average_precisions(path: str | os.PathLike[str], report: Evaluation) -> None:
    """A bar for each class of a detector, or for the weakest of many."""
    classes = sorted(report.classes, key=lambda c: c.average_precision or 0)[:_MOST_ROWS]
    title = f"mAP {report.mean_average_precision:.4f} on {report.count} images"
    if len(classes) < len(report.classes):
        title += f"\nThe weakest {len(classes)} of {len(report.classes)} classes"
    with _figure(path, 8, 1.8 + 0.25 * len(classes)) as figure:
        axes = figure.subplots()
        names = [f"{_short(figures.name)} ({figures.count})" for figures in classes]
        bars = _named_bars(axes, names, [figures.average_precision or 0 for figures in classes])
        axes.bar_label(bars, fmt="%.3f", padding=3)
        axes.set(xlabel="average precision", ylabel="class (boxes)", xlim=(0, 1.1), title=title)


def layer_noise(path: str | os.PathLike[str], layers: Sequence[Layer], worst: Layer | None) -> None:
    """The signal-to-noise ratio along the graph. Infinite ratios are marked at the edges."""
    finite = [layer.snr_db for layer in layers if math.isfinite(layer.snr_db)]
    low, high = min([0, *finite]) - 5, max([40, *finite]) + 10

    def height(layer: Layer) -> float:
        return min(max(layer.snr_db, low), high)

    with _figure(path, 10, 4.5) as figure:
        axes = figure.subplots()
        axes.plot([layer.index for layer in layers], list(map(height, layers)), ".-", color=_BLUE)
        if exact := [layer.index for layer in layers if layer.snr_db == math.inf]:
            axes.plot(exact, [high] * len(exact), "^", color=_GREY, label="no noise at all")
        if worst:
            label = f"falls most: operator {worst.index}, {_short(worst.operator, 40)}"
            axes.plot(worst.index, height(worst), "o", color=_RED, markersize=9, label=label)
            axes.vlines(worst.index, height(worst), min(height(worst) + worst.fall_db, high), _RED)
        if exact or worst:
            figure.legend(loc="outside lower center", ncols=2, frameon=False)
        axes.set(xlabel="the candidate's operator", ylabel="dB (higher is closer)")
        axes.set(ylim=(low - 2, high + 2), title="Signal-to-noise ratio by layer")
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.3)


def operator_times(path: str | os.PathLike[str], report: Profile) -> None:
    """A bar for each operator in the graph's order, and below it the totals by type."""
    types = report.types[:_MOST_ROWS]
    heights = (3.5, 0.8 + 0.22 * len(types))
    with _figure(path, 10, sum(heights)) as figure:
        top, bottom = (part.subplots() for part in figure.subfigures(2, height_ratios=heights))
        for delegated, color, label in (True, _BLUE, "XNNPACK"), (False, _RED, "TFLite's kernels"):
            shown = [operator for operator in report.operators if operator.delegated == delegated]
            if shown:
                heights_ms = [1000 * operator.seconds for operator in shown]
                top.bar([o.index for o in shown], heights_ms, color=color, label=label)
        if splitting := [operator.index for operator in report.operators if operator.splits]:
            marks = [0] * len(splitting)
            top.plot(splitting, marks, "k^", markersize=4, clip_on=False, label="splits partitions")
        top.set(xlabel="operator", ylabel="milliseconds")
        top.set_title(f"Time by operator: {1000 * report.seconds:.3g} ms in all")
        top.locator_params(axis="x", integer=True)
        top.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

        names = [f"{_short(total.name, 40)} x{total.count}" for total in types]
        bars = _named_bars(bottom, names, [1000 * total.seconds for total in types])
        bottom.bar_label(bars, [f"{total.share:.1%}" for total in types], padding=3)
        bottom.set(xlabel="milliseconds", title="By type")


@contextlib.contextmanager
def _figure(path: str | os.PathLike[str], width: float, height: float) -> Iterator[Any]:
    """A figure of that many inches, which is saved when the block ends."""
    check_destination(path)
    import matplotlib
    from matplotlib.figure import Figure

    # Labels are text, whatever dollar signs they hold.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure((width, height), dpi=120, layout="constrained")
        yield figure
        with replacing(path) as draft:
            figure.savefig(draft)


def _most_confused(matrix: NDArray[np.int64]) -> list[int]:
    """Every class if they fit, else those of the commonest mistakes, each beside its partner."""
    if len(matrix) <= _MOST_ROWS:
        return list(range(len(matrix)))
    mistakes = [(row, column) for row, column in np.argwhere(matrix).tolist() if row != column]
    mistakes.sort(key=lambda pair: -matrix[pair])
    involved = [place for pair in mistakes for place in pair]
    return list(dict.fromkeys([*involved, *range(len(matrix))]))[:_MOST_ROWS]


def _named_bars(axes: Any, names: Sequence[str], values: Sequence[float]) -> Any:
    bars = axes.barh(range(len(names)), values, color=_GREY)
    axes.set_yticks(range(len(names)), names)
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    return bars


def _short(name: str, limit: int = _LONGEST_NAME) -> str:
    return printable(name if len(name) <= limit else f"{name[: limit - 1]}…")
