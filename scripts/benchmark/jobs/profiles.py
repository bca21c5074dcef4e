"""Checking, comparing and making profiles."""
import itertools
import random
import struct
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from ..corpus import PROBE_FLAGS, ROOT, run
from ..job import Bench, Result, job
from ..pgo.program import Program

MB = 1_000_000
UNPROCESSED = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--trim-cold-profile=0",
               "--csprof-merge-cold-context=0", "--infer-missing-frames=0",
               "--compress-recursion=0"]


def filling(size: int, pieces: Iterator[str]) -> Callable[[Path], None]:
    def write(output: Path) -> None:
        with output.open("w") as file:
            written = 0
            while written < size:
                written += file.write(next(pieces))
    return write


def function_names(binary: Path) -> list[str]:
    table = subprocess.run(["nm", "--defined-only", binary], check=True, capture_output=True,
                           text=True).stdout
    return sorted(name for _, kind, name in map(str.split, table.splitlines()) if kind in "tTwW")


def sample_profile(binary: Path) -> Iterator[str]:
    """The binary's functions, then others that it no longer has; each with an inlinee."""
    names, chance = function_names(binary), random.Random(1)
    for number in itertools.count():
        copy, index = divmod(number, len(names))
        lines = [f"{names[index]}{copy or ''}:{chance.randrange(10**6)}:{chance.randrange(999)}"]
        lines += [f" {probe}: {chance.randrange(9999)}" for probe in range(1, 20)]
        lines += [f" 20: 7 {chance.choice(names)}:7", f" 21: {chance.choice(names)}:90", "  1: 90",
                  f"  !CFGChecksum: {chance.getrandbits(50)}",
                  f" !CFGChecksum: {chance.getrandbits(50)}\n"]
        yield "\n".join(lines)


@job("check-profile", ["gmock"])
def check_profile(bench: Bench, binary: Path) -> Result:
    profile = bench.corpus.make("gmock.prof", filling(100 * MB, sample_profile(binary)))
    return Result(bench.ours(f"--check-profile={profile}", binary),
                  bench.peer("llvm-profdata-22", "show", "--sample", "--function=main", profile),
                  "llvm-profdata show", speedup=1)


@job("diff", ["big"])
def diff(bench: Bench, binary: Path) -> Result:
    return Result(bench.ours(f"--diff={bench.corpus['big-shuffled']}", binary),
                  bench.llvm("count", binary), "llvm-probes count", speedup=2)


def heap_profile(binary: Path) -> Iterator[str]:
    names, chance = function_names(binary), random.Random(1)

    def frame(indent: int, function: str) -> str:
        return (f"{' ' * indent}- {{ Function: {function}, LineOffset: {chance.randrange(9)}, "
                f"Column: {chance.randrange(40)}, IsInlineFrame: false }}\n")

    yield "---\nHeapProfileRecords:\n"
    for number in itertools.count():
        name = names[number] if number < len(names) else f"{chance.getrandbits(64):#x}"
        callers = [f"{chance.getrandbits(12):#x}" for _ in range(12)]
        yield (f"  - GUID: {name}\n    AllocSites:\n      - Callstack:\n"
               + "".join(frame(10, function) for function in [name, *callers])
               + "        MemInfoBlock:\n          AllocCount: 2\n"
               + f"          TotalSize: {chance.randrange(10**6)}\n"
               + "    CallSites:\n      - Frames:\n" + frame(10, name))


@job("memprof", ["gmock"])
def fill_callees(bench: Bench, binary: Path) -> Result:
    profile = bench.corpus.make("gmock.yaml", filling(100 * MB, heap_profile(binary)))
    output = bench.scratch / "merged"
    peer = bench.peer("llvm-profdata-22", "merge", "--memprof-version=4", profile, "-o", output,
                      writes=output)
    return Result(bench.ours(f"--memprof={profile}", "--fill-callees", binary), peer,
                  "llvm-profdata merge", speedup=1)


def words(bench: Bench) -> Path:
    return bench.corpus.make("words", lambda output: run(
        "clang++-22", *PROBE_FLAGS, "-Wl,-z,now", ROOT / "tests/cases/samples/words.cpp",
        "-o", output))


def trace(bench: Bench, kind: str, size: int) -> Path:
    """One run of a C++ program, repeated. llvm-profgen gains by that: it merges equal samples."""
    def record(output: Path) -> None:
        stacks = ["-g"] if kind == "context" else []
        run(bench.corpus["lbrtrace"], *stacks, "-p", "3", "-o", output, words(bench))

    def repeat(output: Path) -> None:
        text = bench.corpus.make(f"words-{kind}.once", record).read_text()
        filling(size, itertools.repeat(text))(output)

    return bench.corpus.make(f"words-{kind}-{size // MB}", repeat)


def profile_job(kind: str) -> None:
    @job(f"profile-{kind}", ["small"])
    def generate(bench: Bench, _: Path) -> Result:
        samples, output = trace(bench, kind, 250 * MB), bench.scratch / "profile"
        peer = bench.peer("llvm-profgen-22", f"--binary={words(bench)}", "--format=text",
                          f"--perfscript={samples}", *UNPROCESSED, "-o", output, writes=output)
        return Result(bench.ours(f"--samples={samples}", f"--profile={kind}", words(bench)), peer,
                      "llvm-profgen", speedup=5, memory_divisor=1)


profile_job("flat")
profile_job("context")


@job("profile-preinlined", ["small"])
def preinline(bench: Bench, _: Path) -> Result:
    samples, output = trace(bench, "context", 250 * MB), bench.scratch / "profile"
    peer = bench.peer("llvm-profgen-22", f"--binary={words(bench)}", f"--perfscript={samples}",
                      "-o", output, writes=output)
    ours = bench.ours(f"--samples={samples}", "--profile=preinlined", "--profile-format=extbinary",
                      words(bench))
    return Result(ours, peer, "llvm-profgen", speedup=10, memory_divisor=2)


def recording(bench: Bench, size: int) -> Path:
    """The same run as perf.data, with its records repeated."""
    def repeat(output: Path) -> None:
        once = output.with_name("once")
        run(bench.corpus["lbrtrace"], "-p", "3", "-b", once, "-o", "/dev/null", words(bench))
        image = once.read_bytes()
        start, length = struct.unpack_from("<QQ", image, 40)
        repeats = size // length + 1
        with output.open("wb") as file:
            file.write(image[:48] + struct.pack("<Q", length * repeats) + image[56:start])
            file.writelines(itertools.repeat(image[start:], repeats))

    return bench.corpus.make(f"words-{size // MB}.data", repeat)


@job("perf-data", ["small"])
def from_perf_data(bench: Bench, _: Path) -> Result:
    samples, text = recording(bench, 250 * MB), bench.scratch / "text"
    peer = bench.peer("sh", "-c", 'perf script -i "$0" --show-mmap-events -F ip,brstack > "$1" && '
                      'llvm-profgen-22 --binary="$2" --perfscript="$1" -o /dev/null',
                      samples, text, words(bench), writes=text)
    return Result(bench.ours(f"--samples={samples}", "--profile", words(bench)), peer,
                  "perf script, llvm-profgen", speedup=20, max_mib=256)


@job("growth-perf-data", ["small"])
def memory_of_a_longer_recording(bench: Bench, _: Path) -> Result:
    short, long = (bench.ours(f"--samples={recording(bench, size * MB)}", "--profile", words(bench))
                   for size in (250, 2500))
    return Result(long, short, "a tenth of the samples", memory_divisor=0.9)


@job("growth-samples", ["small"])
def memory_of_a_longer_trace(bench: Bench, _: Path) -> Result:
    short, long = (bench.ours(f"--samples={trace(bench, 'context', size * MB)}",
                              "--profile=context", words(bench)) for size in (25, 250))
    return Result(long, short, "a tenth of the trace", memory_divisor=0.9)


@job("four-binaries", ["small"])
def one_profile_of_four_binaries(bench: Bench, _: Path) -> Result:
    """A million timer samples with call stacks, two fifths of the time in the hottest program."""
    hottest, *others = (Program(bench.corpus, name).probed
                        for name in ["script", "json", "xml", "btree"])
    samples = bench.corpus.make("four-binaries.data", lambda output: run(
        "perf", "record", "-q", "-N", "-g", "-e", "cpu-clock:u", "-F", "20000", "-o", output,
        "sh", "-c", 'for program in "$0" "$0" "$@"; do for seed in 1 2 3 4; do '
        'timeout 2.5 "$program" 99999 $seed > /dev/null; done; done; true', hottest, *others))
    return Result(bench.ours(f"--samples={samples}", "--profile", hottest, *others),
                  bench.ours(f"--samples={samples}", "--profile", hottest), "the hottest alone",
                  speedup=1 / 1.5)
