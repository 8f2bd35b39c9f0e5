"""A labelled set in a CSV file: a row for each input, with its right answer beside it."""

import csv
import itertools
from collections.abc import Sequence

import attrs

from litemirror.inputs.files.folders import read_file
from litemirror.inputs.files.tables import Rows, bare, filled_rows, read_rows
from litemirror_signatures.errors import FileError

MAX_TABLE_BYTES = 256 << 20
_MAX_ROWS_ABOVE_HEADER = 10


@attrs.frozen
class Column:
    """``title`` is as the header has it, or else such as "column 1"."""

    title: str
    cells: Sequence[str]


@attrs.frozen
class LabelledTable:
    """``lines`` has the number of each row's line."""

    inputs: Column
    answers: Column
    lines: Sequence[int]
    has_header: bool


def read_table(
    path: str, input_titles: Sequence[str], answer_titles: Sequence[str]
) -> LabelledTable:
    """The columns with the earliest of such titles or, without a header, the only two there are."""
    try:
        text = read_file(path, MAX_TABLE_BYTES).decode("utf-8-sig")
        return _table(read_rows(text, is_prose=True), input_titles, answer_titles)
    except UnicodeDecodeError:
        raise FileError(f"{path!r} is not UTF-8 text; save it as CSV UTF-8", path=path) from None
    except FileError:
        raise
    except (ValueError, csv.Error) as error:
        raise FileError(f"cannot read the table {path!r}: {error}", path=path) from None


def _table(rows: Rows, input_titles: Sequence[str], answer_titles: Sequence[str]) -> LabelledTable:
    """Rows above a header are notes."""
    for start, header in itertools.islice(rows.items(), _MAX_ROWS_ABOVE_HEADER + 1):
        first, second = _place(header, input_titles), _place(header, answer_titles)
        if first is not None and second is not None:
            body = filled_rows({line: row for line, row in rows.items() if line >= start})
            del body[start]
            titles, has_header = [title.strip() for title in header], True
            _check_once(titles, (first, second))
            break
    else:
        body, first, second = filled_rows(rows), 0, 1
        titles, has_header = ["column 1", "column 2"], False
        if any(len(row) != 2 for row in body.values()):
            raise ValueError(
                f"it needs two columns, or a header with the titles {input_titles[0]} and "
                f"{answer_titles[0]}"
            )
    if not body:
        raise ValueError("it has no rows")
    inputs, answers = (
        Column(titles[at], [row[at] for row in body.values()]) for at in (first, second)
    )
    if not any(map(str.strip, inputs.cells)):
        raise ValueError(f"its column {inputs.title!r} is empty")
    return LabelledTable(inputs, answers, list(body), has_header)


def _place(header: Sequence[str], titles: Sequence[str]) -> int | None:
    found = list(map(bare, header))
    return next((found.index(title) for title in titles if title in found), None)


def _check_once(titles: Sequence[str], places: Sequence[int]) -> None:
    for place in places:
        if list(map(bare, titles)).count(bare(titles[place])) > 1:
            raise ValueError(f"several columns are titled {titles[place]!r}; keep one")
