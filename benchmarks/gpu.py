"""Answers on the GPU against the CPU's, and litemirror's time there over bare CompiledModel's.

Usage: python benchmarks/gpu.py MODEL...

The error is the greatest difference from the CPU's outputs on seeded noise, as a share of the
greatest output. Runs of the two callers alternate, and each writes, runs and reads everything.
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
from ai_edge_litert import compiled_model as litert

import litemirror as lm
from litemirror_signatures.tflite.flattening import with_explicit_flattening

SECONDS, MIN_RUNS = 3, 5


def noise(spec):
    most = 1 if spec.data_type.is_float else 100
    return (np.random.default_rng(0).random(spec.shape) * most).astype(spec.data_type.numpy_dtype)


def error(expected, actual):
    pairs = [(a.astype(float), b.astype(float)) for a, b in zip(expected, actual, strict=True)]
    return max(np.abs(a - b).max() / (np.abs(a).max() or 1) for a, b in pairs)


def bare_caller(content, arrays):
    accelerators = litert.HardwareAccelerator.GPU | litert.HardwareAccelerator.CPU
    cpu, gpu = litert.CpuOptions(num_threads=1), litert.GpuOptions(enforce_f32=True)
    options = litert.Options(accelerators, cpu, gpu)
    compiled = litert.CompiledModel.from_buffer(content, options=options)
    inputs, outputs = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
    details = [buffer.get_tensor_details() for buffer in outputs]
    reads = [(int(np.prod(entry["shape"])), entry["dtype"]) for entry in details]

    def run():
        for buffer, array in zip(inputs, arrays, strict=True):
            buffer.write(array)
        compiled.run_by_index(0, inputs, outputs)
        return [buffer.read(*read) for buffer, read in zip(outputs, reads, strict=True)]

    return run


def median_times(*callers):
    times = [[] for _ in callers]
    for caller in callers:
        caller()  # The first run compiles the shaders.
    deadline = time.perf_counter() + SECONDS
    while len(times[0]) < MIN_RUNS or time.perf_counter() < deadline:
        for caller, own in zip(callers, times, strict=True):
            start = time.perf_counter()
            caller()
            own.append(time.perf_counter() - start)
    return list(map(statistics.median, times))


def measure(path):
    model = lm.Model.load(path)
    arrays = [noise(spec) for spec in model.inputs]
    expected = lm.Interpreter(model).run(*arrays)
    full, half = (
        lm.Interpreter(model, lm.InterpreterOptions(1, accelerator="gpu", precision=precision))
        for precision in ("float32", "float16")
    )
    errors = [error(expected, interpreter.run(*arrays)) for interpreter in (full, half)]
    content = with_explicit_flattening(model.declaration)  # The same graph for both.
    ours, bare = median_times(lambda: full.run(*arrays), bare_caller(content, arrays))
    print(
        f"{path.stem}: error {errors[0]:.2g} in float32 and {errors[1]:.2g} in float16; "
        f"{1000 * ours:.3g} ms, {ours / bare:.2f} times bare, on {full.gpu.driver}",
        flush=True,
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(Path(argument))
