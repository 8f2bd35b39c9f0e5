"""A progress bar where a person is watching."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def with_progress(items: Iterable[_Item], total: int | None, unit: str) -> Iterator[_Item]:
    """The items, under a bar on a terminal or in a notebook. Short work shows none."""
    in_notebook = "ipykernel" in sys.modules
    if not (in_notebook or (sys.stderr and sys.stderr.isatty())):
        return iter(items)
    from tqdm import tqdm  # It is slow to import.

    return iter(tqdm(items, total=total, unit=f" {unit}", leave=False, delay=0.5))
