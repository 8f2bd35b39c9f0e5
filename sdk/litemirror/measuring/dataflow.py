"""What depends on what among a TFLite graph's operators."""

from collections.abc import Collection, Iterable, Sequence

from litemirror.model import Model
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.tflite.nodes import Node
from litemirror_signatures.tflite.reader import TFLiteDeclaration


def tflite_declaration(model: Model, purpose: str) -> TFLiteDeclaration:
    """The declaration of a model whose operators are needed for ``purpose``."""
    if not isinstance(model.declaration, TFLiteDeclaration):
        raise InvalidOptionError(
            f"{purpose} needs a TFLite model, and {model.file_name or 'this one'!r} is in "
            f"{model.format} format"
        )
    return model.declaration


def downstream(nodes: Sequence[Node], tensors: Iterable[int]) -> set[int]:
    """The operators that read these tensors, directly or through other operators."""
    reached, found = set(tensors), set()
    for node in nodes:
        if reached.intersection(node.inputs):
            reached.update(node.outputs)
            found.add(node.index)
    return found


def upstream(nodes: Sequence[Node], tensors: Iterable[int]) -> set[int]:
    """The operators that these tensors are computed by, directly or through other operators."""
    needed, found = set(tensors), set()
    for node in reversed(nodes):
        if needed.intersection(node.outputs):
            needed.update(node.inputs)
            found.add(node.index)
    return found


def between(nodes: Sequence[Node], operators: Collection[int]) -> set[int]:
    """The other operators that lie on a path from one of ``operators`` to another."""
    written = (tensor for index in operators for tensor in nodes[index].outputs)
    read = (tensor for index in operators for tensor in nodes[index].inputs)
    return (downstream(nodes, written) & upstream(nodes, read)).difference(operators)
