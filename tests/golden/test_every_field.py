"""Each field of each type of answer is changed or removed in turn, and verify must fail.

The answers are those of the samples that the generator is tested with, which have every decoder.
So a new type or field is covered as soon as it exists, and must be judged or given a reason here.
"""

import fnmatch
import json
import shutil
import warnings

import numpy as np
import pytest

import litemirror as lm
from apps.samples import Sample, built_samples, giving
from dumping import record
from litemirror.tasks.answers.base import Answer
from models import identity
from support import photo

MAY_CHANGE = {
    "*.result": "Its own fields are changed one by one. Raw outputs have no others.",
    "*outputs*": "They only summarize the tensors, which are judged from their own dumps.",
}
MAY_BE_LEFT_OUT = {
    "*outputs*": MAY_CHANGE["*outputs*"],
    "*label": "The index says which class it is.",
    "*value_labels": "The position says which value it is.",
    "*index": "A label of the task's says which class it is. Without one, the file is refused.",
    "*head": "Head 0 is the default. For another, the scores then differ.",
}
REMOVED = object()


def two_stages(samples, second):
    """The detector of one sample, with the model of another as its second stage."""
    first, second = samples["Paired"], samples[second]
    stage = first.task["then"] | second.task | {"model": second.model}
    return Sample(first.model, first.inputs, first.task | {"then": stage})


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """By name: the golden folder, the result, and its JSON."""
    folder = tmp_path_factory.mktemp("answers")
    samples = built_samples(folder)
    samples["Nested"] = two_stages(samples, "Handed")
    rows = np.float32([[0.1, 0.9], [0.8, 0.2]])
    samples["Batch"] = Sample(identity("float32", (2, 2)), [rows], {"decoder": {"kind": "classes"}})
    named = {"inputs": samples["Regression"].task["inputs"], "decoder": {"kind": "values"}}
    named["decoder"]["labels"] = ["age", "height"]
    samples["Named"] = Sample(giving(np.float32([[30, 2]])), [photo()], named)
    del samples["ManyLabels"], samples["Nobody"]
    found = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, sample in samples.items():
            if lm.infer_task(sample.model, sample.task).decoder.outputs_read and sample.inputs:
                result = lm.Task(sample.model, sample.task).run(sample.inputs[0])
                record(sample.model, sample.inputs[:1], folder / name, task=sample.task)
                found[name] = folder / name, result, json.loads(json.dumps(result.to_dict()))
    return found


def fields(data, path=()):
    """The path of each key that has a value. A path goes through all the items of a list."""
    if isinstance(data, list):
        yield from {own: None for item in data for own in fields(item, path)}
    elif isinstance(data, dict):
        for key, value in data.items():
            if value is not None:
                yield (*path, key)
                yield from fields(value, (*path, key))


def edited(data, path, edit):
    if isinstance(data, list):
        return [edited(item, path, edit) for item in data]
    if not isinstance(data, dict) or data.get(path[0]) is None:
        return data
    value = edited(data[path[0]], path[1:], edit) if path[1:] else edit(data[path[0]])
    return {key: own for key, own in (data | {path[0]: value}).items() if own is not REMOVED}


def changed(value):
    if isinstance(value, list):
        return [-own if isinstance(own, float) else own for own in map(changed, value)]
    if isinstance(value, dict):
        return {key: changed(own) for key, own in value.items()}
    if isinstance(value, str):
        return "toaster"
    return value if value is None else 400 + 3 * abs(value)


def passes(golden, dumps, answer):
    (dumps / "case0_answer.json").write_text(json.dumps(answer))
    try:
        return lm.verify_golden(golden, dumps).ok
    except lm.FileError:
        return False


@pytest.mark.xdist_group("every_field")
def test_the_samples_have_every_type_of_answer(answers):
    results = [result for _, result, _ in answers.values()]
    results += [own.result for result in results for own in result.detections or () if own.result]
    assert {type(result.answer) for result in results} == set(Answer.__subclasses__())


@pytest.mark.xdist_group("every_field")
@pytest.mark.parametrize("with_tensors", [True, False])
def test_no_field_can_be_changed_or_removed_without_a_reason(answers, with_tensors, tmp_path):
    unnoticed = []
    for name, (golden, result, answer) in answers.items():
        dumps = tmp_path / name
        shutil.copytree(golden, dumps) if with_tensors else dumps.mkdir()
        stages = [result, *(own.result for own in result.detections or () if own.result)]
        can_be_judged = with_tensors or all(own.answer.is_in_json for own in stages)
        assert passes(golden, dumps, answer) == can_be_judged, name
        for path in fields(answer):
            for edit, reasons in (changed, MAY_CHANGE), (lambda _: REMOVED, MAY_BE_LEFT_OUT):
                field = ".".join(path)
                has_reason = any(fnmatch.fnmatch(field, pattern) for pattern in reasons)
                if not has_reason and passes(golden, dumps, edited(answer, path, edit)):
                    unnoticed.append(f"{name}: {field} {'changed' if edit is changed else 'gone'}")
    assert not unnoticed, ", ".join(unnoticed)
