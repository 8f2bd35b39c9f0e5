"""A regex tokenizer's pattern, read as the phone's RE2 library reads it and run in bounded time."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterator

import regex

from litemirror_signatures.errors import InvalidOptionError

MAX_PATTERN_LENGTH = 1000
MAX_REPEATS = 1000
MAX_SECONDS = 1.0

_ESCAPE = r"\\[xpP]\{[^}]*\}|\\."
_NAMED_CLASS = r"\[:\^?[a-z]+:\]"
_SET = rf"\[\^?\]?+(?:{_NAMED_CLASS}|\\.|[^\]\\])*+\]"
_GROUP = r"\(\?(?:P<\w+>|[is-]*[:)])|(?P<unsupported>\([?*].?)"
_COUNT = r"\{[0-9]+(?:,[0-9]*)?\}"
_SYNTAX = regex.compile(rf"(?s){_SET}|{_ESCAPE}|{_GROUP}|{_COUNT}|[${{]")
_SET_SYNTAX = regex.compile(rf"(?s){_NAMED_CLASS}|{_ESCAPE}")

_CLASSES = (r"\w", r"\W", r"\d", r"\D", r"\s", r"\S")
_EQUIVALENTS = {"$": r"\Z", r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "{": r"\{"}


def split_words(text: str, pattern: str) -> Iterator[str]:
    """The pieces of text between the pattern's matches, without the empty ones."""
    delimiter = compile_pattern(pattern)
    deadline = time.thread_time() + MAX_SECONDS
    try:
        # As on the phone, each search sees only the rest of the text, which matters to ^ and \b.
        while match := delimiter.search(text, timeout=_seconds_until(deadline)):
            if not match[0]:
                raise _refusal(pattern, "it matches an empty text, and the phone would never stop")
            if match.start():
                yield text[: match.start()]
            text = text[match.end() :]
    except (TimeoutError, MemoryError):
        raise _refusal(pattern, f"it took over {MAX_SECONDS:g} s, the limit") from None
    if text:
        yield text


@functools.lru_cache(maxsize=16)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """RE2's ``\\w``, ``\\d``, ``\\s`` and ``\\b`` know only ASCII, and it has no lookaround."""
    try:
        if len(pattern) > MAX_PATTERN_LENGTH:
            raise ValueError(f"it is longer than {MAX_PATTERN_LENGTH} characters, the limit")
        if _repeats(pattern) > MAX_REPEATS:
            raise ValueError(f"its repeat counts multiply to over {MAX_REPEATS}, the limit")
        return regex.compile(_SYNTAX.sub(_translate, pattern), regex.VERSION0)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        # The position in a regex.error is in the translated pattern, so it is left out.
        raise _refusal(pattern, getattr(error, "msg", str(error))) from None


def _refusal(pattern: str, cause: str) -> InvalidOptionError:
    return InvalidOptionError(
        f"cannot split text on the pattern {pattern[:80]!r}: {cause}", arguments=("pattern",)
    )


def _seconds_until(deadline: float) -> float:
    seconds = deadline - time.thread_time()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def _repeats(pattern: str) -> int:
    """A bound on the copies of any part that compiling makes, which no timeout would stop."""
    outline = regex.sub(f"(?s){_SET}|{_ESCAPE}", ".", pattern)
    copies = 1 << outline.count(")+")
    for after_group, least in regex.findall(r"(\)?)\{([0-9]+)", outline):
        copies *= int(least) + 1 if after_group else max(int(least), 1)
    return copies


def _translate(match: regex.Match[str]) -> str:
    piece = match[0]
    if piece in _EQUIVALENTS:
        return _EQUIVALENTS[piece]
    if piece in _CLASSES:
        return f"[{_ascii_members(piece)}]"
    if piece.startswith("["):
        return "[" + _SET_SYNTAX.sub(_translate_in_set, piece[1:])
    if piece.startswith("\\"):
        return _translate_escape(piece)
    if match["unsupported"]:
        raise ValueError(f"{piece} is not supported")
    return piece


def _translate_in_set(match: regex.Match[str]) -> str:
    piece = match[0]
    is_class = piece in _CLASSES or piece.startswith("[")
    return _ascii_members(piece) if is_class else _translate_escape(piece)


def _translate_escape(escape: str) -> str:
    if escape.startswith(r"\x{"):
        return f"\\U{int(escape[3:-1], 16):08x}"
    if escape[1].isalnum() and escape[1] not in "AafnrtvxpP":
        raise ValueError(f"{escape} is not supported")
    return escape


def _ascii_members(name: str) -> str:
    """A class such as ``\\w`` or ``[:^alpha:]``, written out for the inside of a set."""
    name = {r"\s": r"\t\n\f\r ", r"\S": r"^\t\n\f\r "}.get(name, name)  # RE2's has no \v.
    member = regex.compile(f"[{name}]", regex.ASCII)
    members = "".join(f"\\x{code:02x}" for code in range(128) if member.match(chr(code)))
    return members + (r"\x80-\U0010ffff" if member.match("\u0100") else "")
