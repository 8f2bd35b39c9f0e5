"""A task spec as the constants of the generated class. Each guess is a comment at its constant."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from litemirror._common.assumptions import Assumption
from litemirror._common.expressions import Call, Code, Expression, Float32, Member, pascal_case
from litemirror._common.settings import Values, settings_of
from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.apps.app import App, Parameter
from litemirror.apps.patterns import portable_pattern
from litemirror.apps.sounds import sound_input
from litemirror.inputs.kinds import ImageRecipe, SoundRecipe, TextRecipe
from litemirror.tasks.cropping import CropRule
from litemirror.tasks.decoders.anchors import ANCHORS
from litemirror.tasks.decoders.base import LABELS, Decoder
from litemirror.tasks.decoders.scores import Calibration
from litemirror_signatures.specs import Shape

_LOWERCASE = {False: "none", "ascii": "ascii", True: "all"}


@attrs.frozen
class Constant:
    """A property of the class. ``comments`` are the guesses that concern it as a whole."""

    name: str
    value: Call
    comments: Sequence[str]


class Constants:
    """The ``properties`` that prepare and decode, and the long ``tables`` that they refer to."""

    def __init__(self, app: App) -> None:
        self._app = app
        self.tables: dict[str, Sequence[str]] = {}
        self.properties = [self._input(p) for p in app.arguments if p.recipe]
        if app.decodes:
            call = self._decoder(app.spec.decoder)
            self.properties.append(Constant("decoder", *_commented(call, self._guesses(None))))

    def graph(self, engine: str) -> Call:
        """The call that makes the ``Graph``, with the code that makes its ``engine``.

        An interpreter needs no signature for the whole primary graph. CompiledModel always does.
        """
        app, graph = self._app, self._app.graph
        key = graph.signature if graph.graph_index != 0 or not app.has_all_tensors else None
        if app.is_compiled:
            signatures = graph.model.signatures.items()
            keys = (name for name, own in signatures if own.graph_index == graph.graph_index)
            key = graph.signature or next(keys, None)
        tensors = GraphInfo(graph.model, key) if key else graph
        shapes = [t.spec.shape or () if app.is_compiled else t.shape for t in graph.inputs]
        named: dict[str, Expression] = {
            "make_engine": Code(engine),
            "inputs": list(map(self._tensor, tensors.inputs, shapes)),
            "outputs": list(map(self._tensor, tensors.outputs, app.output_shapes)),
        }
        if key:
            named["signature"] = key
        if app.spec.state:
            named["state"] = [Call("StateLink", attrs.asdict(link)) for link in app.spec.state]
        if graph.model.is_stateful:
            named["has_variables"] = True
        guesses = [] if app.decodes else self._guesses(None)
        call = Call("Graph", named)
        return attrs.evolve(call, comments={"outputs": list(map(_comment, guesses))})

    def _tensor(self, tensor: TensorInfo, shape: Shape) -> Call:
        named: dict[str, Expression] = {
            "name": tensor.name,
            "data_type": self._app.language.data_type(tensor.data_type),
            "shape": shape,
        }
        if parameters := tensor.spec.quantization_parameters:
            (named["scale"],) = _floats(parameters.scale)
            named["zero_point"] = parameters.zero_point
        return Call("TensorSpec", named)

    def _input(self, parameter: Parameter) -> Constant:
        recipe = parameter.recipe
        assert recipe is not None
        guesses = [*self._guesses(parameter.position), *recipe.assumptions]
        if isinstance(recipe, ImageRecipe):
            call, comments = _commented(_image(recipe), guesses)
            call = Call("ImageInput", positional=[call])
        elif isinstance(recipe, SoundRecipe):
            call, comments = _commented(sound_input(recipe, parameter.tensor), guesses)
        else:
            assert isinstance(recipe, TextRecipe)
            call, comments = _commented(self._text(recipe), guesses)
        return Constant(f"{parameter.name}Input", call, comments)

    def _text(self, recipe: TextRecipe) -> Call:
        owner = "WordPieceInput" if recipe.pattern is None else "TextInput"
        words = [f"{number} {word}" for word, number in recipe.vocabulary.items()]
        named: dict[str, Expression] = {
            "vocabulary": self._table("vocabulary", words),
            "lowercase": Member(f"{owner}.Lowercase", _LOWERCASE[recipe.lowercase]),
            "max_tokens": recipe.max_tokens,
        }
        if recipe.pattern is not None:
            ids = {"start_id": recipe.start_id, "unknown_id": recipe.unknown_id}
            named = {"pattern": portable_pattern(recipe.pattern), **named, **ids}
        return Call(owner, {**named, "pad_id": recipe.pad_id if recipe.padded else None})

    def _decoder(self, decoder: Decoder) -> Call:
        return self.call(decoder, set(decoder.unused_settings()))

    def call(self, settings: Decoder | CropRule, unused: Collection[str] = ()) -> Call:
        """Its class has the same name and the same settings in every language."""
        owner = type(settings).__name__
        named = {}
        for name, setting in settings_of(type(settings)).items():
            value = getattr(settings, name)
            if name in unused or value is None or value == ():
                continue
            if setting.values.choices:
                value = Member(setting.values.enum or f"{owner}.{pascal_case(name)}", value)
            named[name] = self._setting(name, setting.values, value)
        return Call(owner, named)

    def _setting(self, name: str, values: Values, value: Any) -> Expression:
        if values is LABELS:
            return self._table(name, value)
        if values is ANCHORS:
            return self._table(name, [" ".join(map(str, row)) for row in value])
        if values.is_per_channel:
            return _floats(value)
        if isinstance(value, Calibration):
            return self._calibration(value)
        if isinstance(value, tuple) and isinstance(value[0], Decoder):
            return list(map(self._decoder, value))
        plain: Expression = value
        return plain

    def _calibration(self, calibration: Calibration) -> Call:
        rows = [" ".join(map(str, row)) for row in calibration.rows]
        named: dict[str, Expression] = {
            "rows": self._table("calibration", rows),
            "transformation": Member("Calibration.Transformation", calibration.transformation),
            "default_score": float(calibration.default_score),
        }
        return Call("Calibration", named)

    def _table(self, name: str, items: Sequence[str]) -> Code:
        if name in self.tables:
            name += str(len(self.tables))
        self.tables[name] = items
        return Code(f"{self._app.name}Tables.{name}")

    def _guesses(self, position: int | None) -> list[Assumption]:
        return [guess for guess in self._app.spec.assumptions if guess.input == position]


def _image(recipe: ImageRecipe) -> Call:
    named: dict[str, Expression] = {
        "width": recipe.width,
        "height": recipe.height,
        "layout": recipe.layout,
        "color": Member("ImageRecipe.Color", recipe.color),
        "resize": Member("ImageRecipe.Resize", recipe.resize),
        "filter": Member("ImageRecipe.Filter", recipe.filter),
        "antialias": recipe.antialias,
        "pad_color": Call("rgb", positional=recipe.pad_color),
    }
    if recipe.mean and recipe.std:
        named |= {"mean": _floats(recipe.mean), "std": _floats(recipe.std)}
    if recipe.crop_fraction:
        named["crop_fraction"] = recipe.crop_fraction
        named["crop_rounding"] = Member("ImageRecipe.CropRounding", recipe.crop_rounding)
    if recipe.align != "center":
        named["align"] = Member("ImageRecipe.Align", recipe.align)
    if recipe.transposed:
        named["transposed"] = True
    if recipe.warp:  # It leaves nothing to resize, so the cheapest filter serves.
        named |= {"filter": Member("ImageRecipe.Filter", "nearest"), "warp": True}
    return Call("ImageRecipe", named)


def _floats(numbers: float | Sequence[float]) -> list[Float32]:
    return [Float32(number) for number in np.ravel(numbers).tolist()]


def _commented(call: Call, guesses: Iterable[Assumption]) -> tuple[Call, list[str]]:
    """The call with each guess at the first argument that it concerns, and the other guesses."""
    comments: dict[str, list[str]] = {}
    others: list[str] = []
    for guess in {guess.message: guess for guess in guesses}.values():
        concerned = [name for name in call.named if name in guess.arguments]
        (comments.setdefault(concerned[0], []) if concerned else others).append(_comment(guess))
    return attrs.evolve(call, comments=comments), others


def _comment(guess: Assumption) -> str:
    return f"A guess: {guess.message}"
