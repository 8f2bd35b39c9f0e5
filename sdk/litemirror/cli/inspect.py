"""``litemirror inspect``."""

import litemirror as lm
from litemirror.cli import _arguments, _terminal


@_terminal.command
@_arguments.path_argument("model")
@_arguments.model_format
def command(model: str, format: str | None, as_json: bool) -> int:
    """Show what MODEL expects and gives.

    Lists tensors, signatures, operators and metadata, or the models in a MediaPipe bundle. A TFLite
    model needs no engine for this, so it works for models that cannot run here. "?" marks a
    dynamic axis.

    \b
    Examples:
      litemirror inspect example:digits.tflite
      litemirror inspect face_landmarker.task/face_detector.tflite
    """
    return _terminal.show(lm.describe(model, format), as_json)
