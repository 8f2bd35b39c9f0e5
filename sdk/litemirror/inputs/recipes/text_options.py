"""What a user may say about how a text becomes a tensor, and what a model's names say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.recipes.options import wrong_option
from litemirror.inputs.vocabularies import VocabularySource
from litemirror_signatures.data_type import DataType
from litemirror_signatures.metadata import Tokenizer

_NAMES = {
    "mask": ("attention_mask", "input_mask", "padding_mask", "mask"),
    "segment_ids": ("token_type_ids", "input_type_ids", "type_ids", "segment_ids"),
    "ids": ("input_ids", "input_word_ids", "word_ids", "token_ids", "ids"),
}


@attrs.frozen(kw_only=True)
class TextOptions:
    """The keywords of ``load_input`` for texts. None leaves a value to the model."""

    tokenizer: str | None = None
    vocabulary: VocabularySource | None = None
    pattern: str | None = None
    lowercase: bool | Literal["ascii"] | None = None
    max_tokens: int | None = None
    role: str | None = None

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.pattern, str | None):
            raise wrong_option("pattern", "a regular expression", self.pattern)
        if not isinstance(self.lowercase, bool | None) and self.lowercase != "ascii":
            raise wrong_option("lowercase", 'True, False or "ascii"', self.lowercase)
        if self.max_tokens is not None and type(self.max_tokens) is not int:
            raise wrong_option("max_tokens", "a whole number", self.max_tokens)
        if self.role not in (None, *_NAMES):
            raise wrong_option("role", "ids, mask or segment_ids", self.role)


def declared_tokenizer(graph: GraphInfo, tensor: TensorInfo) -> Tokenizer | None:
    """The input's own tokenizer in the metadata, or else the one for the whole graph."""
    metadata = graph.model.metadata if graph.graph_index == 0 else None
    return tensor.metadata.tokenizer or (metadata.tokenizer if metadata else None)


def role_by_name(tensor: TensorInfo) -> str | None:
    """Which of BERT's three inputs this is, by its name in the metadata, signature or graph."""
    for name in tensor.metadata.name, tensor.name, tensor.spec.name:
        bare = name.lower().partition(":")[0].removeprefix("serving_default_")
        for role, names in _NAMES.items():
            if bare.rpartition("/")[2] in names:
                return role
    return None


def takes_text(graph: GraphInfo, tensor: TensorInfo, keywords: Mapping[str, Any]) -> bool:
    """Whether the model or the keywords say that this input is made from a text."""
    if tensor.data_type is DataType.STRING:
        return True
    is_asked = any(keywords.get(name) is not None for name in attrs.fields_dict(TextOptions))
    return len(tensor.shape) <= 2 and (is_asked or declared_tokenizer(graph, tensor) is not None)


def named_as_tokens(graph: GraphInfo, tensor: TensorInfo) -> bool:
    """Whether the inputs' names alone suggest a text, as ``input_ids`` does."""
    return bool(role_by_name(tensor)) and "ids" in map(role_by_name, graph.inputs)


def share_text_keywords(
    graph: GraphInfo, keywords: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Each input's keywords, where a tokenizer given once serves all of BERT's inputs."""
    names = attrs.fields_dict(TextOptions).keys() - {"role"}
    first = next((given for given in keywords if given.get("vocabulary") is not None), {})
    shared = {name: value for name, value in first.items() if name in names}
    return [
        {**shared, **given} if given.get("role") or role_by_name(tensor) else dict(given)
        for tensor, given in zip(graph.inputs, keywords, strict=True)
    ]
