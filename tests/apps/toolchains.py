"""Compiling generated code on Linux against the stand-ins, and running it.

This module needs only the standard library, so that ``run`` works under any Python.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

STAND_INS = Path(__file__).resolve().parent / "stand_ins"
JUNIT = Path("/usr/share/java/junit4.jar")
XCODE_26 = ["-default-isolation", "MainActor", "-enable-upcoming-feature", "MemberImportVisibility"]
_STAND_IN_PACKAGE = """// swift-tools-version: 5.9
import PackageDescription

let package = Package(
  name: "NAME", products: [.library(name: "NAME", targets: ["NAME"])],
  targets: [.target(name: "NAME", path: "Sources")])
"""


class MissingToolError(Exception):
    """A compiler, or something else that the tests need, is not installed."""


class CompileError(Exception):
    """The compiler's errors or warnings."""


class Toolchain:
    """Builds the sources of a generated folder in ``work``, where the program then runs."""

    def __init__(self, work):
        self.work = Path(work).resolve()
        self.environment = {
            **os.environ,
            "STAND_IN_PYTHON": _python_with_litemirror(),
            "STAND_IN_ENGINE": str(STAND_INS / "engine.py"),
        }

    def _compile(self, *command):
        done = self._start(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            raise CompileError(done.stdout)

    def _start(self, command, **options):
        arguments = [str(argument) for argument in command]
        return subprocess.run(
            arguments, cwd=self.work, env=self.environment, encoding="utf-8", **options
        )

    def _find(self, program, advice):
        if found := shutil.which(program, path=self.environment["PATH"]):
            return Path(found)
        raise MissingToolError(f"{program} is not on the PATH; {advice}")

    def test(self, resources, dumps, **options):
        """Run the test classes on the models and golden folders in ``resources``."""
        self.environment["LITEMIRROR_DUMPS"] = str(Path(dumps).resolve())
        return self._start(self._test_command(Path(resources).resolve()), **options)


class Kotlin(Toolchain):
    suffix = ".kt"

    def __init__(self, work):
        super().__init__(work)
        cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        self.environment["PATH"] += f"{os.pathsep}{cache}/litemirror/kotlin/bin"
        self.kotlinc = self._find("kotlinc", "run .ci/install-kotlin")
        prefix = self.kotlinc.resolve().parents[1]
        if (prefix / "conda-meta").is_dir():  # conda's kotlinc needs its environment to be active.
            self.environment["CONDA_PREFIX"] = str(prefix)
            self.environment["PATH"] = f"{prefix}/bin{os.pathsep}{self.environment['PATH']}"
        self.javac = self._find("javac", "install a JDK of version 17 or later")
        if not JUNIT.exists():
            raise MissingToolError(f"{JUNIT} is missing; install Debian's junit4")
        # The compiler does not run for long enough to repay the JVM's optimizing tier.
        self.environment["JAVA_OPTS"] = "-Xmx2g -XX:+UseSerialGC -XX:TieredStopAtLevel=1"

    def build(self, folder, optimize=False):
        """The JVM optimizes by itself, whatever ``optimize`` says."""
        sources = sources_in(folder, self.suffix)
        self._compile(self.javac, "-d", "binding", *STAND_INS.rglob("*.java"))
        self.compile([*sources, *STAND_INS.rglob("*.kt")], "app.jar", "-include-runtime")
        texts = [source.read_text("utf-8") for source in sources]
        self.classes = [_kotlin_class(text) for text in texts if _first(r"^ +(@Test)\b", text)]

    def compile(self, sources, jar, *options):
        """A module of its own, which sees only what is public in app.jar."""
        classpath = os.pathsep.join(["binding", str(JUNIT), *map(str, self.work.glob("app.jar"))])
        self._compile(self.kotlinc, "-Werror", *options, "-cp", classpath, "-d", jar, *sources)

    def _test_command(self, folder):
        """As in an APK, the assets are among the resources. The heap is a small phone's."""
        apk = self.work / "apk"
        shutil.rmtree(apk, ignore_errors=True)
        apk.mkdir()
        is_module = (folder / "build.gradle.kts").exists()
        (apk / "assets").symlink_to(folder / "src/main/assets" if is_module else folder)
        resources = folder / "src/androidTest/resources" if is_module else folder
        classpath = os.pathsep.join(map(str, ["app.jar", "binding", JUNIT, apk, resources]))
        java = self.javac.with_name("java")
        return [java, "-Xmx128m", "-cp", classpath, "org.junit.runner.JUnitCore", *self.classes]


class Swift(Toolchain):
    suffix = ".swift"

    def __init__(self, work):
        super().__init__(work)
        self.swiftc = self._find("swiftc", "install Swift 6.2 or later from swift.org")

    def build(self, folder, optimize=False):
        """A package is built by SwiftPM, in its debug configuration, and a pod as loose files."""
        texts = {path: path.read_text("utf-8") for path in sources_in(folder, self.suffix)}
        tests = {path: text for path, text in texts.items() if _first("^(@testable) import", text)}
        cases = {
            name: re.findall(r"^ +func (test\w+)\(", text, re.MULTILINE)
            for text in tests.values()
            if (name := _first(r"^(?:final )?class (\w+): XCTestCase", text))
        }
        self.classes = list(cases)
        is_compiled = any(path.stem == "CompiledModelEngine" for path in texts)
        binding = "LiteRT" if is_compiled else "TensorFlowLite"
        if (Path(folder) / "Package.swift").exists():
            self._build_package(Path(folder), binding)
            return
        (self.work / "main.swift").write_text(_swift_main(cases), "utf-8")
        app = _first(r"^@testable import (\w+)$", "".join(tests.values())) or "App"
        sources = [path for path in texts if path not in tests]
        self._build_loose(sources, tests, app, binding, optimize)

    def _build_loose(self, sources, tests, app, binding, optimize):
        """The binding, the app and the tests are three modules, as they are in Xcode."""
        common = [self.swiftc, "-whole-module-optimization", "-I", "."]
        strict = ["-swift-version", "6", "-warnings-as-errors", "-O" if optimize else "-Onone"]
        library = ["-parse-as-library", "-emit-module", "-emit-object", "-module-name"]
        for module in binding, "CoreVideo":
            self._compile(*common, *library, module, *_stand_in(module))
        self._compile(*common, *strict, "-typecheck", "-parse-as-library", *sources)
        self._compile(*common, *strict, *XCODE_26, "-enable-testing", *library, app, *sources)
        objects = [f"{module}.o" for module in (binding, "CoreVideo", app)]
        program = ["-module-name", "GeneratedTests", "-o", "tests"]
        self._compile(*common, *strict, *program, *tests, "main.swift", *objects)

    def _build_package(self, folder, binding):
        """In a copy, with the stand-in where the README puts LiteRT."""
        sources = self.work / binding / "Sources"
        sources.mkdir(parents=True)
        for path in _stand_in(binding):
            shutil.copy(path, sources)
        (sources.parent / "Package.swift").write_text(_STAND_IN_PACKAGE.replace("NAME", binding))
        shutil.copytree(folder, self.work / "package")
        swift = self.swiftc.with_name("swift")
        strict = ["-Xswiftc", "-warnings-as-errors"]
        self._compile(swift, "build", "--package-path", "package", "--build-tests", *strict)

    def compile(self, sources, _):
        """A module of its own with Xcode's defaults, which sees what is public in the package."""
        modules = ["-I", "package/.build/debug/Modules", "-swift-version", "6"]
        self._compile(self.swiftc, "-typecheck", "-parse-as-library", *modules, *XCODE_26, *sources)

    def _test_command(self, folder):
        """On Linux, a program's bundle is the folder that it is in."""
        if (folder / "Package.swift").exists():
            return list(self.work.glob("package/.build/debug/*.xctest"))
        bundle = self.work / "bundle"
        shutil.rmtree(bundle, ignore_errors=True)
        bundle.mkdir()
        of_pod = [*folder.glob("Sources/*/Resources/*"), *folder.glob("Tests/*/Recorded/*")]
        for path in of_pod or folder.iterdir():
            (bundle / path.name).symlink_to(path)
        program = bundle / "GeneratedTests.xctest"
        shutil.copy(self.work / "tests", program)
        return [program]


TOOLCHAINS = {"kotlin": Kotlin, "swift": Swift}


def sources_in(folder, suffix):
    """Those of loose files with their adapters, or of a module."""
    patterns = "*", "adapters/*", "src/**/*", "Sources/**/*", "Tests/**/*"
    found = (path for pattern in patterns for path in Path(folder).glob(pattern + suffix))
    return sorted(path.resolve() for path in found if path.name != "Package.swift")


def _stand_in(module):
    return [STAND_INS / "swift" / "Engine.swift", *(STAND_INS / "swift" / module).iterdir()]


def _kotlin_class(text):
    package = _first(r"^package (.+)", text).replace("`", "")
    return package + "." + _first(r"^(?:open )?class (\w+)", text)


def _swift_main(cases):
    """On Linux, XCTest must be given the list of tests."""
    lines = ["import XCTest", "XCTMain(["]
    for name, methods in cases.items():
        pairs = ", ".join(f'("{method}", {name}.{method})' for method in methods)
        lines.append(f"  testCase([{pairs}]),")
    return "\n".join([*lines, "])", ""])


def _first(pattern, text):
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def _python_with_litemirror():
    """This Python, or else that of the litemirror command on the PATH or of the README's setup."""
    if importlib.util.find_spec("litemirror"):
        return sys.executable
    root = STAND_INS.parents[2]
    commands = [shutil.which("litemirror"), *sorted(root.glob(".venv*/bin/litemirror"))]
    for command in filter(None, commands):
        if (python := Path(command).resolve().with_name("python")).exists():
            return str(python)
    raise MissingToolError("litemirror is not installed for this Python; activate its environment")
