"""The recipe for a sound. Its libraries are slow to import, so they wait for the first one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import attrs

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import TensorInfo
from litemirror._core.settings import BOOL, Flag, Values, derived_setting, is_number, setting
from litemirror.inputs.layouts import waveform_layout
from litemirror.inputs.recipes.base import PreparedInput, Recipe
from litemirror_signatures.errors import FileError, InvalidOptionError, InvalidShapeError

if TYPE_CHECKING:
    from litemirror.inputs.samples import Sound

MAX_SAMPLES = 1 << 28
"""In one tensor: over 45 minutes of stereo at 48 kHz."""

_RATES = range(1000, 768_001)
_RATE = Values(
    f"from {_RATES[0]} to {_RATES[-1]} Hz, such as 16000",
    lambda value: is_number(value) and value % 1 == 0 and int(value) in _RATES,
    int,
)
_HOP = Values(
    "a number of seconds, over 0 and up to a day",
    lambda value: is_number(value) and 0 < value <= 86_400,
    float,
)


@attrs.frozen(kw_only=True)
class SoundRecipe(Recipe):
    """Mix to ``channels``, resample, keep the first ``frames`` and pad with silence.

    Samples are interleaved and run from -1 to 1, or over all of an int16 that is not quantized.
    ``sample_rate`` or ``frames`` is None where it follows the sound, until a sound is prepared.
    In a stream, a window begins every ``hop`` seconds, or with None where the last one ended.
    """

    kind: ClassVar[str] = "sound"
    waveform: bool = derived_setting(
        BOOL, lambda self: True, Flag("The model takes samples, not features.")
    )
    sample_rate: int | None = setting(
        _RATE, None, Flag("The model's sample rate.", "HZ", is_numeric=True)
    )
    hop: float | None = setting(
        _HOP, None, Flag("From one window of a sound to the next.", "SECONDS", is_numeric=True)
    )
    channels: int
    frames: int | None

    def __str__(self) -> str:
        rate = f"{self.sample_rate} Hz" if self.sample_rate else "the sound's own rate"
        length = f"the first {self.frames} frames" if self.frames else "all frames"
        if self.frames and self.sample_rate:
            length += f" ({self.frames / self.sample_rate:.3g} s)"
        hop = f", a window every {self.hop:g} s" if self.hop else ""
        return (
            f"{self.channels} channel(s) at {rate}, {length} padded with silence{hop}, "
            f"{self._storing()}"
        )

    def apply(self, source: Any, tensor: TensorInfo) -> PreparedInput:
        """The sound's first window."""
        from litemirror.inputs.samples import open_sound
        from litemirror.inputs.sounds import cut_windows

        with open_sound(source, self.sample_rate) as sound:
            rate, frames = self._rate_and_frames(sound)
            _, window = next(cut_windows(sound, tensor, rate, frames, frames))
        if round(sound.frames * rate / sound.rate) > frames:
            Assumption(
                f"{sound.name} lasts {sound.frames / sound.rate:.5g} s, longer than {tensor.label} "
                f"takes; used its first {frames / rate:.5g} s. Task.stream takes all of it."
            ).warn()
        assumptions = tuple(
            assumed_rate(tensor, f"{rate} Hz") if "sample_rate" in guess.arguments else guess
            for guess in self.assumptions
        )
        applied = attrs.evolve(self, sample_rate=rate, frames=frames, assumptions=assumptions)
        return PreparedInput(window, applied)

    def windows(self, source: Any, tensor: TensorInfo) -> Iterator[tuple[float, PreparedInput]]:
        """Each window with its start in seconds, in constant memory.

        The last is the first to reach the sound's end, and is filled with silence. An input of
        dynamic length takes windows of ``hop`` seconds, or without a hop the whole sound.
        """
        from litemirror.inputs.samples import open_sound
        from litemirror.inputs.sounds import cut_windows

        with open_sound(source, self.sample_rate) as sound:
            rate, frames = self._rate_and_frames(sound)
            step = self._hop_frames(rate) or frames
            applied = attrs.evolve(self, sample_rate=rate, frames=frames)
            for start, window in cut_windows(sound, tensor, rate, frames, step):
                yield start / rate, PreparedInput(window, applied)

    def has_windows(self, hop: float | None) -> bool:
        """Whether its windows are known before the sound is, perhaps by another ``hop``."""
        return bool(self.sample_rate and (self.frames or self.hop or hop))

    def fits(self, tensor: TensorInfo) -> bool:
        try:
            layout = waveform_layout(tensor)
        except InvalidShapeError:
            return False
        has_shape = layout.channels == self.channels and layout.frames in (None, self.frames)
        return has_shape and super().fits(tensor)

    def _rate_and_frames(self, sound: Sound) -> tuple[int, int]:
        """The recipe's, or else the sound's own."""
        rate = self.sample_rate or sound.rate
        if sound.rate not in _RATES:
            raise FileError(
                f"cannot take {sound.name} from {sound.rate} Hz to {rate} Hz; rates run from "
                f"{_RATES[0]} to {_RATES[-1]}"
            )
        whole = max(round(sound.frames * rate / sound.rate), 1)
        frames = self.frames or self._hop_frames(rate) or whole
        if frames * self.channels > MAX_SAMPLES:
            raise FileError(f"{sound.name} gives a tensor of over {MAX_SAMPLES} samples, the limit")
        return rate, frames

    def _hop_frames(self, rate: int) -> int | None:
        if self.hop is None:
            return None
        if round(self.hop * rate) < 1:
            raise InvalidOptionError(
                f"hop is {self.hop:g} s, less than one sample at {rate} Hz", arguments=("hop",)
            )
        return round(self.hop * rate)


def assumed_rate(tensor: TensorInfo, rate: str) -> Assumption:
    return Assumption(
        f"the model does not give the sample rate of {tensor.label}; assumed the sound's {rate}. "
        "Set sample_rate.",
        ("sample_rate",),
    )
