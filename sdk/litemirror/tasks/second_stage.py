"""Running a task's second stage on a crop of each detection."""

from collections.abc import Callable, Iterator

import attrs

from litemirror.inputs.image.crops import Crop
from litemirror.inputs.image.opening import View
from litemirror.tasks.result import Result
from litemirror.tasks.spec import SecondStage


def crops_of(stage: SecondStage, result: Result) -> Iterator[Crop]:
    """One for each of the best detections."""
    if not result.detections:
        return
    placement = result.placement
    photo = View(placement.open_photo(), placement.photo_size, placement.open_photo)
    for detection in result.detections[: stage.max_detections]:
        yield stage.crop.crop(photo, detection)


def with_second_stage(stage: SecondStage, result: Result, run: Callable[[Crop], Result]) -> Result:
    """Each detection gets its ``result``. One in which the stage sees nothing is dropped."""
    items = []
    for item in result.batch:
        pairs = zip(item.detections or (), map(run, crops_of(stage, item)), strict=False)
        kept = [attrs.evolve(found, result=own) for found, own in pairs if stage.keeps(own)]
        is_suspect = item.is_suspect or any(own.result and own.result.is_suspect for own in kept)
        items.append(attrs.evolve(item, detections=tuple(kept), is_suspect=is_suspect))
    return attrs.evolve(items[0], later_items=tuple(items[1:]))
