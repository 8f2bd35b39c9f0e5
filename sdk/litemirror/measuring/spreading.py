"""Doing one job on many items: on this machine's cores, or on any executor."""

import collections
import contextlib
import functools
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol, TypeVar

from litemirror._common.progress import with_progress
from litemirror._common.threads import usable_cores
from litemirror.measuring.workers import Job, Workers
from litemirror_signatures.errors import EngineCrashedError, InvalidOptionError

_Outcome = TypeVar("_Outcome")

_MIN_BATCHES = 128
"""So many that no worker is left alone with a long last batch."""

_LARGEST_BATCH = 32
_BATCHES_UNDER_WAY = 512


class _Batch(Protocol):
    """What is needed of a future."""

    def result(self) -> list[Any]: ...
    def cancel(self) -> object: ...


_Submit = Callable[[Sequence[Any]], _Batch]


def spread(
    job: Job[_Outcome], items: Sequence[Any], executor: Executor | None
) -> Iterator[_Outcome]:
    """Each item's outcome, in order, with a progress bar on a terminal or in a notebook.

    Without an executor there is a thread for each core. Decoders and engines release the GIL, and
    threads need no ``__main__`` guard in the user's script.
    """
    return with_progress(_outcomes(job, items, executor), len(items), "inputs")


def _outcomes(
    job: Job[_Outcome], items: Sequence[Any], executor: Executor | None
) -> Iterator[_Outcome]:
    size = min(1 + len(items) // _MIN_BATCHES, _LARGEST_BATCH)
    under_way: collections.deque[_Batch] = collections.deque()
    with _submitter(job, executor) as submit:
        try:
            for start in range(0, len(items), size):
                under_way.append(submit(items[start : start + size]))
                if len(under_way) == _BATCHES_UNDER_WAY:
                    yield from under_way.popleft().result()
            while under_way:
                yield from under_way.popleft().result()
        except BrokenExecutor as error:
            raise EngineCrashedError(f"the executor lost its workers: {error}") from None
        finally:
            for future in under_way:
                future.cancel()


@contextlib.contextmanager
def _submitter(job: Job[Any], executor: Executor | None) -> Iterator[_Submit]:
    """A function that submits a batch, without sending the model again where that can be done."""
    if executor is None:
        with ThreadPoolExecutor(usable_cores(), "litemirror") as threads:
            yield _submitting(threads, Workers(job).run)
    elif isinstance(executor, ProcessPoolExecutor):
        with tempfile.TemporaryDirectory(prefix="litemirror-") as folder:
            path = Path(folder, "job.pickle")
            path.write_bytes(pickle.dumps(job))
            yield _submitting(executor, functools.partial(_run_saved_job, path))
    elif type(executor).__module__.startswith("distributed."):
        from litemirror.measuring.dask_cluster import DaskJob

        with contextlib.closing(DaskJob(job, executor)) as cluster:
            yield cluster.submit
    elif hasattr(executor, "submit"):
        yield _submitting(executor, Workers(job).run)
    else:
        raise InvalidOptionError(
            f"executor must be a concurrent.futures.Executor or None; got {executor!r}"
        )


def _submitting(executor: Executor, run: Callable[[Sequence[Any]], list[Any]]) -> _Submit:
    return lambda batch: executor.submit(run, batch)


def _run_saved_job(path: Path, batch: Sequence[Any]) -> list[Any]:
    return _saved_workers(path).run(batch)


@functools.lru_cache(maxsize=1)
def _saved_workers(path: Path) -> Workers[Any]:
    return Workers(pickle.loads(path.read_bytes()))
