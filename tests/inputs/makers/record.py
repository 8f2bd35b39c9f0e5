"""Record what the makers that are too heavy for CI make of one sound.

    python tests/inputs/makers/record.py tensorflow|torchaudio|whisper

It needs NumPy and that maker (for Whisper, openai-whisper), and not litemirror. It writes
MAKER.npz beside itself: the sound, the maker's version, and an array for each set of features,
whose name is those settings as JSON.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

RATE = 16000


def chirp(length=8000, rate=RATE):
    """A sweep that swells and fades, over faint noise. Pure tones would leave only rounding."""
    time = np.arange(length) / length
    sweep = np.sin(2 * np.pi * length / rate * (100 * time + 0.2 * rate * time**2))
    noise = np.random.RandomState(0).normal(0, 0.01, length)
    return np.float32(0.4 * sweep * np.sin(np.pi * time) ** 2 + noise + 0.002)


def tensorflow(sound):
    import tensorflow as tf

    def magnitudes(length, step, **options):
        return tf.abs(tf.signal.stft(sound, length, step, **options))

    def log_mels(spectrogram, count, *limits):
        bank = tf.signal.linear_to_mel_weight_matrix(count, spectrogram.shape[1], RATE, *limits)
        return tf.math.log(spectrogram @ bank + 1e-6)

    def operators(length, step, **options):
        squares = tf.raw_ops.AudioSpectrogram(
            input=sound[:, None], window_size=length, stride=step, magnitude_squared=True
        )
        return tf.raw_ops.Mfcc(spectrogram=squares, sample_rate=RATE, **options)[0]

    signal = {"style": "tf_signal", "win_length": 480, "hop_length": 320}
    yield signal | {"kind": "spectrogram", "win_length": 255}, magnitudes(255, 320)
    yield signal | {"kind": "mel", "log": "ln"}, log_mels(magnitudes(480, 320), 20)
    hamming = magnitudes(401, 300, window_fn=tf.signal.hamming_window, pad_end=True)
    changes = {"win_length": 401, "hop_length": 300, "window": "hamming", "padding": "end"}
    yield signal | changes | {"log": "ln", "n_mels": 64}, log_mels(hamming, 64)
    mels = log_mels(magnitudes(480, 320) / sound.max(), 40, 20, 4000)
    mlperf = {"n_mfcc": 10, "gain": "max", "n_mels": 40, "fmin": 20, "fmax": 4000}
    yield signal | mlperf, tf.signal.mfccs_from_log_mel_spectrograms(mels)[:, :10]

    audio = {"style": "tf_audio", "win_length": 640, "hop_length": 320}
    plain = tf.raw_ops.AudioSpectrogram(input=sound[:, None], window_size=200, stride=400)[0]
    yield audio | {"kind": "spectrogram", "win_length": 200, "hop_length": 400}, plain
    yield audio | {"kind": "mfcc"}, operators(640, 320)
    limits = {"lower_frequency_limit": 125, "upper_frequency_limit": 7500}
    wide = operators(640, 320, filterbank_channel_count=32, dct_coefficient_count=32, **limits)
    yield audio | {"n_mfcc": 32, "n_mels": 32, "fmin": 125, "fmax": 7500}, wide


def torchaudio(sound):
    import torch
    from torchaudio import transforms
    from torchaudio.compliance import kaldi

    sound, style = torch.from_numpy(sound), {"style": "torchaudio"}
    odd = {"n_fft": 255, "win_length": 200, "hop_length": 333, "power": 1}
    yield style | odd | {"kind": "spectrogram"}, transforms.Spectrogram(**odd)(sound)
    yield style | {"kind": "mfcc"}, transforms.MFCC()(sound)
    mels = transforms.MelSpectrogram(n_fft=1024, n_mels=64)(sound)
    yield style | {"n_fft": 1024, "n_mels": 64, "log": "db"}, transforms.AmplitudeToDB()(mels)
    slaney = transforms.MelSpectrogram(n_mels=40, norm="slaney", mel_scale="slaney", center=False)
    changes = {"n_mels": 40, "mel_norm": "slaney", "mel_scale": "slaney", "padding": "none"}
    yield style | changes, slaney(sound)
    yield {"style": "kaldi", "kind": "mfcc"}, kaldi.mfcc(sound[None])


def whisper(sound):
    from whisper import log_mel_spectrogram

    yield {"style": "whisper"}, log_mel_spectrogram(sound)
    yield {"style": "whisper", "n_mels": 128}, log_mel_spectrogram(sound, 128)


if __name__ == "__main__":
    makers = {maker.__name__: maker for maker in (tensorflow, torchaudio, whisper)}
    if len(sys.argv) != 2 or sys.argv[1] not in makers:
        sys.exit(__doc__)
    name = sys.argv[1]
    arrays = {json.dumps(features): np.asarray(made) for features, made in makers[name](chirp())}
    version = importlib.import_module(name).__version__
    np.savez_compressed(Path(__file__).with_name(name), sound=chirp(), version=version, **arrays)
