"""All guessing, done once: the user's word comes first, then the file's, then a family's."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from litemirror._common.reports import json_data
from litemirror._common.settings import check_keys
from litemirror._mirror.bundles import load_task_model
from litemirror._mirror.graph_info import GraphInfo
from litemirror.inputs.kinds import input_settings
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.answers.detections import Detections
from litemirror.tasks.decisions import Decision, Place
from litemirror.tasks.decoders.base import decoder_keywords, decoder_named
from litemirror.tasks.files.task_file import TaskFile, packed_task_file, parse_task, read_task_file
from litemirror.tasks.inference.resolution import packed_task_for, resolve
from litemirror.tasks.inference.stages import second_stage
from litemirror.tasks.origins import Origin
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import InvalidOptionError, LiteMirrorError

TaskSource: TypeAlias = "TaskSpec | str | os.PathLike[str] | Mapping[str, Any] | None"
Labels: TypeAlias = "str | os.PathLike[str] | Sequence[str] | None"


def infer_task(
    model: ModelSource,
    task: TaskSource = None,
    *,
    signature: str | None = None,
    labels: Labels = None,
    options: InterpreterOptions | None = None,
    **settings: Any,
) -> TaskSpec:
    """The complete spec for a model. Its guesses are in ``assumed``, and nothing is warned of.

    ``task`` is a spec, a task file's path or its dict. ``signature``, ``labels``, ``min_score``,
    ``max_overlap``, ``max_results``, ``classes``, ``activation``, ``alphabet``, ``decoder`` (a
    kind) and the keywords of ``load_input`` replace what it says of its first stage. Where the
    file leaves shapes or units open, the model runs once on blank inputs, with ``options``.

    >>> import litemirror as lm
    >>> lm.infer_task(lm.example_path("digits.tflite")).decoder.kind
    'classes'
    """
    loaded = load_task_model(model)
    check_keys(settings, keywords(), "the call")
    settings |= {"labels": labels, "kind": settings.pop("decoder", None)}
    settings = {key: value for key, value in settings.items() if value is not None}
    with _naming_the_file(task):
        return _resolve(loaded, task, signature, settings, options)


def load_stages(model: ModelSource, task: TaskSource, format: str | None = None) -> Model:
    """The model, holding that of the second stage which its bundle or the ``task`` has."""
    loaded = load_task_model(model, format)
    then = None if task is None else infer_task(loaded, task).then
    return attrs.evolve(loaded, second_stage=then.model) if then else loaded


def keywords() -> list[str]:
    """The names of the settings that ``infer_task`` takes."""
    return [*input_settings(), *decoder_keywords(), "decoder"]


def given_task(task: TaskSource, model: Model) -> TaskFile:
    """What the user has set, before anything is inferred. A spec keeps its own second stage."""
    if isinstance(task, str | os.PathLike):
        return read_task_file(os.fsdecode(task), model)
    data = attrs.evolve(task, then=None).to_dict() if isinstance(task, TaskSpec) else task
    return parse_task({} if data is None else data, model, Path())


def first_input_keywords(
    model: Model, task: TaskSource, signature: str | None
) -> tuple[GraphInfo, dict[str, Any]]:
    """The graph of a task, and what the user or the model's packed task sets of its first input."""
    file = given_task(task, model).over(packed_task_file(model))
    return GraphInfo(model, signature or file.signature), dict(
        file.inputs[0] if file.inputs else {}
    )


@contextlib.contextmanager
def _naming_the_file(task: TaskSource) -> Iterator[None]:
    path = os.fsdecode(task) if isinstance(task, str | os.PathLike) else None
    try:
        yield
    except LiteMirrorError as error:
        if path and getattr(error, "path", None) != path:
            error.args = (f"{path}: {error}",)
        raise


def _resolve(
    model: Model,
    task: TaskSource,
    signature: str | None,
    settings: Mapping[str, Any],
    options: InterpreterOptions | None,
) -> TaskSpec:
    file = given_task(task, model)
    shared = {key: value for key, value in settings.items() if key in input_settings()}
    decoder = {key: value for key, value in settings.items() if key not in shared}
    chosen = parse_task({"signature": signature, "decoder": decoder}, model, Path())
    signature = chosen.over(file).signature
    if isinstance(task, TaskSpec):
        packed = TaskFile()
    elif signature is None:
        packed = packed_task_file(model)
    else:
        packed = packed_task_for(model, signature)
    graph = GraphInfo(model, signature or packed.signature)
    if file.lacks_origins:
        file = _with_origins_of_the_model(graph, file, packed, options)
    spec = resolve(graph, chosen.over(file).over(packed), options, shared)
    if isinstance(task, TaskSpec) and not shared:  # A program may have taken a recipe away.
        plain = [at for at, recipe in enumerate(task.inputs) if recipe is None]
        recipes = (None if at in plain else recipe for at, recipe in enumerate(spec.inputs))
        spec = attrs.evolve(spec, inputs=tuple(recipes))
    then = task.then if isinstance(task, TaskSpec) else None
    spec = attrs.evolve(spec, then=then or second_stage(file.then, packed.then, options))
    if spec.then and (spec.decoder.answer is not Detections or spec.image_input is None):
        raise InvalidOptionError(
            "a second stage runs on what a detector finds in a photo, and this model is read by "
            f"the {spec.decoder.kind} decoder",
            arguments=("decoder", "task"),
        )

    return spec


def _with_origins_of_the_model(
    graph: GraphInfo, file: TaskFile, packed: TaskFile, options: InterpreterOptions | None
) -> TaskFile:
    """In a file that lacks origins, a setting is the user's only if the model gives another."""
    kind = file.decoder.get("kind")
    defaults = decoder_named(kind)().to_dict() if kind else {}
    defaults.pop("kind", None)
    alone: dict[Place, Decision] = {
        (None, key): Decision(value, Origin.DEFAULT) for key, value in defaults.items()
    }
    with contextlib.suppress(LiteMirrorError):  # The file may mend what is wrong with the model.
        own = resolve(graph, TaskFile(state=file.state).over(packed), options)
        has_kind = own.decoder.kind == kind
        alone |= {at: found for at, found in own.settings.items() if has_kind or at[0] is not None}
    decisions = dict(file.decisions)
    for place, value in file.settings.items():
        found = alone.get(place)
        if found and found.value == json_data(value) and not found.origin.is_guess:
            decisions.setdefault(place, found)
    return attrs.evolve(file, decisions=decisions)
