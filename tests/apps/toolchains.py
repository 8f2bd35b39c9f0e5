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
        sources = sorted(Path(folder).resolve().glob("*.kt"))
        self._compile(self.javac, "-d", "binding", *STAND_INS.rglob("*.java"))
        classpath = os.pathsep.join(["binding", str(JUNIT)])
        options = ["-Werror", "-include-runtime", "-classpath", classpath]
        self._compile(self.kotlinc, *options, "-d", "app.jar", *sources)
        texts = [source.read_text("utf-8") for source in sources]
        self.classes = [_kotlin_class(text) for text in texts if _first(r"^ +(@Test)\b", text)]

    def _test_command(self, resources):
        classpath = os.pathsep.join(["app.jar", "binding", str(JUNIT), str(resources)])
        java = self.javac.with_name("java")
        return [java, "-classpath", classpath, "org.junit.runner.JUnitCore", *self.classes]


class Swift(Toolchain):
    suffix = ".swift"

    def __init__(self, work):
        super().__init__(work)
        self.swiftc = self._find("swiftc", "install Swift 6 from swift.org")

    def build(self, folder, optimize=False):
        """The binding, the app and the tests are three modules, as they are in Xcode."""
        sources = sorted(Path(folder).resolve().glob("*.swift"))
        texts = {source: source.read_text("utf-8") for source in sources}
        tests = {path: text for path, text in texts.items() if _first(r"^import (XCTest)$", text)}
        app = _first(r"^@testable import (\w+)$", "".join(tests.values())) or "App"
        cases = {
            name: re.findall(r"^ +func (test\w+)\(", text, re.MULTILINE)
            for text in tests.values()
            if (name := _first(r"^(?:final )?class (\w+): XCTestCase", text))
        }
        self.classes = list(cases)
        (self.work / "main.swift").write_text(_swift_main(cases), "utf-8")

        common = [self.swiftc, "-whole-module-optimization", "-I", "."]
        strict = ["-swift-version", "6", "-warnings-as-errors", "-O" if optimize else "-Onone"]
        library = ["-parse-as-library", "-emit-module", "-emit-object", "-module-name"]
        self._compile(*common, *library, "TensorFlowLite", *STAND_INS.rglob("*.swift"))
        app_sources = [source for source in sources if source not in tests]
        self._compile(*common, *strict, "-enable-testing", *library, app, *app_sources)
        objects = ["TensorFlowLite.o", f"{app}.o"]
        program = ["-module-name", "GeneratedTests", "-o", "tests"]
        self._compile(*common, *strict, *program, *tests, "main.swift", *objects)

    def _test_command(self, resources):
        """On Linux, a program's bundle is the folder that it is in."""
        bundle = self.work / "bundle"
        shutil.rmtree(bundle, ignore_errors=True)
        bundle.mkdir()
        for path in resources.iterdir():
            (bundle / path.name).symlink_to(path)
        program = bundle / "GeneratedTests.xctest"
        shutil.copy(self.work / "tests", program)
        return [program]


TOOLCHAINS = {"kotlin": Kotlin, "swift": Swift}


def _kotlin_class(text):
    package = _first(r"^package (.+)", text).replace("`", "")
    return package + "." + _first(r"^class (\w+)", text)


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
