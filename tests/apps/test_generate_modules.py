"""Modules, and code for CompiledModel. Nothing here needs a compiler."""

import json
import re
from pathlib import Path

import pytest

import litemirror as lm
import models
from apps.samples import built_samples, giving, uniform
from apps.test_generate import SETTLED, contents, each_language
from support import DIGITS, FIRST_DIGITS, SEVEN, cli, cli_error, cli_json, photo, saved

PICTURE = giving(uniform(1, 3))
COMPILED = {"binding": "compiled-model"}


def by_file_name(folder):
    return {Path(path).name: content for path, content in contents(folder).items()}


@each_language
@pytest.mark.parametrize("binding", ["interpreter", "compiled-model"])
def test_a_module_has_the_same_files_as_the_loose_form(language, binding, tmp_path):
    settings = {"name": "Net", "package": "Nets", "inputs": [photo()], "binding": binding}
    settings |= SETTLED
    lm.generate(PICTURE, language, tmp_path / "loose", **settings)
    module = lm.generate(PICTURE, language, tmp_path / "module", module=True, **settings)
    loose, packed = by_file_name(tmp_path / "loose"), by_file_name(tmp_path / "module")
    different = {name for name in packed if packed[name] != loose.get(name)}
    assert different == {*module.build_files, "README.md", ".litemirror-app.json"}
    for path in (*module.sources, *module.adapters, *module.tests, *module.test_resources):
        assert (tmp_path / "module" / path).exists()


@pytest.mark.parametrize(
    ("language", "model"),
    [("kotlin", "src/main/assets"), ("swift", "Sources/AppModels/Resources")],
)
def test_the_command_writes_a_module_with_its_model(language, model, tmp_path):
    form = "--language", language, "--module", "--binding", "compiled-model"
    report = cli_json("generate", DIGITS, SEVEN, *form, "-o", tmp_path)
    assert report["model"] == f"{model}/Digits.tflite"
    assert (tmp_path / report["model"]).read_bytes() == DIGITS.read_bytes()
    cli("verify", tmp_path / report["test_resources"][0], "--model", tmp_path / report["model"])


@pytest.mark.parametrize(
    ("binding", "first"), [("interpreter", "FULLY_CONNECTED"), ("compiled-model", "RESHAPE")]
)
def test_a_class_that_may_take_the_gpu_ships_the_repaired_model(binding, first, tmp_path):
    code = lm.generate(FIRST_DIGITS, "kotlin", tmp_path, inputs=[SEVEN], binding=binding)
    shipped = lm.Model.load(tmp_path / code.model)
    assert shipped.declaration.nodes()[0].operator.name == first
    assert lm.verify_golden(tmp_path / code.test_resources[0], model=shipped).ok


@each_language
def test_classes_share_a_module_and_each_is_updated_alone(language, tmp_path):
    def generate(name, content, **settings):
        return lm.generate(content, language, tmp_path, name=name, module=True, **settings)

    first = generate("First", PICTURE, inputs=[photo()], **SETTLED)
    own = (tmp_path / first.sources[0]).with_stem("Mine")
    own.write_text("mine")
    before = contents(tmp_path)
    generate("Second", models.detector(), inputs=[photo()])
    generate("Second", models.add())
    changed = {Path(name).name for name, _ in contents(tmp_path).items() ^ before.items()}
    seconds = f"Second{own.suffix}", "Second.tflite", "README-Second.md"
    assert changed == {*seconds, ".litemirror-app.json"}

    (tmp_path / first.build_files[0]).write_text("mine")
    with pytest.raises(lm.FileError, match="edited"):
        generate("Second", models.add())


@each_language
@pytest.mark.parametrize("other", [{"module": True}, COMPILED])
def test_one_folder_has_one_form(language, other, tmp_path):
    first = {"name": "First", "inputs": [photo()], **SETTLED}
    lm.generate(PICTURE, language, tmp_path / "app", **first)
    before = contents(tmp_path / "app")
    with pytest.raises(lm.FileError, match="has the class First, with other settings"):
        lm.generate(PICTURE, language, tmp_path / "app", name="Second", **SETTLED, **other)
    assert contents(tmp_path / "app") == before

    for folder in "app", "fresh":  # Its only class may change its form.
        lm.generate(PICTURE, language, tmp_path / folder, **first, **other)
    assert contents(tmp_path / "app") == contents(tmp_path / "fresh")


@pytest.mark.parametrize("name", ["../mine.txt", "{folder}/mine.txt", "."])
def test_a_record_cannot_name_a_file_outside_its_folder(name, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "mine.txt").write_text("mine")
    classes = {"Net": {"Net.kt": "", name.format(folder=tmp_path): ""}}
    record = {"format": "litemirror-app", "version": 1, "classes": classes}
    (tmp_path / "app/.litemirror-app.json").write_text(json.dumps(record))
    with pytest.raises(lm.FileError, match="is not in the folder"):
        lm.generate(PICTURE, "kotlin", tmp_path / "app", name="Net", overwrite=True)
    assert (tmp_path / "mine.txt").exists()


def test_swift_is_sent_to_the_binding_that_has_int8(tmp_path):
    line = cli_error("generate", DIGITS, "--language", "swift", "-o", tmp_path)
    assert "set binding to compiled-model (--binding)" in line
    assert not lm.check(DIGITS, "swift")
    assert lm.check(DIGITS, "swift", **COMPILED)


@pytest.mark.parametrize(
    ("content", "languages", "words"),
    [
        (models.add((1, 4), "int16"), ["kotlin"], "int16"),
        (models.gather("string"), ["kotlin", "swift"], "string"),
        (models.add((1, -1)), ["kotlin", "swift"], "keep the file's size"),
        (models.identity("float32", (1, 4)), ["kotlin", "swift"], "also an input"),
        (models.where(), ["kotlin", "swift"], "gets its size while the model runs"),
        ("Partial", ["kotlin", "swift"], "names only some"),
        (models.running_sum(), ["kotlin", "swift"], "variable tensors"),
        (models.add((-1, 4)), [], ""),
    ],
    ids=["int16", "string", "resized", "passed on", "sized by a run", "partial", "state", "batch"],
)
@each_language
def test_check_and_generate_know_the_same_limits(content, languages, words, language, tmp_path):
    if content == "Partial":
        content = built_samples(tmp_path)[content].model
    report = lm.check(content, language, **COMPILED)
    assert report.ok is (language not in languages)
    if report.ok:
        lm.generate(content, language, tmp_path / "app", **COMPILED)
        return
    assert words in report.problems[0].message
    with pytest.raises(lm.LiteMirrorError, match=words):
        lm.generate(content, language, tmp_path / "app", **COMPILED)


def test_check_knows_which_releases_have_the_binding(tmp_path):
    model = saved(tmp_path, PICTURE)
    flags = "--platform", "kotlin", "--binding", "compiled-model", "--runtime-version"
    assert "LiteRT 2" in cli("check", model, *flags, "litert-1.4.0", status=1).stdout
    cli("check", model, *flags, "litert-2.1.0")


@pytest.mark.parametrize(
    ("content", "language", "binding", "words"),
    [
        (models.add(code="FlexAddV2"), "kotlin", "interpreter", r"LiteRT 1\.4\.2.*Flex"),
        (models.add(code="FlexAddV2"), "swift", "interpreter", r"Lite 2\.17\.0.*Flex"),
        (models.add((2,), unused_codes=[(9, 13)]), "swift", "interpreter", "FULLY_CONNECTED v13"),
        (models.detector(), "swift", "compiled-model", r"LiteRT 2\.2\.0.*corrupts the heap"),
    ],
    ids=["flex in kotlin", "flex in swift", "too new", "defect"],
)
def test_nothing_is_written_for_a_model_that_the_pinned_release_cannot_load(
    content, language, binding, words, tmp_path
):
    with pytest.raises(lm.InvalidOptionError, match=words):
        lm.generate(content, language, tmp_path / "app", binding=binding)
    assert not (tmp_path / "app").exists()


@pytest.mark.parametrize(
    ("module", "file"),
    [(True, "consumer-rules.pro"), (False, "README.md")],
    ids=["module", "loose"],
)
def test_a_minified_app_keeps_what_the_jni_finds_by_name(module, file, tmp_path):
    """The names are those of every FindClass in litert/kotlin/src/main/jni of LiteRT 2.1.5."""
    lm.generate(models.add((2,)), "kotlin", tmp_path, module=module, **COMPILED)
    kept = re.findall(r"-keep class com.google.ai.edge.litert.(\S+)", (tmp_path / file).read_text())
    types = {"TensorType", "TensorType$ElementType", "TensorType$Layout"}
    assert set(kept) == {"LiteRtException", "TensorBufferRequirements", *types}


@pytest.mark.parametrize(
    ("binding", "file", "dependency"),
    [
        ("interpreter", "AppModels.podspec", "'TensorFlowLiteSwift', '2.17.0'"),
        ("compiled-model", "Package.swift", '.package(path: "../LiteRT")'),
    ],
)
def test_a_swift_module_has_the_one_manifest_that_its_binding_allows(
    binding, file, dependency, tmp_path
):
    code = lm.generate(models.add((2,)), "swift", tmp_path, module=True, binding=binding)
    assert code.build_files == (file,)
    assert dependency in (tmp_path / file).read_text()
