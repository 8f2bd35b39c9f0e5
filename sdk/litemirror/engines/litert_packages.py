"""Finding, checking and importing one of the two TFLite packages."""

from __future__ import annotations

import importlib.util
import sys
from types import ModuleType

import numpy as np

from litemirror.engines import RUNTIMES
from litemirror_signatures.errors import EngineUnavailableError, wrong_option
from litemirror_signatures.extras import require

_INSTALL = {"litert": "ai-edge-litert", "tflite-runtime": '"litemirror[tflite-runtime]"'}


def installed_runtimes() -> list[str]:
    """The runtimes that are installed and can work with this NumPy, preferred first."""
    return [name for name in RUNTIMES if _installed(name) and not _numpy_too_new(name)]


def choose_runtime(runtime: str | None) -> str:
    """``runtime``, or the preferred one of those installed."""
    if runtime is not None and runtime not in RUNTIMES:
        raise wrong_option("runtime", f"one of {tuple(RUNTIMES)}", runtime)
    return runtime or next(filter(_installed, RUNTIMES), "litert")


def interpreter_module(runtime: str) -> ModuleType:
    """The runtime's ``interpreter`` module."""
    if _numpy_too_new(runtime) and _installed(runtime):
        raise EngineUnavailableError(
            f"tflite-runtime does not work with NumPy {np.__version__}. Fix it with: "
            'pip install "numpy<2"',
            package="numpy<2",
        )
    return require(f"{RUNTIMES[runtime]}.interpreter", _INSTALL[runtime])


def runtime_version(runtime: str | None = None) -> str:
    """The version of the TFLite package in use, or of "litert" or "tflite-runtime".

    ai-edge-litert counts its own releases, which are not TensorFlow Lite's.
    """
    runtime = choose_runtime(runtime)
    interpreter_module(runtime)
    return str(sys.modules[RUNTIMES[runtime]].__version__)


def _installed(runtime: str) -> bool:
    try:
        return importlib.util.find_spec(RUNTIMES[runtime]) is not None
    except ImportError:
        return False


def _numpy_too_new(runtime: str) -> bool:
    return runtime == "tflite-runtime" and not np.__version__.startswith("1.")
