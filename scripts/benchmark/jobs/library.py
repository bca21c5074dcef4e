"""Look-ups through the library."""
from pathlib import Path

from ..corpus import ROOT, run
from ..job import Bench, Result, job


def million_lookups(mode: str, speedup: float, memory_divisor: float) -> None:
    @job(f"library-{mode}", ["big"])
    def look_up(bench: Bench, binary: Path) -> Result:
        run("make", "-s", "-C", ROOT, "build/library-client")
        listing = bench.scratch / "million"
        addresses = bench.corpus.gmock.probe_addresses(binary, 1_000_000)
        listing.write_text("".join(f"{address:#x}\n" for address in addresses))
        return Result(bench.measure(ROOT / "build/library-client", mode, binary, stdin=listing),
                      bench.peer(bench.corpus["llvm-probes"], "tally", binary, stdin=listing),
                      "llvm-probes tally", speedup, memory_divisor)


million_lookups("batch", speedup=3, memory_divisor=10)
million_lookups("singly", speedup=3, memory_divisor=3)
