"""The digit classifier and the sample images that ship with the package."""

from __future__ import annotations

from pathlib import Path

from litemirror_signatures.errors import FileError


def example_path(name: str) -> Path:
    """The path of "digits.tflite", "add_and_multiply.tflite" or a sample such as "digit_7.png"."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "_example_data"
    if not folder.is_dir():  # A wheel has its own copy; a checkout has the original.
        folder = package.parents[1] / "examples" / "data"
    names = sorted(path.name for path in folder.iterdir())
    if name not in names:
        raise FileError(f"there is no example {name!r}; use one of {', '.join(names)}")
    return folder / name
