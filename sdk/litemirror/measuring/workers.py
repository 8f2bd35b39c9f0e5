"""A job, and its loaded models in one process."""

import queue
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

_Outcome = TypeVar("_Outcome", covariant=True)


class Job(Protocol[_Outcome]):
    """A picklable description of the work, with the model in it."""

    def start(self) -> Callable[[Any], _Outcome]:
        """Load the model, and return the function that one thread applies to each item."""


class Workers(Generic[_Outcome]):
    """A job's loaded models in one process: as many as threads have needed at the same time."""

    def __init__(self, job: Job[_Outcome]) -> None:
        self._job = job
        self._idle: queue.SimpleQueue[Callable[[Any], _Outcome]] = queue.SimpleQueue()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self._job,)

    def run(self, batch: Sequence[Any]) -> list[_Outcome]:
        try:
            work = self._idle.get_nowait()
        except queue.Empty:
            work = self._job.start()
        outcomes = [work(item) for item in batch]
        self._idle.put(work)
        return outcomes
