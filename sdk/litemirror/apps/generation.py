"""Generating a task's code for an app."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from litemirror._common.read_files import guarding_inputs
from litemirror._common.reports import Report, table
from litemirror._mirror.bindings import COMPILED_MODEL, INTERPRETER, check_binding
from litemirror._mirror.bundles import load_task_model
from litemirror._mirror.export import repaired_for_gpu
from litemirror._mirror.graph_info import GraphInfo
from litemirror.apps.app import App, engine_options, output_shapes, plan_parameters
from litemirror.apps.cases import Sources, first_cases, preprocessed_inputs, read_sources
from litemirror.apps.folders import AppFolder
from litemirror.apps.languages import LANGUAGES, Layout
from litemirror.apps.names import class_name
from litemirror.apps.refusals import check_format, check_loads, check_tensors
from litemirror.apps.sources import adapters, app_sources, build_files, readme
from litemirror.apps.testing import write_test
from litemirror.golden.stored.manifest import Manifest
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.cases import Case, CaseReader
from litemirror.tasks.guesses import check_settled, with_guesses_accepted
from litemirror.tasks.inference import TaskSource, infer_task
from litemirror.tasks.inference.revision import for_cases
from litemirror.tasks.session import Session
from litemirror.tasks.spec import TaskSpec
from litemirror.tasks.suspicions import check_readable
from litemirror_signatures.errors import InvalidOptionError


@attrs.frozen(repr=False)
class GeneratedCode(Report):
    """What ``generate`` wrote, by the paths in ``folder``.

    ``sources`` and ``model`` belong in the app, and ``tests`` and ``test_resources`` in its tests.
    A task of two stages also has a ``second_model`` for the app. ``adapters`` make frames from the
    platform's own types. Only a module has ``build_files``. ``assumed`` lists accepted guesses,
    and ``notes`` name the test's cases that cannot tell right from wrong.
    """

    folder: str
    language: str
    name: str
    sources: tuple[str, ...]
    model: str
    tests: tuple[str, ...]
    test_resources: tuple[str, ...]
    readme: str
    assumed: tuple[str, ...]
    second_model: str | None = None
    adapters: tuple[str, ...] = ()
    build_files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def lines(self) -> Iterator[str]:
        yield f"wrote the {self.language.title()} class {self.name} to {self.folder}"
        models = filter(None, (self.model, self.second_model))
        rows = [
            ("for the app", " ".join((*self.sources, *models))),
            *([("to choose from", " ".join(self.adapters))] if self.adapters else []),
            ("for its test", " ".join((*self.tests, *self.test_resources)) or "give an input"),
        ]
        if self.build_files:
            test = self.tests[0] if self.test_resources else "give an input"
            rows = [("the module", " ".join(self.build_files)), ("its test", test)]
        rows.append(("next steps", self.readme))
        yield from table(rows)
        yield from (f"note: {note}" for note in self.notes)


@guarding_inputs()
def generate(
    model: ModelSource,
    language: str,
    folder: str | os.PathLike[str],
    *,
    task: TaskSource = None,
    name: str | None = None,
    package: str | None = None,
    inputs: Any = (),
    overwrite: bool = False,
    options: InterpreterOptions | None = None,
    module: bool = False,
    binding: str = INTERPRETER,
    accept_guesses: bool = False,
    **settings: Any,
) -> GeneratedCode:
    """Write a "kotlin" or "swift" class that repeats the task, with the files that it needs.

    ``name`` is the class's, and defaults to the model file's. ``package`` is Kotlin's package, or
    the name of the Swift module. ``inputs`` are the cases for a test, as
    ``record_golden`` takes them. With any, the folder also gets a test and its golden folder.

    A ``module`` is a Gradle library, a pod or a Swift package, with the loose files' sources.
    ``binding`` is "interpreter", or "compiled-model" for LiteRT 2's ``CompiledModel``, whose class
    gets the model as ``convert_model`` repairs it for the GPU.

    A model that fails ``check`` for the release to which the code is pinned is refused.
    A guess is refused without ``accept_guesses``. The other keywords are those of ``infer_task``.

    The folder is written whole or not at all. It may hold other classes and other files. A
    generated file that has been edited is replaced only with ``overwrite``, and any other never.
    ``options``, such as isolation, are for the runs that generating takes, and not for the app.
    """
    if language not in tuple(LANGUAGES):
        message = f"language must be {' or '.join(LANGUAGES)}; got {language!r}"
        raise InvalidOptionError(message, arguments=("language",))
    target, loaded = LANGUAGES[language], load_task_model(model)
    check_format(loaded)
    check_binding(binding)
    name = class_name(name, _file_name(loaded), target, binding)
    default_package = target.default_module if module else target.default_package
    package = target.package(default_package if package is None else package)
    if module and name == package:
        raise InvalidOptionError(
            f"the class and its module cannot both be {name}", arguments=("name", "package")
        )
    layout = target.module_layout(package, binding) if module else Layout()
    destination = AppFolder.read(Path(folder))
    key = destination.key(name, target.suffix)
    is_first = destination.is_first(key)

    spec = infer_task(loaded, task, options=options, **settings)
    graph = GraphInfo(loaded, spec.signature)
    given = first_cases(CaseReader(graph, spec), inputs)
    spec = for_cases(graph, spec, given, options)
    if accept_guesses:
        spec = with_guesses_accepted(spec)
    options = engine_options(target, binding, options)
    if spec.then:
        check_format(spec.then.model)
    if binding == COMPILED_MODEL:
        loaded = repaired_for_gpu(loaded)
        if spec.then:
            then = attrs.evolve(spec.then, model=repaired_for_gpu(spec.then.model))
            spec = attrs.evolve(spec, then=then)

    def planned(
        name: str, model: Model, spec: TaskSpec, given: list[Case]
    ) -> tuple[App, list[Sources]]:
        graph = GraphInfo(model, spec.signature)
        check_tensors(graph, target, binding)
        check_loads(model, target, binding)
        with Session(model, attrs.evolve(spec, then=None), options) as session:
            preprocessed = preprocessed_inputs(session, given)
            parameters = plan_parameters(session, preprocessed, target)
            check_settled(spec, preprocessed)
            check_readable(graph, spec)
            cases = read_sources(session, given, [parameter.input for parameter in parameters])
            shapes = output_shapes(graph, session.interpreter, binding)
        app = App(target, name, package, binding, layout, graph, spec, parameters, shapes, is_first)
        return app, cases

    app, cases = planned(name, loaded, spec, given)
    if spec.then:
        if len(app.parameters) > 1:
            raise InvalidOptionError("cannot generate two stages whose first has several inputs")
        second, _ = planned(f"{name}SecondStage", spec.then.model, spec.then.spec, [])
        app = attrs.evolve(app, second=second)
    destination.check_alike(key, target.suffix, layout, app.is_compiled)
    code = app_sources(app)
    with destination.updating(key, overwrite) as draft:
        return _write(app, code, write_test(app, cases, draft, options), draft, os.fspath(folder))


def _write(
    app: App, code: Mapping[str, str], test: Mapping[str, str], draft: Path, folder: str
) -> GeneratedCode:
    layout, suffix = app.layout, app.language.suffix

    def saved(path: str, content: bytes) -> str:
        (draft / path).parent.mkdir(parents=True, exist_ok=True)
        (draft / path).write_bytes(content)
        return path

    def saved_code(place: str, texts: Mapping[str, str], suffix: str = suffix) -> tuple[str, ...]:
        return tuple(saved(place + stem + suffix, text.encode()) for stem, text in texts.items())

    models = [
        saved(layout.models + stage.model_file, stage.graph.model.declaration.content)
        for stage in app.stages
    ]
    files = {
        "sources": saved_code(layout.sources, code),
        "adapters": saved_code(layout.adapters, adapters(app)),
        "tests": saved_code(layout.tests, test),
    }
    recorded = [layout.recorded + name for name in (app.golden_folder, app.cases_folder)]
    has_test = app.test_name in test
    if app.is_module:  # It also keeps the folder there, which a package without a test needs.
        saved(f"{layout.recorded}.gitattributes", b"*.bin binary\n")
    return GeneratedCode(
        folder=folder,
        language=app.language.name,
        name=app.name,
        **files,
        model=models[0],
        second_model=models[1] if app.second else None,
        test_resources=tuple(recorded) if has_test else (),
        readme=saved(app.readme_file, readme(app, has_test, **files).encode()),
        assumed=app.accepted_guesses,
        build_files=saved_code("", build_files(app), suffix=""),
        notes=Manifest.read(draft / recorded[0]).notes if has_test else (),
    )


def _file_name(model: Model) -> str | None:
    """A bundle's class is named after the bundle, and not after its detector."""
    return Path(model.path).parent.name if model.second_stage and model.path else model.file_name
