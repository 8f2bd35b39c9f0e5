import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from numpy import float32
from PIL import Image

import litemirror as lm
import models
from support import DIGITS, SEVEN
from task_models import WIDE, accumulator, giving

STATE = {"state": [{"output": 1, "input": 1}]}


def test_every_kind_of_source_gives_the_same_answer():
    grey = Image.open(SEVEN)
    pixels = np.asarray(grey.convert("RGB"))
    frame = lm.CameraFrame.rgba(grey.convert("RGBA").tobytes(), *grey.size)
    whole = lm.Crop(pixels, grey.width / 2, grey.height / 2, *grey.size)
    with lm.Task(DIGITS) as task, open(SEVEN, "rb") as file:
        for source in (
            SEVEN,
            str(SEVEN),
            file,
            grey,
            pixels,
            frame,
            whole,
            lm.load_input(SEVEN, DIGITS),
        ):
            assert task.run(source).classes[0].label == "seven"
        assert task.run(image=SEVEN).to_dict()["classes"][0]["index"] == 7
    with pytest.raises(lm.ClosedError):
        task.run(SEVEN)


def test_each_guess_is_warned_of_once_at_the_users_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        task = lm.Task(giving([[0.25, 0.75]]), normalization="0..1")
        task.run(WIDE)
        task.run(WIDE)
    assert [str(warning.message) for warning in caught] == list(task.spec.assumed)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_a_signature_takes_its_sources_by_name():
    task = lm.Task(lm.example_path("add_and_multiply.tflite"), {"signature": "multiply"})
    assert task.run(x=[2, 3], y=[4, 5]).outputs[0].tolist() == [8, 15]
    with pytest.raises(lm.InvalidInputCountError, match="2 input"):
        task.run(x=[2, 3])
    with pytest.raises(lm.UnknownTensorError, match="'z'"):
        task.run(x=[2], z=[3])


def test_state_is_fed_back_until_reset():
    task = lm.Task(accumulator(), STATE)
    frames = [float32([[1, 10]])] * 3
    assert [result.outputs[1].tolist() for result in task.stream(frames)][-1] == [[3, 30]]
    task.run(frames[0]).outputs[1][:] = 0  # The caller's array is not the state.
    assert task.run(frames[0]).outputs[1].tolist() == [[5, 50]]
    task.reset()
    assert task.run(x=frames[0]).outputs[1].tolist() == [[1, 10]]
    with pytest.raises(lm.InvalidInputCountError, match="state"):
        task.run(frames[0], frames[0])


def test_threads_lose_no_step_of_the_state():
    task = lm.Task(accumulator(), STATE)
    with ThreadPoolExecutor(4) as threads:
        sums = [r.outputs[1][0, 0] for r in threads.map(task.run, [float32([[1, 1]])] * 200)]
    assert sorted(sums) == list(range(1, 201))


def test_reset_also_clears_the_models_own_variables():
    task = lm.Task(models.counter())
    assert [r.outputs[0].item() for r in task.stream([[1.0], [2.0]])] == [1, 3]
    task.reset()
    assert task.run([1.0]).outputs[0].item() == 1


def test_a_bare_row_of_many_floats_is_taken_for_a_waveform():
    spec = lm.infer_task(giving([[1, 2]], image=(15600,)))
    assert (spec.inputs[0].kind, spec.decoder.kind) == ("sound", "classes")
    assert "features" in spec.assumed[0]


def test_a_task_that_fails_to_be_made_leaves_no_child():
    before = psutil.Process().children(recursive=True)
    with pytest.raises(lm.InvalidOptionError) as kept:  # Its traceback keeps the task alive.
        lm.Task(DIGITS, options=lm.InterpreterOptions(isolated=True), labels=["one"])
    assert set(psutil.Process().children(recursive=True)) <= set(before), kept


def test_a_text_for_a_model_without_a_tokenizer_asks_for_a_vocabulary():
    with pytest.raises(lm.InvalidOptionError, match="Set vocabulary"):
        lm.Task(models.identity("int32", (1, 8))).run("What a film. I liked it")


@pytest.mark.parametrize(
    ("mean", "std", "words"),
    [
        ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225), r"mean \[123\.675, 116\.28.* std \[58\.395"),
        (0.5, 0.5, r"mean 127\.5 and std 127\.5"),
    ],
)
def test_pytorchs_numbers_are_refused_and_multiplied(mean, std, words):
    with pytest.raises(lm.InvalidOptionError, match=f"pixels from 0 to 1.*{words}"):
        lm.load_input(WIDE, models.identity("float32", (1, 8, 8, 3)), mean=mean, std=std)
