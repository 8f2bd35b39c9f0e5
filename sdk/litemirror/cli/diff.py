"""``litemirror diff``."""

import litemirror as lm
from litemirror.cli import _arguments, _terminal


@_terminal.command
@_arguments.path_argument("old")
@_arguments.path_argument("new")
def command(old: str, new: str, as_json: bool) -> int:
    """Show what the NEW export changes for the app.

    Compares order, names, types, shapes, quantization, signatures, normalization, labels and the
    lowest runtime with the OLD model; not weights. Exit status 1 means that a change is breaking.

    \b
    Example:
      litemirror diff shipped.tflite retrained.tflite
    """
    return _terminal.show(lm.diff(old, new), as_json)
