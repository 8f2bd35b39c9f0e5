"""A TFLite graph's operators, in running order."""

from __future__ import annotations

import attrs

from litemirror_signatures.specs import Operator


@attrs.frozen
class Node:
    """One use of an operator. ``index`` is its place in the graph, as the engines count it.

    ``inputs`` and ``outputs`` are tensor ids, with -1 for an optional input that is left out.
    """

    index: int
    operator: Operator
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
