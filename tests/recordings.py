"""Videos and compressed sounds for the tests, written by PyAV."""

import struct
from fractions import Fraction

import numpy as np
import pytest

av = pytest.importorskip("av")

INDEX_FIRST = {"movflags": "faststart"}


def write_video(path, pictures, milliseconds=None, options=None, colorspace=None):
    """At 25 frames a second, or at the given times."""
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(container.default_video_codec, 25, {"crf": "10"})
        stream.codec_context.time_base = Fraction(1, 1000)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
            if number == 0:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            if colorspace:
                frame = frame.reformat(format="yuv420p", dst_colorspace=colorspace)
                stream.codec_context.colorspace = 1
            frame.pts = milliseconds[number] if milliseconds else 40 * number
            frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def set_matrix(path, a, b, c, d):
    """That of an MP4's track header, as a phone writes it."""
    content = bytearray(path.read_bytes())
    values = a << 16, b << 16, 0, c << 16, d << 16
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, *values)
    path.write_bytes(content)


def read_video(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    return [frame.time for frame in frames], [frame.to_ndarray(format="rgb24") for frame in frames]


def write_sound(path, samples, rate, codec="aac", options=None):
    """``samples`` are frames x channels."""
    layout = "mono" if samples.shape[1] == 1 else "stereo"
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.T.astype("f4", "C"), "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
