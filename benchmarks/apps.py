"""The time that generated code takes to prepare a camera frame, over that of a small model.

Both are the least of many runs. The model runs here and not behind the stand-ins, whose pipe
would make it look slower.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import litemirror as lm
from speed import ONE_THREAD, duration, noise

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests" / "apps"))

from toolchains import TOOLCHAINS  # noqa: E402

TARGET = 2.0


def model_seconds(path):
    interpreter = lm.Interpreter(path, ONE_THREAD)
    interpreter.run(noise(interpreter.input_tensor(0).spec))
    return min(timeit.repeat(interpreter.invoke, repeat=500, number=1))


def preparation_seconds(path, language):
    """For each setting of the harness: whether it antialiases, its rotation, and its time."""
    with tempfile.TemporaryDirectory() as app, tempfile.TemporaryDirectory() as work:
        toolchain = TOOLCHAINS[language](work)
        lm.generate(path, language, app)
        for harness in (HERE / "frames").glob(f"*{toolchain.suffix}"):
            shutil.copy(harness, app)
        toolchain.build(app, optimize=True)
        printed = toolchain.test(app, work, stdout=subprocess.PIPE, check=True).stdout
    rows = re.findall(r"^speed (\w+) (\d+) (\S+)$", printed, re.MULTILINE)
    return [(antialias == "true", rotation, float(time)) for antialias, rotation, time in rows]


def main(corpus):
    path = corpus / "tflite/mobilenet_v1_025_224_float32_metadata.tflite"
    print("| 640x480 YUV to 224x224 floats | Time | MobileNet v1 0.25 | Ratio | Target |")
    print("|---|---|---|---|---|")
    for language in TOOLCHAINS:
        rows = preparation_seconds(path, language)
        model = model_seconds(path)
        for antialias, rotation, seconds in rows:
            work = f"{language.title()}, turned by {rotation}{', antialiased' * antialias}"
            ratio = seconds / model
            verdict = "" if antialias else f"{TARGET}{', missed' * (ratio > TARGET)}"
            times = f"{duration(seconds)} | {duration(model)}"
            print(f"| {work} | {times} | **{ratio:.2f}** | {verdict} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
