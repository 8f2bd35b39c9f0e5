"""Decoding a detector's candidates at the score threshold that measuring mAP needs."""

import timeit

import numpy as np

import litemirror as lm
from litemirror.tasks.decoders.base import Item
from litemirror.tasks.decoders.tables import Table
from litemirror.tasks.decoders.yolo import YoloDecoder
from speed import duration

CANDIDATES = 8400


def tables():
    """YOLOv8's output at 640 pixels, in which every candidate is over the score threshold."""
    random = np.random.default_rng(0)
    scattered = random.uniform(0.002, 1, (84, CANDIDATES)).astype(np.float32)
    scattered[2:4] *= 0.3
    yield "boxes scattered, 80 classes", scattered
    # Few are kept, so suppression cannot stop early and has to look at every candidate.
    crowded = scattered[:5].copy()
    crowded[:2] = random.integers(0, 17, (2, CANDIDATES)) / 17 + crowded[:2] / 500
    crowded[2:4] = 0.05
    yield "crowded on 289 places, one class", crowded
    piled = scattered[:5].copy()
    piled[:4] = 0.3 + 0.4 * piled[:4]
    yield "all in one pile, one class", piled


def main(corpus):
    decoder = YoloDecoder(min_score=0.001)
    print(
        "| 8,400 candidates at a score threshold of 0.001 | Median time | Target |\n|---|---|---|"
    )
    for name, table in tables():
        item = Item([Table(table, None)], [], lm.Placement.identity((640, 640)))
        times = timeit.repeat(lambda item=item: decoder.decode(item), number=1, repeat=21)
        print(f"| {name} | {duration(np.median(times))} | 50 ms |", flush=True)
