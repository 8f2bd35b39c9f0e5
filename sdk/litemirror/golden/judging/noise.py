"""From how the kernel sets differ on one case to the limits that it is judged by."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from litemirror.golden.judging.judge import Reader, in_one_sentence
from litemirror.golden.judging.parts import magnitudes, value_limits
from litemirror.golden.stored.tolerances import MARGIN, MIN_MARGIN, Limits, Rule, distance, limit
from litemirror.tasks.answers.gaps import Agreement, Gap, Tolerance, root_mean_square
from litemirror.tasks.result import find_gaps
from litemirror.tasks.session import Arrays

_COARSE_NOISE = 1e-3
"""Of an output's root mean square. Float32 kernels differ by far less, and 8-bit ones by more."""

# For each measure: the floor in float32, the floor in few bits, and the ceiling of the full margin.
# Last is the gap at which two kernel sets no longer give the same answer.
_MEASURES = {
    "score": (0.005, 0.06, 0.25, 0.5),
    "class_score": (0.001, 0.012, 0.2, 0.5),
    "box": (0.02, 0.3, 0.5, 0.7),
    "keypoint_score": (0.002, 0.05, 0.15, 0.4),
    "keypoint": (0.005, 0.05, 0.15, 0.3),
    "mask": (0.01, 0.15, 0.4, 0.6),
    "image": (0.004, 0.01, 0.05, 0.15),
    "embedding": (1e-4, 0.002, 0.05, 0.2),
    "values": (1e-3, 0.03, 0.2, 0.5),
}
_FINE, _COARSE, _CEILING, _DISAGREEMENT = (
    Tolerance(**dict(zip(_MEASURES, column, strict=True)))
    for column in zip(*_MEASURES.values(), strict=True)
)
_CLEAR_LEAD = 0.35
_ROWS_FLOOR, _ROWS_CEILING = 0.2, 0.45


@attrs.frozen
class Measured:
    """The limits of each output, and how a kernel set gave another answer if one did."""

    limits: Sequence[Limits]
    disagreement: str | None = None


def measure(
    reader: Reader, expected: Arrays, samples: Mapping[str, Arrays], is_quantized: bool
) -> Measured:
    """``samples`` are the other kernel sets' outputs by name."""
    odd = [name for name in samples if not is_comparable(reader, expected, samples[name])]
    usable = {name: outputs for name, outputs in samples.items() if name not in odd}
    measured = _measure(reader, expected, usable, is_quantized)
    if odd:
        return Measured(measured.limits, f"{odd[0]} gives another shape, other text or NaN")
    return measured


def is_comparable(reader: Reader, expected: Arrays, actual: Arrays) -> bool:
    """Whether any tolerance would do. The unused rows of a list may hold anything."""
    return all(
        ours.shape == theirs.shape
        and (at in reader.decoder.sorted_outputs or np.isfinite(distance(ours, theirs)).all())
        for at, (ours, theirs) in enumerate(zip(expected, actual, strict=True))
    )


def pooled(limits: Limits, measured: float) -> Limits:
    """Widened for the noise of all cases. A few values may agree in one case by chance."""
    if limits.judged_by is not Rule.VALUES:
        return limits
    tolerance = limits.tolerance + MARGIN * (measured - limits.measured)
    parts = limits.parts
    if len(parts) == 1:
        parts = (attrs.evolve(parts[0], tolerance=tolerance),)
    return attrs.evolve(limits, measured=measured, tolerance=tolerance, parts=parts)


def _measure(
    reader: Reader, expected: Arrays, samples: Mapping[str, Arrays], is_quantized: bool
) -> Measured:
    errors = [
        [np.nan_to_num(distance(array, sample[at]), posinf=0) for sample in samples.values()]
        for at, array in enumerate(expected)
    ]
    parameters = [tensor.spec.quantization_parameters for tensor in reader.tensors]
    is_coarse = is_quantized or any(
        root_mean_square(error) > _COARSE_NOISE * root_mean_square(magnitudes(array, None))
        for array, own in zip(expected, errors, strict=True)
        for error in own
    )
    outputs = zip(expected, parameters, errors, strict=True)
    limits = [value_limits(*output, is_coarse) for output in outputs]
    if not reader.decoder.outputs_read:
        return Measured(limits)

    answer = reader.answer(expected)
    gaps = {
        name: find_gaps(reader.decoder, answer, reader.answer(sample))
        for name, sample in samples.items()
    }
    tolerance = _answer_tolerance([gap for own in gaps.values() for gap in own], is_coarse)
    for at in reader.decoder.outputs_read:
        limits[at] = attrs.evolve(limits[at], judged_by=Rule.ANSWER)
    main = reader.decoder.output
    limits[main] = attrs.evolve(limits[main], answer_tolerance=tolerance)
    if reader.decoder.sorted_outputs:
        shares = [reader.unmatched_rows(expected, sample) for sample in samples.values()]
        rows = limit(max(shares, default=0), _ROWS_FLOOR, _ROWS_CEILING)
        limits[main] = attrs.evolve(limits[main], rows_tolerance=rows)
    return Measured(limits, _disagreement(gaps))


def is_wide(tolerance: Tolerance) -> bool:
    """Whether the noise is so large that another input's answer might pass."""
    return any(getattr(tolerance, name) > getattr(_CEILING, name) for name in _MEASURES)


def _answer_tolerance(gaps: Sequence[Gap], is_coarse: bool) -> Tolerance:
    floors = tolerance = _COARSE if is_coarse else _FINE
    for name in _MEASURES:  # The score comes first, since it says which other gaps count.
        sizes = [gap.size for gap in gaps if gap.measure == name and gap.counts(tolerance)]
        measured = max(filter(np.isfinite, sizes), default=0)
        allowed = limit(measured, getattr(floors, name), getattr(_CEILING, name))
        tolerance = attrs.evolve(tolerance, **{name: allowed})
    # Classes whose scores are close enough can only change places if they all but tie.
    return attrs.evolve(tolerance, lead=MIN_MARGIN * tolerance.class_score)


def _disagreement(gaps: Mapping[str, Sequence[Gap]]) -> str | None:
    for name, own in gaps.items():
        agreement = Agreement.of(own, attrs.evolve(_DISAGREEMENT, lead=_CLEAR_LEAD))
        if not agreement:
            return f"{name} gives another answer. {in_one_sentence(agreement.differences[:1])}"
    return None
