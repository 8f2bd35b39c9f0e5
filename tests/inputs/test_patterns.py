"""A regex tokenizer's pattern means what it means to RE2, and cannot run for long."""

import contextlib
import random

import pytest

import litemirror as lm
from litemirror.inputs.text import patterns
from litemirror.inputs.text.patterns import split_words


@pytest.mark.parametrize(
    ("pattern", "text", "words"),
    [
        (r"\W+", "naïve a_1", ["na", "ve", "a_1"]),
        (r"[\W\d]", "aé1b", ["a", "b"]),
        (r"\s", "a\u00a0b\vc d", ["a\u00a0b\vc", "d"]),
        (r"\d", "a٣b3c", ["a٣b", "c"]),
        (r"[^\p{L}']+", "naïve l'été", ["naïve", "l'été"]),
        (r"[[:punct:]]", "a+b«c", ["a", "b«c"]),
        (r"[\x{4E00}-\x{9FFF}]|[\x{3400}-\x{4DBF}]", "a中b", ["a", "b"]),
        (r"(,)|(?P<space> )", "a, b", ["a", "b"]),
        (r"(?i)[]x]", "aXb]c", ["a", "b", "c"]),
        (r"a$", "ba\n", ["ba\n"]),
        (r"^a", "aaba", ["ba"]),
        (r"a{,2}", "aa{,2}b", ["a", "b"]),
    ],
)
def test_a_text_is_split_as_by_re2(pattern, text, words):
    assert list(split_words(text, pattern)) == words


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?=a)", r"\(\?= is not supported"),
        ("(?R)", "not supported"),
        (r"(a)\1", r"\\1 is not supported"),
        ("(a", "missing"),
        (",*", "matches an empty text"),
        ("a" * 1001, "longer than 1000"),
        ("((a{99}){99}){99}", "repeat counts"),
        ("(" * 30 + "a" + ")+" * 30, "repeat counts"),
        ("(" * 499 + ")" * 499, "cannot split"),
    ],
    ids=lambda value: value[:20],
)
def test_a_pattern_that_is_invalid_or_too_large_is_refused(pattern, cause):
    with pytest.raises(lm.InvalidOptionError, match=cause):
        list(split_words("a b", pattern))


def test_a_pattern_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.05)
    with pytest.raises(lm.InvalidOptionError, match=r"took over 0\.05 s"):
        list(split_words("a" * 100 + "!b", "(a|aa)+b"))


def test_any_pattern_gives_pieces_of_the_text_or_our_error():
    chance, text, accepted = random.Random(0), "Ab é,1\n{]", 0
    parts = [*r"\[](){}?*+|^$.-,:é1xpP<>i", *r"\w \S \x{ \p{ [: :] (? alpha L 110000 {2}".split()]
    for _ in range(3000):
        pattern = "".join(chance.choices(parts, k=chance.randint(1, 7)))
        with contextlib.suppress(lm.InvalidOptionError):
            assert all(word and word in text for word in split_words(text, pattern))
            accepted += 1
    assert accepted > 300
