import pytest

import litemirror as lm
from support import DIGITS, ROOT, python

EXPECTED = {
    "classify_digit.py": ["digit 7"],
    "ios_steps.py": ["needs 128 bytes", "digit 4", "digit 2"],
    "own_accessor.py": ["is an accessor: True", "sure: 3", "unsure: None"],
    "score_with_dask.py": ["accuracy 98.5% on 200 input(s)"],
    "two_signatures.py": ["sum: [11. 22. 33.]", "product: [ 8. 15.]", "x is input 1"],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_an_example_prints_its_answer(name, tmp_path):
    if "dask" in name:
        pytest.importorskip("distributed")
    done = python(ROOT / "examples" / name, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [line for line in EXPECTED[name] if line not in done.stdout] == []


@pytest.mark.slow
def test_the_embedded_model_and_a_retrained_one_read_held_out_digits(tmp_path):
    pytest.importorskip("sklearn")
    import train_digits

    train_digits.main(tmp_path)
    _, images, _, digits = train_digits.split()
    for path in DIGITS, tmp_path / "digits.tflite":
        (scores,) = lm.Interpreter(path).run((images[..., None].astype(int) - 128).astype("i1"))
        assert (scores.argmax(1) == digits).mean() > 0.96
        assert path.stat().st_size < 100_000
