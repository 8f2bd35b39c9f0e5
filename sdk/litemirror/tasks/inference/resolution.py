"""From the layers of what is given, and from the model, to one complete spec."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from litemirror._common.settings import settings_of
from litemirror._mirror.graph_info import GraphInfo
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.tasks.decisions import Decision, Decisions, Place, without
from litemirror.tasks.decoders.raw import RawDecoder
from litemirror.tasks.files.task_file import Keywords, TaskFile, layered, packed_task_file
from litemirror.tasks.guesses import assumptions
from litemirror.tasks.inference.draft import Draft
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families import family_of
from litemirror.tasks.inference.families.base import Family
from litemirror.tasks.inference.inputs.planning import Plan, plan, plan_inputs
from litemirror.tasks.inference.inputs.text import share_text_keywords
from litemirror.tasks.inference.state import state_links
from litemirror.tasks.origins import Origin
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import InvalidOptionError, LiteMirrorError

_WHOLE_PREPROCESSING = {"resize", "filter", "antialias", "pad_color", "color", "std"}


def resolve(
    graph: GraphInfo,
    given: TaskFile,
    options: InterpreterOptions | None,
    shared: Keywords | None = None,
    sources: Mapping[int, Any] | None = None,
    *,
    decodes: bool = True,
) -> TaskSpec:
    """The spec of one stage. What is ``given`` comes first, and the model has the rest.

    ``shared`` keywords are for every input that can use them. An input with one of the
    ``sources`` gets a recipe for it. Unless the spec ``decodes``, its decoder is raw, and what is
    wrong with the model's outputs is no error.
    """
    shared = shared or {}
    state = state_links(graph, given.state or ())
    own = dict(enumerate(_keywords_by_input(graph, given)))
    for link in state:
        del own[link.input]
    plans = plan_inputs(graph, own, shared, sources or {})

    spec = TaskSpec(graph.signature, (), RawDecoder(), state)
    drafts: dict[int | None, Draft] = {None: Draft({})}
    try:
        # The recipes help to tell the family, which then has a say in the images' preprocessing.
        label_count = len(given.decoder.get("labels", ()))
        fed_back = [link.output for link in state]
        evidence = Evidence(graph, _recipes(graph, plans), fed_back, label_count, options)
        family = family_of(evidence, given.decoder)
        if decodes:
            spec, drafts[None] = attrs.evolve(spec, decoder=family.decoder()), family.draft
        for at in plans:
            plans[at] = _as_its_family(family, at, plans[at], layered(own[at], shared))
    except LiteMirrorError as error:
        if decodes:
            raise
        notes = [f"it is of no known family, since {str(error).rstrip('.')}"]
        for at, (recipe, _) in plans.items():
            if recipe and recipe.has_pixels:
                keywords = layered(own[at], shared)
                plans[at] = plan(type(recipe), graph, graph.inputs[at], keywords, notes=notes)
    spec = attrs.evolve(spec, inputs=_recipes(graph, plans))
    drafts |= {at: draft for at, (_, draft) in plans.items()}
    return with_decisions(spec, _decisions(spec, drafts, given.decisions, shared))


def with_decisions(spec: TaskSpec, decisions: Decisions) -> TaskSpec:
    """The spec with these decisions, whose guesses each recipe also lists as ``assumptions``."""
    spec = attrs.evolve(spec, decisions=decisions)
    recipes = []
    for at, recipe in enumerate(spec.inputs):
        reasons = {guess.reason for (input, _), guess in spec.guesses().items() if input == at}
        own = tuple(guess for guess in assumptions(spec) if guess.message in reasons)
        recipes.append(recipe and attrs.evolve(recipe, assumptions=own))
    return attrs.evolve(spec, inputs=tuple(recipes))


def packed_task_for(model: Model, signature: str | None) -> TaskFile:
    """The model's packed task, unless that is for other tensors than this signature's."""
    packed = packed_task_file(model)
    if packed.signature == signature:
        return packed
    own, wanted = (_tensors(GraphInfo(model, key)) for key in (packed.signature, signature))
    return attrs.evolve(packed, signature=signature) if own == wanted else TaskFile()


def _keywords_by_input(graph: GraphInfo, given: TaskFile) -> Sequence[Keywords]:
    """A task file may leave the last inputs out."""
    count = len(graph.inputs)
    named = [input + 1 for input, _ in given.decisions if input is not None]
    if (most := max([len(given.inputs), *named])) > count:
        raise InvalidOptionError(f"the task has {most} inputs, and the model has {count}")
    return share_text_keywords(graph, [*given.inputs, *[{}] * count][:count])


def _recipes(graph: GraphInfo, plans: Mapping[int, Plan]) -> tuple[Any, ...]:
    return tuple(plans[at].recipe if at in plans else None for at in range(len(graph.inputs)))


def _as_its_family(family: Family, position: int, first: Plan, keywords: Keywords) -> Plan:
    """An image's plan again. No file is read for one that is given in full, as in a saved task."""
    if not (first.recipe and first.recipe.has_pixels) or keywords.keys() >= _WHOLE_PREPROCESSING:
        return first
    graph, usual = family.model.graph, family.best_preprocessing()
    notes = family.model.neighbours.notes_on("normalization", "task")
    return plan(type(first.recipe), graph, graph.inputs[position], keywords, usual, notes)


def _decisions(
    spec: TaskSpec, drafts: Mapping[int | None, Draft], saved: Decisions, shared: Keywords
) -> Decisions:
    """A setting that was given keeps the decision that it was ``saved`` with, or is the user's."""

    def is_replaced(input: int | None, key: str) -> bool:
        is_given = input in drafts and key in drafts[input].given
        return not is_given or (input is not None and key in shared)

    saved = without(saved, [place for place in saved if is_replaced(*place)])
    decisions: dict[Place, Decision] = {}
    for input, draft in drafts.items():
        values, recipe = spec.values(input), None if input is None else spec.inputs[input]
        for key in settings_of(type(recipe)) if recipe else values:
            origin = draft.origins.get(key, Origin.USER if key in draft.given else Origin.DEFAULT)
            new = Decision(None, origin, draft.reasons.get(key, ""))
            decisions[input, key] = attrs.evolve(
                saved.get((input, key), new), value=values.get(key)
            )
    return decisions


def _tensors(graph: GraphInfo) -> object:
    return graph.graph_index, [(t.kind, t.position) for t in (*graph.inputs, *graph.outputs)]
