"""The models and images that ship with the package."""

from __future__ import annotations

from pathlib import Path

from litemirror_signatures.errors import FileError


def example_path(name: str) -> Path:
    """The path of a file or folder that comes with litemirror.

    The models are "digits.tflite", its float twin "digits_float.tflite", and
    "add_and_multiply.tflite". The images are samples such as "digit_7.png", and the labelled
    folder "digits", with files such as "digits/seven/0.png".
    """
    package = Path(__file__).resolve().parents[1]
    folder = package / "_example_data"
    if not folder.is_dir():  # A wheel has its own copy; a checkout has the original.
        folder = package.parents[1] / "examples" / "data"
    if folder / str(name) not in folder.rglob("*"):
        names = sorted(path.name for path in folder.iterdir() if path.name != "README.md")
        raise FileError(f"there is no example {name!r}; use one of {', '.join(names)}")
    return folder / name
