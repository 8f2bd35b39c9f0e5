"""The memory that a model takes. A new process measures it, since freed memory is used again."""

import importlib
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from litemirror._mirror.graph_info import GraphInfo
from litemirror.engines import RUNTIMES
from litemirror.interpreter import Interpreter
from litemirror.options import InterpreterOptions

_PROGRAM = (
    f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _measure; "
    "_measure(sys.argv[1].split())"
)
_LIBRARIES = (
    *(f"{package}.interpreter" for package in RUNTIMES.values()),
    *("ai_edge_litert.compiled_model", "onnxruntime", "onnx", "MNN"),
)
_OWN_PACKAGES = ("litemirror.engines.", "litemirror_signatures.")


def peak_memory(
    graph: GraphInfo, options: InterpreterOptions, arrays: Sequence[NDArray[Any]]
) -> int | None:
    """The most bytes that loading the model and running it once add to a process.

    None on the GPU and for an isolated engine, whose memory lies elsewhere, and on Windows.
    """
    if sys.platform == "win32" or options.accelerator == "gpu" or options.isolated:
        return None
    job = pickle.dumps(list(arrays)) + pickle.dumps((graph.model, graph.signature, options))
    modules = [name for name in sys.modules if name in _LIBRARIES or name.startswith(_OWN_PACKAGES)]
    command = [sys.executable, "-c", _PROGRAM, " ".join(modules), *map(os.path.abspath, sys.path)]
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}  # It must be set before the import.
    child = subprocess.run(command, input=job, env=environment, capture_output=True, check=False)
    return None if child.returncode else int(child.stdout.split()[-1])


def _measure(modules: Sequence[str]) -> None:
    """In the new process. The engine's code and the caller's arrays are not the model's."""
    for name in modules:
        importlib.import_module(name)
    arrays = pickle.load(sys.stdin.buffer)
    before = _peak()
    model, signature, options = pickle.load(sys.stdin.buffer)
    with Interpreter(model, options) as interpreter:
        GraphInfo(model, signature).run(interpreter, arrays)
        print(f"\n{max(_peak() - before, 0)}")


def _peak() -> int:
    if sys.platform == "linux":  # getrusage would count the parent's peak, and the libraries' code.
        status = Path("/proc/self/status").read_text()
        kilobytes = dict(re.findall(r"(\w+):\s*(\d+) kB", status))
        return 1024 * (int(kilobytes["VmHWM"]) - int(kilobytes.get("RssFile", 0)))
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
