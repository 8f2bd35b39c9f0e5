"""The limits of LiteRT's ``CompiledModel`` bindings, which ``check`` and ``generate`` share."""

from collections.abc import Iterator

from litemirror._mirror.platforms import PLATFORMS, Platform
from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration, GraphSpec
from litemirror_signatures.errors import InvalidOptionError, wrong_option
from litemirror_signatures.specs import TensorSpec

INTERPRETER, COMPILED_MODEL = BINDINGS = ("interpreter", "compiled-model")

_OR_INTERPRETER = ", or use the interpreter binding"
_TYPES = {
    DataType.FLOAT32,
    DataType.INT64,
    DataType.INT32,
    DataType.INT8,
    DataType.UINT8,
    DataType.BOOL,
}
_SWIFT_TYPES = {DataType.INT16, DataType.FLOAT16, DataType.FLOAT64}


def check_binding(binding: str) -> None:
    if binding not in BINDINGS:
        raise wrong_option("binding", " or ".join(BINDINGS), binding)


def platform_facts(platform: str | None, binding: str) -> Platform:
    """Without a platform, ``CompiledModel`` has the limits of Kotlin, which has the most."""
    check_binding(binding)
    if binding == INTERPRETER:
        return PLATFORMS[platform]
    if platform == "objc":
        message = "CompiledModel has no Objective-C binding; use the platform swift"
        raise InvalidOptionError(message, arguments=("platform", "binding"))
    is_swift = platform == "swift"
    return Platform(
        f"{'Swift' if is_swift else 'Kotlin'} CompiledModel",
        xnnpack=True,
        flex_dependency="the interpreter binding, with TensorFlow's select operators",
        data_types=_TYPES | _SWIFT_TYPES if is_swift else _TYPES,
    )


def signature_problems(model: Declaration) -> Iterator[str]:
    for key, signature in model.signatures.items():
        graph = model.graph(signature.graph_index)
        sides = (signature.inputs, graph.inputs), (signature.outputs, graph.outputs)
        if any(len(named) != len(every) for named, every in sides):
            yield (
                f"the signature {key!r} names only some of its graph's tensors, and CompiledModel "
                f"cannot load such a model; export it again{_OR_INTERPRETER}"
            )


def graph_problems(graph: GraphSpec) -> Iterator[str]:
    """A dynamic batch is none, since it runs with the file's size."""
    way_out = f"export the model with fixed shapes{_OR_INTERPRETER}"
    has_batch = any(-1 in (spec.shape_signature or ())[:1] for spec in graph.inputs)
    resized = [spec for spec in graph.inputs if _is_dynamic(spec, has_batch)]
    for spec in resized:
        yield (
            f"input {spec.name!r} has the shape {spec.shape_signature}, and CompiledModel's "
            f"buffers keep the file's size; {way_out}"
        )
    for tensor, spec in zip(graph.output_ids, graph.outputs, strict=True):
        if tensor in graph.input_ids:
            yield (
                f"output {spec.name!r} is also an input, and CompiledModel never writes such an "
                f"output; leave it out of the export{_OR_INTERPRETER}"
            )
        elif _is_dynamic(spec, has_batch) and not resized:
            yield (
                f"output {spec.name!r} gets its size while the model runs, and CompiledModel makes "
                f"its buffers before that; {way_out}"
            )


def _is_dynamic(spec: TensorSpec, has_batch: bool) -> bool:
    shape = spec.shape_signature or ()
    return -1 in (shape[1:] if has_batch and len(shape) > 1 else shape)
