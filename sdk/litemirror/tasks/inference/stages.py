"""A task's second stage: from what the user and a bundle set, to its own complete spec."""

import contextlib
from collections.abc import Iterator

from PIL import Image

from litemirror._mirror.graph_info import GraphInfo
from litemirror.inputs.layouts import image_layout
from litemirror.options import InterpreterOptions
from litemirror.tasks.cropping import CropRule
from litemirror.tasks.files.task_file import StageFile, TaskFile
from litemirror.tasks.inference.resolution import packed_task_for, resolve
from litemirror.tasks.spec import SecondStage, in_second_stage
from litemirror_signatures.errors import InvalidOptionError, LiteMirrorError

_A_CROP = Image.new("RGB", (1, 1))
"""It stands for the crops, so that the stage has an image's recipe whatever its shape."""


def second_stage(
    user: StageFile | None,
    bundled: StageFile | None,
    options: InterpreterOptions | None,
) -> SecondStage | None:
    """A bundle's settings hold for its own model, and not for one that is put in its place."""
    given = user or bundled
    if given is None:
        return None
    model = given.model
    graph = GraphInfo(model)
    own = bundled if bundled and bundled.model.sha256 == model.sha256 else None
    with _naming_the_stage():
        if len(model.inputs) != 1 or model.is_stateful or not image_layout(graph.inputs[0]):
            raise InvalidOptionError(
                f"the model must take one image and have no state; it is {model!r}",
                arguments=("task",),
            )
        packed = own.task.as_packed() if own else packed_task_for(model, None)
        chosen = user.task if user else TaskFile()
        spec = resolve(graph, chosen.over(packed), options, sources={0: _A_CROP})
        crop = CropRule(**{**(own.crop if own else {}), **given.crop})
        file = model.file_name if own else model.path
        return SecondStage(model=model, file=file, spec=spec, crop=crop, **given.settings)


@contextlib.contextmanager
def _naming_the_stage() -> Iterator[None]:
    try:
        yield
    except LiteMirrorError as error:
        error.args = (in_second_stage(str(error)),)
        raise
