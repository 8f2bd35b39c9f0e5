"""What the tests of executors send to workers, which must be able to import it."""

import os
import time
from pathlib import Path

import attrs


@attrs.frozen
class Logging:
    """A job that notes each process that starts it, and answers with the process of each item."""

    log: Path

    def start(self):
        with self.log.open("a") as file:
            print(os.getpid(), file=file)
        return lambda item: time.sleep(0.02) or os.getpid()


class Fatal(os.PathLike):
    """A file that kills the first worker that opens it."""

    def __init__(self, path, marker):
        self.path, self.marker, self.home = path, marker, os.getpid()

    def __fspath__(self):
        if os.getpid() != self.home and not self.marker.exists():
            self.marker.touch()
            os._exit(1)
        return str(self.path)


class Unmounted(os.PathLike):
    """A file that the process with the id ``blind`` cannot see."""

    def __init__(self, path, blind):
        self.path, self.blind = path, blind

    def __fspath__(self):
        return str(self.path.with_name("gone.png") if os.getpid() == self.blind else self.path)
