"""Stand-ins for an app that writes dumps."""

import json
import shutil

import numpy as np

import litemirror as lm


def record(*arguments, **keywords):
    """``record_golden``, with guesses left to the tests that are about them."""
    return lm.record_golden(*arguments, **{"accept_guesses": True, **keywords})


def verify(golden, model=None, **dumps):
    """The report for an app that dumps the golden bytes, but for these files (None: no dump)."""
    folder = shutil.copytree(golden, golden.with_name("dump"), dirs_exist_ok=True)
    for name, data in dumps.items():
        (folder / f"{name}.bin").unlink()
        if data is not None:
            (folder / f"{name}.bin").write_bytes(data.tobytes())
    return lm.verify_golden(golden, folder, model=model)


def causes(report):
    return report.side, [finding.cause for finding in report.findings]


def recorded(golden, case=0, side="outputs"):
    """Copies of one case's arrays."""
    entries = json.loads((golden / "manifest.json").read_bytes())["cases"][case][side]
    return [np.fromfile(golden / e["file"], e["data_type"]).reshape(e["shape"]) for e in entries]


def named(outputs, case=0):
    """Outputs as the keywords of ``verify``."""
    return {f"case{case}_output{at}": array for at, array in enumerate(outputs)}
