"""A job on a Dask cluster, whose own faults are never taken for bad inputs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

import attrs
import distributed
from distributed.comm.core import CommClosedError

from litemirror._common.assumptions import Assumption
from litemirror._common.parallel import Workers
from litemirror.measuring.running import Failure
from litemirror_signatures.errors import EngineCrashedError, FileError, InvalidOptionError

_SECONDS_BETWEEN_CHECKS = 2


class DaskJob:
    """``executor`` is a Dask client, or what its ``get_executor`` gave."""

    def __init__(self, start: Callable[[], Any], executor: Any) -> None:
        is_client = isinstance(executor, distributed.Client)
        self._client: Any = executor if is_client else _client_of(executor)
        self._executor = self._client.get_executor() if is_client else executor
        self._here = Workers(start)
        self._has_warned = False
        # Dask copies a task's result once to each worker that needs it. Unlike scattered data, it
        # is made again if the workers that hold it die.
        with self._naming_faults():
            self._workers = self._client.submit(Workers, start, pure=False)

    def submit(self, items: Sequence[Any]) -> DaskBatch:
        with self._naming_faults():
            future = self._executor.submit(_run_on_worker, self._workers, items, pure=False)
        return DaskBatch(self, items, future)

    def outcomes(self, batch: DaskBatch) -> list[Any]:
        """An input that failed there is tried here, to see whose fault that was."""
        with self._naming_faults():
            while not futures.wait([batch.future], _SECONDS_BETWEEN_CHECKS).done:
                self._check_cluster()
            worker, outcomes = batch.future.result()
        for item, outcome in zip(batch.items, outcomes, strict=True):
            if isinstance(outcome, Failure) and not isinstance(self._here.run([item])[0], Failure):
                raise FileError(
                    f"the Dask worker {worker} failed on an input that works here: "
                    f"{outcome.error}. Every worker must see the files at the same paths, and "
                    "have the same packages.",
                    path=outcome.path,
                )
        return list(outcomes)

    @property
    def is_connected(self) -> bool:
        return bool(self._client.status == "running")

    def close(self) -> None:
        self._workers.release()

    def _check_cluster(self) -> None:
        if not self.is_connected:
            raise futures.CancelledError
        if not self._has_warned and not self._client.nthreads():
            self._has_warned = True
            Assumption(
                "the Dask cluster has no workers; assumed that some will join, and waiting for "
                f"them. To start one, run: dask worker {self._client.scheduler.address}"
            ).warn()

    @contextlib.contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker as error:
            message = f"the same inputs killed several Dask workers: {error}"
            raise EngineCrashedError(message) from None
        except Exception as error:  # A lost scheduler shows as errors of many kinds.
            if self.is_connected and not isinstance(
                error, futures.CancelledError | CommClosedError
            ):
                raise
            raise EngineCrashedError(
                "the Dask cluster closed, restarted or cancelled the work before it was done; run "
                "it again on a running cluster"
            ) from None


@attrs.frozen(eq=False)
class DaskBatch:
    """Items that are under way."""

    job: DaskJob
    items: Sequence[Any]
    future: futures.Future[tuple[str, list[Any]]]

    def result(self) -> list[Any]:
        return self.job.outcomes(self)

    def cancel(self) -> None:
        if self.job.is_connected:
            self.future.cancel()


def _client_of(executor: Any) -> Any:
    """Dask has no public way from an executor to its client."""
    client = getattr(executor, "_client", None)
    if not isinstance(client, distributed.Client):
        raise InvalidOptionError(
            f"in this version of Dask, the client of a {type(executor).__name__} cannot be found; "
            "pass the Client itself as the executor",
            arguments=("executor",),
        )
    return client


def _run_on_worker(workers: Workers[Any], items: Sequence[Any]) -> tuple[str, list[Any]]:
    worker = distributed.get_worker()
    return f"{worker.name!r} at {worker.address}", workers.run(items)
