"""The recipe for a text, and how it follows from a model's input."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import deep_mapping, in_, instance_of, optional

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.recipes.base import Recipe
from litemirror.inputs.recipes.text_options import (
    TextOptions,
    declared_tokenizer,
    role_by_name,
)
from litemirror.inputs.vocabularies import Vocabulary, load_vocabulary, unsupported
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError, InvalidOptionError, InvalidShapeError
from litemirror_signatures.metadata import Tokenizer

MAX_TOKENS = 1 << 20

_BERT_POSITIONS = 512
_USUAL_PATTERN = r"[^\w\']+"
_BERT_WORDS = ("[CLS]", "[SEP]", "[UNK]")
_CASES: dict[Any, str] = {False: "keep the case", True: "lower case", "ascii": "lower A to Z"}


@attrs.frozen(kw_only=True)
class TextRecipe(Recipe):
    """Split a text into tokens, look up their ids, cut to ``max_tokens``, and pad if ``padded``.

    ``tokenizer`` is "regex", "bert", or None for a string tensor, which takes the text as it is.
    ``role`` says what the tensor holds: the "ids", a "mask" that is 1 for each token and 0 for
    padding, or "segment_ids", which are all 0. ``lowercase`` is "ascii" where only A to Z change.
    ``vocabulary`` maps words to ids, and ``vocabulary_file`` is its name if the model packs it.
    """

    kind: ClassVar[str] = "text"
    tokenizer: str | None = None
    role: str = "ids"
    max_tokens: int = attrs.field(default=0, validator=in_(range(MAX_TOKENS + 1)))
    padded: bool = False
    lowercase: bool | Literal["ascii"] = attrs.field(default=False, validator=in_(_CASES))
    pattern: str | None = attrs.field(default=None, validator=optional(instance_of(str)))
    vocabulary_file: str | None = attrs.field(default=None, eq=False)
    vocabulary: Mapping[str, int] = attrs.field(
        factory=dict,
        validator=deep_mapping(instance_of(str), instance_of(int), instance_of(dict)),
        hash=False,
        repr=False,
    )

    @property
    def start_id(self) -> int | None:
        """The id before the first token, if there is one."""
        return self.vocabulary.get("[CLS]" if self.tokenizer == "bert" else "<START>")

    @property
    def end_id(self) -> int | None:
        """The id after the last token, if there is one."""
        return self.vocabulary.get("[SEP]") if self.tokenizer == "bert" else None

    @property
    def unknown_id(self) -> int:
        """The id of a word that the vocabulary lacks."""
        return self.vocabulary.get("[UNK]" if self.tokenizer == "bert" else "<UNKNOWN>", 0)

    @property
    def pad_id(self) -> int:
        """The id that fills the tensor after a short text."""
        return self.vocabulary.get("[PAD]" if self.tokenizer == "bert" else "<PAD>", 0)

    def __str__(self) -> str:
        if self.tokenizer is None:
            return "the text as it is, in UTF-8"
        splitting = "BERT's WordPiece" if self.tokenizer == "bert" else f"split on {self.pattern}"
        length = "cut or padded to" if self.padded else "cut to at most"
        return (
            f"{_CASES[self.lowercase]}, {splitting}, {len(self.vocabulary)} words, {length} "
            f"{self.max_tokens} tokens, their {self.role}, {self._storing()}"
        )

    def keywords(self) -> dict[str, Any]:
        if self.tokenizer is None:
            return {}
        keywords = {
            "role": self.role,
            "tokenizer": self.tokenizer,
            "pattern": self.pattern,
            "lowercase": self.lowercase,
            "max_tokens": self.max_tokens,
            "vocabulary": self.vocabulary_file or _words(self.vocabulary),
        }
        return {name: value for name, value in keywords.items() if value is not None}


def plan_text(graph: GraphInfo, tensor: TensorInfo, options: TextOptions) -> TextRecipe:
    """The recipe for one input, from the model and from what the user sets."""
    if tensor.data_type is DataType.STRING:
        _check_one_text(tensor, tensor.shape)
        return TextRecipe(data_type=tensor.data_type, quantization_parameters=None)
    declared = declared_tokenizer(graph, tensor)
    tokenizer = options.tokenizer or (declared.kind if declared else None)
    if tokenizer not in (None, "regex", "bert"):
        raise InvalidOptionError(f"{tensor.label}: {unsupported(tokenizer)}")
    vocabulary = _vocabulary(graph, tensor, options, declared)
    tokenizer = tokenizer or ("regex" if options.pattern else _tokenizer_for(vocabulary))
    max_tokens = _max_tokens(tensor, options.max_tokens, vocabulary)
    recipe = TextRecipe(
        tokenizer=tokenizer,
        role=options.role or _role(graph, tensor, tokenizer),
        max_tokens=max_tokens,
        padded=tensor.shape[-1] > 0,
        vocabulary=vocabulary.ids,
        vocabulary_file=vocabulary.packed_file,
        data_type=tensor.data_type,
        quantization_parameters=None,
    )
    if tokenizer == "bert":
        return _for_bert(recipe, options, vocabulary)
    if options.vocabulary is None and not vocabulary.is_numbered:
        raise FileError(
            f"the model's vocabulary {vocabulary.packed_file!r} has no ids, which crashes the "
            "regex tokenizer on the phone; each line needs a word, a space and an id"
        )
    return _for_regex(recipe, options, declared)


def _for_bert(recipe: TextRecipe, options: TextOptions, vocabulary: Vocabulary) -> TextRecipe:
    if missing := [word for word in _BERT_WORDS if word not in vocabulary.ids]:
        raise InvalidOptionError(
            f"the vocabulary lacks {', '.join(missing)}, which BERT's WordPiece needs",
            arguments=("vocabulary",),
        )
    if options.pattern is not None:
        raise InvalidOptionError("BERT's WordPiece takes no pattern", arguments=("pattern",))
    if options.lowercase is not None:
        return attrs.evolve(recipe, lowercase=options.lowercase)
    if vocabulary.lowercase is not None:
        return attrs.evolve(recipe, lowercase=vocabulary.lowercase)
    if vocabulary.packed_file:  # As the Task library and MediaPipe do, whatever the words are.
        return attrs.evolve(recipe, lowercase="ascii")
    is_cased = any(re.match("[A-Z]", word) for word in vocabulary.ids)
    return attrs.evolve(recipe, lowercase=not is_cased)


def _for_regex(recipe: TextRecipe, options: TextOptions, declared: Tokenizer | None) -> TextRecipe:
    from litemirror.inputs.patterns import compile_pattern  # The regex package is slow to import.

    pattern = options.pattern or (declared.delimiter_pattern if declared else None)
    assumptions = []
    if not pattern:
        pattern = _USUAL_PATTERN
        message = f"the model does not say what separates words; assumed {pattern}. Set pattern."
        assumptions.append(Assumption(message, ("pattern",)))
    if "<UNKNOWN>" not in recipe.vocabulary and not recipe.vocabulary_file:
        message = "the vocabulary has no <UNKNOWN>; assumed the id 0 for the words that it lacks."
        assumptions.append(Assumption(message, ("vocabulary",)))
    compile_pattern(pattern)
    return attrs.evolve(
        recipe,
        pattern=pattern,
        lowercase=options.lowercase or False,
        assumptions=tuple(assumptions),
    )


def _vocabulary(
    graph: GraphInfo, tensor: TensorInfo, options: TextOptions, declared: Tokenizer | None
) -> Vocabulary:
    source = options.vocabulary
    if source is None and declared:
        source = declared.vocabulary_file
    if source is None:
        raise InvalidOptionError(
            f"the model has no vocabulary to turn a text into {tensor.label}. Set vocabulary to "
            "its vocab.txt or tokenizer.json.",
            arguments=("vocabulary",),
        )
    return load_vocabulary(source, graph.model.metadata)


def _tokenizer_for(vocabulary: Vocabulary) -> str:
    """Each tokenizer leaves its marks in the words."""
    for mark, name in ("\u2581the", "sentencepiece"), ("\u0120the", "BPE"), ("the</w>", "BPE"):
        if mark in vocabulary.ids:
            raise InvalidOptionError(f"by the vocabulary's words, {unsupported(name)}")
    has_pieces = any(word.startswith("##") for word in vocabulary.ids)
    return "bert" if has_pieces or "[CLS]" in vocabulary.ids else "regex"


def _role(graph: GraphInfo, tensor: TensorInfo, tokenizer: str) -> str:
    if role := role_by_name(tensor):
        return role
    if tokenizer == "regex" or len(graph.inputs) == 1:
        return "ids"
    raise InvalidOptionError(
        f"the name of {tensor.label} does not say which of BERT's inputs it is. Set role to ids, "
        "mask or segment_ids.",
        arguments=("role",),
    )


def _max_tokens(tensor: TensorInfo, asked: int | None, vocabulary: Vocabulary) -> int:
    if len(tensor.shape) not in (1, 2) or tensor.spec.quantization_parameters:
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which is not a row of plain token ids"
        )
    _check_one_text(tensor, tensor.shape[:-1])
    length = tensor.shape[-1]
    if length < 0:
        length = (vocabulary.max_tokens or _BERT_POSITIONS) if asked is None else asked
    elif asked not in (None, length):
        raise InvalidOptionError(
            f"{tensor.label} takes exactly {length} tokens, so max_tokens cannot be {asked}",
            arguments=("max_tokens",),
        )
    if not 2 <= length <= MAX_TOKENS:
        raise InvalidShapeError(
            f"{tensor.label} would take {length} token(s); a text needs 2 to {MAX_TOKENS}"
        )
    return length


def _check_one_text(tensor: TensorInfo, batch_shape: tuple[int, ...]) -> None:
    if any(size not in (1, -1) for size in batch_shape):
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which is not one text; give it an array"
        )


def _words(ids: Mapping[str, int]) -> list[str] | dict[str, int]:
    """A list, where each word's place is its id."""
    return list(ids) if list(ids.values()) == list(range(len(ids))) else dict(ids)
