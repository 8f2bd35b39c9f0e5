"""How many threads an interpreter or a pool should use."""

from __future__ import annotations

import math
import os

from litemirror_signatures.declaration import Declaration

_MOST_THREADS = 4
"""About a phone's fast cores. Beyond it, small layers spend more on waking threads than on work."""

_SMALL_MODEL = 10_000
"""Bytes of file plus input elements, under which a run is over before a second thread wakes."""

_CGROUP = "/sys/fs/cgroup"


def usable_cores() -> int:
    """The cores that this process may use, given its affinity and its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    groups = [""]
    for line in _words("/proc/self/cgroup"):
        if line.startswith("0::"):  # cgroup v2: each ancestor's quota binds too.
            parts = line[3:].split("/")
            groups = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
    limits = [_words(f"{_CGROUP}{group}/cpu.max") for group in groups]
    limits.append(
        [*(w for n in ("quota", "period") for w in _words(f"{_CGROUP}/cpu/cpu.cfs_{n}_us"))]
    )
    # Rounded down: threads that spin on a part of a core use up the quota and stall the rest.
    quotas = [
        int(pair[0]) // int(pair[1]) for pair in limits if len(pair) == 2 and pair[0].isdigit()
    ]
    return max(1, min([cores or 1, *quotas]))


def thread_count(asked: int | None, model: Declaration) -> int:
    """The threads for one interpreter of ``model``."""
    if asked is not None and asked > 0:
        return asked if asked == 1 else min(asked, usable_cores())
    size = len(model.content) + sum(math.prod(spec.shape or ()) for spec in model.inputs)
    grows = any(-1 in (spec.shape_signature or ())[1:] for spec in model.inputs)
    return 1 if size < _SMALL_MODEL and not grows else min(usable_cores(), _MOST_THREADS)


def _words(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().split()
    except OSError:
        return []
