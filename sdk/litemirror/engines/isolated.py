"""Any other engine, in a child process that can be stopped and that crashes alone."""

from __future__ import annotations

import functools
import math
import pickle
import tempfile
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from litemirror.engines import Engine, Settings
from litemirror.engines.child_process import ChildProcess
from litemirror.engines.forking import forked_error
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import InvokeRequiredError, ReentrantCallError
from litemirror_signatures.specs import Shape

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from litemirror.engines.gpu_log import GpuReport

_SECONDS_TO_START = 10
"""What a load may take beyond the timeout, since it includes starting Python and the engine."""


_TensorId = tuple[int, int]
"""The numbers of a graph and of a tensor in it."""


class _Replay(NamedTuple):
    """The requests that bring a graph of a fresh engine to where it was."""

    allocation: bytes
    writes: dict[int, bytes]


class IsolatedEngine(Engine):
    """Passes each call on to the child, and raises here what the engine raises there.

    Once a child has been stopped or has crashed, the next call starts another and gives it the
    shapes and inputs again. Outputs and variables are lost.

    A repeated inference is one round trip, since each costs a switch between processes. Inputs
    that were accepted before go out with the invoke, and the outputs that were read last time
    come back with it.
    """

    def __init__(
        self,
        adapter: str,
        model: Declaration,
        settings: Settings,
        *,
        timeout: float | None,
        file_name: str | None = None,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self._load_arguments = adapter, model, settings
        self._timeout = timeout or math.inf
        model_name = repr(file_name) if file_name else "the model"
        self._start_child = functools.partial(ChildProcess, model_name, is_cancelled)
        self._replays: dict[int, _Replay] = {}
        self._readable: set[int] = set()  # The graphs whose outputs this engine has computed.
        self._unsent: dict[_TensorId, bytes] = {}
        self._wanted: set[_TensorId] = set()
        self._fetched: dict[_TensorId, NDArray[Any]] = {}
        self._loaded = False
        self._child = self._start_child()
        try:
            self._load()
        except BaseException:
            self._child.stop()  # The traceback would keep it alive.
            raise

    def allocate(self, graph: int, input_shapes: Mapping[int, Shape]) -> None:
        request = _request("allocate", graph, dict(input_shapes))
        self._replays.pop(graph, None)
        # They have the old shapes.
        self._unsent = {key: write for key, write in self._unsent.items() if key[0] != graph}
        self._call(request)
        self._replays[graph] = _Replay(request, {})

    def write(self, graph: int, tensor: int, array: NDArray[Any]) -> None:
        request = _request("write", graph, tensor, array)
        writes = self._replays[graph].writes
        if tensor in writes:
            self._fetched.clear()  # An input can be an output too.
            self._unsent[graph, tensor] = request
        else:
            self._call(request)
        writes[tensor] = request

    def invoke(self, graph: int) -> None:
        wanted = [tensor_id for tensor_id in self._wanted if tensor_id[0] == graph]
        self._wanted.difference_update(wanted)
        reads = [_request("read", *tensor_id) for tensor_id in wanted]
        _, *arrays = self._call(_request("invoke", graph), *reads)
        self._fetched = dict(zip(wanted, arrays, strict=True))
        self._readable.add(graph)

    def read(self, graph: int, tensor: int) -> NDArray[Any]:
        self._recover()
        if graph not in self._readable and tensor not in self._replays[graph].writes:
            raise InvokeRequiredError(
                "the outputs were lost when the engine was stopped or crashed. Call invoke() first."
            )
        array = self._fetched.pop((graph, tensor), None)
        if array is None:
            array = self._call(_request("read", graph, tensor))[0]
        self._wanted.add((graph, tensor))
        return array

    def shape(self, graph: int, tensor: int) -> Shape:
        shape: Shape = self._call(_request("shape", graph, tensor))[0]
        return shape

    def reset_variables(self) -> None:
        self._call(_request("reset_variables"))

    def gpu_report(self) -> GpuReport | None:
        report: GpuReport | None = self._call(_request("gpu_report"))[0]
        return report

    def reload(self) -> None:
        """Load the model anew, in the same child if that still runs."""
        self._loaded = False
        if not self._child.is_ready:
            self._child = self._start_child()
        self._load()

    def close(self) -> None:
        self._child.stop()

    def _call(self, *requests: bytes) -> list[Any]:
        """The result of each request, once the unsent inputs have gone before them."""
        self._recover()
        self._fetched.clear()
        writes = list(self._unsent.values())
        results = self._child.ask([*writes, *requests], self._timeout)
        self._unsent.clear()
        return results[len(writes) :]

    def _recover(self) -> None:
        if self._child.owes_reply:
            raise ReentrantCallError("a signal handler cannot read from an engine that is running")
        if self._child.is_inherited:  # Starting anew would drop the variables without a word.
            raise forked_error()
        if not (self._loaded and self._child.is_ready):
            self.reload()

    def _load(self) -> None:
        self._readable.clear()
        self._fetched.clear()
        self._unsent.clear()  # The replay has them.
        # An engine that crashes as it loads cannot remove its temporary files itself.
        with tempfile.TemporaryDirectory(prefix="litemirror-") as scratch:
            request = _request("load", scratch, *self._load_arguments)
            self._child.ask([request], self._timeout + _SECONDS_TO_START)
        for replay in self._replays.values():
            self._child.ask([replay.allocation, *replay.writes.values()], self._timeout)
        self._loaded = True


def _request(method: str, *arguments: object) -> bytes:
    return pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL)
