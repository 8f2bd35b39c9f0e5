"""The feeds of a stream: the audio's windows, a microphone's chunks joined, or frames."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from litemirror.inputs.files.sources import is_file
from litemirror.inputs.kinds import SoundRecipe
from litemirror.tasks.session import Feed, Session
from litemirror_signatures.errors import InvalidOptionError


def stream_feeds(session: Session, source: Any, hop: float | None) -> Iterator[Feed]:
    """Nothing is read before it is needed, but a source that is no stream is refused at once."""
    whole = dict.fromkeys(session.cases.tensors, source)
    if session.is_sound(whole):
        return session.windows(whole, hop)
    if session.is_video(whole) and hop is None:
        return session.frames(whole, shows_progress=True)
    if is_file(source) or not isinstance(source, Iterable) or _is_one_photo(session, source):
        raise _no_stream()
    if list(session.cases.expected_kinds.values()) == [SoundRecipe]:
        return _from_sounds(session, iter(source), hop)
    return _from_frames(session, source, hop)


def _from_frames(session: Session, frames: Iterable[Any], hop: float | None) -> Iterator[Feed]:
    if hop is not None:
        raise _no_stream()
    return map(session.prepare, map(session.cases.one, frames))


def _from_sounds(session: Session, items: Iterator[Any], hop: float | None) -> Iterator[Feed]:
    """Arrays of samples are chunks of one sound, if the task has a rate and a window's length."""
    from litemirror.inputs.audio.samples import holds_samples  # Its libraries are slow to import.

    (position,) = session.cases.tensors
    recipe = session.spec.inputs[position]
    first = list(itertools.islice(items, 1))
    items = itertools.chain(first, items)
    has_windows = isinstance(recipe, SoundRecipe) and recipe.has_windows(hop)
    if has_windows and any(
        holds_samples(item) and not session.cases.holds_features(item, position) for item in first
    ):
        yield from session.windows({position: items}, hop)
    elif first:
        yield from _from_frames(session, items, hop)


def _is_one_photo(session: Session, source: Any) -> bool:
    """An array of pixels, whose rows would each be taken for a grey image."""
    has_pixels = isinstance(source, np.ndarray) and source.shape[2:] in ((1,), (3,), (4,))
    return has_pixels and session.spec.picture_input is not None


def _no_stream() -> InvalidOptionError:
    return InvalidOptionError(
        "stream takes a sound or its chunks, perhaps with a hop; or a video or an iterable of "
        "frames. For one source, use run"
    )
