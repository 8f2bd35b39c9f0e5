"""The JSON record by which a folder that litemirror has written lists what is ours in it.

A golden folder, generated code and saved results each have one. All are untrusted.
"""

import json
from pathlib import Path
from typing import Any

import attrs

from litemirror._common.files import json_bytes
from litemirror_signatures.errors import FileError

MAX_RECORD_BYTES = 64 << 20


@attrs.frozen
class Record:
    """One kind of record: its file's ``name``, its ``format``, and the newest ``version``."""

    name: str
    format: str
    version: int

    def read(self, folder: Path) -> dict[str, Any]:
        """The content of the folder's record, which may be of any version up to the newest."""
        path = folder / self.name
        try:
            if path.stat().st_size > MAX_RECORD_BYTES:
                raise ValueError(f"it passes the limit of {MAX_RECORD_BYTES} bytes")
            data = json.loads(path.read_bytes())
            if not isinstance(data, dict) or data.get("format") != self.format:
                raise ValueError(f"its format is not {self.format}")
            if data.get("version") not in range(1, self.version + 1):
                raise ValueError(
                    f"it has format version {data.get('version')!r:.20}, and this litemirror "
                    f"reads versions up to {self.version}; update litemirror"
                )
        except (OSError, RecursionError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise FileError(f"cannot read {str(path)!r}: {cause}", path=str(path)) from None
        return data

    def write(self, folder: Path, fields: dict[str, Any]) -> None:
        content = json_bytes({"format": self.format, "version": self.version, **fields})
        if len(content) > MAX_RECORD_BYTES:
            raise FileError(
                f"{self.name} would pass the limit of {MAX_RECORD_BYTES} bytes; put fewer cases "
                "in one folder"
            )
        (folder / self.name).write_bytes(content)
