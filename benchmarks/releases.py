"""Run a folder of models on the ``CompiledModel`` of several LiteRT releases.

    pip install --no-deps --target wheels/2.1.0 ai-edge-litert==2.1.0   # And so for each release.
    MALLOC_PERTURB_=255 python benchmarks/releases.py models wheels/*

That variable makes glibc clear new memory, since some kernels leave a part of an output unwritten.

Each model that the installed interpreter runs, and that ``check`` passes for the binding, gets one
input of noise. A row is printed where a release fails, or where it and ``check`` disagree. The
table in ``litemirror_signatures/tflite/defects.py`` is made from those rows.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

TOLERANCE = 0.1
"""A fraction of the greatest output. Quantized kernels differ a little between releases."""
SECONDS = 60
VERDICTS = ["ok", "does not load", "has buffers that are too small", "does not run", "is wrong"]


def record(path):
    """The inputs and the interpreter's outputs, in the order of the first signature or graph."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    if keys := list(interpreter.get_signature_list()):
        runner = interpreter.get_signature_runner(keys[0])
        arrays = {name: noise(details) for name, details in runner.get_input_details().items()}
        return keys[0], arrays, runner(**arrays)
    arrays = {at: noise(details) for at, details in enumerate(inputs)}
    for details, array in zip(inputs, arrays.values(), strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return None, arrays, dict(enumerate(interpreter.get_tensor(own["index"]) for own in outputs))


def noise(details):
    top = 100 if details["dtype"] in (np.int8, np.uint8) else 1
    return np.random.default_rng(0).uniform(0, top, details["shape"]).astype(details["dtype"])


def passable(array):
    """Early wheels pass only float32, int32 and int8, so the other types go as their bytes."""
    flat = array.ravel()
    return flat if flat.dtype in (np.float32, np.int32) else flat.view(np.int8)


def verdict(litert, path, key, inputs, expected):
    try:
        model = litert.CompiledModel.from_file(str(path))
        index = model.get_signature_index(key) if key else 0
        input_buffers = model.create_input_buffers(index)
        output_buffers = model.create_output_buffers(index)
    except RuntimeError:
        return "does not load"
    if key:
        names = model.get_signature_by_index(index)
        inputs = {name: inputs[name] for name in names["inputs"]}
        expected = {name: expected[name] for name in names["outputs"]}
    try:
        for buffer, array in zip(input_buffers, inputs.values(), strict=True):
            buffer.write(passable(array))
        model.run_by_index(index, input_buffers, output_buffers)
    except RuntimeError:
        return "does not run"
    for buffer, array in zip(output_buffers, expected.values(), strict=True):
        stored = passable(array)
        try:
            found = buffer.read(stored.size, stored.dtype.type).view(array.dtype).astype(float)
        except RuntimeError:
            return "has buffers that are too small"
        wanted = array.ravel().astype(float)
        if not np.abs(found - wanted).max() <= TOLERANCE * np.abs(wanted).max():
            return "is wrong"
    return "ok"


def run_release():
    """In a Python whose path has one release. Each model has a process, since some crash it."""
    from ai_edge_litert import compiled_model

    for case in pickle.load(sys.stdin.buffer):
        if os.fork() == 0:
            signal.alarm(SECONDS)
            try:
                os._exit(VERDICTS.index(verdict(compiled_model, *case)))
            finally:
                os._exit(VERDICTS.index("does not run"))
        status = os.waitstatus_to_exitcode(os.wait()[1])
        print(VERDICTS[status] if status >= 0 else "crashes", flush=True)


def main(folder, wheels):
    import litemirror as lm

    def passes(path, release=None):
        return lm.check(path, runtime_version=release, binding="compiled-model").ok

    cases = []
    for path in filter(passes, sorted(folder.rglob("*.tflite"))):
        with contextlib.suppress(RuntimeError):  # Some models do not run on noise.
            case = record(path)
            if pickle.dumps(case) == pickle.dumps(record(path)):  # Some differ from run to run.
                cases.append((path, *case))
    for wheel in wheels:
        done = subprocess.run(
            [sys.executable, __file__],
            input=pickle.dumps(cases),
            env=os.environ | {"PYTHONPATH": str(wheel)},
            capture_output=True,
            check=True,
        )
        verdicts = done.stdout.decode().splitlines()
        print(f"{wheel.name}: {verdicts.count('ok')} of {len(cases)} are right", flush=True)
        for (path, *_), found in zip(cases, verdicts, strict=True):
            is_passed = passes(path, f"litert-{wheel.name}")
            if found != "ok" or not is_passed:
                print(f"  {path.name} {found}; check {'passes' if is_passed else 'refuses'} it")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]), [Path(wheel) for wheel in sys.argv[2:]])
    else:
        run_release()
