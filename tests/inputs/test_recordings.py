"""Videos, and the sounds that phones and browsers record."""

import io
import socket

import numpy as np
import pytest
import soundfile
from PIL import Image

import litemirror as lm
import models
from apps.sound_samples import KEYWORD_TASK
from recordings import INDEX_FIRST, set_matrix, write_sound, write_video
from support import DIGITS, in_child, photo

pytestmark = pytest.mark.filterwarnings("error::litemirror.AssumedInputWarning")

PHOTO = np.asarray(photo())
MONO = models.described("float32", (-1,), audio=(48000, 1))


def watching():
    settings = {"color": "rgb", "resize": "stretch", "decoder": "raw"}
    return lm.Task(models.identity("uint8", (1, -1, -1, 3)), **settings)


def difference(result, expected):
    (pixels,) = result.outputs[0]
    assert pixels.shape == expected.shape
    return np.abs(pixels.astype(int) - expected).mean()


def digits():
    paths = [lm.example_path(f"digit_{number}.png") for number in (2, 4, 7)]
    return [Image.open(path).convert("RGB").resize((64, 64), Image.NEAREST) for path in paths]


@pytest.mark.parametrize("name", ["a.mp4", "A.MOV", "a.mkv", "a.webm"])
def test_each_frame_has_its_answer_and_its_own_time(tmp_path, name):
    path = write_video(tmp_path / name, digits(), [500, 540, 700])
    with path.open("rb") as file:
        for source in path, str(path), file:
            found = [(r.start, r.classes[0].label) for r in lm.Task(DIGITS).stream(source)]
            assert found == [(0, "two"), (0.04, "four"), (0.2, "seven")]


def test_tags_need_not_be_in_utf8(tmp_path):
    path = write_video(tmp_path / "a.mp4", digits())
    content = path.read_bytes()
    assert b"VideoHandler" in content
    path.write_bytes(content.replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert [r.classes[0].label for r in lm.Task(DIGITS).stream(path)] == ["two", "four", "seven"]


@pytest.mark.parametrize(
    ("matrix", "upright"),
    [
        ((1, 0, 0, 1), PHOTO),
        ((0, 1, -1, 0), np.rot90(PHOTO, -1)),  # A phone that is held upright.
        ((-1, 0, 0, -1), np.rot90(PHOTO, 2)),
        ((0, -1, 1, 0), np.rot90(PHOTO)),
        ((-1, 0, 0, 1), PHOTO[:, ::-1]),
        ((0, 1, 1, 0), PHOTO.swapaxes(0, 1)),
    ],
    ids=lambda value: str(value) if isinstance(value, tuple) else "",
)
def test_frames_are_upright(tmp_path, matrix, upright):
    set_matrix(write_video(tmp_path / "a.mp4", [PHOTO] * 2), *matrix)
    results = list(watching().stream(tmp_path / "a.mp4"))
    assert [difference(result, upright) < 4 for result in results] == [True, True]
    assert results[0].placement.photo_size == upright.shape[1::-1]


def test_an_hd_video_keeps_its_colours(tmp_path):
    red = np.full((32, 32, 3), (200, 30, 30), np.uint8)
    (result,) = watching().stream(write_video(tmp_path / "a.mp4", [red], colorspace="ITU709"))
    assert difference(result, red) < 3  # BT.601 would give (186, 12, 32).


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.webm"])
@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_a_cut_video_gives_what_it_has_and_an_error(tmp_path, name, kept):
    pictures = [photo(seed=seed) for seed in range(50)]
    path = write_video(tmp_path / name, pictures, options=INDEX_FIRST if "mp4" in name else {})
    assert len(list(watching().stream(path))) == 50
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    results = []
    with pytest.raises(lm.FileError, match="cut short"):
        results.extend(watching().stream(path))
    assert 15 < len(results) < 50
    assert difference(results[10], np.asarray(pictures[10])) < 6


def test_what_cannot_be_read_is_named(tmp_path):
    whole = write_video(tmp_path / "a.mp4", [PHOTO] * 9).read_bytes()
    sound = write_sound(tmp_path / "a.m4a", np.zeros((9000, 1)), 16000).read_bytes()
    for content, words in (whole[:1000], "lacks its index"), (b"", "a.mp4"), (sound, "no video"):
        (tmp_path / "a.mp4").write_bytes(content)
        with pytest.raises(lm.FileError, match=words):
            list(watching().stream(tmp_path / "a.mp4"))
    with pytest.raises(lm.FileError, match="No such file"):
        list(watching().stream(tmp_path / "missing.mp4"))
    with pytest.raises(lm.FileError, match="no audio track"):
        lm.load_input(io.BytesIO(whole), MONO)


def test_a_playlist_opens_neither_files_nor_the_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mp4", [PHOTO])
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp4"
        stream = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        (tmp_path / "a.mp4").write_text(stream)
        (tmp_path / "b.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
        for source in "a.mp4", "b.mp4", address:
            with pytest.raises(lm.FileError):
                list(watching().stream(source))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_where_one_picture_is_wanted_a_video_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", digits())
    for one_run in lm.Task(DIGITS).run, lambda video: lm.load_input(video, DIGITS):
        with pytest.raises(lm.InvalidInputTypeError, match=r"is a video.*Task\.stream"):
            one_run(path)
    with pytest.raises(lm.InvalidOptionError, match="with a hop"):
        lm.Task(DIGITS).stream(path, hop=1)


def test_a_long_video_takes_no_more_memory(tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.zeros((480, 640, 3), np.uint8)] * 400)
    growth = in_child(
        """
        import sys, psutil, litemirror as lm
        results = lm.Task(sys.argv[1]).stream(sys.argv[2])
        sizes = [psutil.Process().memory_info().rss for _ in results]
        print(max(sizes) - sizes[20])
        """,
        DIGITS,
        path,
    )
    assert int(growth) < 60e6  # All frames would take 370 MB.


def test_without_the_extra_the_message_names_it(tmp_path):
    (tmp_path / "a.m4a").write_bytes(b"\0\0\0\x1cftypM4A " + bytes(100))
    (tmp_path / "m.tflite").write_bytes(MONO)
    code = """
        import sys, litemirror as lm
        sys.modules["av"] = None
        try:
            next(lm.Task(sys.argv[2]).stream(sys.argv[1]))
        except lm.EngineUnavailableError as error:
            print(error.package)
        """
    for pair in ("a.mp4", DIGITS), (tmp_path / "a.m4a", tmp_path / "m.tflite"):
        assert in_child(code, *pair) == "litemirror[video]"


def tone(seconds, channels):
    wave = 0.5 * np.sin(2 * np.pi * 440 * np.arange(48000 * seconds) / 48000)
    return wave[:, None].repeat(channels, axis=1)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.webm", "libopus")])
def test_a_recorded_sound_has_its_samples(tmp_path, name, codec, channels):
    path = write_sound(tmp_path / name, tone(1, channels), 48000, codec)
    misnamed = tmp_path / "a.wav"
    misnamed.write_bytes(path.read_bytes())
    for source in path, misnamed, io.BytesIO(path.read_bytes()):
        samples = lm.load_input(source, MONO)
        assert 48000 <= len(samples) < 48000 + 1024  # AAC fills its last block.
        assert np.std(samples[:48000] - tone(1, 1)[:, 0]) < 0.05


def test_a_cut_sound_gives_what_it_has_and_an_error(tmp_path):
    path = write_sound(tmp_path / "a.m4a", tone(4, 1), 48000, options=INDEX_FIRST)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(lm.FileError, match="cut short"):
        lm.load_input(path, MONO)
    results = []
    with pytest.raises(lm.FileError, match="cut short"):
        results.extend(lm.Task(MONO, decoder="raw").stream(path, hop=0.25))
    assert 4 < len(results) < 12


@pytest.mark.parametrize("name", ["a.m4a", "a.aac", "a.mkv"])
def test_a_recording_past_the_limit_is_refused_without_decoding_it(tmp_path, monkeypatch, name):
    path = write_sound(tmp_path / name, tone(4, 1), 48000)
    monkeypatch.setattr("litemirror.inputs.audio.recipe.MAX_SAMPLES", 48000)
    monkeypatch.delattr("litemirror.inputs.audio.samples.Sound.frames")
    with pytest.raises(lm.FileError, match="over 48000 samples"):
        lm.load_input(path, MONO)


def test_joined_mp3_files_of_two_rates_are_refused(tmp_path):
    bare = {"write_xing": "0"}
    first = write_sound(tmp_path / "a.mp3", tone(1, 1), 48000, "mp3", bare).read_bytes()
    second = write_sound(tmp_path / "b.mp3", tone(1, 1), 16000, "mp3", bare).read_bytes()
    assert len(lm.load_input(io.BytesIO(first), MONO)) >= 48000
    with pytest.raises(lm.FileError, match="joined end to end"):
        list(lm.Task(MONO, decoder="raw").stream(io.BytesIO(first + second), hop=0.5))


@pytest.mark.parametrize("name", ["memo.m4a", "memo.aac", "clip.mp4"])
def test_keywords_are_heard_in_a_phones_recording(corpus, tmp_path, name):
    samples, rate = soundfile.read(corpus / "sounds/right_left_up.wav", always_2d=True)
    task = lm.Task(corpus / "tflite/mlperf_kws_int8.tflite", KEYWORD_TASK)
    results = list(task.stream(write_sound(tmp_path / name, samples, rate)))
    assert [result.classes[0].label for result in results[:3]] == ["right", "left", "up"]
