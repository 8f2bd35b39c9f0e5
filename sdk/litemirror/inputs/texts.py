"""From a text to a tensor of token ids."""

from __future__ import annotations

import functools
import itertools
import string
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import regex

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_numbers
from litemirror.inputs.files import File, name_of, path_of
from litemirror.inputs.folders import read_file
from litemirror.inputs.patterns import split_words
from litemirror.inputs.recipes import TextRecipe
from litemirror_signatures.errors import FileError, InvalidInputTypeError, InvalidShapeError
from litemirror_signatures.extras import require

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_TEXT_BYTES = 1 << 20

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_BERT_SPECIAL_WORDS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_LONGEST_WORD = 100
_PHONE_WORD = regex.compile(r"[^\t\n\f\r !-/:-@\[-`{-~\p{P}\p{Unified_Ideograph}]+")


def load_text(source: File, tensor: TensorInfo, recipe: TextRecipe) -> NDArray[Any]:
    """The tensor for a text. A text that has to be cut gives a warning."""
    text = read_text(source)
    if recipe.tokenizer is None:
        return np.full((1,) * len(tensor.shape), text.encode(), object)
    ids, was_cut = token_ids(text, recipe)
    if was_cut and recipe.role == "ids":
        Assumption(
            f"the text is longer than {tensor.label} takes; used its first {len(ids)} tokens."
        ).warn()
    length = recipe.max_tokens if recipe.padded else len(ids)
    row = np.zeros(length, np.int64)
    if recipe.role == "ids":
        row[:] = recipe.pad_id
        row[: len(ids)] = ids
        row = from_numbers(row, recipe.data_type, tensor.label)
    elif recipe.role == "mask":
        row[: len(ids)] = 1
    shape = (1, length) if len(tensor.shape) == 2 else (length,)
    return row.astype(recipe.data_type.numpy_dtype).reshape(shape)


def read_text(source: File) -> str:
    """A ``str`` is the text itself. A file holds it in UTF-8, perhaps before a last line break."""
    if not isinstance(source, str):
        try:
            return read_file(source, MAX_TEXT_BYTES).decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise FileError(
                f"{name_of(source)} is not UTF-8 text, which this input takes", path=path_of(source)
            ) from None
    try:
        size = len(source.encode())
    except UnicodeEncodeError as error:
        raise InvalidInputTypeError(
            f"the text has {source[error.start]!a} at position {error.start}, which is no character"
        ) from None
    if size > MAX_TEXT_BYTES:
        raise InvalidShapeError(f"the text has {size} bytes; the limit is {MAX_TEXT_BYTES}")
    return source


def token_ids(text: str, recipe: TextRecipe) -> tuple[list[int], bool]:
    """The ids with their start and end but no padding, and whether the text was cut to fit."""
    start = [] if recipe.start_id is None else [recipe.start_id]
    end = [] if recipe.end_id is None else [recipe.end_id]
    room = recipe.max_tokens - len(start) - len(end)
    if recipe.lowercase == "ascii":
        text = text.translate(_ASCII_LOWER)
    if recipe.tokenizer == "bert":
        ids = _wordpiece_ids(text, recipe)
    else:
        ids = list(itertools.islice(_regex_ids(text, recipe), room + 1))
    return [*start, *ids[:room], *end], len(ids) > room


def _regex_ids(text: str, recipe: TextRecipe) -> Iterator[int]:
    assert recipe.pattern is not None
    if recipe.lowercase is True:
        text = text.lower()
    for word in split_words(text, recipe.pattern):
        yield recipe.vocabulary.get(word, recipe.unknown_id)


def _wordpiece_ids(text: str, recipe: TextRecipe) -> list[int]:
    """BERT's own ids, or with ``lowercase="ascii"`` those of the Task library and MediaPipe."""
    if recipe.lowercase == "ascii":
        text = _PHONE_WORD.sub(_as_on_phone, text)
    words, tokenizer = _wordpiece_for(recipe)
    places = tokenizer.encode(text, add_special_tokens=False).ids
    return [recipe.vocabulary[words[place]] for place in places]


def _as_on_phone(match: regex.Match[str]) -> str:
    """The phone does not split at other spaces than ASCII's, and counts a word's length in bytes.

    A word that is unknown there for either reason becomes one that is too long here.
    """
    word = match[0]
    is_unknown = len(word.encode()) > _LONGEST_WORD or any(map(str.isspace, word))
    return "x" * (_LONGEST_WORD + 1) if is_unknown else word


@functools.lru_cache(maxsize=6)
def _wordpiece_for(recipe: TextRecipe) -> tuple[tuple[str, ...], Any]:
    """Words, and a tokenizer that gives places among them.

    A huge word or id can crash the package, so it is shown neither.
    """
    words = tuple(word for word in recipe.vocabulary if len(word) <= len("##") + _LONGEST_WORD)
    return words, _wordpiece(words, recipe.lowercase)


@functools.lru_cache(maxsize=2)  # It is slow to build, and BERT's three inputs need the same.
def _wordpiece(words: tuple[str, ...], lowercase: bool | str) -> Any:
    tokenizers = require("tokenizers", '"litemirror[text]"')
    is_original = lowercase != "ascii"
    places = {word: place for place, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordPiece(
            places, unk_token="[UNK]", max_input_chars_per_word=_LONGEST_WORD
        )
    )
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(
        clean_text=is_original, lowercase=lowercase is True
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    if is_original:
        tokenizer.add_special_tokens([word for word in _BERT_SPECIAL_WORDS if word in places])
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # New in 1.0.
