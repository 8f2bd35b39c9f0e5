"""A tokenizer's pattern, rewritten so that Android, iOS and the JVM all read it as Python does."""

from __future__ import annotations

import functools
import sys

import regex

from litemirror.inputs.text.patterns import compile_pattern
from litemirror_signatures.errors import InvalidOptionError

_WORD = "[0-9A-Z_a-z]"
_EQUIVALENTS = {
    r"\A": r"\A",
    r"\Z": r"\z",
    r"(?a:\b)": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"(?a:\B)": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_PIECE = regex.compile(
    r"""(?xs)
      (?P<special> \\[AZ] | \(\?a:\\[bB]\) )
    | (?P<group> \(\?: | \(\?P<\w+> )
    | (?P<flags> \(\? )
    | (?P<operator> [()|*+?^] | \{[0-9,]+\} )
    | \[\^?\]?+(?:\\.|[^\]\\])*+\] | \\x\w\w | \\U\w{8} | \\[pP](?:\{[^}]*\}|.) | \\. | .
    """
)


def portable_pattern(pattern: str) -> str:
    r"""The pattern with the members of each character class written out.

    The engines agree on groups and repeats, but not on what classes such as ``\w`` hold.

    >>> portable_pattern(r"[^\w\']+")
    '[^\\x{27}0-9A-Z\\x{5f}a-z]+'
    """
    return _PIECE.sub(_rewrite, compile_pattern(pattern).pattern)


def _rewrite(piece: regex.Match[str]) -> str:
    if piece["flags"]:
        raise InvalidOptionError(
            "cannot generate a pattern with flags such as (?i); write it without them",
            arguments=("pattern",),
        )
    if piece["special"]:
        return _EQUIVALENTS[piece[0]]
    if piece["group"]:
        return "(?:"
    return piece["operator"] or _written_out(piece[0])


def _written_out(character_class: str) -> str:
    """A class that holds the last character is written as the negation of the others."""
    characters = _all_characters()
    is_negated = regex.match(character_class, characters[-1])
    members = f"(?s:(?!{character_class}).)+" if is_negated else f"(?:{character_class})+"
    ranges = [_range(run.start(), run.end() - 1) for run in regex.finditer(members, characters)]
    if not ranges:
        return r"[\s\S]" if is_negated else r"[^\s\S]"
    return f"[{'^' if is_negated else ''}{''.join(ranges)}]"


def _range(first: int, last: int) -> str:
    return _character(first) if first == last else f"{_character(first)}-{_character(last)}"


def _character(code: int) -> str:
    return chr(code) if code < 128 and chr(code).isalnum() else f"\\x{{{code:x}}}"


@functools.cache
def _all_characters() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))
