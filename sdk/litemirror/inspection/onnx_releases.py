"""The greatest IR version and opsets that each release of ONNX Runtime loads.

Up to 1.20, they are those of ONNX Runtime's compatibility page. 1.17, and each release from 1.20
on, was measured by loading models of every version in its Linux wheel.
"""

from collections.abc import Iterator
from typing import NamedTuple

from litemirror.model import Model
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.tflite.runtimes import version


class _Limits(NamedTuple):
    ir_version: int
    opset: int
    ml_opset: int


_RELEASES = {
    "1.0.0": _Limits(6, 11, 2),
    "1.3.0": _Limits(7, 12, 2),
    "1.6.0": _Limits(7, 13, 2),
    "1.8.0": _Limits(7, 14, 2),
    "1.9.0": _Limits(8, 15, 2),
    "1.11.0": _Limits(8, 16, 2),
    "1.12.0": _Limits(8, 17, 3),
    "1.14.0": _Limits(8, 18, 3),
    "1.15.0": _Limits(8, 19, 3),
    "1.16.0": _Limits(9, 19, 3),
    "1.17.0": _Limits(9, 20, 4),
    "1.18.0": _Limits(10, 21, 4),
    "1.20.0": _Limits(10, 21, 5),
    "1.21.0": _Limits(10, 22, 5),
    "1.23.0": _Limits(11, 23, 5),
    "1.24.0": _Limits(13, 25, 5),
    "1.25.0": _Limits(13, 26, 5),
    "1.32.0": _Limits(14, 28, 5),
}
"""Each release that raised a limit, oldest first."""


def lowest_release(model: Model) -> str | None:
    """The first release that takes the model's versions; None if none on record does."""
    return next((name for name in _RELEASES if not any(excesses(model, name))), None)


def excesses(model: Model, runtime_version: str | None) -> Iterator[str]:
    """A sentence for each version that is too new for the release, or else for the newest."""
    release = list(_RELEASES)[-1] if runtime_version is None else str(runtime_version).strip()
    reached = [limits for name, limits in _RELEASES.items() if version(name) <= version(release)]
    if not reached or version(release) >= (2,):
        raise InvalidOptionError(
            f"{runtime_version!r} is not a release of ONNX Runtime, such as 1.17.1",
            arguments=("runtime_version",),
        )
    limits = reached[-1]
    for subject, found, limit in (
        ("IR version", model.ir_version or 0, limits.ir_version),
        ("opset", model.opsets.get("", 0), limits.opset),
        ("ai.onnx.ml opset", model.opsets.get("ai.onnx.ml", 0), limits.ml_opset),
    ):
        if found > limit:
            yield (
                f"the model has {subject} {found}, and ONNX Runtime {release} is known to load at "
                f"most {limit}. Update the app's runtime, or export with {subject} {limit}."
            )
