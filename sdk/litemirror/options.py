"""How an interpreter is set up."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from litemirror._core.platforms import PLATFORMS
from litemirror.engines import RUNTIMES
from litemirror_signatures.errors import InvalidOptionError


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


@attrs.frozen
class InterpreterOptions:
    """Frozen settings, compared by value.

    Attributes:
        num_threads: None, 0 or -1 lets litemirror pick. More than the usable cores are not used.
        use_xnnpack: None is the platform's default, which without a platform is on.
        platform: "objc", "swift" or "java" applies that binding's defaults and limits.
        runtime: "litert" or "tflite-runtime"; None takes the first that is installed.
        max_tensor_bytes: A larger tensor is refused before the engine tries to allocate it.
        use_reference_kernels: TFLite's slow, plain kernels in place of the optimized ones.
    """

    num_threads: int | None = attrs.field(default=None, converter=_plain)
    use_xnnpack: bool | None = attrs.field(default=None, converter=_plain)
    platform: str | None = None
    runtime: str | None = None
    max_tensor_bytes: int = attrs.field(default=2**31 - 1, converter=_plain)
    use_reference_kernels: bool = attrs.field(default=False, converter=_plain, kw_only=True)

    def __attrs_post_init__(self) -> None:
        threads, limit = self.num_threads, self.max_tensor_bytes
        rules = {
            "num_threads": (
                threads is None or (type(threads) is int and threads >= -1),
                "a count, or None to let litemirror pick",
            ),
            "use_xnnpack": (self.use_xnnpack in (None, True, False), "True, False or None"),
            "platform": (self.platform in tuple(PLATFORMS), f"one of {tuple(PLATFORMS)}"),
            "runtime": (self.runtime in (None, *RUNTIMES), f"one of {(None, *RUNTIMES)}"),
            "max_tensor_bytes": (type(limit) is int and limit > 0, "a positive integer"),
            "use_reference_kernels": (
                not (self.use_reference_kernels and self.use_xnnpack),
                "False when use_xnnpack is on",
            ),
        }
        for name, (valid, expected) in rules.items():
            if not valid:
                raise InvalidOptionError(f"{name} must be {expected}; got {getattr(self, name)!r}")

    @property
    def kernels(self) -> str:
        """The TFLite kernel set that these options choose: "xnnpack", "builtin" or "reference"."""
        if self.use_reference_kernels:
            return "reference"
        default = PLATFORMS[self.platform].xnnpack
        return (
            "xnnpack" if (default if self.use_xnnpack is None else self.use_xnnpack) else "builtin"
        )
