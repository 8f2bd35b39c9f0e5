"""Noticing that a run's answer means nothing, or probably does."""

import cmath
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from litemirror._common.reports import listed
from litemirror._common.settings import settings_of
from litemirror._mirror.graph_info import GraphInfo
from litemirror.tasks.answers.base import Severity, Suspicion
from litemirror.tasks.decoders.base import Decoder
from litemirror.tasks.origins import Origin
from litemirror.tasks.result import Result
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import SuspectOutputError


def suspicions_of(
    graph: GraphInfo, spec: TaskSpec, inputs: Sequence[NDArray[Any]], result: Result
) -> Iterator[Suspicion]:
    """What is wrong with the first stage's result for these inputs, or may be."""
    decoder = spec.decoder
    for position, values in enumerate(result.outputs):
        if _holds_nan(values) and _holds_nan(decoder.cleared(result.outputs)[position]):
            message = f"{graph.outputs[position].label} holds NaN, so its answer means nothing"
            is_read = position in decoder.outputs_read
            yield Suspicion(message, (), Severity.CERTAIN if is_read else Severity.LIKELY)
    # Some models do not tell how many classes they have, and exporters may pack fewer labels.
    labels_are_given = decoder.class_names and spec.origin("labels") is not Origin.FILE
    found = (result.detections or result.coverage or ()) if labels_are_given else ()
    highest = max((item.index for item in found), default=0)
    if found and highest >= len(decoder.class_names):
        message = (
            f"the model gives class {highest}, but there are only {len(decoder.class_names)} "
            "labels, so they are not its own. Set labels to one for each class."
        )
        yield Suspicion(message, ("labels",), Severity.CERTAIN)
    for suspicion in result.answer.suspicions(inputs):
        if not suspicion.unless_set or spec.origin(suspicion.unless_set) is not Origin.USER:
            yield _with_advice(suspicion, decoder)


def _with_advice(suspicion: Suspicion, decoder: Decoder) -> Suspicion:
    own = {"kind", *settings_of(type(decoder))}
    if keys := [key for key in suspicion.decoder_keys if key in own]:
        message = f"{suspicion.message} Set the decoder's {listed(keys, 'or')}."
        return suspicion._replace(message=message)
    return suspicion


def check_readable(graph: GraphInfo, spec: TaskSpec) -> None:
    """Refuse a model whose answers mean nothing, whatever its inputs."""
    for doubt in spec.decoder.doubts(graph):
        raise SuspectOutputError(doubt)


def _holds_nan(values: NDArray[Any]) -> bool:
    return values.dtype.kind not in "iubO" and bool(values.size) and cmath.isnan(values.max())
