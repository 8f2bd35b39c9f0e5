"""The drawing of audio: its spectrogram, and under it the answers of its windows."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from litemirror.inputs.audio.features.computing import compute
from litemirror.inputs.audio.features.filters import mel_edges
from litemirror.inputs.audio.features.settings import Features
from litemirror.inputs.audio.features.styles import resolved
from litemirror.inputs.audio.recipe import SoundRecipe
from litemirror.inputs.audio.samples import open_sound
from litemirror.inputs.audio.windows import cut_windows
from litemirror.inputs.recipe import Recipe
from litemirror.tasks.answers.canvas import Color, palette
from litemirror.tasks.answers.classes import Category, drawn_name
from litemirror.tasks.feeds import Feed
from litemirror.tasks.result import Result

_WIDTH, _HEIGHT, _LANE = 1000, 256, 26
_LEFT, _MARGIN = 150, 14
_TEXT_SIZE = 14
_BANDS, _DECIBELS = 96, 80
_MAX_LANES = 10
_KEPT_CLASSES = 5
_HEAT = [(0, 0, 10), (70, 20, 110), (190, 55, 85), (250, 145, 20), (255, 255, 190)]


class Timeline:
    """Collects the audio's results. Each class that wins a window gets a lane with its scores."""

    def __init__(self, sound: Any) -> None:
        self._sound = sound
        self._applied: Recipe | None = None
        self._windows: list[tuple[float, list[Category]]] = []

    def add(self, feed: Feed, result: Result) -> None:
        (window,) = feed.prepared.values()
        self._applied = window.recipe
        self._windows.append((result.start or 0, list((result.classes or ())[:_KEPT_CLASSES])))

    def draw(self) -> Image.Image:
        """The audio is read again, at the model's rate and in constant memory."""
        applied = SoundRecipe.first_of(self._applied)
        assert applied and applied.sample_rate and applied.frames
        rate = applied.sample_rate
        n_fft = 1 << math.ceil(math.log2(rate * 0.025))
        settings = {"style": "librosa", "n_fft": n_fft, "hop_length": n_fft // 2, "n_mels": _BANDS}
        features = resolved(settings | {"padding": "none", "pool": "max"}, rate)
        powers, seconds = _columns(self._sound, features, rate)
        lanes = self._lanes()
        size = _LEFT + _WIDTH + 2 * _MARGIN, _HEIGHT + _LANE * (len(lanes) + 1) + 2 * _MARGIN
        picture = Image.new("RGB", size, "white")
        picture.paste(_heat_map(powers), (_LEFT, _MARGIN))
        pen = ImageDraw.Draw(picture)
        pen.font = ImageFont.load_default(_TEXT_SIZE)
        _label_frequencies(pen, features)
        _label_times(pen, seconds)
        edges = _LEFT + _WIDTH * self._edges(applied.frames / rate, seconds) / seconds
        for row, color in palette(range(len(lanes))).items():
            self._draw_lane(pen, lanes[row], _MARGIN + _HEIGHT + _LANE * (row + 1), edges, color)
        return picture

    def _edges(self, length: float, seconds: float) -> NDArray[Any]:
        """When each window's bar begins and ends. Those that overlap share the time out."""
        starts = np.array([start for start, _ in self._windows])
        ends = np.minimum(starts + length, seconds)
        halves = np.maximum(ends[:-1] - starts[1:], 0) / 2
        return np.column_stack([starts + np.r_[0, halves], ends - np.r_[halves, 0]])

    def _lanes(self) -> list[Category]:
        """Those that win most often, in the order in which they first do."""
        winners = [classes[0] for _, classes in self._windows if classes]
        counts = Counter((winner.head, winner.index) for winner in winners)
        kept = dict(counts.most_common(_MAX_LANES))
        return list({(w.head, w.index): w for w in winners if (w.head, w.index) in kept}.values())

    def _draw_lane(
        self, pen: ImageDraw.ImageDraw, lane: Category, top: int, edges: Any, color: Color
    ) -> None:
        """A bar for each window, as high as the class's score."""
        bottom, middle = top + _LANE - 3, top + _LANE // 2 - 1
        name = drawn_name(lane)
        while pen.textlength(name) > _LEFT - _MARGIN:
            name = name.removesuffix("...")[:-1] + "..."
        pen.text((_LEFT - 6, middle), name, "black", anchor="rm")
        pen.rectangle((_LEFT, top, _LEFT + _WIDTH, bottom), (240, 240, 240))
        for (_, classes), (left, right) in zip(self._windows, edges.tolist(), strict=True):
            for found in classes:
                if (found.head, found.index) != (lane.head, lane.index):
                    continue
                height = (bottom - top) * float(np.clip(np.nan_to_num(found.score), 0, 1))
                if height >= 1:
                    pen.rectangle((left, bottom - height, max(left, right - 1), bottom), color)
                text = f"{found.score:.2f}"
                if found is classes[0] and pen.textlength(text) + 4 < right - left:
                    pen.text(((left + right) / 2, middle), text, "black", anchor="mm")


def _columns(source: Any, features: Features, rate: int) -> tuple[NDArray[Any], float]:
    """The greatest power of each mel band in each column's time, and the audio's seconds."""
    with open_sound(source, rate) as sound:
        seconds = sound.frames / sound.rate
        step = max(round(seconds * rate / _WIDTH), 1)
        count = math.ceil(seconds * rate / step)
        windows = cut_windows(sound, 1, rate, step + features.n_fft, step)
        columns = [compute(features, window[:, 0], rate) for _, window in windows]
    lead = min(features.n_fft // 2 // step, max(count - len(columns), 0))  # A frame is its middle.
    margins = lead, max(count - len(columns) - lead, 0)
    return np.pad(np.hstack(columns), ((0, 0), margins), "edge"), seconds


def _heat_map(powers: NDArray[Any]) -> Image.Image:
    decibels = 10 * np.log10(np.maximum(powers[::-1], 1e-20) / max(powers.max(), 1e-10))
    stops = np.linspace(-_DECIBELS, 0, len(_HEAT))
    colors = np.dstack([np.interp(decibels, stops, channel) for channel in np.transpose(_HEAT)])
    return Image.fromarray(colors.astype(np.uint8)).resize((_WIDTH, _HEIGHT))


def _label_frequencies(pen: ImageDraw.ImageDraw, features: Features) -> None:
    peaks = mel_edges(features)[1][1:-1]
    for hertz in (250 * 2**octave for octave in range(12)):
        if hertz < peaks[-1]:
            band = float(np.interp(hertz, peaks, np.arange(_BANDS) + 0.5))
            y = _MARGIN + _HEIGHT * (1 - band / _BANDS)
            pen.line((_LEFT - 4, y, _LEFT, y), "black")
            pen.text((_LEFT - 6, y), f"{hertz} Hz", "black", anchor="rm")


def _label_times(pen: ImageDraw.ImageDraw, seconds: float) -> None:
    unit = 10 ** math.floor(math.log10(seconds / 10))
    step = next(unit * times for times in (1, 2, 5, 10) if seconds / (unit * times) <= 12)
    for number in range(int(seconds / step) + 1):
        x, y = _LEFT + _WIDTH * number * step / seconds, _MARGIN + _HEIGHT
        pen.line((x, y, x, y + 4), "black")
        pen.text((x, y + 6), f"{number * step:g} s", "black", anchor="mt")
