import importlib.util

# Without the extras only the contract is collected, and runs on the TFLite engines.
if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "MNN"))):
    collect_ignore_glob = ["test_onnx*.py", "test_mnn.py"]
