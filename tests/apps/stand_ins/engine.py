"""The real engine behind the stand-ins for the Java and Swift bindings.

A stand-in starts this program and sends it requests. A message, either way, is a count of fields
and then each field's length and bytes, with the numbers as big-endian int32. A request begins with
the name of a method of ``Engine``. A reply begins with "ok", or with an error's class and text.
"""

import os
import struct
import sys

import litemirror as lm


class Engine:
    """A graph is named by its interpreter's handle and a signature key, empty for the primary one.

    A tensor's key is its position in the primary graph, and its name in a signature.
    """

    def __init__(self):
        self.interpreters = []
        self.runners = {}

    def open(self, content, platform, threads, xnnpack):
        options = lm.InterpreterOptions(
            num_threads=int(threads),
            use_xnnpack=xnnpack == b"true",
            platform=platform.decode() or None,
        )
        interpreter = lm.Interpreter(content, options)
        self.interpreters.append(interpreter)
        handle = len(self.interpreters) - 1
        return [handle, interpreter.input_tensor_count, interpreter.output_tensor_count]

    def close(self, handle, signature):
        self._graph(handle, signature).close()

    def signatures(self, handle):
        return list(self.interpreters[int(handle)].model.signatures)

    def names(self, handle, signature, kind):
        found = self.interpreters[int(handle)].model.signature(signature.decode())
        return list(found.inputs if kind == b"input" else found.outputs)

    def resize(self, handle, signature, key, *shape):
        key = key.decode() if signature else int(key)
        self._graph(handle, signature).resize_input_tensor(key, [int(size) for size in shape])

    def allocate(self, handle, signature):
        self._graph(handle, signature).allocate_tensors()

    def invoke(self, handle, signature):
        self._graph(handle, signature).invoke()

    def describe(self, handle, signature, kind, key):
        tensor = self._tensor(handle, signature, kind, key)
        parameters = tensor.quantization_parameters
        per_tensor = parameters and parameters.axis is None
        scale, zero_point = (parameters.scale, parameters.zero_point) if per_tensor else (0, 0)
        return [tensor.name, tensor.data_type, scale, zero_point, tensor.num_bytes, *tensor.shape]

    def write(self, handle, signature, key, data):
        self._tensor(handle, signature, b"input", key).copy_data(data)

    def read(self, handle, signature, kind, key):
        tensor = self._tensor(handle, signature, kind, key)
        try:
            return [tensor.data()]
        except lm.InvokeRequiredError:
            if -1 in tensor.shape_signature:
                raise
            return [b"\xa5" * tensor.num_bytes]  # A phone reads whatever is in the memory.

    def _graph(self, handle, signature):
        interpreter = self.interpreters[int(handle)]
        key = int(handle), signature
        if signature and key not in self.runners:  # Asking for a runner again would allocate.
            self.runners[key] = interpreter.signature_runner(signature.decode())
        return self.runners.get(key, interpreter)

    def _tensor(self, handle, signature, kind, key):
        graph = self._graph(handle, signature)
        find = graph.input_tensor if kind == b"input" else graph.output_tensor
        return find(key.decode() if signature else int(key))


def receive(stream):
    """The next message's fields; none once the stand-in has gone."""
    count = int.from_bytes(stream.read(4), "big")
    return [stream.read(int.from_bytes(stream.read(4), "big")) for _ in range(count)]


def send(stream, fields):
    stream.write(struct.pack(">i", len(fields)))
    for field in fields:
        data = field if isinstance(field, bytes) else str(field).encode()
        stream.write(struct.pack(">i", len(data)) + data)
    stream.flush()


def main():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the engine prints must not pass for a reply.
    engine = Engine()
    while request := receive(sys.stdin.buffer):
        method, *arguments = request
        try:
            reply = ["ok", *(getattr(engine, method.decode())(*arguments) or ())]
        except lm.LiteMirrorError as error:
            reply = [type(error).__name__, error]
        send(replies, reply)


if __name__ == "__main__":
    main()
