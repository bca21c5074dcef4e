"""Counting, listing and looking up probes, and reading stats."""
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from ..corpus import run
from ..job import Bench, Cost, JobError, Result, Table, Word, job, median

BIG = ["big", "big-shuffled", "big-pinned", "big-chain"]
MID = ["mid", "mid-pinned", "mid-chain"]


def against_llvm(bench: Bench, binary: Path, ours: Cost, speedup: float, memory_divisor: float = 6,
                 mode: str = "count") -> Result:
    """Absolute addresses make a larger section or one long chain: half the speed-up is asked."""
    if binary.name.endswith(("-pinned", "-chain")):
        speedup /= 2
    return Result(ours, bench.llvm(mode, binary), f"llvm-probes {mode}", speedup, memory_divisor)


@job("summary", BIG)
def summary(bench: Bench, binary: Path) -> Result:
    return against_llvm(bench, binary, bench.ours("--summary", binary), speedup=35)


def one_late_address(bench: Bench, binary: Path) -> str:
    gmock = bench.corpus.gmock
    record, copy = gmock.order(gmock.copies_in(binary), binary.name.endswith("-shuffled"))[-1]
    return f"--probes-for-address={gmock.start(record, copy) + record.offsets[-1]:#x}"


def scattered_addresses(bench: Bench, binary: Path) -> list[str]:
    listing = bench.scratch / "addresses"
    addresses = bench.corpus.gmock.probe_addresses(binary, 100_000)
    listing.write_text("".join(f"{address:#x}\n" for address in addresses))
    return [f"--probes-for-address=@{listing}", "--format=tsv"]


def indexed(bench: Bench, binary: Path) -> Path:
    """Made in each run, since it depends on the build that is measured."""
    output = bench.scratch / f"{binary.name}.indexed"
    if not output.exists():
        run(bench.corpus.probedump, "-q", "--add-index", binary, "-o", output)
        # The first use checks the index, and has a job of its own.
        bench.once(bench.corpus.probedump, "--summary", output)
    return output


@job("lookup-1", BIG)
def one_address(bench: Bench, binary: Path) -> Result:
    return against_llvm(bench, binary, bench.ours(one_late_address(bench, binary), binary), 50)


@job("lookup-100k", BIG)
def many_addresses(bench: Bench, binary: Path) -> Result:
    return against_llvm(bench, binary, bench.ours(*scattered_addresses(bench, binary), binary), 20)


@job("index-first", BIG[:2])
def first_address_by_index(bench: Bench, binary: Path) -> Result:
    """A fresh copy, whose index must be checked against all of the file."""
    def once(program: Path) -> Cost:
        copy = bench.scratch / "fresh"
        shutil.copyfile(indexed(bench, binary), copy)
        os.sync()
        return bench.once(program, one_late_address(bench, binary), copy, writes=copy)

    return Result(median([once(bench.corpus.probedump) for _ in range(bench.runs)]),
                  bench.llvm("count", binary), "llvm-probes count", speedup=50, max_mib=32)


@job("index-1", BIG[:2])
def one_address_by_index(bench: Bench, binary: Path) -> Result:
    return Result(bench.ours(one_late_address(bench, binary), indexed(bench, binary)),
                  bench.llvm("count", binary), "llvm-probes count", speedup=2000, max_mib=32)


@job("index-100k", BIG[:2])
def many_addresses_by_index(bench: Bench, binary: Path) -> Result:
    ours = bench.ours(*scattered_addresses(bench, binary), indexed(bench, binary))
    return against_llvm(bench, binary, ours, speedup=40)


@job("index-size", BIG[:2])
def size_of_index(bench: Bench, binary: Path) -> Table:
    listing = subprocess.run(["size", "-A", indexed(bench, binary)], check=True, text=True,
                             capture_output=True).stdout
    sizes = dict(line.split()[:2] for line in listing.splitlines() if line.startswith("."))
    share = int(sizes[".probedump_index"]) / int(sizes[".pseudo_probe"])
    return Table([f"the index is {share:.1%} of the probe section"], {"at most 5%": share <= 0.05})


def round_trip(bench: Bench, addresses: list[int], *command: Word) -> Cost:
    """The median wait for the first line about each address, asked one at a time."""
    waits = []
    with subprocess.Popen(bench.metered(*command), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for address in addresses:
            question, line = b"%#x" % address, b""
            start = time.perf_counter()
            process.stdin.write(question + b"\n")
            process.stdin.flush()
            while not line.startswith(question):
                if not (line := process.stdout.readline()):
                    raise JobError(f"{command[0]} stopped before answering {address:#x}")
            waits.append(time.perf_counter() - start)
        process.communicate()
    return Cost(statistics.median(waits[1:]), bench.last_cost().mib)


@job("lookup-stdin", BIG)
def coprocess(bench: Bench, binary: Path) -> Result:
    addresses = bench.corpus.gmock.probe_addresses(binary, 5000)
    ours = bench.in_turns(lambda program: round_trip(
        bench, addresses, program, "--probes-for-address=-", "--format=tsv", binary), least_runs=1)
    return Result(ours, round_trip(bench, addresses, "cat"), "cat: the pipes alone",
                  max_seconds=100e-6)


@job("list-llvm", MID)
def list_as_llvm(bench: Bench, binary: Path) -> Result:
    ours = bench.ours("--probes", "--format=llvm", binary)
    return against_llvm(bench, binary, ours, speedup=20, memory_divisor=3, mode="print")


@job("list-tsv", ["big", "big-shuffled"])
def list_everything(bench: Bench, binary: Path) -> Result:
    return Result(bench.ours("--probes", "--format=tsv", binary), bench.llvm("count", binary),
                  "llvm-probes count", memory_divisor=6)


def growth(bench: Bench, binary: Path, *arguments: str) -> Result:
    """Linear means within a quarter of mid's cost, scaled by the number of probes."""
    mid, gmock = bench.corpus["mid"], bench.corpus.gmock
    factor = gmock.copies_in(binary) / gmock.copies_in(mid)
    small = bench.ours(*arguments, mid)
    return Result(bench.ours(*arguments, binary), Cost(small.seconds * factor, small.mib * factor),
                  f"{factor:.1f} times mid", speedup=0.8, memory_divisor=0.8)


@job("growth-summary", ["big"])
def summary_growth(bench: Bench, binary: Path) -> Result:
    return growth(bench, binary, "--summary")


@job("growth-list", ["big"])
def list_growth(bench: Bench, binary: Path) -> Result:
    return growth(bench, binary, "--probes", "--format=tsv")


@job("stats", ["small-stats", "big-stats"])
def stats(bench: Bench, binary: Path) -> Result:
    return Result(bench.ours("--stats", binary), bench.peer("readelf", "-S", binary), "readelf -S",
                  speedup=1 / 2, max_mib=16)


@job("start-up", ["small"])
def small_file(bench: Bench, binary: Path) -> Result:
    return Result(bench.ours("--summary", "--probes", binary), bench.llvm("print", binary),
                  "llvm-probes print", max_seconds=5e-3)
