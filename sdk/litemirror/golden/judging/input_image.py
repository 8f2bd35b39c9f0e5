"""An image of an image input: as expected, as the phone's model saw it, and the difference."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from litemirror._common.files import write_file
from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.target import Target
from litemirror.golden.stored.manifest import Manifest
from litemirror.tasks.answers.canvas import caption, encoded
from litemirror_signatures.errors import FileError

_PANEL = 384
_HEADER = 26


def save_comparison(
    manifest: Manifest, dumps: Path, findings: Iterable[Finding], path: str
) -> None:
    """Show the first input that is an image and has a dump. Those with a finding come first."""
    faulty = {finding.file for finding in findings}
    cases = manifest.cases + (manifest.then.manifest.cases if manifest.then else ())
    entries = [entry for case in cases for entry in case.inputs]
    for entry in sorted(entries, key=lambda entry: entry.tensor.file not in faulty):
        data = entry.tensor.read_dump(dumps)
        target = Target.of(entry.tensor.read(manifest.folder), entry.recipe)
        if data is not None and target.layout and target.has_plain_numbers:
            with np.errstate(all="ignore"):
                return write_file(path, encoded(_panels(target, data), path))
    raise FileError("there is no picture to show: no input with a dump is an image")


def _panels(target: Target, data: bytes) -> Image.Image:
    # Read as the tensor reads it, so that a wrong type or layout looks as wrong as it is.
    size_in_bytes = target.array.nbytes
    dumped = target.as_sent(data[:size_in_bytes].ljust(size_in_bytes, b"\0"))
    assert dumped is not None
    expected, actual = target.to_pixels.apply(target.values), target.to_pixels.apply(dumped)
    difference = np.abs(actual - expected)
    gain = int(np.clip(255 // max(difference.max(), 1), 1, 32))
    panels = {"expected": expected, "dumped": actual, f"difference x{gain}": difference * gain}
    height, width = expected.shape[:2]
    size = [max(1, side * _PANEL // max(width, height)) for side in (width, height)]
    sheet = Image.new("RGB", (3 * (_PANEL + 4) - 4, size[1] + _HEADER), "white")
    for at, (title, pixels) in enumerate(panels.items()):
        colours = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        panel = Image.fromarray(colours.clip(0, 255).round().astype(np.uint8))
        sheet.paste(panel.resize(size, Image.Resampling.NEAREST), (at * (_PANEL + 4), _HEADER))
        caption(sheet, (at * (_PANEL + 4), 2), title, 16, (255, 255, 255))
    return sheet
