"""A task's second stage: from what the user and a bundle set, to its own complete spec."""

import contextlib
from collections.abc import Iterator

from litemirror._mirror.graph_info import GraphInfo
from litemirror.inputs.kinds import ImageRecipe
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.tasks.cropping import CropRule
from litemirror.tasks.inference.resolution import Resolution, packed_task_for
from litemirror.tasks.spec import SecondStage, TaskSpec, in_second_stage
from litemirror.tasks.task_file import StageFile, TaskFile
from litemirror_signatures.errors import InvalidOptionError, LiteMirrorError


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
    own = bundled if bundled and bundled.model.sha256 == model.sha256 else None
    with _naming_the_stage():
        packed = own.task if own else packed_task_for(model, None)
        chosen = user.task if user else TaskFile()
        spec = Resolution(GraphInfo(model), chosen, packed, {}, options).spec()
        _check_takes_a_crop(model, spec)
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


def _check_takes_a_crop(model: Model, spec: TaskSpec) -> None:
    if [type(recipe) for recipe in spec.inputs] != [ImageRecipe] or model.is_stateful:
        raise InvalidOptionError(
            f"the model must take one picture and have no state; it is {model!r}",
            arguments=("task",),
        )
