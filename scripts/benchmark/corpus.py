"""The benchmark's inputs, each built when first asked for and then kept.

    small          a sample program of a dozen functions
    gmock          a real C++ program: 746 thousand probes
    mid, big       6 and 58 copies of it: 4.5 and 43 million probes
    NAME-shuffled  mid or big with its records in random order
    NAME-chain     mid or big as one chain of deltas, as BOLT writes it
    NAME-pinned    after probedump --pin
    NAME-stats     with the .llvm_stats of 290 modules
"""
import base64
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .scale import Program, counted

ROOT = Path(__file__).resolve().parents[2]
COPIES = {"mid": 6, "big": 58}
PROBE_FLAGS = ["-O2", "-g", "-fpseudo-probe-for-profiling"]
GOOGLETEST = Path("/usr/src/googletest")
GMOCK_SOURCES = ["googlemock/test/gmock-matchers-containers_test.cc",
                 "googlemock/test/gmock-actions_test.cc", "googletest/src/gtest-all.cc",
                 "googlemock/src/gmock-all.cc", "googlemock/src/gmock_main.cc"]
STATS_KEYS = b"""NumStaleProfileFunc TotalProfiledFunc MismatchedFunctionSamples
    TotalFunctionSamples NumMismatchedCallsites NumRecoveredCallsites TotalProfiledCallsites
    MismatchedCallsiteSamples RecoveredCallsiteSamples""".split()


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def build_gmock(output: Path) -> None:
    includes = [f"-I{GOOGLETEST}/{library}{folder}" for library in ("googletest", "googlemock")
                for folder in ("", "/include")]

    def compile(source: str) -> Path:
        target = output.with_name(Path(source).stem + ".o")
        run("clang++-22", "-c", *PROBE_FLAGS, "-ffunction-sections", *includes,
            GOOGLETEST / source, "-o", target)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = sorted(pool.map(compile, GMOCK_SOURCES))
    run("clang++-22", "-fuse-ld=lld", "-pthread", "-Wl,--emit-relocs", *objects, "-o", output)


def add_stats(binary: Path, output: Path,
              modules: int = COPIES["big"] * len(GMOCK_SOURCES)) -> None:
    section = output.with_name("section")
    section.write_bytes(b"".join(
        counted(key) + counted(base64.b64encode(b"%d" % (module * 977)))
        for module in range(modules) for key in STATS_KEYS))
    run("llvm-objcopy-22", f"--add-section=.llvm_stats={section}", binary, output)


class Corpus:
    def __init__(self, folder: Path, probedump: Path) -> None:
        self.folder = folder
        self.probedump = probedump

    def __getitem__(self, name: str) -> Path:
        return self.make(name, functools.partial(self._build, name))

    def make(self, name: str, build: Callable[[Path], object]) -> Path:
        """The input `name`. If it is absent, `build` writes it, at a path in an empty folder."""
        path = self.folder / name
        if not path.exists():
            print(f"building {path}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=self.folder) as work:
                build(Path(work, name))
                Path(work, name).rename(path)
            os.sync()
        return path

    @functools.cached_property
    def gmock(self) -> Program:
        return Program(self["gmock"])

    def _build(self, name: str, output: Path) -> None:
        base, _, variant = name.rpartition("-")
        if name in ("llvm-probes", "lbrtrace"):
            run(ROOT / "tests/tools/build", name, output.parent)
        elif name == "small":
            run("clang-22", *PROBE_FLAGS, ROOT / "tests/cases/samples/app.c", "-o", output)
        elif name == "gmock":
            build_gmock(output)
        elif name in COPIES:
            self.gmock.grow(output, COPIES[name])
        elif base in COPIES and variant in ("shuffled", "chain"):
            self.gmock.grow(output, COPIES[base], shuffle=variant == "shuffled",
                            chain=variant == "chain")
        elif variant == "pinned":
            run(self.probedump, "--pin", "--quiet", self[base], "-o", output)
        elif variant == "stats":
            add_stats(self[base], output)
        else:
            raise KeyError(f"no input is called {name}; add it to {__file__}")
