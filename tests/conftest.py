import os
from pathlib import Path

import pytest

# Each worker has one core, on which NumPy's own threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import litemirror as lm
from support import RUNTIMES

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Some tests import plain onnxruntime as their oracle.


@pytest.fixture(params=RUNTIMES)
def runtime(request):
    """Each installed TFLite engine."""
    return request.param


@pytest.fixture
def load(runtime):
    """Make an interpreter on each installed TFLite engine."""

    def load(model, delegates=(), **options):
        return lm.Interpreter(model, lm.InterpreterOptions(runtime=runtime, **options), delegates)

    return load


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("LITEMIRROR_CORPUS"):
        pytest.skip("LITEMIRROR_CORPUS does not name the folder of public models")
    return Path(os.environ["LITEMIRROR_CORPUS"]).resolve()
