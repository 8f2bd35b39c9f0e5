"""Signal handlers, Ctrl-C and forks in the middle of a call."""

import contextlib
import gc
import signal
import sys
import threading

import numpy as np
import pytest
from numpy import float32

import litemirror as lm
import models
from support import in_child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses timers and fork")

ONE, TWO = float32([1]), float32([2])


@contextlib.contextmanager
def alarms(handler):
    """A function that has ``handler`` called once, within a few calls of a tiny model."""
    random = np.random.default_rng(0)
    gc.collect()  # Python ignores what a handler raises inside an earlier test's finalizer.
    previous = signal.signal(signal.SIGALRM, lambda *_: handler())
    try:
        yield lambda: signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-4))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def on_another_thread(function):
    """What ``function`` returns there, in a list that stays empty if it hangs."""
    results = []
    thread = threading.Thread(target=lambda: results.append(function()), daemon=True)
    thread.start()
    thread.join(20)
    return results


@pytest.fixture(params=["run", "steps", "runner", "pool"])
def add(request, runtime):
    """Each way to add two numbers."""
    options = lm.InterpreterOptions(runtime=runtime)
    interpreter = lm.Interpreter(models.add(), options)
    runner, pool = interpreter.signature_runner(), lm.InterpreterPool(models.add(), 1, options)
    a, b, c = interpreter.input_tensor(0), interpreter.input_tensor(1), interpreter.output_tensor(0)

    def steps(x, y):
        a.copy_data(x)
        b.copy_data(y)
        interpreter.invoke()
        return c.numpy()

    return {
        "run": lambda x, y: interpreter.run(x, y)[0],
        "steps": steps,
        "runner": lambda x, y: runner.run(a=x, b=y)["c"],
        "pool": lambda x, y: pool.run(x, y)[0],
    }[request.param]


@pytest.mark.parametrize("exception", [KeyboardInterrupt, TimeoutError])
def test_a_handlers_exception_comes_through_and_loses_no_lock_or_worker(add, exception):
    def interrupt():
        raise exception

    add(ONE, ONE)
    with alarms(interrupt) as set_alarm:
        for _ in range(1500):
            with contextlib.suppress(exception):
                set_alarm()
                while True:
                    add(ONE, ONE)
    assert on_another_thread(lambda: add(ONE, TWO).item()) == [3]


@pytest.mark.parametrize("add", ["run", "runner", "pool"], indirect=True)
def test_a_run_from_a_handler_is_right_or_refused_and_spoils_no_other(add):
    endings = []

    def run_too():
        try:
            endings.append(add(TWO, TWO).item())
        except lm.ReentrantCallError:
            endings.append("refused")

    with alarms(run_too) as set_alarm:
        for count in range(500):
            set_alarm()
            while len(endings) == count:
                assert add(ONE, ONE).item() == 2
    assert set(endings) - {4} == {"refused"}


def test_ctrl_c_while_waiting_for_another_threads_call(load):
    interpreter = load(models.add())
    interpreter.run(ONE, ONE)
    entered, done = threading.Event(), threading.Event()

    class Slow:
        def __array__(self, *_, **__):
            entered.set()
            done.wait(60)
            return TWO

    def interrupt():
        raise KeyboardInterrupt

    a, c = interpreter.input_tensor(0), interpreter.output_tensor(0)
    threading.Thread(target=interpreter.run, args=(Slow(), TWO)).start()
    entered.wait(60)
    with alarms(interrupt):
        for step in interpreter.invoke, c.numpy, lambda: a.copy_data(ONE):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                step()
    done.set()
    assert c.numpy().item() == 4


FORKING = """
    import os, signal, sys, threading, numpy as np, pytest, litemirror as lm, models

    def in_fork(function):
        if not (pid := os.fork()):
            signal.alarm(30)
            function()
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
"""


def test_a_fork_after_a_run_on_several_threads_never_hangs(runtime):
    code = """
    from tflite_writer import Graph, model

    graph, x = Graph(), np.ones((1, 64, 64, 32), np.float32)
    graph.inputs = [graph.tensor("x", "float32", x.shape)]
    graph.outputs = [graph.tensor("y", "float32", (1, 62, 62, 32))]
    weights = graph.constant("weights", np.ones((32, 3, 3, 32), np.float32))
    bias = graph.constant("bias", np.zeros(32, np.float32))
    # A CONV_2D with the activation TANH, which XNNPACK leaves to the other kernels.
    settings = {0: np.uint8(1), 1: np.int32(1), 2: np.int32(1), 3: np.uint8(4)}
    graph.operator(3, [0, weights, bias], graph.outputs, (1, settings))
    for platform in "swift", "java":
        options = lm.InterpreterOptions(2, platform=platform, runtime=sys.argv[1])
        interpreter = lm.Interpreter(model([graph]), options)
        (expected,) = interpreter.run(x)
        interpreter.invoke()

        def run():
            try:
                interpreter.invoke()
            except lm.InvokeError as error:
                assert "forked" in str(error)
                interpreter.reset()
            assert np.array_equal(interpreter.run(x)[0], expected)

        for call in run, interpreter.reset, interpreter.close:
            in_fork(call)
    """
    in_child(FORKING + code, runtime)


def test_a_fork_during_another_threads_call_gives_an_error():
    code = """
    interpreter, entered = lm.Interpreter(models.add()), threading.Event()

    class Endless:
        def __array__(self, *_, **__):
            entered.set()
            threading.Event().wait()

    threading.Thread(target=interpreter.run, args=(Endless(), [1]), daemon=True).start()
    entered.wait()
    in_fork(lambda: pytest.raises(lm.InvokeError, interpreter.invoke).match("forked"))
    """
    in_child(FORKING + code)
