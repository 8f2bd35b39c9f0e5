"""Features: Python's time over librosa's, an app's over the sound's, and an hour's memory."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import librosa
import numpy as np
import soundfile

import litemirror as lm
from apps import HERE, TOOLCHAINS
from speed import compare, duration
from tflite_writer import Graph, model

APP_TARGET = 0.02
MEMORY_TARGET = 150

KEYWORDS = {"style": "tf_signal", "gain": "max", "win_length": 480, "hop_length": 320}
KEYWORDS |= {"n_mels": 40, "fmin": 20, "fmax": 4000, "n_mfcc": 10}
IN_APPS = {
    "Keywords": ("MLPerf's MFCCs", 16000, KEYWORDS),
    "Librosa": ("librosa's MFCCs", 22050, {"style": "librosa", "kind": "mfcc"}),
    "Kaldi": ("Kaldi's MFCCs", 16000, {"style": "kaldi", "kind": "mfcc"}),
    "Whisper": ("Whisper's mel bands", 16000, {"style": "whisper"}),
}
"""By the classes that the harness times."""

PEAK_MEMORY = """
import atexit, re, sys
from litemirror.cli import main
status = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(status(), file=sys.stderr))
main()
"""


def any_features():
    """A model that gives its input back, in any shape."""
    graph = Graph()
    graph.inputs = graph.outputs = [graph.tensor("features", "float32", (1, -1, -1))]
    return lm.Model.load(model([graph]))


def against_librosa(speech):
    """Both start from an array. Ours is all of ``load_input``, with its reading of the settings."""
    print("| MFCCs | Peer | litemirror | Peer's time | Ratio | Target |\n|---|---|---|---|---|---|")
    short = {"n_fft": 512, "hop_length": 160, "n_mels": 40, "n_mfcc": 13}
    loaded = any_features()
    for name, rate, settings in ("librosa's defaults", 22050, {}), ("10 ms frames", 16000, short):
        for seconds in 1, 30:
            sound = np.resize(speech, seconds * rate)
            features = {"style": "librosa", "kind": "mfcc", **settings}

            def ours(sound=sound, rate=rate, features=features):
                return lm.load_input(sound, loaded, sample_rate=rate, features=features)

            def theirs(sound=sound, rate=rate, settings=settings):
                return librosa.feature.mfcc(y=sound, sr=rate, **settings)

            np.testing.assert_allclose(ours()[0], theirs(), atol=0.001)
            compare(f"{seconds} s, {name}", "`librosa.feature.mfcc`", 1.0, ours, theirs)


def in_apps(language):
    """The seconds that each class takes to prepare one second, as the least of many runs."""
    with tempfile.TemporaryDirectory() as app, tempfile.TemporaryDirectory() as work:
        toolchain = TOOLCHAINS[language](work)
        for name, (_, rate, features) in IN_APPS.items():
            settings = {"sample_rate": rate, "samples": rate, "features": features}
            task = {"inputs": [settings], "decoder": {"kind": "raw"}}
            lm.generate(any_features(), language, app, task=task, name=name)
            source = Path(app, name + toolchain.suffix)  # The harness calls its input directly.
            source.write_text(
                re.sub(r"private (\w+ samplesInput)", r"internal \1", source.read_text())
            )
        for harness in (HERE / "sounds").glob(f"*{toolchain.suffix}"):
            shutil.copy(harness, app)
        toolchain.build(app, optimize=True)
        printed = toolchain.test(app, work, stdout=subprocess.PIPE, check=True).stdout
    return dict(re.findall(r"^speed (\w+) (\S+)$", printed, re.MULTILINE))


def peak_megabytes(path, speech, folder):
    """Of ``litemirror run --draw`` on an hour of stereo at 44.1 kHz."""
    minute = np.resize(speech, 44100 * 60)[:, None].repeat(2, axis=1)
    with soundfile.SoundFile(folder / "hour.wav", "w", 44100, 2) as file:
        for _ in range(60):
            file.write(minute)
    settings = {"sample_rate": 16000, "samples": 16000, "features": KEYWORDS}
    (folder / "task.json").write_text(json.dumps({"inputs": [settings]}))
    arguments = ["run", path, "hour.wav", "--task", "task.json", "--draw", "hour.png"]
    command = [sys.executable, "-c", PEAK_MEMORY, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    assert "3599.00 s" in done.stdout
    return int(done.stderr.split()[-1]) * 1024 / 1e6


def main(corpus):
    speech, _ = soundfile.read(corpus / "sounds/yes_no_go_stop.wav", dtype="float32")
    against_librosa(speech)
    print("\n| One second in an app | Time | Of its duration | Target |\n|---|---|---|---|")
    for language in TOOLCHAINS:
        for name, text in in_apps(language).items():
            seconds, work = float(text), f"{language.title()}, {IN_APPS[name][0]}"
            verdict = f"{APP_TARGET:.0%}{', missed' * (seconds > APP_TARGET)}"
            print(f"| {work} | {duration(seconds)} | **{seconds:.2%}** | {verdict} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = (corpus / "tflite/mlperf_kws_int8.tflite").resolve()
        peak = peak_megabytes(path, speech, Path(folder))
    verdict = f"{MEMORY_TARGET} MB{', missed' * (peak > MEMORY_TARGET)}"
    print(f"\nPeak memory for an hour of sound: **{peak:.0f} MB**; the target is {verdict}.")
