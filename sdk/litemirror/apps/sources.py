"""The text of the generated class, its tables and its README, and the support files it needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from litemirror._core.reports import printable
from litemirror.apps.app import App, Parameter
from litemirror.apps.constants import Constants
from litemirror.apps.expressions import Call, Code, Expression
from litemirror.inputs.recipes import ImageRecipe, SoundRecipe
from litemirror_signatures.data_type import DataType

_INPUT_FILES = {
    "image": ("Frame", "Crop", "Pixels", "Placement", "Resizing", "ImageInput"),
    "sound": ("SoundInput",),
    "text": ("TextInput",),
}
_EVERY_DECODERS_FILES = ("Decoding", "Placement", "Results")
_DECODER_FILES = {
    "classes": ("Scores",),
    "boxes": ("Geometry", "Scores"),
    "yolo": ("Geometry",),
    "anchors": ("Geometry", "Scores"),
    "keypoints": ("Geometry", "Scores"),
    "mask": ("Geometry",),
}
DETECTORS = ("boxes", "yolo", "anchors")


def app_sources(app: App) -> dict[str, str]:
    """The files for the app itself, by their names without the suffix."""
    constants = Constants(app)
    sources = {app.name: _class_source(app, constants)}
    if constants.tables:
        sources[f"{app.name}Tables"] = _tables_source(app, constants.tables)
    names = [*_support_files(app), *(["Tables"] if constants.tables else [])]
    return sources | {name: app.language.support_file(name, app.package) for name in sorted(names)}


def readme(app: App, sources: Sequence[str], tests: Sequence[str]) -> str:
    """``sources`` and ``tests`` are the names of the files for the app and for its test."""
    sections = _sections(app) | ({"test"} if tests else set())
    return app.language.fill(
        "README.md",
        sections | ({"guesses"} if app.spec.assumed else set()),
        name=app.name,
        package=app.package,
        model=app.model_file,
        sources=", ".join(f"`{name}`" for name in sources),
        tests=", ".join(f"`{name}`" for name in tests),
        golden=app.golden_folder,
        cases=app.cases_folder,
        dumps=f"dumps/{app.dump_subfolder}".rstrip("/"),
        run=app.language.statement("", run_call(app, _own_names(app)), 0),
        answer=_answer_type(app),
        guesses="\n".join(f"    {printable(guess)}" for guess in app.spec.assumed),
    )


def run_call(app: App, arguments: Mapping[str, Expression]) -> Call:
    """A call of the generated ``run``, in which a lone argument goes without its name."""
    named = dict(arguments)
    positional = [named.pop(app.parameters[0].name)] if len(app.parameters) == 1 else []
    return Call("model.run", named, positional)


def percent_encoded(text: str) -> str:
    """A line that a raw string literal of either language holds unchanged."""
    edges = (0, len(text) - 1)
    return "".join(
        quote(character, safe="", errors="replace")
        if character in '%+"$\\'
        or not character.isprintable()
        or (character == " " and at in edges)
        else character
        for at, character in enumerate(text)
    )


def _support_files(app: App) -> Iterator[str]:
    yield from ("Graph", "Tensors")
    for parameter in app.parameters:
        yield from _INPUT_FILES[parameter.recipe.kind] if parameter.recipe else ()
    decoder = app.spec.decoder
    if decoder.kind != "raw":
        yield type(decoder).__name__
        yield from (*_EVERY_DECODERS_FILES, *_DECODER_FILES.get(decoder.kind, ()))


def _sections(app: App) -> set[str]:
    """The optional parts of the templates that apply."""
    applies = {
        "decoder": app.spec.decoder.kind != "raw",
        "frame": app.frame is not None,
        "sound": app.takes_sound,
        "state": app.has_state,
        "variables": app.graph.model.is_stateful,
    }
    return {section for section, is_needed in applies.items() if is_needed}


def _class_source(app: App, constants: Constants) -> str:
    language = app.language
    properties: list[str] = []
    for constant in constants.properties:
        properties += language.comments(constant.comments, 1)
        start = language.phrase("constant", constant.name)
        properties.append(language.statement(start, constant.value, 1) + "\n")
    item: dict[str, Expression] = {"outputs": Code("outputs"), "inputs": Code("graph.inputs")}
    if app.frame:
        item["placement"] = Code(f"{app.frame.name}Input.placement")
    is_raw = app.spec.decoder.kind == "raw"
    return language.fill(
        f"Class{language.suffix}",
        _sections(app),
        package=app.package,
        name=app.name,
        model=app.model_file,
        constants="".join(f"{lines}\n" for lines in properties),
        graph=language.statement(language.words["graph"], constants.graph(), language.graph_depth),
        takes=f"\n{language.words['doc_line']}".join(_run_documentation(app)),
        run=language.statement(
            language.words["function"],
            Call("run", positional=[Code(text) for text in _declarations(app)]),
            1,
            language.phrase("returns", _answer_type(app)),
        ),
        answer=_answer_type(app),
        writes="\n".join(language.indent * 2 + _write(app, p) for p in app.parameters),
        result=language.words["raw_outputs" if is_raw else "decoded"],
        item=language.statement(language.phrase("local", "item"), Call("DecoderItem", item), 2),
    )


def _tables_source(app: App, tables: Mapping[str, Sequence[str]]) -> str:
    language, margin = app.language, app.language.indent * 2
    parts = []
    for name, items in tables.items():
        lines = "\n".join(item and margin + percent_encoded(item) for item in items)
        parts.append(language.fill(f"Table{language.suffix}", name=name, lines=lines))
    return language.fill(
        f"Tables{language.suffix}", package=app.package, name=app.name, tables="\n".join(parts)[:-1]
    )


def _declarations(app: App) -> Iterator[str]:
    language = app.language
    types = {
        "image": language.words["frame_type"],
        "sound": language.arrays[DataType.FLOAT32],
        "text": "String",
    }
    form = language.words["lone_parameter"] if len(app.parameters) == 1 else "{}: {}"
    for parameter in app.parameters:
        recipe = parameter.recipe
        kind = types[recipe.kind] if recipe else language.arrays[parameter.tensor.data_type]
        yield form.format(parameter.name, kind)
        if parameter.needs_shape:
            yield f"{parameter.name}Shape: {language.phrase('list_type', 'Int')}"


def _own_names(app: App) -> dict[str, Expression]:
    """Arguments that are variables with the parameters' names."""
    names = []
    for parameter in app.parameters:
        names.append(parameter.name)
        if parameter.needs_shape:
            names.append(f"{parameter.name}Shape")
    return {name: Code(name) for name in names}


def _write(app: App, parameter: Parameter) -> str:
    plain = "put_shaped" if parameter.needs_shape else "put"
    meaning = "write" if parameter.recipe else plain
    return app.language.phrase(meaning, parameter.name, parameter.tensor.position)


def _run_documentation(app: App) -> Iterator[str]:
    """No text from the model gets here, since it could end the comment."""
    kind = app.spec.decoder.kind
    answers = dict.fromkeys(DETECTORS, "what it finds, best first, in the upright photo's pixels")
    answers |= {"classes": "the classes, best first", "raw": "its outputs"}
    yield f"Runs the model, and returns {answers.get(kind, f'the {kind}')}."
    for parameter in app.parameters:
        match parameter.recipe:
            case ImageRecipe():
                yield f"`{parameter.name}` may have any size."
            case SoundRecipe(sample_rate=rate, channels=channels):
                layout = "one channel" if channels == 1 else f"{channels} interleaved channels"
                yield f"`{parameter.name}` runs from -1 to 1, at {rate} Hz, with {layout}."
            case None:
                yield f"`{parameter.name}` is {parameter.tensor.type_and_shape}, as it is stored."


def _answer_type(app: App) -> str:
    language, kind = app.language, app.spec.decoder.kind
    items = dict.fromkeys(DETECTORS, "Detection")
    items |= {"classes": "Category", "keypoints": "Keypoint", "raw": "TensorData"}
    if kind in items:
        return language.phrase("list_type", items[kind])
    others = {"mask": "Segmentation", "image": "Picture"}
    return others.get(kind, language.arrays[DataType.FLOAT32])
