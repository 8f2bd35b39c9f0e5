import hashlib
import json
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy import float32
from PIL import Image

import litemirror as lm
import mistakes
import models
import text_models
from dumping import causes, record, recorded, verify
from support import (
    DIGITS,
    FIRST_DIGITS,
    RUNTIMES,
    SEVEN,
    cli,
    cli_error,
    cli_json,
    photo,
    stock,
    stock_run,
)
from task_models import giving
from tflite_writer import Graph, model

TWO = lm.example_path("add_and_multiply.tflite")
RESOLVERS = ("AUTO", "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "BUILTIN_REF")


def test_the_folder_has_the_exact_bytes_and_a_manifest(golden, runtime):
    manifest = lm.record_golden(
        DIGITS, [SEVEN], golden, options=lm.InterpreterOptions(runtime=runtime)
    )
    assert manifest == json.loads((golden / "manifest.json").read_text())
    assert (manifest["version"], manifest["model"]["sha256"]) == (
        4,
        hashlib.sha256(DIGITS.read_bytes()).hexdigest(),
    )
    ((image,), (scores,)) = manifest["cases"][0].values()
    pixels = (np.asarray(Image.open(SEVEN), int) - 128).astype(np.int8).reshape(1, 8, 8, 1)
    assert (golden / image["file"]).read_bytes() == pixels.tobytes()
    assert (golden / scores["file"]).read_bytes() == stock_run(
        stock(DIGITS.read_bytes(), runtime), [pixels]
    )[0].tobytes()
    assert (image["shape"], image["data_type"], image["source"]) == (
        [1, 8, 8, 1],
        "int8",
        "digit_7.png",
    )
    assert lm.Recipe.from_dict(image["recipe"]) == lm.prepare_input(SEVEN, DIGITS).recipe


def test_the_tolerance_is_the_measured_difference_with_its_margin(golden):
    random = np.random.default_rng(0)
    content = models.dense(random.normal(size=(50, 700)).astype(float32))
    x = random.normal(size=(1, 700)).astype(float32)
    (entry,) = lm.record_golden(content, x, golden)["cases"][0]["outputs"]
    results = [
        stock_run(stock(content, runtime, resolver), [x])[0].astype(float)
        for runtime in RUNTIMES
        for resolver in RESOLVERS
    ]
    measured = max(np.abs(result - results[0]).max() for result in results)
    assert entry["measured"] == measured > 0
    assert entry["tolerance"] == pytest.approx(3 * measured + 1e-5 * np.abs(results[0]).max())
    for share, found in (0.9, (None, [])), (1.1, ("output", ["output_mismatch"])):
        assert (
            causes(verify(golden, case0_output0=float32(results[0] + share * entry["tolerance"])))
            == found
        )
    assert not verify(golden, case0_output0=float32(results[0] * np.nan)).ok


@pytest.mark.parametrize(
    ("inputs", "count"),
    [
        (float32([2]), 1),
        ([float32([2])], 1),
        ([[2.0]], 1),
        ({"x": [2]}, 1),
        ([float32([2]), float32([2])], 2),
        ([(float32([2]),), [float32([2])], {"x": [2]}], 3),
    ],
)
def test_each_case_starts_from_fresh_state(golden, inputs, count):
    assert len(lm.record_golden(models.counter(), inputs, golden)["cases"]) == count
    assert {(golden / f"case{n}_output0.bin").read_bytes() for n in range(count)} == {
        float32(2).tobytes()
    }


def test_a_tuple_is_one_case_whatever_it_holds(golden):
    manifest = lm.record_golden(models.identity("string", (2,)), (["a", "b"],), golden)
    assert [case["inputs"][0]["shape"] for case in manifest["cases"]] == [[2]]


def test_a_signature_and_swapped_inputs(golden):
    x, y = float32([1, 2, 3]), float32([40, 9, 60])
    manifest = lm.record_golden(TWO, {"x": x, "y": y}, golden, signature="multiply")
    assert [(entry["index"], entry["name"]) for entry in manifest["cases"][0]["inputs"]] == [
        (0, "y"),
        (1, "x"),
    ]
    assert (golden / "case0_output0.bin").read_bytes() == (x * y).tobytes()
    assert causes(verify(golden, case0_input0=x, case0_input1=y)) == (
        "input",
        ["swapped_inputs"] * 2,
    )
    with pytest.raises(lm.InvalidInputCountError):
        lm.record_golden(TWO, {"x": x}, golden.with_name("other"), signature="multiply")


def test_faults_on_the_output_side(golden):
    graph = Graph()
    graph.inputs = [graph.tensor(name, "float32", (3,)) for name in "ab"]
    graph.outputs = graph.inputs
    a, b = float32([1, 2, 3]), float32([40, 9, 60])
    lm.record_golden(model([graph]), (a, b), golden)
    assert causes(verify(golden, case0_output0=b, case0_output1=a)) == (
        "output",
        ["swapped_outputs"] * 2,
    )
    assert causes(verify(golden, case0_output0=a.byteswap(), case0_output1=b[:2])) == (
        "output",
        ["byte_order", "output_mismatch"],
    )
    assert causes(verify(golden, case0_output1=None)) == ("output", ["missing_file"])
    assert causes(verify(golden, case0_input0=None)) == ("input", ["missing_file"])
    assert causes(verify(golden, case0_input0=a.byteswap(), case0_output0=b)) == (
        "input",
        ["byte_order"],
    )


@pytest.mark.parametrize(
    ("dtype", "right", "wrong"),
    [("int64", [2**62], np.int64([2**62 + 1])), ("string", ["a"], np.int32([1, 12, 12]))],
)
def test_exact_types_get_no_tolerance(golden, dtype, right, wrong):
    lm.record_golden(models.identity(dtype, (1,)), (right,), golden)
    assert (verify(golden).ok, verify(golden, case0_output0=wrong).ok) == (True, False)


@pytest.mark.parametrize("dtype", mistakes.MODELS)
@pytest.mark.slow
def test_every_input_mistake_fails_on_the_input_side(golden, dtype):
    app = mistakes.App(photo((400, 300), 1), dtype)
    lm.record_golden(mistakes.MODELS[dtype], app.photo, golden, **mistakes.NORMALIZATION)
    assert verify(golden, case0_input0=app.right()).ok
    for leading, dtypes, make in mistakes.MISTAKES.values():
        if dtype in dtypes:
            report = verify(golden, case0_input0=make(app))
            assert (report.ok, report.side, report.findings[0].cause) == (
                False,
                "input",
                leading[0],
            )


@pytest.mark.skipif(not shutil.which("javac"), reason="there is no JDK")
def test_dumps_of_real_byte_buffers(golden, tmp_path):
    app = mistakes.App(photo((400, 300), 2), "float32")
    lm.record_golden(mistakes.MODELS["float32"], app.photo, golden)
    (tmp_path / "pixels").write_bytes(app.pixels.tobytes())
    subprocess.run(["javac", "-d", tmp_path, Path(__file__).with_name("Dump.java")], check=True)
    subprocess.run(["java", "-cp", tmp_path, "Dump", tmp_path / "pixels", tmp_path], check=True)
    expected = {
        "right": [],
        "big_endian": ["byte_order"],
        "signed": ["signedness"],
        "both": ["byte_order", "signedness"],
    }
    for way, found in expected.items():
        shutil.copy(
            tmp_path / way / "case0_input0.bin", tmp_path / way / "case0_output0.bin"
        )  # The model's doing.
        assert causes(lm.verify_golden(golden, tmp_path / way))[1] == found


def test_a_folder_is_replaced_only_when_asked_and_only_whole(golden, monkeypatch):
    lm.record_golden(DIGITS, [SEVEN, SEVEN], golden)
    before = {path.name: path.read_bytes() for path in golden.iterdir()}
    with pytest.raises(lm.FileError, match="pass overwrite"):
        lm.record_golden(DIGITS, SEVEN, golden)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", lambda *a, **k: open(golden / "no/such/folder"))  # noqa: SIM115
        with pytest.raises(lm.FileError, match="cannot write"):
            lm.record_golden(DIGITS, SEVEN, golden, overwrite=True)
    assert {path.name: path.read_bytes() for path in golden.iterdir()} == before
    lm.record_golden(DIGITS, SEVEN, golden, overwrite=True)
    assert (len(list(golden.iterdir())), list(golden.parent.iterdir())) == (4, [golden])
    (golden / "thesis.tex").write_text("")
    with pytest.raises(lm.FileError, match=r"thesis\.tex"):
        lm.record_golden(DIGITS, SEVEN, golden, overwrite=True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 4', '"version": 5', "update litemirror"),
        ("case0_input0.bin", "../case0_input0.bin", "not a plain file name"),
        ("case0_input0.bin", "case0_output0.bin", "has changed"),
        ('"cases"', '"other"', "lacks 'cases'"),
        ('"kind": "classes"', '"kind": "boxes"', "damaged"),
        ('"output": 0', '"output": 4', "decoder does not fit"),
        ('"class_score": ', '"class_score": -', "no tolerance"),
        ('"judged_by": "', '"judged_by": "no', "damaged"),
        ("{", "", "cannot read"),
    ],
)
def test_a_damaged_folder_is_named(golden, old, new, cause):
    lm.record_golden(DIGITS, SEVEN, golden)
    path = golden / "manifest.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(lm.FileError, match=cause):
        lm.verify_golden(golden, golden)


@pytest.mark.parametrize("damage", [{"sample_rate": [0]}, {"channels": None}, {"kind": "x"}])
def test_a_damaged_recipe_is_named(golden, damage):
    content = models.described("float32", (1, 400), audio=(16000, 1))
    manifest = record(content, np.sin(np.arange(400) / 5), golden)
    manifest["cases"][0]["inputs"][0]["recipe"] |= damage
    (golden / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(lm.FileError, match="damaged"):
        lm.verify_golden(golden, golden)


def test_a_stored_folder_of_format_version_1_still_opens(golden):
    shutil.copytree(Path(__file__).with_name("golden_v1"), golden)
    assert verify(golden).ok
    seven = np.frombuffer((golden / "case0_input0.bin").read_bytes(), np.int8).reshape(8, 8)
    assert causes(verify(golden, case0_input0=seven[:, ::-1])) == ("input", ["orientation"])
    path = golden / "manifest.json"  # As git on Windows, or an editor, may leave it.
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert verify(golden).ok


def test_a_stored_folder_of_format_version_2_still_opens(golden):
    shutil.copytree(Path(__file__).with_name("golden_v2"), golden)
    assert verify(golden, FIRST_DIGITS).ok
    assert lm.verify_golden(golden, model=FIRST_DIGITS).ok
    (finding,) = verify(golden, case0_output0=recorded(golden, 1)[0]).findings
    assert "best class is two, not seven" in finding.message


def test_a_stored_folder_of_format_version_4_still_opens_with_its_accepted_guess(golden):
    shutil.copytree(Path(__file__).with_name("golden_v4"), golden)
    report = verify(golden)
    (note,) = report.notes
    assert report.ok
    assert note.startswith("The folder was recorded with a guess")
    assert "assumed rgb, stretch" in note

    (pixels,), (scores,) = recorded(golden, 0, "inputs"), recorded(golden)
    assert causes(verify(golden, case0_input0=pixels[..., ::-1])) == ("input", ["channel_order"])
    (finding,) = verify(golden, case0_output0=scores[:, ::-1]).findings
    assert "best class is dog, not cat" in finding.message

    task = json.loads((golden / "manifest.json").read_bytes())["task"]
    spec = lm.infer_task(giving(scores, image=pixels.shape), task)
    origins = [spec.origin(key, 0).value for key in ("std", "color", "resize")]
    assert (origins, spec.guesses()) == (["user", "accepted", "accepted"], {})


def test_a_loose_output_in_version_1_is_inconclusive(golden):
    shutil.copytree(Path(__file__).with_name("golden_v1"), golden)
    path = golden / "manifest.json"
    path.write_text(path.read_text().replace(": 2.0", ": 300.0"))
    assert causes(verify(golden)) == ("output", ["inconclusive"])


def test_a_folder_that_version_2_wrote_as_inconclusive_stays_so(golden):
    shutil.copytree(Path(__file__).with_name("golden_v2"), golden)
    path, reason = golden / "manifest.json", "Blank outputs would pass."
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"inconclusive": [reason]}))
    for report in verify(golden), lm.verify_golden(golden, model=FIRST_DIGITS):
        assert (bool(report), causes(report)[1]) == (False, ["inconclusive"])
        assert reason in str(report)


def test_a_missing_input_dump_is_no_verdict_on_the_app(golden):
    lm.record_golden(DIGITS, SEVEN, golden)
    report = verify(golden, case0_input0=None)
    assert not report
    assert str(report).startswith("some dumps are missing")


def test_an_input_left_from_another_case(golden):
    photos = [photo((400, 300), seed) for seed in range(3)]
    lm.record_golden(mistakes.MODELS["float32"], photos, golden)
    (first,) = verify(golden, case2_input0=recorded(golden, 0, "inputs")[0]).findings
    noisy = mistakes.App(photos[1], "float32", "phone").right()
    (second,) = verify(golden, case2_input0=noisy).findings
    assert (first.cause, second.cause) == ("stale_input", "stale_input")
    assert "of case 0" in first.message
    assert "of case 1" in second.message


def test_an_empty_output_is_recorded(golden):
    lm.record_golden(models.where(), [np.zeros(4, bool), np.ones(4, bool)], golden)
    assert verify(golden).ok
    assert not verify(golden, case0_output0=np.int64([2]))


def test_an_output_with_nan_is_refused(golden):
    ones, zeros = (float32([1, 2]),) * 2, (float32([0, 1]),) * 2
    with pytest.raises(lm.SuspectOutputError, match="case 1 output 0 'c' holds NaN"):
        lm.record_golden(models.add(code=models.DIV), [ones, zeros], golden)
    assert list(golden.parent.iterdir()) == []


def test_a_guess_is_refused_unless_it_is_accepted(golden):
    content = giving([[0.9, 0.1]])
    with pytest.raises(lm.UnsettledTaskError, match="which range"):
        lm.record_golden(content, photo(), golden, accept_guesses=True)
    stated = {"normalization": "0..1", "decoder": "classes"}
    with pytest.raises(lm.UnsettledTaskError, match="assumed rgb, stretch") as refusal:
        lm.record_golden(content, photo(), golden, **stated)
    assert list(golden.parent.iterdir()) == []
    manifest = lm.record_golden(content, photo(), golden, accept_guesses=True, **stated)
    (guess,) = (own["reason"] for own in manifest["task"]["origins"] if own["origin"] == "accepted")
    assert guess in str(refusal.value)
    assert verify(golden).notes == (f"The folder was recorded with a guess: {guess}",)


def test_a_guess_about_pictures_is_no_note_on_a_folder_of_arrays(golden):
    pixels = float32(np.asarray(photo((8, 8))))[None]
    lm.record_golden(models.identity("float32", pixels.shape), pixels, golden, decoder="raw")
    assert verify(golden).notes == ()


def test_one_case_is_in_memory_at_a_time(golden):
    def peak(count):
        content = models.identity("float32", (2, 5, 5000))
        random = np.random.default_rng(0)
        cases = (random.random((2, 5, 5000), float32) for _ in range(count))
        tracemalloc.start()
        lm.record_golden(content, cases, golden, overwrite=True)
        assert lm.verify_golden(golden, golden)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)  # Imports count too.
    assert peak(40) < peak(5) + 5 * 200_000


@pytest.mark.skipif(not shutil.which("git"), reason="there is no git")
def test_git_leaves_the_bytes_alone_whatever_it_does_to_line_ends(golden, tmp_path):
    lm.record_golden(models.identity("uint8", (4,)), np.frombuffer(b"ab\nc", np.uint8), golden)
    for command in "init", "add golden", "checkout-index --all --prefix=copy/":
        git = ["git", "-c", "core.autocrlf=true", *command.split()]
        subprocess.run(git, cwd=tmp_path, check=True, capture_output=True)
    assert b"\r\n" in (tmp_path / "copy/golden/manifest.json").read_bytes()
    assert (tmp_path / "copy/golden/case0_input0.bin").read_bytes() == b"ab\nc"


def test_texts_are_cases_and_the_vocabulary_is_not_repeated(golden):
    pytest.importorskip("tokenizers")
    content = text_models.bert("[PAD]\n[UNK]\n[CLS]\n[SEP]\ngood\nbad\nfilm")
    manifest = lm.record_golden(content, ["good film", "bad"], golden)
    assert [case["inputs"][1]["text"] for case in manifest["cases"]] == ["good film", "bad"]
    assert recorded(golden, 0, "inputs")[1].tolist() == [[2, 4, 6, 3, 0, 0, 0, 0]]
    assert "vocabulary" not in manifest["cases"][0]["inputs"][1]["recipe"]
    report = verify(golden, case0_input1=np.int32([2, 4, 1, 3, 0, 0, 0, 0]))
    assert causes(report) == ("input", ["tokens"])


def test_the_commands_and_the_picture(golden, tmp_path):
    assert (
        "wrote 2 case(s)"
        in cli("golden", DIGITS, "example:digit_2.png", SEVEN, "-o", golden).stdout
    )
    assert cli_json("verify", golden, "--model", "example:digits.tflite")["ok"]
    assert "a model, or both" in cli_error("verify", golden)
    assert "exists" in cli_error("golden", DIGITS, SEVEN, "-o", golden)
    own = cli_json("verify", golden, golden)
    assert (own["ok"], own["side"], own["findings"]) == (True, None, [])
    assert "not a golden folder" in cli_error("verify", tmp_path, golden)
    seven = np.asarray(Image.open(SEVEN))
    verify(golden, case1_input0=seven[::-1] ^ 0x80)
    text = cli(
        "verify", golden, tmp_path / "dump", "--picture", tmp_path / "p.png", status=1
    ).stdout
    assert "input side" in text
    assert "case1_input0.bin: orientation" in text
    sheet = np.asarray(Image.open(tmp_path / "p.png").convert("L"))[26 + 24 :: 48]
    panels = [sheet[:, at * 388 + 24 :: 48][:, :8] for at in range(3)]
    assert [panel.tolist() for panel in panels[:2]] == [seven.tolist(), seven[::-1].tolist()]
    assert ((panels[2] > 0) == (seven != seven[::-1])).all()
