"""Fixtures that are built once, then shared by all workers and all builds of the program."""
import fcntl
import functools
import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest

from .program import ROOT, run

CACHE = Path(os.environ.get("PROBEDUMP_TEST_CACHE", ROOT / "build/cases")).resolve()
CASES = ROOT / "tests/cases"
TOOLS = ROOT / "tests/tools"
MISSING_TOOL_STATUS = 77


def built(name, sources, command, env=None):
    """The folder that `command FOLDER` fills. It is built in place: outputs hold its path."""
    key = hashlib.sha256(b"\0".join(path.read_bytes() for path in [CASES / "lib.sh", *sources]))
    folder = CACHE / f"{name}-{key.hexdigest()[:10]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            result = run(*command, folder, env=env, status=(0, MISSING_TOOL_STATUS), timeout=600)
            if result.status:
                pytest.skip(result.stderr.strip())
            (folder / ".done").touch()
    return folder


@functools.cache
def case(name, version=22):
    script = CASES / f"{name}.sh"
    text = script.read_text()
    sources = [script, *(path for path in sorted(CASES.glob("samples/*.*")) if path.name in text)]
    if "build_tracer" in text:
        sources += [TOOLS / "lbrtrace.c", TOOLS / "perf_writer.h"]
    return built(f"{name}-{version}", sources, [script], {"V": str(version)})


def tool(name, source):
    return built(name, [TOOLS / "build", TOOLS / source, *TOOLS.glob("*.h")],
                 [TOOLS / "build", name]) / name


def reference_decoder():
    program = tool("llvm-probes", "llvm_probes.cpp")
    return lambda mode, path, input=None: run(program, mode, path, input=input).stdout


if __name__ == "__main__":
    # For scripts/compare: prints the folder of each NAME-VERSION.
    for wanted in sys.argv[1:]:
        try:
            print(case(*wanted.rsplit("-", 1)))
        except pytest.skip.Exception as reason:
            print(f"{wanted} is left out: {reason}", file=sys.stderr)
