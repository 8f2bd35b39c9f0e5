"""Completing a task spec. The user's word comes first, then the file's, then a family's."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.loading import Preparation
from litemirror.inputs.recipes import ImageRecipe
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.decoders import fit_decoder
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.input_plans import input_keywords, plan_input, with_family
from litemirror.tasks.spec import SpecAssumption, StateLink, TaskSpec
from litemirror.tasks.task_file import (
    SavedGuess,
    TaskFile,
    packed_task_file,
    parse_task,
    read_task_file,
)
from litemirror_signatures.errors import InvalidOptionError, LiteMirrorError

if TYPE_CHECKING:
    from typing_extensions import Unpack

TaskSource: TypeAlias = "TaskSpec | str | os.PathLike[str] | Mapping[str, Any] | None"
Labels: TypeAlias = "str | os.PathLike[str] | Sequence[str] | None"


def infer_task(
    model: ModelSource,
    task: TaskSource = None,
    *,
    signature: str | None = None,
    labels: Labels = None,
    options: InterpreterOptions | None = None,
    **preparation: Unpack[Preparation],
) -> TaskSpec:
    """The complete spec for a model. Its guesses are in ``assumed``, and nothing is warned of.

    ``task`` is a spec, a task file's path or its dict. ``signature``, ``labels`` and the keywords
    of ``load_input`` replace what it says. Where the file leaves shapes or units open, the model
    runs once on blank inputs, with ``options``.

    >>> import litemirror as lm
    >>> lm.infer_task(lm.example_path("digits.tflite")).decoder.kind
    'classes'
    """
    loaded = Model.load(model)
    with _naming_the_file(task):
        given = given_task(task, loaded).over(packed_task_file(loaded))
        if signature is not None:
            given = attrs.evolve(given, signature=signature)
        given = parse_task({"decoder": {"labels": labels}}, loaded, Path()).over(given)
        graph = GraphInfo(loaded, given.signature)
        spec = _complete(graph, given, preparation, options)
    return _with_earlier_guesses(spec, given.assumed)


def given_task(task: TaskSource, model: Model) -> TaskFile:
    """What the user has set, before anything is inferred."""
    if isinstance(task, str | os.PathLike):
        return read_task_file(os.fsdecode(task), model)
    data = task.to_dict() if isinstance(task, TaskSpec) else task
    return parse_task({} if data is None else data, model, Path())


@contextlib.contextmanager
def _naming_the_file(task: TaskSource) -> Iterator[None]:
    try:
        yield
    except LiteMirrorError as error:
        if isinstance(task, str | os.PathLike) and getattr(error, "path", None) != os.fsdecode(
            task
        ):
            error.args = (f"{os.fsdecode(task)}: {error}",)
        raise


def _complete(
    graph: GraphInfo,
    given: TaskFile,
    preparation: Mapping[str, Any],
    options: InterpreterOptions | None,
) -> TaskSpec:
    state = _state_links(graph, given.state or ())
    fed_back = {link.input for link in state}
    keywords = input_keywords(graph, given.inputs)
    recipes = [
        None if position in fed_back else plan_input(graph, tensor, keywords[position], preparation)
        for position, tensor in enumerate(graph.inputs)
    ]
    label_count = len(given.decoder.get("labels", ()))
    evidence = Evidence(graph, recipes, [link.output for link in state], label_count, options)
    decoder, decoder_guesses = fit_decoder(evidence, given.decoder)

    family = decoder.family(evidence)
    assumptions = []
    for position, recipe in enumerate(recipes):
        if family and isinstance(recipe, ImageRecipe):
            tensor = graph.inputs[position]
            recipe = with_family(graph, tensor, keywords[position], preparation, family)
            recipes[position] = recipe
        for guess in recipe.assumptions if recipe else ():
            assumptions.append(SpecAssumption(guess.message, guess.arguments, position))
    assumptions += [SpecAssumption(guess.message, guess.arguments) for guess in decoder_guesses]
    return TaskSpec(given.signature, tuple(recipes), decoder, state, tuple(assumptions))


def _state_links(graph: GraphInfo, links: Sequence[Mapping[str, Any]]) -> tuple[StateLink, ...]:
    state: list[StateLink] = []
    for link in links:
        output = _place(link.get("output"), [tensor.name for tensor in graph.outputs], "output")
        input = _place(link.get("input"), [tensor.name for tensor in graph.inputs], "input")
        source, target = graph.outputs[output], graph.inputs[input]
        if not _can_feed(source, target):
            raise InvalidOptionError(
                f"state cannot feed {source.label}, {source.type_and_shape}, back as "
                f"{target.label}, {target.type_and_shape}"
            )
        if input in (earlier.input for earlier in state):
            raise InvalidOptionError(f"state feeds {target.label} twice")
        state.append(StateLink(output, input))
    return tuple(state)


def _can_feed(source: TensorInfo, target: TensorInfo) -> bool:
    """What the file leaves open is checked in the run."""
    if source.spec.data_type not in (None, target.data_type):
        return False
    if not source.shape:
        return True
    axes = zip(source.shape, target.shape, strict=False)
    return len(source.shape) == len(target.shape) and all(a == b or -1 in (a, b) for a, b in axes)


def _place(key: object, names: list[str], side: str) -> int:
    if key in names:
        return names.index(str(key))
    if type(key) is int and 0 <= key < len(names):
        return key
    raise InvalidOptionError(
        f"a state's {side} must be a position or a name among {names}; got {key!r:.100}"
    )


def _with_earlier_guesses(spec: TaskSpec, earlier: Sequence[SavedGuess]) -> TaskSpec:
    """A saved guess is still a guess, until the user changes a setting that it is about."""
    recipes = list(spec.inputs)
    kept = {}
    for saved in earlier:
        guess = SpecAssumption(saved.message, tuple(saved.values), saved.input)
        if spec.guessed_values(guess) != saved.values:
            continue
        kept[guess.message] = guess
        if guess.input is not None and "std" in guess.arguments:
            recipe = recipes[guess.input]
            if isinstance(recipe, ImageRecipe):
                recipes[guess.input] = attrs.evolve(recipe, normalization_source="assumed")
    assumptions = kept | {guess.message: guess for guess in spec.assumptions}
    return attrs.evolve(spec, inputs=tuple(recipes), assumptions=tuple(assumptions.values()))
