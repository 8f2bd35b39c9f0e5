"""``litemirror profile``."""

from typing import Any

import litemirror as lm
from litemirror.cli import _arguments, _measuring, _terminal


@_terminal.command
@_arguments.model
@_measuring.timed_inputs
@_measuring.plot
def command(
    model: lm.Model, inputs: tuple[str, ...], plot: str | None, as_json: bool, **settings: Any
) -> int:
    """Show where a TFLite MODEL's time goes.

    Gives each operator's time and share, the totals by type, and the operators that split
    XNNPACK's partitions. Inputs are made up unless given. A phone's times will differ.

    \b
    Example:
      litemirror profile example:digits.tflite --plot times.png
    """
    sources = _measuring.first_case(model, inputs, settings["signature"])
    return _measuring.show(lm.profile(model, inputs=sources, **settings), as_json, plot)
