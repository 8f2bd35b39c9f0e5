"""The limits of LiteRT's ``CompiledModel`` bindings, which ``check`` and ``generate`` share."""

from collections.abc import Collection, Iterator

from litemirror._core.platforms import PLATFORMS, Platform
from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.specs import TensorSpec

INTERPRETER, COMPILED_MODEL = BINDINGS = ("interpreter", "compiled-model")

_WAY_OUT = "export the model with fixed shapes, or use the interpreter binding"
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
        message = f"binding must be {' or '.join(BINDINGS)}; got {binding!r}"
        raise InvalidOptionError(message, arguments=("binding",))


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


def can_resize(platform: str | None, binding: str) -> bool:
    return binding == INTERPRETER or platform == "swift"


def signature_problems(model: Declaration) -> Iterator[str]:
    for key, signature in model.signatures.items():
        graph = model.graph(signature.graph_index)
        sides = (signature.inputs, graph.inputs), (signature.outputs, graph.outputs)
        if any(len(named) != len(every) for named, every in sides):
            yield (
                f"the signature {key!r} names only some of its graph's tensors, and CompiledModel "
                "cannot load such a model; export it again, or use the interpreter binding"
            )


def shape_problems(
    inputs: Collection[TensorSpec], outputs: Collection[TensorSpec], platform: str | None
) -> Iterator[str]:
    """Those of one graph. A dynamic batch is none, since it runs with the file's size."""
    resized = [spec for spec in inputs if _is_dynamic(spec)]
    for spec in () if can_resize(platform, COMPILED_MODEL) else resized:
        yield (
            f"input {spec.name!r} has the shape {spec.shape_signature}, and Kotlin's CompiledModel "
            f"cannot resize a tensor; {_WAY_OUT}"
        )
    for spec in () if resized else filter(_is_dynamic, outputs):
        yield (
            f"output {spec.name!r} gets its size while the model runs, and CompiledModel makes its "
            f"buffers before that; {_WAY_OUT}"
        )


def _is_dynamic(spec: TensorSpec) -> bool:
    shape = spec.shape_signature or ()
    return -1 in (shape[1:] or shape)
