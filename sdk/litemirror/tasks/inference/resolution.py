"""From the layers of what is given, and from the model, to one complete spec."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from litemirror._common.assumptions import Assumption, warn_of
from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.arrays import has_shape_and_type
from litemirror.inputs.kinds import ImageRecipe, Recipe
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families import family_of
from litemirror.tasks.inference.families.base import Family
from litemirror.tasks.inference.guesses import still_guessed
from litemirror.tasks.inference.inputs.planning import (
    Keywords,
    expected_kind,
    kind_of_source,
    plan,
    plan_likeliest,
)
from litemirror.tasks.inference.inputs.text import share_text_keywords
from litemirror.tasks.spec import Guess, Origin, Origins, StateLink, TaskSpec
from litemirror.tasks.task_file import TaskFile, layered, packed_task_file
from litemirror_signatures.errors import InvalidOptionError, LiteMirrorError


class Resolution:
    """What the ``user`` has set comes first, then a packed task, then the rest of the model.

    ``shared`` are keywords for every input that can use them. Each step is taken when it is
    needed, so that one input's recipe costs less than the whole spec.
    """

    def __init__(
        self,
        graph: GraphInfo,
        user: TaskFile,
        packed: TaskFile,
        shared: Keywords,
        options: InterpreterOptions | None,
    ) -> None:
        self._graph = graph
        self._user, self._given = user, user.over(packed)
        self._shared = shared
        self._options = options
        self._keywords = self._keywords_by_input(self._given)

    def spec(self) -> TaskSpec:
        family = self._family([recipe for recipe, _ in self._plans])
        decoder, plans = family.decoder(), list(self._plans)
        for at, (recipe, _) in enumerate(plans):
            keywords = layered(self._keywords[at], self._shared)
            if isinstance(recipe, ImageRecipe) and (usual := _preprocessing(family, keywords)):
                plans[at] = plan(ImageRecipe, self._graph, self._graph.inputs[at], keywords, usual)
        recipes = tuple(recipe for recipe, _ in plans)
        spec = TaskSpec(self._graph.signature, recipes, decoder, self._state)

        drafts: dict[int | None, Draft] = {at: draft for at, (_, draft) in enumerate(plans)}
        drafts[None] = family.draft
        if not self._given.is_saved:
            family.draft.guesses += family.model.neighbours.notes
        guesses = [guess for at, draft in drafts.items() for guess in _guesses(spec, at, draft)]
        spec = attrs.evolve(spec, origins=self._origins(spec, drafts))
        return with_guesses(spec, self._given.guesses, guesses)

    def recipe_for(self, source: Any, position: int, keywords: Keywords) -> Recipe | None:
        """One input's recipe for a source, with ``keywords`` on top. None for plain values."""
        tensor, keywords = self._graph.inputs[position], layered(self._keywords[position], keywords)
        kind = kind_of_source(source, tensor, expected_kind(self._graph, tensor, keywords))
        is_finished = isinstance(source, np.ndarray) and has_shape_and_type(source, tensor)
        if kind is None or (is_finished and keywords.get("features") is not None):
            return None
        recipe, _ = plan(kind, self._graph, tensor, keywords)
        if kind is ImageRecipe and (usual := self._usual(position, recipe, keywords)):
            recipe, _ = plan(kind, self._graph, tensor, keywords, usual)
        saved = [guess for guess in self._given.guesses if guess.input == position]
        left = (still_guessed(guess, recipe.keywords()) for guess in saved)
        return _marked(recipe, list(filter(None, left)))

    def _usual(self, position: int, recipe: Recipe, keywords: Keywords) -> Preprocessing | None:
        """What is wrong with a model's other tensors must not keep one input from being made."""
        try:
            recipes = [other for other, _ in self._plans]
            recipes[position] = recipe
            family = self._family(recipes)
            usual = _preprocessing(family, keywords)
            warn_of(family.model.neighbours.notes)
            return usual
        except LiteMirrorError as error:
            Assumption(f"assumed that the model is of no known family, since {error}").warn()
            return None

    def _family(self, recipes: Sequence[Recipe | None]) -> Family:
        fed_back = [link.output for link in self._state]
        label_count = len(self._given.decoder.get("labels", ()))
        evidence = Evidence(self._graph, recipes, fed_back, label_count, self._options)
        return family_of(evidence, self._given.decoder)

    @functools.cached_property
    def _state(self) -> tuple[StateLink, ...]:
        return state_links(self._graph, self._given.state or ())

    @functools.cached_property
    def _plans(self) -> Sequence[tuple[Recipe | None, Draft]]:
        """Each input's recipe before its family is known, since it helps to tell the family."""
        fed_back = {link.input for link in self._state}
        return [
            (None, Draft({}))
            if at in fed_back
            else plan_likeliest(self._graph, tensor, self._keywords[at], self._shared)
            for at, tensor in enumerate(self._graph.inputs)
        ]

    def _keywords_by_input(self, task: TaskFile) -> Sequence[Keywords]:
        """A task file may leave the last inputs out."""
        count = len(self._graph.inputs)
        if len(task.inputs) > count:
            raise InvalidOptionError(
                f"the task has {len(task.inputs)} inputs, and the model has {count}"
            )
        return share_text_keywords(self._graph, [*task.inputs, *[{}] * count][:count])

    def _origins(self, spec: TaskSpec, drafts: Mapping[int | None, Draft]) -> Origins:
        """Of all settings but the user's. What else was given is from the packed task."""
        by_input = self._keywords_by_input(self._user)
        origins = {}
        for at, draft in drafts.items():
            chosen = self._user.decoder if at is None else {**by_input[at], **self._shared}
            for key, value in spec.settings(at).items():
                if key not in draft.given:
                    origins[at, key] = draft.origins.get(key, Origin.DEFAULT), value
                elif key not in chosen:
                    origins[at, key] = Origin.FILE, value
        return origins


def packed_task_for(model: Model, signature: str | None) -> TaskFile:
    """The model's packed task, unless that is for other tensors than this signature's."""
    packed = packed_task_file(model)
    if packed.signature == signature:
        return packed
    own, wanted = (_tensors(GraphInfo(model, key)) for key in (packed.signature, signature))
    return attrs.evolve(packed, signature=signature) if own == wanted else TaskFile()


def with_guesses(spec: TaskSpec, saved: Iterable[Guess], new: Iterable[Guess]) -> TaskSpec:
    """A ``saved`` guess is still a guess, until the user changes a setting that it is about."""
    kept = []
    for guess in saved:
        if guess.input not in (None, *range(len(spec.inputs))):
            raise InvalidOptionError(
                f"a part of guessed names input {guess.input}, and the model has "
                f"{len(spec.inputs)} input(s)"
            )
        if left := still_guessed(guess, spec.settings(guess.input)):
            kept.append(left)
    recipes = tuple(
        recipe and _marked(recipe, [guess for guess in kept if guess.input == at])
        for at, recipe in enumerate(spec.inputs)
    )
    by_message = {guess.message: guess for guess in (*kept, *new)}
    return attrs.evolve(spec, inputs=recipes, assumptions=tuple(by_message.values()))


def state_links(graph: GraphInfo, links: Sequence[Mapping[str, Any]]) -> tuple[StateLink, ...]:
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


def _tensors(graph: GraphInfo) -> object:
    return graph.graph_index, [(t.kind, t.position) for t in (*graph.inputs, *graph.outputs)]


def _guesses(spec: TaskSpec, input: int | None, draft: Draft) -> Iterator[Guess]:
    for guess in draft.guesses:
        settings = spec.settings(input)
        values = {key: settings.get(key) for key in guess.arguments if key != "normalization"}
        yield Guess(guess.message, guess.arguments, input, values)


def _preprocessing(family: Family, keywords: Keywords) -> Preprocessing | None:
    """No file is read for an input that is given in full, as in a saved task."""
    is_complete = {"resize", "filter", "antialias", "pad_color", "color", "std"} <= keywords.keys()
    return None if is_complete else family.best_preprocessing()


def _marked(recipe: Recipe, saved: Sequence[Guess]) -> Recipe:
    """The recipe with the saved guesses about it, which look to it like the user's word."""
    known = {guess.message for guess in recipe.assumptions}
    if saved := [guess for guess in saved if guess.message not in known]:
        recipe = attrs.evolve(recipe, assumptions=(*saved, *recipe.assumptions))
    if isinstance(recipe, ImageRecipe) and any("std" in guess.arguments for guess in saved):
        recipe = attrs.evolve(recipe, normalization_source="assumed")
    return recipe
