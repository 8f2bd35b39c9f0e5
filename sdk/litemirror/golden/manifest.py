"""The stored format of a golden folder. docs/golden-format.md describes it field by field."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror._core.reports import json_data
from litemirror.inputs.recipes import ImageRecipe, Recipe
from litemirror.tensor import TensorKind, tensor_label
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError
from litemirror_signatures.packing import pack, unpack

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT = "litemirror-golden"
VERSION = 1
MANIFEST = "manifest.json"

_MAX_MANIFEST_BYTES = 64 << 20
_PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)

Json = dict[str, Any]


class StoredTensor(NamedTuple):
    """One input or expected output of a case."""

    file: str
    label: str
    array: NDArray[Any]
    recipe: Recipe | None
    tolerance: float


class Case(NamedTuple):
    inputs: list[StoredTensor]
    outputs: list[StoredTensor]


def store(folder: Path, case: int, info: TensorInfo, array: NDArray[Any]) -> Json:
    """Write a tensor's file and return its entry. Names come from positions, never the model."""
    name, data = f"case{case}_{info.kind.value}{info.position}.bin", pack(array)
    (folder / name).write_bytes(data)
    return {
        "file": name,
        "index": info.position,
        "name": info.name,
        "tensor_name": info.spec.name,
        "data_type": str(DataType.from_numpy(array.dtype)),
        "shape": list(array.shape),
        "num_bytes": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "quantization_parameters": json_data(info.spec.quantization_parameters),
    }


def write_manifest(folder: Path, fields: Json) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **fields}, indent=2, allow_nan=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Json:
    path = folder / MANIFEST
    try:
        if path.stat().st_size > _MAX_MANIFEST_BYTES:
            raise ValueError(f"it passes the limit of {_MAX_MANIFEST_BYTES} bytes")
        manifest: Json = json.loads(path.read_bytes())
    except OSError as error:
        raise FileError(
            f"{str(folder)!r} is not a golden folder: {MANIFEST}: {error.strerror}"
        ) from None
    except (RecursionError, ValueError) as error:
        raise FileError(f"cannot read {str(path)!r}: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise FileError(f"{str(folder)!r} is not a golden folder: its {MANIFEST} is another kind")
    return manifest


def read_cases(folder: Path) -> list[Case]:
    """Every case, with each file checked against its checksum."""
    manifest = read_manifest(folder)
    if manifest.get("version") != VERSION:
        raise FileError(
            f"{str(folder)!r} has golden format version {manifest.get('version')!r}, and this "
            f"litemirror reads version {VERSION}; update litemirror"
        )
    try:
        cases = [
            Case(
                [_load(folder, TensorKind.INPUT, entry) for entry in case["inputs"]],
                [_load(folder, TensorKind.OUTPUT, entry) for entry in case["outputs"]],
            )
            for case in manifest["cases"]
        ]
        if not any(case.outputs for case in cases):
            raise ValueError("it has no outputs to compare")
    except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError) as error:
        reason = f"its manifest lacks {error}" if isinstance(error, KeyError) else error
        raise FileError(f"the golden folder {str(folder)!r} is damaged: {reason}") from None
    return cases


def _load(folder: Path, kind: TensorKind, entry: Json) -> StoredTensor:
    name, label = entry["file"], tensor_label(kind, entry["index"], entry["name"])
    if not _PLAIN_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a plain file name")
    data = (folder / name).read_bytes()
    if hashlib.sha256(data).hexdigest() != entry["sha256"]:
        raise ValueError(f"{name} has changed since it was recorded; record it again")
    shape = tuple(entry["shape"])
    if min(shape, default=0) < 0:
        raise ValueError(f"{name} has the shape {shape}")
    array = unpack(data, DataType(entry["data_type"]), shape, name)
    recipe = Recipe.from_dict(entry["recipe"]) if entry.get("recipe") else None
    if isinstance(recipe, ImageRecipe):
        sizes = {np.array(numbers, float).size for numbers in (recipe.mean or 0, recipe.std or 1)}
        channels = dict(zip(recipe.layout, shape, strict=True)).get("C", 1)
        is_known = recipe.layout in ("NHWC", "NCHW", "HWC", "CHW", "NHW", "HW")
        if not is_known or sizes - {1, channels}:
            raise ValueError(f"the recipe of {name} does not fit its shape")
    tolerance = float(entry["tolerance"]) if kind is TensorKind.OUTPUT else 0.0
    if not 0 <= tolerance < np.inf:
        raise ValueError(f"{name} has the tolerance {tolerance}")
    return StoredTensor(name, label, array, recipe, tolerance)
