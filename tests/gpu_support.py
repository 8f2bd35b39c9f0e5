"""Marks for the tests that need LiteRT's ``CompiledModel``, or a driver for its GPU."""

import os

import pytest

from support import DIGITS, RUNTIMES, python

_BARE_LOAD = """
import sys
from ai_edge_litert.compiled_model import CompiledModel, HardwareAccelerator
CompiledModel.from_file(sys.argv[1], HardwareAccelerator.GPU | HardwareAccelerator.CPU)
"""


def _has_driver():
    """A driver that is named must work, so that CI cannot skip these tests unnoticed."""
    return "VK_DRIVER_FILES" in os.environ or python("-c", _BARE_LOAD, DIGITS).returncode == 0


HAS_GPU = "litert" in RUNTIMES and _has_driver()
needs_litert = pytest.mark.skipif("litert" not in RUNTIMES, reason="needs ai-edge-litert")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs ai-edge-litert and a GPU driver")
needs_lavapipe = pytest.mark.skipif(
    not (HAS_GPU and "lvp_icd" in os.environ.get("VK_DRIVER_FILES", "")),
    reason="VK_DRIVER_FILES does not name lavapipe, the software driver",
)
