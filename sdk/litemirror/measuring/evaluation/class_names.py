"""Which of a model's classes a folder or a category is named after."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

_WORDNET_ID = re.compile(r"(n[0-9]{8})\s+(.*)")


class ClassNames:
    """A name matches a label in any letter case, and with any of space, "_" and "-" in it.

    Failing that, it may be a part of a label in ImageNet's style, as "n01440764", "tench" and
    "Tinca tinca" are of "n01440764 tench, Tinca tinca".
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._exact: dict[str, list[int]] = {}
        self._whole: dict[str, list[int]] = {}
        self._parts: dict[str, list[int]] = {}
        for index, label in enumerate(labels):
            self._exact.setdefault(label, []).append(index)
            self._whole.setdefault(_plain(label), []).append(index)
            for part in _parts(label):
                self._parts.setdefault(part, []).append(index)

    def indices(self, name: str) -> list[int]:
        """The classes of that name. There can be several: ImageNet has two called "crane"."""
        plain = _plain(name)
        return self._exact.get(name) or self._whole.get(plain) or self._parts.get(plain, [])

    def advice(self, name: str) -> str:
        """The labels that are near a name which matches none, or else the first few."""
        near = difflib.get_close_matches(_plain(name), self._whole, 3)
        if near:
            labels = [self._labels[self._whole[plain][0]] for plain in near]
            return f"the nearest are {listed(labels)}"
        return f"the labels are {listed([label for label in self._labels if label])}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _plain(name: str) -> str:
    # macOS stores accents apart from their letters. Nor can a folder's name hold a slash.
    composed = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_/-]+", " ", composed).strip()


def _parts(label: str) -> set[str]:
    numbered = _WORDNET_ID.fullmatch(label)
    pieces = numbered.groups() if numbered else (label,)
    return {_plain(part) for piece in pieces for part in (piece, *piece.split(","))}
