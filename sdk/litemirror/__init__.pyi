"""The public API. ``__init__.py`` reads its exports from this list."""

from litemirror._core.example_data import example_path as example_path
from litemirror._core.export import convert_model as convert_model
from litemirror._core.findings import Finding as Finding
from litemirror.accessor import TensorDataAccessor as TensorDataAccessor
from litemirror.delegate import ExternalDelegate as ExternalDelegate
from litemirror.engines.litert_packages import runtime_version as runtime_version
from litemirror.golden.diagnosis import diagnose as diagnose
from litemirror.golden.recording import record_golden as record_golden
from litemirror.golden.verification import VerifyReport as VerifyReport
from litemirror.golden.verification import verify_golden as verify_golden
from litemirror.inputs.loading import PreparedInput as PreparedInput
from litemirror.inputs.loading import load_input as load_input
from litemirror.inputs.loading import prepare_input as prepare_input
from litemirror.inputs.recipes import ImageRecipe as ImageRecipe
from litemirror.inputs.recipes import Recipe as Recipe
from litemirror.inputs.recipes import SoundRecipe as SoundRecipe
from litemirror.inputs.recipes import TextRecipe as TextRecipe
from litemirror.inspection.compatibility import CheckReport as CheckReport
from litemirror.inspection.compatibility import check as check
from litemirror.inspection.differences import Change as Change
from litemirror.inspection.differences import DiffReport as DiffReport
from litemirror.inspection.differences import diff as diff
from litemirror.interpreter import Interpreter as Interpreter
from litemirror.model import Model as Model
from litemirror.options import InterpreterOptions as InterpreterOptions
from litemirror.pool import InterpreterPool as InterpreterPool
from litemirror.signature_runner import SignatureRunner as SignatureRunner
from litemirror.tensor import Tensor as Tensor
from litemirror.tensor import TensorKind as TensorKind
from litemirror_signatures.data_type import DataType as DataType
from litemirror_signatures.errors import (
    AllocateTensorsRequiredError as AllocateTensorsRequiredError,
)
from litemirror_signatures.errors import AllocationError as AllocationError
from litemirror_signatures.errors import AssumedInputWarning as AssumedInputWarning
from litemirror_signatures.errors import ClosedError as ClosedError
from litemirror_signatures.errors import CopyToOutputTensorError as CopyToOutputTensorError
from litemirror_signatures.errors import DelegateError as DelegateError
from litemirror_signatures.errors import EngineCrashedError as EngineCrashedError
from litemirror_signatures.errors import EngineUnavailableError as EngineUnavailableError
from litemirror_signatures.errors import FileError as FileError
from litemirror_signatures.errors import InvalidInputByteSizeError as InvalidInputByteSizeError
from litemirror_signatures.errors import InvalidInputCountError as InvalidInputCountError
from litemirror_signatures.errors import InvalidInputTypeError as InvalidInputTypeError
from litemirror_signatures.errors import InvalidOptionError as InvalidOptionError
from litemirror_signatures.errors import InvalidShapeError as InvalidShapeError
from litemirror_signatures.errors import InvalidTensorIndexError as InvalidTensorIndexError
from litemirror_signatures.errors import InvokeCancelledError as InvokeCancelledError
from litemirror_signatures.errors import InvokeError as InvokeError
from litemirror_signatures.errors import InvokeRequiredError as InvokeRequiredError
from litemirror_signatures.errors import LiteMirrorError as LiteMirrorError
from litemirror_signatures.errors import ModelLoadError as ModelLoadError
from litemirror_signatures.errors import SuspectOutputWarning as SuspectOutputWarning
from litemirror_signatures.errors import UnknownSignatureError as UnknownSignatureError
from litemirror_signatures.errors import UnknownTensorError as UnknownTensorError
from litemirror_signatures.errors import UnsupportedDataTypeError as UnsupportedDataTypeError
from litemirror_signatures.errors import UnsupportedOperatorError as UnsupportedOperatorError
from litemirror_signatures.errors import UnwrittenInputWarning as UnwrittenInputWarning
from litemirror_signatures.metadata import AudioProperties as AudioProperties
from litemirror_signatures.metadata import BoundingBoxProperties as BoundingBoxProperties
from litemirror_signatures.metadata import CalibrationRow as CalibrationRow
from litemirror_signatures.metadata import ImageProperties as ImageProperties
from litemirror_signatures.metadata import Metadata as Metadata
from litemirror_signatures.metadata import PackedFile as PackedFile
from litemirror_signatures.metadata import ScoreCalibration as ScoreCalibration
from litemirror_signatures.metadata import Statistics as Statistics
from litemirror_signatures.metadata import TensorGroup as TensorGroup
from litemirror_signatures.metadata import TensorMetadata as TensorMetadata
from litemirror_signatures.metadata import Tokenizer as Tokenizer
from litemirror_signatures.quantization import QuantizationParameters as QuantizationParameters
from litemirror_signatures.specs import Operator as Operator
from litemirror_signatures.specs import Signature as Signature
from litemirror_signatures.specs import TensorSpec as TensorSpec

__version__: str
