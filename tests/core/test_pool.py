import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy import float32

import litemirror as lm
import models
from litemirror._common import threads


@pytest.fixture
def pool(runtime):
    def make(model, size=2, **keywords):
        return lm.InterpreterPool(model, size, lm.InterpreterOptions(runtime=runtime), **keywords)

    return make


def test_workers_have_one_thread_and_share_the_models_bytes(pool):
    workers = pool(models.dense(np.ones((200, 200), float32)), 3)._interpreters
    assert [worker.num_threads for worker in workers] == [1, 1, 1]
    assert len({id(worker._engine._model.content) for worker in workers}) == 1


def test_run_is_safe_from_more_threads_than_workers(pool):
    adder = pool(models.add())
    with ThreadPoolExecutor(6) as callers:
        sums = callers.map(
            lambda n: adder.run([n] * (1 + n % 3), [1] * (1 + n % 3))[0][-1], range(600)
        )
        assert list(sums) == list(range(1, 601))


def test_map_is_lazy_ordered_and_bounded(pool):
    taken = itertools.count()
    results = pool(models.add()).map(([next(taken)], [1]) for _ in itertools.repeat(None))
    assert repr(taken) == "count(0)"
    assert [outputs[0].item() for outputs in itertools.islice(results, 100)] == list(range(1, 101))
    assert next(taken) <= 100 + 2 * 4


def test_a_generator_may_reuse_its_buffer_and_a_lone_array_is_one_input(pool):
    def items(buffer):
        for n in range(200):
            buffer[:] = n
            yield buffer

    results = pool(models.identity("int32", (1, 2))).map(items(np.zeros((1, 2), np.int32)))
    assert [outputs[0][0, 0] for outputs in results] == list(range(200))


def test_the_results_before_a_generators_error_come_first(pool):
    def items():
        yield from (([n], [1]) for n in range(3))
        raise OSError("the camera is gone")

    results = pool(models.add()).map(items())
    assert [next(results)[0].item() for _ in range(3)] == [1, 2, 3]
    with pytest.raises(OSError, match="camera"):
        next(results)


def test_a_signature_goes_by_name(pool):
    multiply = pool(lm.example_path("add_and_multiply.tflite"), signature="multiply")
    assert multiply.run(x=[2], y=[3])["product"].item() == 6
    assert [
        out["product"].item() for out in multiply.map({"x": [n], "y": [2]} for n in (1, 2))
    ] == [2, 4]
    with pytest.raises(lm.InvalidInputTypeError, match="by name"):
        multiply.run([2], [3])


def test_an_error_names_its_item_and_leaves_the_pool_usable(pool):
    gather = pool(models.gather())
    for _ in range(3):
        results = gather.map(([5, 6], [index]) for index in (0, 1, 9, 0))
        assert [next(results)[0].item() for _ in range(2)] == [5, 6]
        with pytest.raises(lm.InvokeError, match=r"^item 2: .*GATHER"):
            next(results)
    with pytest.raises(lm.InvalidInputByteSizeError, match="item 0") as caught:
        list(gather.map([(b"", [0])]))
    assert caught.value.provided == 0


@pytest.mark.parametrize(("model", "x"), [(models.running_sum(), [[2]]), (models.counter(), [2])])
def test_a_stateful_model_starts_afresh_for_each_item(pool, model, x):
    assert {outputs[0].item() for outputs in pool(model).map([(x,)] * 20)} == {2}


def test_apply_runs_the_function_in_the_workers(pool):
    names = pool(models.add()).apply(lambda _: threading.current_thread().name, range(5))
    assert all(name.startswith("litemirror") for name in names)


def test_a_closed_pool_says_so(pool):
    with pool(models.add()) as adder:
        results = adder.map([([1], [2])])
    for call in (lambda: adder.run([1], [2]), lambda: adder.map([]), lambda: next(results)):
        with pytest.raises(lm.ClosedError):
            call()
    with pytest.raises(lm.InvalidOptionError, match="size"):
        pool(models.add(), 0)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000"}, 16),
        ({"cpu.max": "250000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_threads_follow_affinity_and_the_containers_quota(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_CGROUP", str(tmp_path))
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(16), raising=False)
    large = models.dense(np.ones((500, 500), float32))
    for asked, expected in (
        (None, min(cores, 4)),
        (0, min(cores, 4)),
        (-1, min(cores, 4)),
        (1000, cores),
    ):
        assert lm.Interpreter(large, lm.InterpreterOptions(asked)).num_threads == expected
    assert lm.Interpreter(models.add()).num_threads == 1
    assert lm.InterpreterPool(models.add()).size == cores
