"""What the options of pictures, sounds and texts share."""

from __future__ import annotations

from litemirror_signatures.errors import InvalidOptionError


def wrong_option(name: str, expected: str, value: object) -> InvalidOptionError:
    return InvalidOptionError(f"{name} must be {expected}; got {value!r:.100}", arguments=(name,))
