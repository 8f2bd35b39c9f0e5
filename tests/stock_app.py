"""A right app: the stock interpreter, fed a golden folder's inputs. It needs no litemirror.

    python stock_app.py MODEL GOLDEN DUMPS RESOLVER

The tests import it, and also run it as a script on an emulated ARM processor.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np


def run(model, golden, dumps, resolver="AUTO", package="ai_edge_litert"):
    """Write each case's inputs and outputs to ``dumps``."""
    module = importlib.import_module(f"{package}.interpreter")
    kernels = module.OpResolverType[resolver]
    dumps.mkdir(exist_ok=True)
    for case in json.loads((golden / "manifest.json").read_bytes())["cases"]:
        engine = module.Interpreter(str(model), experimental_op_resolver_type=kernels)
        inputs = [details["index"] for details in engine.get_input_details()]
        for index, entry in zip(inputs, case["inputs"], strict=True):
            engine.resize_tensor_input(index, entry["shape"])
        engine.allocate_tensors()
        for index, entry in zip(inputs, case["inputs"], strict=True):
            data = (golden / entry["file"]).read_bytes()
            engine.set_tensor(index, _unpack(data, entry["data_type"]).reshape(entry["shape"]))
            (dumps / entry["file"]).write_bytes(data)
        engine.invoke()
        for details, entry in zip(engine.get_output_details(), case["outputs"], strict=True):
            (dumps / entry["file"]).write_bytes(_pack(engine.get_tensor(details["index"])))


def _unpack(data, data_type):
    if data_type != "string":
        return np.frombuffer(data, data_type)
    count = int.from_bytes(data[:4], "little")
    offsets = np.frombuffer(data, "<i4", count + 1, 4)
    return np.array([data[offsets[at] : offsets[at + 1]] for at in range(count)])


def _pack(array):
    if array.dtype.kind not in "OS":
        return array.tobytes()
    items = array.ravel().tolist()
    offsets = np.cumsum([4 * (len(items) + 2), *map(len, items)])
    return np.array([len(items), *offsets], "<i4").tobytes() + b"".join(items)


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:4]), sys.argv[4])
