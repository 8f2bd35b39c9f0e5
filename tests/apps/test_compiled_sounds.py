"""Features, the microphone and WordPiece in generated code, compiled and run."""

import shutil
import subprocess
from pathlib import Path

import attrs
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import litemirror as lm
import text_models
from apps.samples import Sample
from apps.sound_samples import KEYWORD_TASK, TEXTS, built_samples, random_texts, with_unsigned_ends
from apps.test_compiled import LANGUAGES, find_toolchain, make_wrong, read_failures
from litemirror._common.expressions import percent_encoded

hub = pytest.importorskip("huggingface_hub")
tokenizers = pytest.importorskip("tokenizers")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "ignore::litemirror.AssumedInputWarning", "ignore::litemirror.SuspectOutputWarning"
    ),
]

SAMPLES = built_samples()
ALL_TEXTS = [*TEXTS, *random_texts(2000)]
TOKENIZERS = {
    "Bert": ("google-bert/bert-base-cased", "none"),
    "Multilingual": ("google-bert/bert-base-multilingual-cased", "none"),
    "MiniLM": ("Xenova/all-MiniLM-L6-v2", "all"),
    "MPNet": ("sentence-transformers/all-mpnet-base-v2", "all"),
    "TaskLibrary": ("Xenova/all-MiniLM-L6-v2", "ascii"),
}


@attrs.frozen
class Build:
    folder: Path
    dumps: Path
    failures: dict
    pcm: np.ndarray

    def verified(self, name):
        return lm.verify_golden(self.folder / f"golden-{name}", self.dumps / name)

    def heard(self, name):
        return [line.split() for line in (self.dumps / "heard" / name).read_text().splitlines()]


def tokenizer_file(name):
    try:
        return hub.hf_hub_download(TOKENIZERS[name][0], "tokenizer.json")
    except Exception as error:  # The kind of error depends on the hub's HTTP client.
        pytest.skip(f"cannot download {TOKENIZERS[name][0]}: {error}")


def write_tokenizers(folder):
    """For the harness: the texts, and each vocabulary as a generated table has it."""
    (folder / "texts.txt").write_bytes("\x1e".join(ALL_TEXTS).encode())
    listed = (f"{name} {lowercase}" for name, (_, lowercase) in TOKENIZERS.items())
    (folder / "tokenizers.txt").write_text("\n".join(listed))
    for name in TOKENIZERS:
        spec = lm.infer_task(text_models.bare("x"), vocabulary=tokenizer_file(name))
        items = (f"{number} {word}" for word, number in spec.inputs[0].vocabulary.items())
        (folder / f"{name}.words").write_bytes("\n".join(map(percent_encoded, items)).encode())


@pytest.fixture(scope="module", params=LANGUAGES)
def build(request, tmp_path_factory, corpus):
    language = request.param
    work, folder, dumps = (tmp_path_factory.mktemp(language) for _ in range(3))
    toolchain = find_toolchain(language, work)
    sound, keywords = corpus / "sounds/right_left_up.wav", corpus / "tflite/mlperf_kws_int8.tflite"
    if language == "swift":  # Its binding has no int8.
        keywords = with_unsigned_ends(keywords.read_bytes())
    mpnet = {"inputs": [{"vocabulary": tokenizer_file("MPNet")}], "decoder": {"kind": "raw"}}
    samples = {
        "First": SAMPLES["Unbounded"],  # So that all others have folders by their names.
        **SAMPLES,
        "Keywords": Sample(keywords, [sound], KEYWORD_TASK),
        "WrongScale": SAMPLES["SignalMfcc"],
        "Sentences": Sample(text_models.bare("input_ids", "attention_mask"), TEXTS, mpnet),
    }
    for name, sample in samples.items():
        sample.generate(language, folder, name=name)
    other_scale = "SLANEY" if language == "kotlin" else "slaney"
    make_wrong(folder / f"WrongScale{toolchain.suffix}", "(?i)htk", other_scale)

    pcm, _ = soundfile.read(sound, dtype="int16")
    pcm.tofile(folder / "sound.pcm")
    write_tokenizers(folder)
    for harness in Path(__file__).with_name("sound_harness").glob(f"*{toolchain.suffix}"):
        shutil.copy(harness, folder)
    toolchain.build(folder)
    printed = toolchain.test(folder, dumps, stdout=subprocess.PIPE).stdout
    tested = sum(bool(sample.inputs) for sample in samples.values())
    return Build(folder, dumps, read_failures(printed, tested + 1), pcm)


def test_every_class_passes_its_test_and_verify(build):
    assert build.failures.keys() == {"WrongScale"}, build.failures
    for name in "Keywords", "Sentences", *(name for name in SAMPLES if SAMPLES[name].inputs):
        report = build.verified(name)
        assert report.findings == (), (name, report)


def test_another_mel_scale_fails_the_test_and_is_named(build):
    assert "input 0 is off by" in build.failures["WrongScale"][0]
    assert build.verified("WrongScale").findings[0].cause == "mel_scale"


def test_the_microphone_hears_right_left_up(build):
    assert build.heard("Keywords") == [["0.0", "right"], ["1.0", "left"], ["2.0", "up"]]


@pytest.mark.parametrize(
    ("name", "channels", "scale", "zero_point"),
    [("Overlapping", 1, 0.25, 128), ("Gapped", 2, 1, 0)],
)
def test_chunks_give_pythons_windows(build, name, channels, scale, zero_point):
    task = lm.Task(SAMPLES[name].model, SAMPLES[name].task)
    results = task.stream(build.pcm.reshape(-1, channels))
    expected = [
        [result.start, *(np.float64(result.outputs[0]).ravel() - zero_point) * scale]
        for result in results
    ]
    assert len(expected) > 4
    assert_allclose(np.float64(build.heard(name)), expected, atol=1e-6)


def test_a_model_of_any_length_takes_each_chunk_alone(build):
    first, second = map(np.float64, build.heard("Unbounded"))
    assert_allclose(first, [0, *build.pcm[:100] / 32768], atol=1e-7)
    assert_allclose(second, [100 / 16000, *build.pcm[:50] / 32768], atol=1e-7)


@pytest.mark.parametrize("name", ["Bert", "Multilingual", "MiniLM", "MPNet"])
def test_wordpiece_gives_the_ids_of_the_tokenizers_library(build, name):
    tokenizer = tokenizers.Tokenizer.from_file(tokenizer_file(name))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    for text, found in zip(ALL_TEXTS, build.heard(name), strict=True):
        if name == "MPNet" and "[" in text:  # Its special words are others than BERT's.
            continue
        encoded = tokenizer.encode(text)
        *ids, end = encoded.ids[: sum(encoded.attention_mask)]
        assert list(map(int, found)) == [*ids[:63], end], ascii(text)


def test_wordpiece_as_the_task_library_has_pythons_ids(build):
    given = {"vocabulary": tokenizer_file("TaskLibrary"), "lowercase": "ascii", "max_tokens": 64}
    task = lm.Task(text_models.bare("x", shape=(1, -1)), decoder="raw", **given)
    for text, found in zip(ALL_TEXTS, build.heard("TaskLibrary"), strict=True):
        assert list(map(int, found)) == task.run(text).outputs[0].ravel().tolist(), ascii(text)
