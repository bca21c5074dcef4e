"""One workload's builds, recording and profiles. What does not depend on probedump is kept."""
import collections
import functools
import os
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..corpus import Corpus, run
from ..job import JobError
from . import references

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
# scripts/fit-estimate leaves these out when it fits the constants of the estimate.
HELD_OUT = ["btree", "config", "matching"]
PROBES = ["-g", "-fpseudo-probe-for-profiling"]
# A workload's arguments, ROUNDS and SEED, for a run under perf, with instrumentation, under
# callgrind, and for timing. Timing has a seed of its own, so that it does not repeat the training
# input. It takes many short runs, which cancel more of a busy host's noise than a few long ones.
SAMPLED, COUNTED, TRACED, TIMED = ["500", "1"], ["50", "1"], ["10", "1"], ["12", "2"]


def probe_counts(profile: Path) -> collections.Counter[tuple[str, ...]]:
    """The count of each probe of a text profile, by its function and inlined calls."""
    counts: collections.Counter[tuple[str, ...]] = collections.Counter()
    path: list[str] = []
    for line in profile.read_text().splitlines():
        depth = len(line) - len(line.lstrip())
        words = line.split()
        if depth == 0:
            path = [line.rsplit(":", 2)[0]]
        elif words[0].startswith("!"):
            continue
        elif words[1].isdigit():
            counts[(*path[:depth], words[0])] += int(words[1])
        else:
            path[depth:] = [words[0] + words[1].rsplit(":", 1)[0]]
    return counts


def overlap(profile: Path, exact: Path) -> float:
    """The share of the counts that two profiles have in common, once each sums to 1."""
    ours, theirs = probe_counts(profile), probe_counts(exact)
    our_total, their_total = ours.total(), theirs.total()
    return sum(min(ours[probe] / our_total, theirs[probe] / their_total) for probe in ours)


def cpu_seconds(program: Path) -> float:
    child = subprocess.Popen([program, *TIMED], stdout=subprocess.DEVNULL)
    usage = os.wait4(child.pid, 0)[2]
    return float(usage.ru_utime + usage.ru_stime)


def speed_ups(plain: Path, others: Sequence[Path], turns: int) -> list[float]:
    """For each of `others`, the median ratio of CPU times over runs that take turns."""
    expected = references.output(plain, *TIMED)
    for other in others:
        if references.output(other, *TIMED) != expected:
            raise JobError(f"{other} prints something else than {plain}")
    times = [[cpu_seconds(program) for program in (plain, *others)] for _ in range(turns)]
    return [statistics.median(turn[0] / turn[1 + i] for turn in times) for i in range(len(others))]


class Program:
    def __init__(self, corpus: Corpus, name: str) -> None:
        self.corpus, self.name = corpus, name
        (self.source,) = WORKLOADS.glob(f"{name}.c*")

    def compile(self, output: Path, *flags: str) -> Path:
        """The source is named by a relative path, since names of static functions hash it."""
        subprocess.run(["clang++-22" if self.source.suffix == ".cpp" else "clang-22", "-O2", "-w",
                        "-no-pie", "-fno-pie", "-Wl,--build-id", *flags, self.source.name, "-lm",
                        "-o", output], check=True, cwd=WORKLOADS)
        return output

    def optimize(self, profile: Path, output: Path) -> Path:
        return self.compile(output, *PROBES, f"-fprofile-sample-use={profile}")

    @functools.cached_property
    def plain(self) -> Path:
        return self.corpus.make(f"{self.name}.plain", self.compile)

    @functools.cached_property
    def probed(self) -> Path:
        return self.corpus.make(f"{self.name}.probed", lambda path: self.compile(path, *PROBES))

    @functools.cached_property
    def instrumented(self) -> Path:
        def build(output: Path) -> None:
            raw, counts = output.with_name("raw"), output.with_name("counts")
            references.output(self.compile(output, f"-fprofile-generate={raw}"), *COUNTED)
            run("llvm-profdata-22", "merge", raw, "-o", counts)
            self.compile(output, f"-fprofile-use={counts}")
        return self.corpus.make(f"{self.name}.instrumented", build)

    @functools.cached_property
    def recording(self) -> Path:
        return self.corpus.make(f"{self.name}.data", lambda output: references.output(
            "perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "20000", "-o", output,
            self.probed, *SAMPLED))

    def _symbolize(self, summed: str, output: Path) -> None:
        ranges = output.with_name("ranges")
        ranges.write_text(summed)
        references.output("llvm-profgen-22", f"--binary={self.probed}", "--format=text",
                          f"--unsymbolized-profile={ranges}", "-o", output)

    @functools.cached_property
    def exact_ranges(self) -> Path:
        """Callgrind's counts by address, as an unsymbolized profile."""
        return self.corpus.make(f"{self.name}.exact.ranges", lambda output: output.write_text(
            references.exact_counts(self.probed, TRACED, output.parent)))

    @functools.cached_property
    def exact_profile(self) -> Path:
        return self.corpus.make(f"{self.name}.exact.prof", lambda output: self._symbolize(
            self.exact_ranges.read_text(), output))

    @functools.cached_property
    def simplest_profile(self) -> Path:
        return self.corpus.make(f"{self.name}.simplest.prof", lambda output: self._symbolize(
            references.simplest_estimate(self.probed, self.recording), output))

    @functools.cached_property
    def simplest(self) -> Path:
        return self.corpus.make(f"{self.name}.simplest",
                                functools.partial(self.optimize, self.simplest_profile))

    def estimate(self, output: Path) -> Path:
        run(self.corpus.probedump, "-q", f"--samples={self.recording}", "--profile", "-o", output,
            self.probed)
        return output


def programs(corpus: Corpus) -> list[Program]:
    """All the workloads, with the held-out ones last."""
    names = sorted(path.stem for path in WORKLOADS.glob("*.c*"))
    return [Program(corpus, name) for name in sorted(names, key=HELD_OUT.__contains__)]
