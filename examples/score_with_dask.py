"""Score a labelled set on a Dask cluster. The figures are the same as on one machine.

    pip install "litemirror[dask]" && python examples/score_with_dask.py [SCHEDULER_ADDRESS]

Without an address it starts a local cluster on loopback. The workers of any other cluster need
litemirror, and must see the images at the same paths.
"""

import sys

from dask.distributed import Client, LocalCluster

import litemirror as lm


def main(cluster):
    model, images = lm.example_path("digits.tflite"), lm.example_path("digits")
    with Client(cluster) as client:
        print(lm.evaluate(model, images, executor=client.get_executor()))


if __name__ == "__main__":
    if sys.argv[1:]:
        main(sys.argv[1])
    else:
        with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
            main(local)
