"""Generating a task's code for an app."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from litemirror._core.assumptions import warn_of
from litemirror._core.bundles import load_task_model
from litemirror._core.graph_info import GraphInfo
from litemirror._core.read_files import guarding_inputs
from litemirror._core.reports import Report, table
from litemirror.apps.app import (
    App,
    check_format,
    check_tensors,
    engine_options,
    output_shapes,
    plan_parameters,
)
from litemirror.apps.cases import Sources, read_sources, recipes_for
from litemirror.apps.folders import AppFolder
from litemirror.apps.languages import LANGUAGES
from litemirror.apps.names import class_name
from litemirror.apps.sources import app_sources, readme
from litemirror.apps.testing import write_test
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.inference import TaskSource, infer_task
from litemirror.tasks.session import Session
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import InvalidOptionError


@attrs.frozen
class GeneratedCode(Report):
    """What ``generate`` wrote, by the names in ``folder``.

    ``sources`` and ``model`` belong in the app, and ``tests`` and ``test_resources`` in its tests.
    A task of two stages also has a ``second_model`` for the app.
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

    def lines(self) -> Iterator[str]:
        yield f"wrote the {self.language.title()} class {self.name} to {self.folder}"
        rows = [
            ("for the app", " ".join(filter(None, (*self.sources, self.model, self.second_model)))),
            ("for its test", " ".join((*self.tests, *self.test_resources)) or "give an input"),
            ("next steps", self.readme),
        ]
        yield from table(rows)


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
) -> GeneratedCode:
    """Write a "kotlin" or "swift" class that repeats the task, with the files that it needs.

    ``name`` is the class's, and defaults to the model file's. ``package`` is Kotlin's package, or
    the name of the Swift app's module. ``inputs`` are the cases for a test, as
    ``record_golden`` takes them. With any, the folder also gets a test and its golden folder.

    The folder is written whole or not at all. It may hold other classes and other files. A
    generated file that has been edited is replaced only with ``overwrite``, and any other never.
    ``options``, such as isolation, are for the runs that generating takes, and not for the app.
    """
    if language not in tuple(LANGUAGES):
        message = f"language must be {' or '.join(LANGUAGES)}; got {language!r}"
        raise InvalidOptionError(message, arguments=("language",))
    target, loaded = LANGUAGES[language], load_task_model(model)
    check_format(loaded)
    name = class_name(name, _file_name(loaded), target)
    package = target.package(target.default_package if package is None else package)
    destination = AppFolder.read(Path(folder))
    key = destination.key(name, target.suffix)

    spec = infer_task(loaded, task, options=options)
    options = engine_options(target, options)

    def planned(name: str, model: Model, spec: TaskSpec, inputs: Any) -> tuple[App, list[Sources]]:
        check_format(model)
        graph = GraphInfo(model, spec.signature)
        check_tensors(graph, target)
        with Session(model, attrs.evolve(spec, then=None), options) as session:
            cases = read_sources(session, inputs)
            parameters = plan_parameters(session, recipes_for(session, cases), target)
            shapes = output_shapes(graph, session.interpreter)
        is_first = destination.is_first(key)
        return App(target, name, package, graph, spec, parameters, shapes, is_first), cases

    app, cases = planned(name, loaded, spec, inputs)
    if spec.then:
        if len(app.parameters) > 1:
            raise InvalidOptionError("cannot generate two stages whose first has several inputs")
        second, _ = planned(f"{name}SecondStage", spec.then.model, spec.then.spec, ())
        app = attrs.evolve(app, second=second)
    code = app_sources(app)
    if not cases:  # Else recording warns of them.
        warn_of(spec.guesses)

    with destination.updating(key, overwrite) as draft:
        for stage in app.stages:
            (draft / stage.model_file).write_bytes(stage.graph.model.declaration.content)
        sources = _write_code(draft, code, target.suffix)
        test_code = write_test(app, cases, draft, options) if cases else {}
        tests = _write_code(draft, test_code, target.suffix)
        (draft / app.readme_file).write_bytes(readme(app, sources, tests).encode())
    return GeneratedCode(
        folder=os.fspath(folder),
        language=language,
        name=name,
        sources=sources,
        model=app.model_files[0],
        tests=tests,
        test_resources=(app.golden_folder, app.cases_folder) if cases else (),
        readme=app.readme_file,
        assumed=app.spec.assumed,
        second_model=app.second.model_file if app.second else None,
    )


def _file_name(model: Model) -> str | None:
    """A bundle's class is named after the bundle, and not after its detector."""
    return Path(model.path).parent.name if model.second_stage and model.path else model.file_name


def _write_code(folder: Path, code: Mapping[str, str], suffix: str) -> tuple[str, ...]:
    for stem, text in code.items():
        (folder / f"{stem}{suffix}").write_bytes(text.encode())
    return tuple(stem + suffix for stem in code)
