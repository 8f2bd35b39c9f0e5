"""Releases of the runtime. TensorFlow Lite and its successor LiteRT each count their own."""

from __future__ import annotations

import re
from typing import NamedTuple

from litemirror_signatures.errors import InvalidOptionError

Version = tuple[int, ...]

LITERT_PREFIX = "litert-"
FIRST_TFLITE, FIRST_LITERT = "1.5.0", "1.0.0"
_NEWEST_LITERT = (2, 4)

# The releases on which every operator version was tried. Patches share their release's operators.
_MEASURED_TFLITE = {(2, minor) for minor in (13, 14, 15, 16, 17, 18, 19, 20, 22)}
_MEASURED_LITERT = {(1, 0), (1, 2), (1, 4), (2, 4)}
_MEASURED_LITERT_PATCH = (2, 1, 0)  # Within LiteRT 2.1, the patches do differ.

_VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(?:[-+.a-z].*)?")


def version(text: str) -> Version:
    """Major, minor and patch of a version such as "2.14" or "2.20.0-dev0"; empty for other text."""
    match = _VERSION.fullmatch(text)
    return tuple(int(part or 0) for part in match.groups()) if match else ()


class Runtime(NamedTuple):
    """One release of TensorFlow Lite or of LiteRT."""

    version: Version
    is_litert: bool
    could_be_either: bool = False
    """Whether it was given as a bare number that LiteRT's packages have too."""

    @classmethod
    def parse(cls, text: str) -> Runtime:
        """From "2.16.1" or "litert-1.4.0". A bare number is LiteRT's only if it can be no other."""
        name = str(text).strip().lower()
        numbers = version(name.removeprefix(LITERT_PREFIX))
        if not numbers or numbers < version(FIRST_LITERT):
            raise InvalidOptionError(
                f"{text!r} is not a runtime version such as 2.16.1 (TensorFlow Lite) or "
                "litert-1.4.0",
                arguments=("runtime_version",),
            )
        if name.startswith(LITERT_PREFIX):
            return cls(numbers, is_litert=True)
        before_tflite = numbers < version(FIRST_TFLITE)
        shared = before_tflite or (2, 0) <= numbers[:2] <= _NEWEST_LITERT
        return cls(numbers, is_litert=before_tflite, could_be_either=shared)

    @property
    def number(self) -> str:
        return ".".join(map(str, self.version))

    @property
    def was_measured(self) -> bool:
        if self.is_litert:
            return self.version[:2] in _MEASURED_LITERT or self.version == _MEASURED_LITERT_PATCH
        return self.version[:2] in _MEASURED_TFLITE

    def __str__(self) -> str:
        return f"{'LiteRT' if self.is_litert else 'TensorFlow Lite'} {self.number}"


class FirstReleases(NamedTuple):
    """The first release of each runtime that has an operator version or a feature."""

    tflite: str = FIRST_TFLITE
    litert: str = FIRST_LITERT

    def reached_by(self, runtime: Runtime) -> bool:
        return version(self.litert if runtime.is_litert else self.tflite) <= runtime.version
