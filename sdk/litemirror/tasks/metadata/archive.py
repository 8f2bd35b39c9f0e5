"""The files that an annotated model will pack: the model's own, less those that are replaced."""

import os
from collections.abc import Iterable

from litemirror_signatures.archives import read_packed_files
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.metadata import Metadata, PackedFile


class Archive:
    """``contents`` has every file, and ``listed`` those that the metadata names."""

    def __init__(self, model: Declaration, metadata: Metadata) -> None:
        self.contents = read_packed_files(model.content)
        self.listed = {file.name: file for file in metadata.files if file.name in self.contents}
        self._old_uses = _uses(metadata)

    def put(self, name: str, type: str, data: bytes) -> PackedFile:
        self.contents[name] = data
        self.listed[name] = PackedFile(name, "", type, "")
        return self.listed[name]

    def add(self, name: str, type: str, data: bytes, replacing: str | None) -> PackedFile:
        """A new file takes the name of the one that it replaces, since an app may ask for that."""
        if replacing and self._old_uses.count(replacing) == 1:
            return self.put(replacing, type, data)
        stem, suffix = os.path.splitext(name)
        number = 1
        while name in self.contents or name in self.listed:
            number += 1
            name = f"{stem}_{number}{suffix}"
        return self.put(name, type, data)

    def drop_unused(self, metadata: Metadata) -> None:
        """Remove the files that a tensor or a tokenizer used, and that none uses now."""
        for name in set(self._old_uses) - set(_uses(metadata)):
            self.contents.pop(name, None)
            self.listed.pop(name, None)


def _uses(metadata: Metadata) -> list[str]:
    """A file's name for each time that a tensor or the graph's tokenizer refers to it."""
    names = [file.name for tensor in metadata.inputs + metadata.outputs for file in tensor.files]
    if tokenizer := metadata.tokenizer:
        names += filter(None, (tokenizer.vocabulary_file, tokenizer.model_file))
    return names


def text_file(lines: Iterable[str]) -> bytes:
    """One line for each, even for one that has a line break of its own."""
    text = "".join(line.replace("\r", " ").replace("\n", " ") + "\n" for line in lines)
    return text.encode(errors="backslashreplace")
