"""Cases that follow one another, and apps that mishandle the state between them."""

import numpy as np
import pytest
import soundfile
from numpy import float32

import litemirror as lm
import models
from dumping import causes, record, recorded, verify
from task_models import accumulator

STEPS = float32([[1, 5], [2, 7], [4, 11]])
SUMS = STEPS.cumsum(axis=0)
FED_BACK = {"state": [{"output": 1, "input": 1}]}


def only_finding(report):
    (finding,) = report.findings
    assert finding.cause == "state"
    return f"{finding.file}: {finding.message}"


def counter_dumps(outputs):
    return {f"case{n}_output0": float32(value) for n, value in enumerate(outputs)}


def test_variables_carry_on_in_a_sequence(golden):
    lm.record_golden(models.counter(), list(STEPS[:, :1]), golden, sequence=True)
    assert [recorded(golden, n)[0].item() for n in range(3)] == [1, 3, 7]
    assert verify(golden, models.counter()).ok
    assert lm.verify_golden(golden, model=models.counter()).ok
    forgetful = only_finding(verify(golden, **counter_dumps([1, 2, 4])))
    assert forgetful.startswith("case1_output0.bin")
    assert "not carried on" in forgetful
    assert "not reset" in only_finding(verify(golden, **counter_dumps([8, 10, 14])))
    assert causes(verify(golden, **counter_dumps([1, 0, 7])))[1] == ["output_mismatch"]


def test_variables_are_reset_between_other_cases(golden):
    lm.record_golden(models.counter(), list(STEPS[:2, :1]), golden)
    assert lm.verify_golden(golden, model=models.counter()).ok
    assert "not reset" in only_finding(verify(golden, **counter_dumps([1, 3])))


def accumulating(first, carries=True, drift=1):
    """The dumps of an app that starts from the state ``first``."""
    dumps, state = {}, float32(first)
    for n, step in enumerate(STEPS):
        total = (state + step) * float32(drift)
        dumps |= {f"case{n}_input1": state, f"case{n}_output1": total}
        state = total if carries else state
    return dumps


def test_state_that_the_task_feeds_back(golden):
    lm.record_golden(accumulator(), list(STEPS[:, None]), golden, task=FED_BACK, sequence=True)
    assert recorded(golden, 2, "inputs")[1].tolist() == [SUMS[1].tolist()]
    assert lm.verify_golden(golden, model=accumulator()).ok
    assert verify(golden, **accumulating([0, 0], drift=1 + 2e-6)).ok
    assert verify(golden, accumulator(), **accumulating([0, 0], drift=1 + 2e-6)).ok
    report = verify(golden, **accumulating([0, 0], carries=False))
    assert causes(report) == ("input", ["state"] * 2)
    assert "Copy output 1 'new' into this input" in report.findings[0].message
    assert "not reset" in only_finding(verify(golden, **accumulating(SUMS[2])))


def test_a_sound_gives_a_case_for_each_window(golden, tmp_path):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 1000).astype(float32)
    soundfile.write(tmp_path / "noise.wav", samples, 16000, "FLOAT")
    content = models.described("float32", (1, 400), audio=(16000, 1))
    manifest = record(content, tmp_path / "noise.wav", golden, sequence=True)
    windows = np.concatenate([recorded(golden, n)[0].ravel() for n in range(3)])
    assert [case["inputs"][0]["source"] for case in manifest["cases"]] == ["noise.wav"] * 3
    assert windows.tolist() == [*samples.tolist(), *[0] * 200]


def test_no_case_is_refused(golden):
    with pytest.raises(lm.InvalidInputCountError, match="no case"):
        lm.record_golden(models.counter(), iter([]), golden, sequence=True)
