"""From the forms in which ``record_golden`` takes its inputs to one prepared case at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from litemirror._core.graph_info import TensorInfo
from litemirror.inputs.arrays import as_input_array
from litemirror.inputs.files import is_file, path_of, suffix_of
from litemirror.inputs.loading import PreparedInput
from litemirror.inputs.recipes import TextRecipe
from litemirror.tasks.pipeline import Feed, Pipeline
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidInputCountError


@attrs.frozen
class GivenCase:
    """A prepared case, and what the user gave for each input by position."""

    feed: Feed
    sources: Mapping[int, Any]

    def text(self, position: int) -> str | None:
        """The text, if one was given as it is."""
        source = self.sources[position]
        if not isinstance(source, str):
            return None
        return source if isinstance(self.feed.prepared[position].recipe, TextRecipe) else None

    def file_name(self, position: int) -> str | None:
        source = self.sources[position]
        path = path_of(source) if is_file(source) and self.text(position) is None else None
        return path and os.path.basename(path)


def given_cases(inputs: Any, pipeline: Pipeline, sequence: bool) -> Iterator[GivenCase]:
    """In a sequence, a sound gives a case for each of its windows."""
    tensors = pipeline.given_inputs
    positions = [pipeline.graph.inputs.index(tensor) for tensor in tensors]
    for case in _split(inputs, pipeline):
        values = _in_order(case, pipeline)
        sources = dict(zip(positions, values, strict=True))
        if sequence and len(values) == 1 and pipeline.is_sound(values[0]):
            yield from (GivenCase(feed, sources) for feed in pipeline.windows(values[0]))
            continue
        prepared = dict(pipeline.prepare(list(map(_plain, values, tensors))).prepared)
        for position, source in sources.items():
            if isinstance(source, PreparedInput):
                prepared[position] = attrs.evolve(source, array=prepared[position].array)
        yield GivenCase(Feed(prepared), sources)


def _split(inputs: Any, pipeline: Pipeline) -> Iterable[Any]:
    """Each case, in whatever form it has."""
    if isinstance(inputs, Iterator) and not is_file(inputs):
        return (item if _is_case(item) else [item] for item in inputs)
    if isinstance(inputs, list) and inputs:
        are_texts = pipeline.takes_text and all(map(_is_text, inputs))
        if len(pipeline.given_inputs) == 1 or are_texts or all(map(_is_case, inputs)):
            return [item if _is_case(item) else [item] for item in inputs]
    return [inputs if isinstance(inputs, list | tuple | Mapping) else [inputs]]


def _is_case(item: object) -> bool:
    """A list is a case when it holds arrays or files, and a value when it holds numbers."""
    if isinstance(item, list):
        return bool(item) and not isinstance(item[0], int | float | list)
    return isinstance(item, tuple | Mapping)


def _is_text(value: Any) -> bool:
    return is_file(value) and suffix_of(value) not in (".npy", ".bin")


def _in_order(case: Sequence[Any] | Mapping[str, Any], pipeline: Pipeline) -> list[Any]:
    """A value for each input but the state. One text serves all of BERT's inputs."""
    tensors, values = pipeline.given_inputs, list(case)
    if isinstance(case, Mapping):
        given = {pipeline.graph.input(name).position: value for name, value in case.items()}
        values = [given[tensor.position] for tensor in tensors if tensor.position in given]
    elif len(values) == 1 and pipeline.takes_text and _is_text(values[0]):
        return values * len(tensors)
    if not len(values) == len(case) == len(tensors):
        raise InvalidInputCountError(
            f"a case needs one value for each of {[tensor.label for tensor in tensors]}; "
            f"got {len(case)}"
        )
    return values


def _plain(value: Any, tensor: TensorInfo) -> Any:
    """As an array, what a task would not take or would take for a list of files."""
    if isinstance(value, PreparedInput):
        return as_input_array(value.array, tensor)
    is_strings = tensor.data_type is DataType.STRING and isinstance(value, list | tuple)
    return as_input_array(value, tensor) if is_strings else value
