"""Values from .npy and .bin files."""

import io
import struct

import numpy as np
import pytest
from numpy import float32

import litemirror as lm
import models


@pytest.mark.parametrize(
    "stored", [float32([[1, 2]]), np.array([[1, 2]], ">f4"), np.float64([1, 2]), np.int64([[1, 2]])]
)
def test_npy_files_as_people_save_them(tmp_path, stored):
    np.save(tmp_path / "x.npy", stored)
    array = lm.load_input(tmp_path / "x.npy", models.identity("float32", (1, 2)))
    assert (type(array), array.shape, array.tobytes()) == (
        np.ndarray,
        (1, 2),
        struct.pack("<2f", 1, 2),
    )


@pytest.mark.parametrize(
    ("stored", "error"),
    [
        (np.uint8([[1, 2]]), lm.InvalidInputTypeError),
        (np.int8([[1, 2, 3]]), lm.InvalidShapeError),
        (np.int8([[[1, 2]]]), lm.InvalidShapeError),
    ],
)
def test_an_ambiguous_npy_file_is_refused(tmp_path, stored, error):
    np.save(tmp_path / "x.npy", stored)
    with pytest.raises(error, match="input 0 'x'"):
        lm.load_input(tmp_path / "x.npy", models.identity("int8", (1, 2), 0.5, 0))


@pytest.mark.parametrize("dtype", [float32, np.float64])
def test_floats_are_quantized_unless_they_clip_grossly(tmp_path, dtype):
    model = models.identity("int8", (1, 2), 0.5, 3)
    np.save(tmp_path / "x.npy", dtype([[1, -2.5]]))
    assert lm.load_input(tmp_path / "x.npy", model).tolist() == [[5, -2]]
    np.save(tmp_path / "x.npy", dtype([[1, 100]]))
    assert lm.load_input(tmp_path / "x.npy", model).tolist() == [[5, 127]]
    np.save(tmp_path / "x.npy", dtype([[1, 255]]))
    with pytest.raises(lm.InvalidInputTypeError, match=r"x\.npy.* -65\.5 to 62, .* 1 to 255\."):
        lm.load_input(tmp_path / "x.npy", model)


@pytest.mark.parametrize(
    ("values", "is_refused"),
    [
        (np.linspace(0, 255, 100), True),
        (np.linspace(-1, 1, 100), True),
        (np.repeat([0, 255], [97, 3]), True),
        (np.repeat([-1, 1], [90, 10]), True),
        (np.linspace(-0.1, 1.2, 100), False),
        (np.repeat([0.5, 4], [98, 2]), False),
        (np.full(100, 1.3), False),
    ],
)
def test_copy_floats_refuses_another_scale_and_saturates_the_rest(values, is_refused):
    interpreter = lm.Interpreter(models.identity("int8", (100,), 1 / 255, -128))
    interpreter.allocate_tensors()
    tensor = interpreter.input_tensor(0)
    if is_refused:
        with pytest.raises(lm.InvalidInputTypeError, match=r"hold 0 to 1, .*Normalize") as caught:
            tensor.copy_floats(values)
        assert caught.value.name == "x"
    else:
        tensor.copy_floats(values)
        assert np.abs(tensor.floats() - values.clip(0, 1)).max() < 0.002


def test_no_npy_is_unpickled_or_believed(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    pickled, huge = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([Marker()]))
    np.lib.format.write_array_header_1_0(
        huge, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
    )
    for content in pickled.getvalue(), huge.getvalue(), huge.getvalue()[:30], b"":
        (tmp_path / "x.npy").write_bytes(content)
        with pytest.raises(lm.FileError, match=r"x\.npy"):
            lm.load_input(tmp_path / "x.npy", models.identity("float32", (-1,)))
    assert not (tmp_path / "ran").exists()


def test_bin_files_are_the_tensors_exact_bytes(tmp_path):
    (tmp_path / "x.BIN").write_bytes(struct.pack("<4i", 2, 16, 18, 18) + b"AB")
    assert lm.load_input(tmp_path / "x.BIN", models.identity("string", (2,))).tolist() == [
        b"AB",
        b"",
    ]
    assert lm.load_input(tmp_path / "x.BIN", models.identity("int16", (9,)))[2] == 16
    for tensor in ("string", (3,)), ("float32", (4,)):
        with pytest.raises(lm.InvalidInputByteSizeError):
            lm.load_input(tmp_path / "x.BIN", models.identity(*tensor))
