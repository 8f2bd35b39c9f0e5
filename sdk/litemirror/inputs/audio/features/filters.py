"""The weights that are the same for every frame: the window, the mel filters and the DCT."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror.inputs.audio.features.settings import Features

_FILTERS_AT_ONCE = 16
_SLANEY_LOG_STEP = np.log(6.4) / 27


@functools.lru_cache(maxsize=16)
def window(features: Features) -> NDArray[Any]:
    """A weight for each sample of the span."""
    length = features.win_length
    cosine = np.cos(2 * np.pi * np.arange(length) / (length - features.is_symmetric))
    hann = 0.5 - 0.5 * cosine
    by_name = {"hann": hann, "hamming": 0.54 - 0.46 * cosine, "povey": hann**0.85}
    weights = by_name.get(features.window, np.ones(length))
    margin = features.span - length
    return np.pad(weights, (margin // 2, margin - margin // 2))


def mel_edges(features: Features) -> tuple[NDArray[Any], NDArray[Any]]:
    """In mels and in hertz. Each triangle has three that follow one another."""
    low, high = _to_mels(np.array([features.fmin, features.fmax]), features.mel_scale)
    mels = np.linspace(low, high, features.n_mels + 2)
    return mels, _to_hertz(mels, features.mel_scale)


@functools.lru_cache(maxsize=16)
def mel_blocks(features: Features, rate: int) -> list[tuple[slice, NDArray[Any]]]:
    """A few filters at a time, with the frequencies that they cover, since the rest are zeros."""
    filters, blocks = _mel_filters(features, rate), []
    for first in range(0, features.n_mels, _FILTERS_AT_ONCE):
        block = filters[:, first : first + _FILTERS_AT_ONCE]
        covered = np.flatnonzero(block.any(axis=1))
        bins = slice(covered[0], covered[-1] + 1) if covered.size else slice(0)
        blocks.append((bins, block[bins].copy()))
    return blocks


def _mel_filters(features: Features, rate: int) -> NDArray[Any]:
    """A row for each frequency, and a triangle in each column."""
    scale, n_fft = features.mel_scale, features.n_fft
    bins = np.arange(n_fft // 2 + 1)
    hertz = bins * rate / n_fft
    edges, hertz_edges = mel_edges(features)
    if features.style == "python_speech_features":
        filters = _triangles(bins, np.floor((n_fft + 1) * hertz_edges / rate))
    elif features.style in ("tf_signal", "tf_audio", "kaldi"):
        filters = _triangles(_to_mels(hertz, scale), edges)
    else:
        filters = _triangles(hertz, hertz_edges)
    if features.style == "tf_audio":
        filters[: int(1.5 + features.fmin * n_fft / rate)] = 0
    if features.mel_norm:
        filters *= 2 / (hertz_edges[2:] - hertz_edges[:-2])
    return filters


@functools.lru_cache(maxsize=16)
def cosines(features: Features) -> NDArray[Any]:
    """A row for each mel band, and a column for each coefficient, with its lifter."""
    count, orders = features.n_mels, np.arange(features.n_mfcc)
    angles = np.pi * orders * (np.arange(count)[:, None] + 0.5) / count
    weights: NDArray[Any] = np.sqrt(2 / count) * np.cos(angles)
    if not features.style.startswith("tf_"):
        weights[:, 0] /= np.sqrt(2)
    if lifter := features.lifter:
        first = 1 if features.style == "librosa" else 0
        weights *= 1 + lifter / 2 * np.sin(np.pi * (orders + first) / lifter)
    return weights


def _triangles(places: NDArray[Any], edges: NDArray[Any]) -> NDArray[Any]:
    """Edges that were rounded to bins may coincide, and leave a side with no width."""
    x, left, peak, right = places[:, None], edges[:-2], edges[1:-1], edges[2:]
    with np.errstate(divide="ignore", invalid="ignore"):
        heights = np.where(x < peak, (x - left) / (peak - left), (right - x) / (right - peak))
    return np.where((left <= x) & (x < right), heights, 0)


def _to_mels(hertz: NDArray[Any], scale: str) -> NDArray[Any]:
    if scale == "htk":
        return np.asarray(2595 * np.log10(1 + hertz / 700))
    high = 15 + np.log(np.maximum(hertz, 1000) / 1000) / _SLANEY_LOG_STEP
    return np.asarray(np.where(hertz < 1000, 3 * hertz / 200, high))


def _to_hertz(mels: NDArray[Any], scale: str) -> NDArray[Any]:
    if scale == "htk":
        return np.asarray(700 * (10 ** (mels / 2595) - 1))
    high = 1000 * np.exp((mels - 15) * _SLANEY_LOG_STEP)
    return np.asarray(np.where(mels < 15, 200 * mels / 3, high))
