"""Importing a package that only some formats need."""

from __future__ import annotations

import importlib
from types import ModuleType

from litemirror_signatures.errors import EngineUnavailableError


def require(module: str, requirement: str) -> ModuleType:
    """Import ``module``, or say that ``pip install requirement`` brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EngineUnavailableError(
            f"cannot import {module} ({error}). Install it with: pip install {requirement}",
            package=requirement.strip('"'),
        ) from None
