"""What differs between Kotlin and Swift: their types, their literals and their files."""

from __future__ import annotations

import re
import string
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from litemirror._core.reports import printable
from litemirror.apps.expressions import Call, Code, Expression, Float32, Member, camel_case
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError

_WIDTH = 100
_SECTION = re.compile(r"^#if (\w+)\n(.*?)^#end\n", re.DOTALL | re.MULTILINE)


class Language:
    """A language's way of writing things. Its files are in the folder of its ``name``."""

    name: ClassVar[str]
    platform: ClassVar[str]
    suffix: ClassVar[str]
    indent: ClassVar[str]
    graph_depth: ClassVar[int]
    """How deep in the class the graph is made."""
    keywords: ClassVar[Collection[str]]
    default_package: ClassVar[str]
    package_statement: ClassVar[str]
    """How the lines of a support file begin that name the package."""
    arrays: ClassVar[Mapping[DataType, str]]
    """The typed array for each type of tensor that generated code can use."""
    words: ClassVar[Mapping[str, str]]
    """Names and short phrases, by what they mean."""

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    def package(self, given: str) -> str:
        """A package's name as code."""
        raise NotImplementedError

    def member(self, member: Member) -> str:
        raise NotImplementedError

    def data_type(self, data_type: DataType) -> Member:
        return Member("DataType", str(data_type))

    def escape(self, character: str) -> str:
        """A character as it must be written in a string literal."""
        raise NotImplementedError

    def phrase(self, meaning: str, *arguments: object) -> str:
        return self.words[meaning].format(*arguments)

    def support_file(self, name: str, package: str) -> str:
        text = (self.folder / f"{name}{self.suffix}").read_text("utf-8")
        naming = rf"(?m)^({self.package_statement} (?:struct )?){self.default_package}\b"
        return re.sub(naming, lambda found: found[1] + package, text)

    def fill(self, template: str, sections: Collection[str] = (), **values: object) -> str:
        """A template with its ``$values``. Of the ``#if`` parts, only the ``sections`` stay."""
        text = (self.folder / "templates" / f"{template}.in").read_text("utf-8")
        text = _SECTION.sub(lambda found: found[2] if found[1] in sections else "", text)
        return string.Template(text).substitute(values)

    def comments(self, texts: Iterable[str], depth: int) -> Iterator[str]:
        """Line comments, which no text can break out of."""
        start = self.indent * depth + "// "
        for text in texts:
            yield from (
                start + line for line in textwrap.wrap(printable(text), _WIDTH - len(start))
            )

    def statement(self, start: str, value: Expression, depth: int, end: str = "") -> str:
        """``start``, the value and ``end``, on one line if they fit."""
        margin = self.indent * depth
        if isinstance(value, str) or not isinstance(value, Call | Sequence):
            return margin + start + self._literal(value) + end
        opening, items, closing = self._parts(value)
        lines = [self.statement(label, item, 0) for label, item, _ in items]
        line = margin + start + opening + ", ".join(lines) + closing + end
        has_comments = any(comments for _, _, comments in items)
        if len(line) <= _WIDTH and "\n" not in line and not has_comments:
            return line
        lines = [margin + start + opening]
        for place, (label, item, comments) in enumerate(items, 1):
            comma = self.words["last_comma"] if place == len(items) else ","
            lines += self.comments(comments, depth + 1)
            lines.append(self.statement(label, item, depth + 1, comma))
        return "\n".join([*lines, margin + closing + end])

    def _parts(
        self, value: Call | Sequence[Expression]
    ) -> tuple[str, list[tuple[str, Expression, Sequence[str]]], str]:
        """What opens a call or a list, each item with its label and comments, and what closes."""
        if not isinstance(value, Call):
            opening, _, closing = self.words["list"].partition("{}")
            return opening, [("", item, ()) for item in value], closing
        items: list[tuple[str, Expression, Sequence[str]]] = [
            ("", item, ()) for item in value.positional
        ]
        for name, item in value.named.items():
            label = self.phrase("label", camel_case(name))
            items.append((label, item, value.comments.get(name, ())))
        return f"{value.function}(", items, ")"

    def _literal(self, value: bool | float | str | Code | Float32 | Member | None) -> str:
        match value:
            case None:
                return self.words["null"]
            case bool():
                return str(value).lower()
            case str():
                return '"' + "".join(map(self.escape, value)) + '"'
            case Code(text):
                return text
            case Float32(number):
                return self.phrase("float32", str(np.float32(number)))
            case Member():
                return self.member(value)
        return str(value)


class Kotlin(Language):
    name = "kotlin"
    platform = "java"
    suffix = ".kt"
    indent = " " * 4
    graph_depth = 1
    keywords = (
        "as break class continue do else false for fun if in interface is null object package "
        "return super this throw true try typealias typeof val var when while"
    ).split()
    default_package = "litemirror"
    package_statement = "package"
    arrays: ClassVar = {
        DataType.FLOAT32: "FloatArray",
        DataType.INT64: "LongArray",
        DataType.INT32: "IntArray",
        DataType.INT16: "ShortArray",
        DataType.INT8: "ByteArray",
        DataType.UINT8: "ByteArray",
        DataType.BOOL: "BooleanArray",
    }
    words: ClassVar = {
        "null": "null",
        "float32": "{}f",
        "list": "listOf({})",
        "list_type": "List<{}>",
        "label": "{} = ",
        "last_comma": ",",
        "constant": "private val {} = ",
        "local": "val {} = ",
        "frame_type": "Frame",
        "function": "fun ",
        "lone_parameter": "{}: {}",
        "returns": ": {} {{",
        "doc_line": "     * ",
        "write": "{0}Input.write({0}, graph.inputs[{1}])",
        "put": "graph.inputs[{1}].put({0})",
        "put_shaped": "graph.inputs[{1}].put({0}, {0}Shape)",
        "graph": "internal val graph = ",
        "graph_arguments": "model, options",
        "raw_outputs": "graph.invoke().map { it.copy() }",
        "decoded": "decode(graph.invoke())",
        "recorded_array": "recorded.{}",
        "try": "",
        "check_case": "        checkCase{}(model)",
        "test_suffix": "Test",
    }

    def package(self, given: str) -> str:
        parts = given.split(".")
        is_valid = all(re.fullmatch("_*[A-Za-z][A-Za-z0-9_]*", part) for part in parts)
        if not is_valid or parts[0] in ("java", "kotlin"):
            raise InvalidOptionError(
                f"{given!r} cannot be a package; give one such as com.example.app",
                arguments=("package",),
            )
        return ".".join(f"`{part}`" if part in self.keywords else part for part in parts)

    def member(self, member: Member) -> str:
        return f"{member.enum}.{member.name.upper()}"

    def escape(self, character: str) -> str:
        if character in '"\\$':
            return "\\" + character
        if character.isprintable():
            return character
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2)
        return "".join(f"\\u{unit}" for unit in units.split())


class Swift(Language):
    name = "swift"
    platform = "swift"
    suffix = ".swift"
    indent = " " * 2
    graph_depth = 2
    keywords = (
        "Any Protocol Self Type as associatedtype await borrowing break case catch class consuming "
        "continue default defer deinit do else enum extension fallthrough false fileprivate for "
        "func guard if import in init inout internal is let nil open operator precedencegroup "
        "private protocol public repeat rethrows return self static struct subscript super switch "
        "throw throws true try typealias var where while"
    ).split()
    default_package = "App"
    package_statement = "@testable import"
    arrays: ClassVar = {
        DataType.FLOAT32: "[Float]",
        DataType.INT64: "[Int64]",
        DataType.INT32: "[Int32]",
        DataType.INT16: "[Int16]",
        DataType.UINT8: "[UInt8]",
        DataType.BOOL: "[Bool]",
    }
    words: ClassVar = {
        "null": "nil",
        "float32": "{}",
        "list": "[{}]",
        "list_type": "[{}]",
        "label": "{}: ",
        "last_comma": "",
        "constant": "private let {} = ",
        "local": "let {} = ",
        "frame_type": "any Frame",
        "function": "func ",
        "lone_parameter": "_ {}: {}",
        "returns": " throws -> {} {{",
        "doc_line": "  /// ",
        "write": "try {0}Input.write({0}, to: &graph.inputs[{1}])",
        "put": "try graph.inputs[{1}].put({0})",
        "put_shaped": "try graph.inputs[{1}].put({0}, shape: {0}Shape)",
        "graph": "graph = try ",
        "graph_arguments": "modelPath: modelPath, options: options, delegates: delegates",
        "raw_outputs": "try graph.invoke()",
        "decoded": "decode(try graph.invoke())",
        "recorded_array": "recorded.values",
        "try": "try ",
        "check_case": "    try checkCase{}(model)",
        "test_suffix": "Tests",
    }

    def package(self, given: str) -> str:
        """The app's module, which Xcode names after the product with _ for other characters."""
        module = re.sub(r"\W|^\d", "_", given, flags=re.ASCII)
        if not module.strip("_") or module in (*self.keywords, "Swift", "TensorFlowLite"):
            raise InvalidOptionError(
                f"{given!r} cannot be the name of the app's module", arguments=("package",)
            )
        return module

    def member(self, member: Member) -> str:
        return f".{camel_case(member.name)}"

    def data_type(self, data_type: DataType) -> Member:
        return Member("DataType", "uInt8" if data_type is DataType.UINT8 else str(data_type))

    def escape(self, character: str) -> str:
        if character in '"\\':
            return "\\" + character
        return character if character.isprintable() else f"\\u{{{ord(character):x}}}"


LANGUAGES: Mapping[str, Language] = {language.name: language for language in (Kotlin(), Swift())}
