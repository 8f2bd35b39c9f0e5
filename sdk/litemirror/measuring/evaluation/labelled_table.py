"""A labelled set in a CSV file: a row for each input, with its right answer beside it."""

import csv
from collections.abc import Collection

from litemirror.inputs.files.folders import read_file
from litemirror.inputs.files.tables import bare, filled_rows, read_rows
from litemirror_signatures.errors import FileError

MAX_TABLE_BYTES = 256 << 20


def read_pairs(
    path: str, input_titles: Collection[str], answer_titles: Collection[str]
) -> list[tuple[str, str]]:
    """The columns with such titles or, without a header, the only two there are."""
    try:
        text = read_file(path, MAX_TABLE_BYTES).decode("utf-8-sig")
        rows = list(filled_rows(read_rows(text, is_prose=True)).values())
        titles = [bare(cell) for cell in rows[0]] if rows else []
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
        if not rows:
            raise ValueError("it has no rows")
    except UnicodeDecodeError:
        raise FileError(f"{path!r} is not UTF-8 text; save it as CSV UTF-8", path=path) from None
    except (ValueError, csv.Error) as error:
        raise FileError(f"cannot read the table {path!r}: {error}", path=path) from None
    return [(row[first], row[second]) for row in rows]
