"""A tensor's table as a ``TensorSpec``."""

from __future__ import annotations

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import checked_spec
from litemirror_signatures.errors import InvalidOptionError, ModelLoadError
from litemirror_signatures.quantization import QuantizationParameters, declared_quantization
from litemirror_signatures.specs import TensorSpec
from litemirror_signatures.tflite import schema


def tensor_spec(tensor: schema.Tensor) -> TensorSpec:
    data_type = DataType.from_code("tflite", tensor.type)
    shape = tensor.shape.tolist()
    shape_signature = tensor.shape_signature.tolist() or shape
    parameters = _quantization(tensor, data_type)
    return checked_spec(TensorSpec(tensor.name, data_type, shape, shape_signature, parameters))


def _quantization(tensor: schema.Tensor, data_type: DataType) -> QuantizationParameters | None:
    table = tensor.quantization
    if table is None:
        return None
    try:
        return declared_quantization(
            data_type, table.scale, table.zero_point, table.quantized_dimension
        )
    except InvalidOptionError as error:
        raise ModelLoadError(f"tensor {tensor.name!r} has damaged quantization: {error}") from None
