"""What a new export changes for the app that was written against the old one."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence

import attrs

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.reports import format_numbers
from litemirror.inspection.compatibility import check
from litemirror.model import Model, ModelSource
from litemirror_signatures.specs import Shape, format_tensor
from litemirror_signatures.tflite.releases import release


@attrs.frozen
class Change:
    """``kind`` is a word such as "order" or "quantization". ``breaking``: the app must change."""

    kind: str
    message: str
    breaking: bool

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@attrs.frozen
class DiffReport:
    """``ok`` if no change is breaking. The breaking ones come first."""

    ok: bool
    changes: tuple[Change, ...]


def diff(old: ModelSource, new: ModelSource) -> DiffReport:
    """Compare two models' interfaces, by position and through each signature. Not their weights."""
    changes = sorted(_changes(Model.load(old), Model.load(new)), key=lambda c: not c.breaking)
    return DiffReport(not any(change.breaking for change in changes), tuple(changes))


def _changes(old: Model, new: Model) -> Iterator[Change]:
    if old.format != new.format:
        yield Change("format", f"{old.format} is now {new.format}", True)
    yield from _graph_changes(GraphInfo(old), GraphInfo(new))
    for key, before in old.signatures.items():
        after = new.signatures.get(key)
        if after is None:
            yield Change("signature", f"signature {key!r} is gone", True)
            continue
        for change in _graph_changes(GraphInfo(old, key), GraphInfo(new, key)):
            # The rest of the primary graph has been compared by position.
            if change.kind in ("name", "count") or before.graph_index or after.graph_index:
                yield attrs.evolve(change, message=f"signature {key!r}: {change.message}")
    for key in new.signatures:
        if key not in old.signatures:
            yield Change("signature", f"signature {key!r} is new", False)
    if old.is_stateful != new.is_stateful:
        now = "keeps state between runs: reset it" if new.is_stateful else "keeps no state"
        yield Change("state", f"the model now {now}", True)
    yield from _runtime_changes(old, new)


def _graph_changes(old: GraphInfo, new: GraphInfo) -> Iterator[Change]:
    by_name = old.signature is not None
    for before, after in (old.inputs, new.inputs), (old.outputs, new.outputs):
        pairs = _pairs(before, after, _aliases(old, before), _aliases(new, after))
        for was, now in pairs:
            if was.position != now.position:
                yield Change("order", f"{was.label} is now at position {now.position}", not by_name)
            if was.name != now.name:
                effect = "" if by_name else "; only a look-up by name would notice"
                yield Change("name", f"{was.label} is now named {now.name!r}{effect}", by_name)
            yield from _tensor_changes(was, now)
        kept, known = {was.name for was, _ in pairs}, {now.name for _, now in pairs}
        yield from (
            Change("count", f"{e.label} is gone", True) for e in before if e.name not in kept
        )
        for end in after:
            if end.name not in known:
                yield Change("count", f"{end.label} is new", end.kind.value == "input")


def _aliases(graph: GraphInfo, ends: Sequence[TensorInfo]) -> dict[int, str]:
    """Each position's name in the first signature of its graph."""
    for signature in graph.model.signatures.values():
        if signature.graph_index == graph.graph_index and ends:
            positions = getattr(signature, f"{ends[0].kind.value}_positions")
            return {position: name for name, position in positions.items()}
    return {}


def _pairs(
    old: Sequence[TensorInfo],
    new: Sequence[TensorInfo],
    old_aliases: dict[int, str],
    new_aliases: dict[int, str],
) -> list[tuple[TensorInfo, TensorInfo]]:
    """Which tensor became which. Converters renumber names such as "Identity_1" and
    "StatefulPartitionedCall:0" at will, so the more telling signs come first."""

    def signs(end: TensorInfo, aliases: dict[int, str]) -> list[object]:
        alias, layout = aliases.get(end.position), (end.spec.data_type, end.spec.shape)
        return [
            alias and (alias, layout),
            end.metadata.name,
            (end.name, layout),
            layout,
            alias,
            end.name,
            (end.position,),
        ]

    left = [
        {at: signs(end, aliases) for at, end in enumerate(ends)}
        for ends, aliases in ((old, old_aliases), (new, new_aliases))
    ]
    pairs = []
    for level in range(7):
        groups: list[dict[object, list[int]]] = [collections.defaultdict(list) for _ in left]
        for group, side in zip(groups, left, strict=True):
            for at, found in side.items():
                group[found[level]].append(at)
        for sign, places in groups[0].items():
            if sign and len(places) == 1 == len(groups[1][sign]):
                pairs.append((old[places[0]], new[groups[1][sign][0]]))
                del left[0][places[0]], left[1][groups[1][sign][0]]
    return sorted(pairs, key=lambda pair: pair[0].position)


def _tensor_changes(old: TensorInfo, new: TensorInfo) -> Iterator[Change]:
    def change(kind: str, was: object, now: object, breaking: bool = True) -> Iterator[Change]:
        if was != now:
            yield Change(kind, f"{old.label}: {was or 'none'} is now {now or 'none'}", breaking)

    before, after = old.spec, new.spec
    yield from change("type", before.data_type, after.data_type)
    shapes = [format_tensor(before.data_type, spec.shape_signature) for spec in (before, after)]
    if before.shape != after.shape and shapes[0] == shapes[1]:
        shapes = [format_tensor(before.data_type, spec.shape) for spec in (before, after)]
    harmless = before.shape == after.shape and _only_frees_axes(
        before.shape_signature, after.shape_signature
    )
    yield from change("shape", shapes[0], shapes[1], not harmless)
    if before.quantization_parameters != after.quantization_parameters:
        was, now = (spec.quantization_parameters or "not quantized" for spec in (before, after))
        yield Change("quantization", f"{old.label}: {was} is now {now}", True)

    # Metadata that only one of the two has says nothing about a change in the model.
    was_about, now_about = old.metadata, new.metadata
    scalings = [
        about.mean
        and about.std
        and f"mean {format_numbers(about.mean)} and std {format_numbers(about.std)}"
        for about in (was_about, now_about)
    ]
    yield from change("normalization", scalings[0], scalings[1], all(scalings))
    for key in "audio", "image", "bounding_box", "tokenizer":
        values = getattr(was_about, key), getattr(now_about, key)
        yield from change(key, *values, all(values))
    yield from _label_changes(old.label, was_about.labels, now_about.labels)


def _only_frees_axes(old: Shape | None, new: Shape | None) -> bool:
    return all(now in (was, -1) for was, now in zip(old or (), new or (), strict=False))


def _label_changes(
    tensor: str, old: Sequence[str] | None, new: Sequence[str] | None
) -> Iterator[Change]:
    if old == new:
        return
    if not old or not new:
        yield Change("labels", f"{tensor}: its labels are {'gone' if old else 'new'}", bool(old))
    elif len(old) != len(new):
        yield Change("labels", f"{tensor}: {len(old)} labels are now {len(new)}", True)
    else:
        places = [at for at in range(len(old)) if old[at] != new[at]]
        how = "moved" if sorted(old) == sorted(new) else "changed"
        first = f"{places[0]}: {old[places[0]]!r} is now {new[places[0]]!r}"
        yield Change("labels", f"{tensor}: {len(places)} labels {how}, first at {first}", True)


def _runtime_changes(old: Model, new: Model) -> Iterator[Change]:
    had = {op.name for op in old.operators}
    for op in new.operators:
        if op.kind != "builtin" and op.name not in had:
            yield Change("operator", f"the model now needs {op}", True)
    if old.format == new.format == "tflite":
        was, now = (check(model).min_runtime_version for model in (old, new))
        if was != now:
            raised = now is None or (was is not None and release(now) > release(was))
            message = f"the lowest runtime, {was or 'unknown'}, is now {now or 'unknown'}"
            yield Change("runtime", message, raised)
    for domain, version in new.opsets.items():
        if (before := old.opsets.get(domain, version)) != version:
            message = f"opset {before} of {domain or 'ai.onnx'} is now {version}"
            yield Change("runtime", message, version > before)
