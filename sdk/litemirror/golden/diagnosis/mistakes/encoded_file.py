"""A file or an archive, sent for raw values."""

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.registry import When, recognizes
from litemirror.golden.diagnosis.target import Kind, Target

_FIRST_BYTES = {
    b"\xff\xd8\xff": "a JPEG file",
    b"\x89PNG": "a PNG file",
    b"bplist0": "a property list, as NSKeyedArchiver writes",
    b"<?xml": "an XML property list",
    b"GIF8": "a GIF file",
    b"RIFF": "a WebP or WAV file",
    b"\x93NUMPY": "a .npy file",
    b"\xac\xed\x00\x05": "a serialized Java object",
}


@recognizes(When.LAST)
def file_header(target: Target, data: bytes) -> Finding | None:
    kind = next((name for start, name in _FIRST_BYTES.items() if data.startswith(start)), None)
    if data[4:8] == b"ftyp":
        kind = "a HEIC or MP4 file"
    elif data[:2] == b"BM" and int.from_bytes(data[2:6], "little") == len(data):
        kind = "a BMP file"
    if kind is None:
        return None
    advice = "Decode it and copy the raw values; not compress(), jpegData() or archivedData()."
    if target.kind is Kind.SOUND:
        advice = "Decode it and copy only the samples."
    return Finding("encoded_file", f"The bytes are {kind}, not raw values. {advice}")
