"""CTC text recognizers, known by a blank class that fills the steps of a blank photo."""

import numpy as np

from litemirror.tasks.decoders.text import TextDecoder
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families.base import Family
from litemirror.tasks.origins import Origin

_MIN_STEPS, _MIN_CLASSES = 8, 11
"""Ten digits and the blank."""
_PADDLE_HEIGHTS, _PADDLE_WIDTH = (32, 48), 320


class TextRecognizers(Family):
    reads_with = TextDecoder
    expects = "1 x steps x classes, or steps x 1 x classes"

    @staticmethod
    def recognizes(model: Evidence) -> bool:
        if not model.image or model.has_labels or len(model.answers) != 1 or not _tables(model):
            return False
        (output,) = model.answers
        *others, classes = model.shapes[output]
        width, height = model.image_size
        is_line = not model.image.width or max(width, height) >= 2 * min(width, height)
        has_steps = _MIN_STEPS <= max(others) < max(width, height) and classes >= _MIN_CLASSES
        is_steps_first = len(others) == 2 and others[0] > 1 == others[1]
        return is_line and has_steps and (is_steps_first or bool(_blank(model, output)))

    def settle(self, model: Evidence, draft: Draft) -> None:
        output = self.choose_output(_tables(model))
        self.guess_kind("a line of text, by CTC")
        if "blank" not in draft.values and (blank := _blank(model, output)):
            draft.settle("blank", blank)
        message = "assumed that class 0 is CTC's blank. Set the decoder's blank to last if not."
        draft.guess("blank", "first", message, Origin.CONVENTION)
        self._settle_alphabet(model.shapes[output][-1] - 1)

    def preprocessing(self) -> Preprocessing | None:
        model, image = self.model, self.model.image
        if not image:
            return None
        width, height = model.image_size
        if image.width and height >= 2 * width:
            keras = {"transposed": True, "mean": 0, "std": 255}
            return Preprocessing("as for Keras's text recognizers", keras).as_guess()
        is_paddles = image.layout == "NCHW" and image.color != "grayscale"
        if not is_paddles or image.height not in (None, *_PADDLE_HEIGHTS):
            return None
        settings = {"color": "bgr", "mean": 127.5, "std": 127.5, "antialias": False}
        if image.height and not image.width:  # A long line is read far better at its own width.
            return Preprocessing("as for PaddleOCR", settings)
        padding = {"resize": "pad", "align": "top_left", "pad_color": 128}
        size = image.width or _PADDLE_WIDTH, image.height or _PADDLE_HEIGHTS[1]
        return Preprocessing("as for PaddleOCR", {**settings, **padding, "size": size})

    def _settle_alphabet(self, count: int) -> None:
        """PaddleOCR adds a space to its list."""
        draft = self.draft
        if packed := self.model.graph.model.declaration.properties.get("character"):
            draft.declare("alphabet", tuple(packed.rstrip("\n").split("\n")))
        message = (
            f"the model does not say which characters its {count} classes are, so each is shown "
            "by its number. Set alphabet to them, or to a .txt file with one on each line."
        )
        alphabet = draft.guess("alphabet", (), message, Origin.CONVENTION)
        if len(alphabet) > count:
            raise self.misfit(f"the alphabet has {len(alphabet)} symbols for {count} classes")
        if len(alphabet) == count - 1 and draft.values["blank"] == "first":
            draft.values["alphabet"] = (*alphabet, " ")
        elif 0 < len(alphabet) < count:
            message = (
                f"the alphabet has {len(alphabet)} symbols for {count} classes; assumed that they "
                "are the first. Set alphabet to all of them, in order."
            )
            draft.doubt("alphabet", message)


def _tables(model: Evidence) -> list[int]:
    return [at for at in model.of_rank(2, 3) if model.is_real(at) and model.shapes[at][-1] > 1]


def _blank(model: Evidence, output: int) -> str | None:
    if not model.trial:
        return None
    scores = model.trial[output]
    best = scores.argmax(axis=-1)
    is_flat = not np.ptp(scores)
    for blank, index in ("first", 0), ("last", scores.shape[-1] - 1):
        if not is_flat and np.mean(best == index) > 0.5:
            return blank
    return None
