"""Reading the origins that a task file was saved with, in any version. They are untrusted."""

from collections.abc import Iterator, Mapping
from typing import Any

from litemirror._common.settings import COUNT, check_keys, checked_list
from litemirror.tasks.decisions import Decision, Decisions, Place, stored_value, without
from litemirror.tasks.origins import Origin
from litemirror_signatures.errors import InvalidOptionError

Json = Mapping[str, Any]


def stored_decisions(fields: Json, settings: Mapping[Place, Any]) -> Decisions:
    """The decisions of a task file whose ``settings`` have not been edited since.

    A guess whose line has been deleted from ``assumed`` is accepted. A line that belongs to no
    setting is taken for a guess about the decoder's kind, so that it stays one.
    """
    assumed = checked_list(fields, "assumed", str, "texts")
    groups = [*checked_list(fields, "origins", Mapping, "objects"), *_from_guessed(fields)]
    decisions: dict[Place, Decision] = {}
    for input, origin, reason, values in map(_checked, groups):
        if origin.is_guess and reason not in assumed:
            origin = Origin.ACCEPTED
        decisions |= {(input, key): Decision(v, origin, reason) for key, v in values.items()}
    reasons = [found.reason for place, found in decisions.items() if place != (None, "kind")]
    unplaced = [line for line in assumed if line not in reasons]
    kind = decisions.get((None, "kind"))
    if unplaced and not (kind and unplaced == [kind.reason]):
        value = settings.get((None, "kind"))
        decisions[None, "kind"] = Decision(value, Origin.CONVENTION, " ".join(unplaced))
    edited = []
    for place, decision in decisions.items():
        value = settings.get(place, decision.value)
        if decision.value not in (value, stored_value(value)):
            edited.append(place)
    return without(decisions, edited)


def _from_guessed(fields: Json) -> Iterator[Json]:
    """Versions 1 and 2 have ``guessed`` in place of ``origins``, with the guesses alone."""
    guessed = fields.get("guessed", {})
    if not isinstance(guessed, Mapping):
        raise InvalidOptionError("guessed must be an object with a key for each guess")
    for reason, about in guessed.items():
        about = check_keys(about, ("input", "values"), "a part of guessed")
        yield {**about, "origin": Origin.CONVENTION.value, "reason": reason}


def _checked(group: Json) -> tuple[int | None, Origin, str, Json]:
    check_keys(group, ("input", "origin", "reason", "values"), "a part of origins")
    input, reason, values = group.get("input"), group.get("reason", ""), group.get("values", {})
    has_origin = group.get("origin") in [origin.value for origin in Origin]
    has_input = input is None or COUNT.accepts(input)
    if not (has_origin and has_input and isinstance(reason, str) and isinstance(values, Mapping)):
        raise InvalidOptionError(
            "a part of origins needs an input's position or null, an origin, a reason and values"
        )
    return input, Origin(group["origin"]), reason, values
