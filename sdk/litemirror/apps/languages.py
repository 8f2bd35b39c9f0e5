"""What differs between Kotlin and Swift: their types, their literals and their files."""

import functools
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import jinja2
import numpy as np

from litemirror._common.expressions import (
    Call,
    Code,
    Expression,
    Float32,
    Member,
    camel_case,
    percent_encoded,
)
from litemirror._common.reports import printable
from litemirror._mirror.bindings import COMPILED_MODEL, INTERPRETER
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError

_WIDTH = 100


@attrs.frozen
class Layout:
    """The folder for each kind of file. By default it is the loose form, which an app copies from.

    Its adapters lie apart, since an app may have its own. ``build_files`` has their templates.
    """

    sources: str = ""
    adapters: str = "adapters/"
    models: str = ""
    tests: str = ""
    recorded: str = ""
    build_files: Mapping[str, str] = attrs.field(factory=dict)


class Language:
    """A language's way of writing things. Its files are in the folder of its ``name``."""

    name: ClassVar[str]
    platform: ClassVar[str]
    releases: ClassVar[Mapping[str, str]]
    """The runtime that the code is pinned to for each binding, as ``check`` names it."""
    suffix: ClassVar[str]
    indent: ClassVar[str]
    keywords: ClassVar[Collection[str]]
    default_package: ClassVar[str]
    default_module: ClassVar[str]
    image_adapters: ClassVar[Sequence[str]]
    package_statement: ClassVar[str]
    """How the lines of a support file begin that name the package."""
    arrays: ClassVar[Mapping[DataType, str]]
    """The typed array for each type of tensor that generated code can use, if the binding can."""
    frame_type: ClassVar[str]
    test_suffix: ClassVar[str]
    null: ClassVar[str]
    float_suffix: ClassVar[str]
    list_brackets: ClassVar[tuple[str, str]]
    after_label: ClassVar[str]
    """What stands between an argument's name and its value."""
    last_comma: ClassVar[str]

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    def package(self, given: str) -> str:
        """A package's name as code."""
        raise NotImplementedError

    def member(self, member: Member) -> str:
        raise NotImplementedError

    def data_type(self, data_type: DataType) -> Member:
        return Member("TensorDataType", str(data_type))

    def escape(self, character: str) -> str:
        """A character as it must be written in a string literal."""
        raise NotImplementedError

    def list_type(self, item: str) -> str:
        raise NotImplementedError

    def recorded_array(self, data_type: DataType) -> str:
        """The method of a test's ``GoldenCase`` that reads such values."""
        raise NotImplementedError

    def module_layout(self, package: str, binding: str) -> Layout:
        raise NotImplementedError

    def has_file(self, name: str) -> bool:
        return (self.folder / "support" / f"{name}{self.suffix}").is_file()

    def support_file(self, name: str, package: str, folder: str = "support") -> str:
        text = (self.folder / folder / f"{name}{self.suffix}").read_text("utf-8")
        naming = rf"(?m)^({self.package_statement} (?:struct )?){self.default_package}\b"
        return re.sub(naming, lambda found: found[1] + package, text)

    def render(self, template: str, **values: object) -> str:
        return self._templates.get_template(f"{template}.jinja").render(values)

    @functools.cached_property
    def _templates(self) -> jinja2.Environment:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(self.folder / "templates"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.globals.update(statement=self.statement, comments=self.comments)
        environment.filters.update(printable=printable, percent_encoded=percent_encoded)
        return environment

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
        lines = [self.statement(label, item, 0) for label, item in items]
        line = margin + start + opening + ", ".join(lines) + closing + end
        if len(line) <= _WIDTH and "\n" not in line:
            return line
        lines = [margin + start + opening]
        is_long_list = not isinstance(value, Call) and len(items) > 1
        for place, (label, item) in enumerate(items, 1):
            comma = "," if is_long_list or place < len(items) else self.last_comma
            lines.append(self.statement(label, item, depth + 1, comma))
        return "\n".join([*lines, margin + closing + end])

    def _parts(
        self, value: Call | Sequence[Expression]
    ) -> tuple[str, list[tuple[str, Expression]], str]:
        """What opens a call or a list, each item with its label, and what closes."""
        if not isinstance(value, Call):
            opening, closing = self.list_brackets
            return opening, [("", item) for item in value], closing
        items = [("", item) for item in value.positional]
        items += [(camel_case(name) + self.after_label, item) for name, item in value.named.items()]
        return f"{value.function}(", items, ")"

    def _literal(self, value: bool | float | str | Code | Float32 | Member | None) -> str:
        match value:
            case None:
                return self.null
            case bool():
                return str(value).lower()
            case str():
                return '"' + "".join(map(self.escape, value)) + '"'
            case Code(text):
                return text
            case Float32(number):
                return str(np.float32(number)) + self.float_suffix
            case Member():
                return self.member(value)
        return str(value)


class Kotlin(Language):
    name = "kotlin"
    platform = "java"
    # 2.1.5 is the last before a defect with detectors, and before a clash with Android's plugin 9.
    releases: ClassVar = {INTERPRETER: "litert-1.4.2", COMPILED_MODEL: "litert-2.1.5"}
    suffix = ".kt"
    indent = " " * 4
    keywords = (
        "as break class continue do else false for fun if in interface is null object package "
        "return super this throw true try typealias typeof val var when while"
    ).split()
    default_package = default_module = "litemirror"
    image_adapters = ("BitmapFrames", "ImageProxyFrames")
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
    frame_type = "Frame"
    test_suffix = "Test"
    null = "null"
    float_suffix = "f"
    list_brackets = ("listOf(", ")")
    after_label = " = "
    last_comma = ","

    def list_type(self, item: str) -> str:
        return f"List<{item}>"

    def recorded_array(self, data_type: DataType) -> str:
        return camel_case(self.arrays[data_type])

    def module_layout(self, package: str, binding: str) -> Layout:
        path = package.replace("`", "").replace(".", "/")
        return Layout(
            sources=f"src/main/kotlin/{path}/",
            adapters=f"src/main/kotlin/{path}/",
            models="src/main/assets/",
            tests=f"src/androidTest/kotlin/{path}/",
            recorded="src/androidTest/resources/",
            build_files={name: name for name in ("build.gradle.kts", "consumer-rules.pro")},
        )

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
    releases: ClassVar = {INTERPRETER: "2.17.0", COMPILED_MODEL: "litert-2.2.0"}
    suffix = ".swift"
    indent = " " * 2
    keywords = (
        "Any Protocol Self Type as associatedtype await borrowing break case catch class consuming "
        "continue default defer deinit do else enum extension fallthrough false fileprivate for "
        "func guard if import in init inout internal is let nil open operator precedencegroup "
        "private protocol public repeat rethrows return self static struct subscript super switch "
        "throw throws true try typealias var where while"
    ).split()
    default_package = "App"
    default_module = "AppModels"
    image_adapters = ("PixelBufferFrames", "UIImageFrames")
    package_statement = "@testable import"
    arrays: ClassVar = {
        DataType.FLOAT32: "[Float]",
        DataType.INT64: "[Int64]",
        DataType.INT32: "[Int32]",
        DataType.INT16: "[Int16]",
        DataType.INT8: "[Int8]",
        DataType.UINT8: "[UInt8]",
        DataType.BOOL: "[Bool]",
    }
    frame_type = "any Frame"
    test_suffix = "Tests"
    null = "nil"
    float_suffix = ""
    list_brackets = ("[", "]")
    after_label = ": "
    last_comma = ""

    def list_type(self, item: str) -> str:
        return f"[{item}]"

    def recorded_array(self, data_type: DataType) -> str:
        return "values"

    def module_layout(self, package: str, binding: str) -> Layout:
        """Google has the interpreter only as a pod, and ``CompiledModel`` only as a package."""
        if binding == COMPILED_MODEL:
            build_files = {"Package.swift": "Package.swift"}
        else:
            build_files = {f"{package}.podspec": "podspec"}
        return Layout(
            sources=f"Sources/{package}/",
            adapters=f"Sources/{package}/",
            models=f"Sources/{package}/Resources/",
            tests=f"Tests/{package}Tests/",
            recorded=f"Tests/{package}Tests/Recorded/",
            build_files=build_files,
        )

    def package(self, given: str) -> str:
        """The app's module, which Xcode names after the product with _ for other characters."""
        module = re.sub(r"\W|^\d", "_", given, flags=re.ASCII)
        if not module.strip("_") or module in (*self.keywords, "Swift", "TensorFlowLite", "LiteRT"):
            raise InvalidOptionError(
                f"{given!r} cannot be the name of the app's module", arguments=("package",)
            )
        return module

    def member(self, member: Member) -> str:
        return f".{camel_case(member.name)}"

    def data_type(self, data_type: DataType) -> Member:
        return Member("TensorDataType", "uInt8" if data_type is DataType.UINT8 else str(data_type))

    def escape(self, character: str) -> str:
        if character in '"\\':
            return "\\" + character
        return character if character.isprintable() else f"\\u{{{ord(character):x}}}"


LANGUAGES: Mapping[str, Language] = {language.name: language for language in (Kotlin(), Swift())}
