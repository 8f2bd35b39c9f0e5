"""``litemirror inspect``."""

import litemirror as lm
from litemirror.cli import _arguments, _terminal


@_terminal.command
@_arguments.path_argument("model")
@_arguments.model_format
@_arguments.task
def command(model: str, format: str | None, task: str | None, as_json: bool) -> int:
    """Show what MODEL expects and gives.

    Lists tensors, signatures, operators and metadata, or the models in a MediaPipe bundle. A TFLite
    model needs no engine for this, so it works for models that cannot run here. "?" marks a
    dynamic axis.

    \b
    Examples:
      litemirror inspect example:digits.tflite
      litemirror inspect face_landmarker.task/face_detector.tflite
    """
    if task is None:
        return _terminal.show(lm.describe(model, format), as_json)
    from litemirror.tasks.inference import load_stages  # It is slow to import.

    return _terminal.show(lm.describe(load_stages(model, task, format)), as_json)
