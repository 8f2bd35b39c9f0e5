"""A labelled set in a CSV file: a row for each input, with its right answer beside it."""

import csv
import io
from collections.abc import Collection
from typing import Literal

from litemirror.inputs.files.folders import read_file
from litemirror_signatures.errors import FileError

MAX_TABLE_BYTES = 256 << 20


def read_pairs(
    path: str, input_titles: Collection[str], answer_titles: Collection[str]
) -> list[tuple[str, str]]:
    """The columns with such titles or, without a header, the only two there are."""
    try:
        rows = _rows(read_file(path, MAX_TABLE_BYTES).decode("utf-8-sig"))
        titles = ["".join(filter(str.isalnum, cell.lower())) for cell in rows[0]] if rows else []
        inputs = [at for at, title in enumerate(titles) if title in input_titles]
        answers = [at for at, title in enumerate(titles) if title in answer_titles]
        if inputs and answers:
            first, second, rows = inputs[0], answers[0], rows[1:]
        elif len(titles) in (0, 2):
            first, second = 0, 1
        else:
            raise ValueError(
                f"it needs two columns, or a header with the titles {next(iter(input_titles))} "
                f"and {next(iter(answer_titles))}"
            )
        if odd := [row for row in rows if len(row) != len(titles)]:
            raise ValueError(
                f"the row {odd[0]!r:.100} has {len(odd[0])} cells, and the first has "
                f"{len(titles)}. Put quotes around a text that has a separator in it."
            )
        if not rows:
            raise ValueError("it has no rows")
    except UnicodeDecodeError:
        raise FileError(f"{path!r} is not UTF-8 text; save it as CSV UTF-8", path=path) from None
    except (ValueError, csv.Error) as error:
        raise FileError(f"cannot read the table {path!r}: {error}", path=path) from None
    return [(row[first], row[second]) for row in rows]


def _rows(text: str) -> list[list[str]]:
    """Excel writes semicolons in much of the world, and PaddleOCR's lists have tabs."""
    tables = []
    for separator in "\t,;":
        # Nobody quotes a tab's neighbours, so there a quote is part of the text.
        quoting: Literal[0, 3] = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, quoting=quoting)
        tables.append([row for row in reader if "".join(row).strip()])
    return max(tables, key=lambda rows: sum(len(row) == len(rows[0]) > 1 for row in rows))
