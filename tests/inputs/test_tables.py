"""The reader of CSV text."""

import csv

import pytest

from litemirror.inputs.files.tables import filled_rows, read_rows


def test_a_row_has_the_number_of_its_first_line():
    rows = read_rows('a,b\r\n\r\n"two\nlines",c\r\nd,e')
    assert filled_rows(rows) == {1: ["a", "b"], 3: ["two\nlines", "c"], 5: ["d", "e"]}


def test_a_row_of_another_width_is_named_by_its_line():
    with pytest.raises(ValueError, match="line 4 has 3 cells, but there are 2 columns"):
        filled_rows(read_rows('"two\nlines",a\n\nb,c,d'))


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("1,5;2,5;3\n1;2,5;3", ["1", "2,5", "3"]),
        ('"a, b";0\n"c, d";1', ["c, d", "1"]),
        ("a, b\t0\nc, d\t1", ["c, d", "1"]),
        ("A note, and more\nid;name\n0;cat", ["0", "cat"]),
        ('one\n"column, only"', ["column, only"]),
    ],
)
def test_the_separator_is_the_one_that_gives_even_rows(text, last):
    assert list(read_rows(text).values())[-1] == last


def test_prose_keeps_its_spaces_and_the_quotes_beside_tabs():
    assert read_rows('"Hi"\t there') == {1: ["Hi", "there"]}
    assert read_rows('"Hi"\t there', is_prose=True) == {1: ['"Hi"', " there"]}


def test_a_quote_that_never_closes_is_an_error():
    with pytest.raises(csv.Error):
        read_rows('0,"cat\n1,dog')
