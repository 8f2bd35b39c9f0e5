"""From samples to features, in doubles. App code repeats these steps, in FeatureExtractor."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from litemirror.inputs.features import filters
from litemirror.inputs.features.settings import Features

_SAMPLES_AT_ONCE = 1 << 16
_LEAST_FLOOR = 1e-30
"""Keeps the logarithm of silence finite, whatever the settings are."""
_ROUNDING = 1e-12
"""Of the largest value. A smaller deviation is that of equal values."""


def compute(features: Features, samples: NDArray[Any], rate: int) -> NDArray[Any]:
    """The features of one channel, in the shape that ``features.shape`` gives."""
    frames = _frames(features, _emphasized(features, _amplified(features, samples)))
    values, energies = _spectra(features, frames, rate)
    if features.log:
        values = _logarithms(features, values)
    if features.kind == "mfcc":
        values = values @ filters.cosines(features)
        if features.energy:
            values[:, 0] = np.log(np.maximum(energies, max(features.floor, _LEAST_FLOOR)))
    if features.standardize:
        values = _standardized(values, 0 if features.standardize == "bands" else None)
    values = (values - features.mean) / features.std
    if count := features.frames:
        values = np.pad(values[:count], ((0, max(count - len(values), 0)), (0, 0)))
    if features.pool:
        pool = np.mean if features.pool == "mean" else np.max
        values = pool(values, axis=0, keepdims=True)
    return values if features.time_first else values.T


def _amplified(features: Features, samples: NDArray[Any]) -> NDArray[Any]:
    signal = samples.astype(np.float64)
    if isinstance(features.gain, float):
        signal *= features.gain
    elif peak := signal.max():
        signal /= peak
    return signal


def _emphasized(features: Features, signal: NDArray[Any]) -> NDArray[Any]:
    """Kaldi does this within each frame instead."""
    if features.preemphasis and features.style != "kaldi":
        signal[1:] -= features.preemphasis * signal[:-1]
    return signal


def _frames(features: Features, signal: NDArray[Any]) -> NDArray[Any]:
    """A view with a row for each frame."""
    span, hop = features.span, features.hop_length
    by_padding = {"zeros": span // 2, "reflect": span // 2, "mirror": span // 2 - hop // 2}
    lead = by_padding.get(features.padding, 0)
    end = (features.frame_count(len(signal)) - 1) * hop + span - lead
    margins = max(lead, 0), max(end - len(signal), 0)
    modes: dict[str, Any] = {"reflect": "reflect", "mirror": "symmetric"}
    padded = np.pad(signal, margins, modes.get(features.padding, "constant"))
    return sliding_window_view(padded[margins[0] - lead : margins[0] + end], span)[::hop]


def _spectra(
    features: Features, frames: NDArray[Any], rate: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each frame's frequencies or mel bands, and its energy. A few at a time fit the cache."""
    is_mel = features.kind != "spectrogram"
    values = np.empty((len(frames), features.n_mels if is_mel else features.bands))
    energies = np.empty(len(frames))
    step = _SAMPLES_AT_ONCE // max(features.n_fft, features.span)
    for start in range(0, len(frames), step):
        rows = slice(start, start + step)
        powers, energies[rows] = _powers(features, frames[rows])
        values[rows] = powers @ filters.mel_filters(features, rate) if is_mel else powers
    return values, energies


def _powers(features: Features, frames: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    energies = None
    if features.style == "kaldi":
        frames = frames - frames.mean(axis=1, keepdims=True)
        energies = np.square(frames).sum(axis=1)
        frames = frames - features.preemphasis * np.hstack([frames[:, :1], frames[:, :-1]])
    spectra = np.fft.rfft(frames * filters.window(features), features.n_fft)
    powers = (spectra.real**2 + spectra.imag**2) ** (features.power / 2)
    if features.style == "python_speech_features":
        powers /= features.n_fft
    return powers, powers.sum(axis=1) if energies is None else energies


def _logarithms(features: Features, values: NDArray[Any]) -> NDArray[Any]:
    floored = np.maximum(values + features.log_offset, max(features.floor, _LEAST_FLOOR))
    if features.log == "ln":
        values = np.log(floored)
    else:
        values = (10 if features.log == "db" else 20) * np.log10(floored)
    if features.ref:
        values -= values.max()
    if features.top_db is not None and features.log != "ln":
        values = np.maximum(values, values.max() - features.top_db)
    return values


def _standardized(values: NDArray[Any], axis: int | None) -> NDArray[Any]:
    deviation = values.std(axis)
    is_constant = deviation <= _ROUNDING * np.abs(values).max()
    return np.asarray((values - values.mean(axis)) / np.where(is_constant, 1, deviation))
