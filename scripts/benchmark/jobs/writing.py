"""Editing stats and relocating probes."""
from pathlib import Path

from ..job import Bench, Cost, Result, job
from ..scale import read_sections
from .reading import BIG


def write(bench: Bench, binary: Path, edit: str) -> Cost:
    output = bench.scratch / "edited"
    return bench.ours(edit, binary, "-o", output, writes=output)


def relocate(bench: Bench, binary: Path, rules: str) -> Cost:
    address_map = bench.scratch / "map"
    address_map.write_text(rules)
    return write(bench, binary, f"--relocate={address_map}")


@job("set-stat", ["big", "big-stats"])
def set_stat(bench: Bench, binary: Path) -> Result:
    return Result(write(bench, binary, "--set-stat=TotalProfiledFunc=1"),
                  bench.copy_and_sync(binary), "cp, sync", speedup=1 / 1.3, max_mib=32)


@job("relocate-all", BIG)
def swap_the_halves(bench: Bench, binary: Path) -> Result:
    text = read_sections(binary)[".text"]
    start, middle, end = text.address, text.address + text.size // 2, text.address + text.size
    ours = relocate(bench, binary, f"{start:x}-{middle:x} {middle:x}\n"
                                   f"{middle:x}-{end:x} {start:x}\n")
    llvm = bench.llvm("count", binary)
    budget = Cost(bench.copy_and_sync(binary).seconds + llvm.seconds / 6, llvm.mib)
    absolute = binary.name.endswith(("-pinned", "-chain"))
    return Result(ours, budget, "cp, sync, count/6", speedup=0.5 if absolute else 1,
                  memory_divisor=5)


@job("relocate-1m-rules", ["big"])
def million_rules(bench: Bench, binary: Path) -> Result:
    addresses = bench.corpus.gmock.probe_addresses(binary, 1_000_000)
    rules = "".join(f"{old:x} {new:x}\n" for old, new in zip(addresses, reversed(addresses)))
    return Result(relocate(bench, binary, rules), bench.copy_and_sync(binary), "cp, sync",
                  max_seconds=10)
