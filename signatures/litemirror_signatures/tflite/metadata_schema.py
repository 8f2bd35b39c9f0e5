"""The tables of TFLite metadata, schema 1.5, under the names that the schema gives them."""

from __future__ import annotations

from litemirror_signatures.flatbuffer import (
    Child,
    Children,
    Choice,
    Numbers,
    Scalar,
    String,
    Strings,
    Table,
    Union,
)

IDENTIFIER = b"M001"
ENTRY_NAME = "TFLITE_METADATA"
"""The name under which the model lists the buffer with these tables."""

_FILE_TYPES = (
    "unknown",
    "descriptions",
    "tensor_axis_labels",
    "tensor_value_labels",
    "tensor_axis_score_calibration",
    "vocabulary",
    "scann_index_file",
)


class AssociatedFile(Table):
    name = String(0)
    description = String(1)
    type = Choice(2, _FILE_TYPES)
    locale = String(3)


class FeatureProperties(Table):
    pass


class ImageSize(Table):
    width = Scalar(0, "u4")
    height = Scalar(1, "u4")


class ImageProperties(Table):
    color_space = Choice(0, ("unknown", "rgb", "grayscale"))
    default_size = Child(1, ImageSize)


class BoundingBoxProperties(Table):
    index = Numbers(0, "u4")
    type = Choice(1, ("unknown", "boundaries", "upper_left", "center"))
    coordinate_type = Choice(2, ("ratio", "pixel"))


class AudioProperties(Table):
    sample_rate = Scalar(0, "u4")
    channels = Scalar(1, "u4")


class ValueRange(Table):
    min = Scalar(0, "i4")
    max = Scalar(1, "i4")


class Content(Table):
    content_properties = Union(
        1, {1: FeatureProperties, 2: ImageProperties, 3: BoundingBoxProperties, 4: AudioProperties}
    )
    range = Child(2, ValueRange)


class NormalizationOptions(Table):
    mean = Numbers(0, "f4")
    std = Numbers(1, "f4")


class ScoreCalibrationOptions(Table):
    score_transformation = Choice(0, ("identity", "log", "inverse_logistic"))
    default_score = Scalar(1, "f4")


class ScoreThresholdingOptions(Table):
    global_score_threshold = Scalar(0, "f4")


class BertTokenizerOptions(Table):
    vocab_file = Children(0, AssociatedFile)


class SentencePieceTokenizerOptions(Table):
    sentencepiece_model = Children(0, AssociatedFile)
    vocab_file = Children(1, AssociatedFile)


class RegexTokenizerOptions(Table):
    delim_regex_pattern = String(0)
    vocab_file = Children(1, AssociatedFile)


class ProcessUnit(Table):
    options = Union(
        1,
        {
            1: NormalizationOptions,
            2: ScoreCalibrationOptions,
            3: ScoreThresholdingOptions,
            4: BertTokenizerOptions,
            5: SentencePieceTokenizerOptions,
            6: RegexTokenizerOptions,
        },
    )


class Stats(Table):
    max = Numbers(0, "f4")
    min = Numbers(1, "f4")


class TensorGroup(Table):
    name = String(0)
    tensor_names = Strings(1)


class TensorMetadata(Table):
    name = String(0)
    description = String(1)
    dimension_names = Strings(2)
    content = Child(3, Content)
    process_units = Children(4, ProcessUnit)
    stats = Child(5, Stats)
    associated_files = Children(6, AssociatedFile)


class CustomMetadata(Table):
    name = String(0)
    data = Numbers(1, "u1")


class SubGraphMetadata(Table):
    input_tensor_metadata = Children(2, TensorMetadata)
    output_tensor_metadata = Children(3, TensorMetadata)
    associated_files = Children(4, AssociatedFile)
    input_process_units = Children(5, ProcessUnit)
    input_tensor_groups = Children(7, TensorGroup)
    output_tensor_groups = Children(8, TensorGroup)
    custom_metadata = Children(9, CustomMetadata)


class ModelMetadata(Table):
    name = String(0)
    description = String(1)
    version = String(2)
    subgraph_metadata = Children(3, SubGraphMetadata)
    author = String(4)
    license = String(5)
    associated_files = Children(6, AssociatedFile)
    min_parser_version = String(7)
