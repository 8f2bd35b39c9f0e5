"""Seeded mutations of the project's own files, into each reader that we wrote."""

import json
import random

import pytest

from fuzzing import READERS, read, seeds

WORDS = [bytes(4), b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\1\0\0\0", b"\0\0\xc0\x7f"]
VALUES = [
    None,
    True,
    0,
    -1,
    3,
    2**40,
    1e308,
    0.5,
    "",
    "x",
    [],
    [0],
    [-1, 2**31],
    [[]],
    {},
    {"a": 1},
]


def with_other_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, way = chance.randrange(len(data)), chance.random()
        if way < 0.6:
            data[at] = chance.choice([chance.randrange(256), data[at] ^ 1, 0])
        elif way < 0.95:
            data[at & ~3 : (at & ~3) + 4] = chance.choice(WORDS)
        else:
            del data[at + 1 :]
    return bytes(data)


def with_another_value(data, chance):
    """JSON stays JSON, or hardly a mutation would get past the parser."""
    places, tree = [], json.loads(data)

    def walk(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                walk(node[key])

    walk(tree)
    node, key = chance.choice(places)
    if chance.random() < 0.2:
        del node[key]
    else:
        node[key] = chance.choice(VALUES)
    return json.dumps(tree).encode()


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.slow
def test_only_our_errors_come_out(reader, tmp_path):
    if reader not in ("tflite", "manifest"):
        pytest.importorskip("onnxruntime")
        pytest.importorskip("MNN")
    chance, found = random.Random(reader), seeds(reader, tmp_path)
    mutate = with_another_value if reader in ("paddlejs", "manifest") else with_other_bytes
    assert all(read(reader, seed, tmp_path) for seed in found)
    count = 500 if reader == "manifest" else 2000
    accepted = [read(reader, mutate(chance.choice(found), chance), tmp_path) for _ in range(count)]
    assert set(accepted) == {True, False}
