"""Source lines, disassembly, and the steps after the link."""
import os
import subprocess
from pathlib import Path

from ..job import Bench, Result, job

BOLT = "/usr/lib/llvm-22/bin/llvm-bolt"


@job("disassemble", ["gmock"])
def disassemble(bench: Bench, binary: Path) -> Result:
    peer = bench.peer("llvm-profgen-22", f"--binary={binary}", "--show-disassembly-only",
                      "--show-pseudo-probe", "-o", os.devnull)
    return Result(bench.ours("--disassemble", "--format=llvm", binary), peer, "llvm-profgen",
                  speedup=5)


@job("lookup-line", ["gmock"])
def one_source_line(bench: Bench, binary: Path) -> Result:
    rows = subprocess.run([bench.corpus["llvm-probes"], "tsv", binary], check=True, text=True,
                          capture_output=True).stdout.splitlines()
    address = rows[len(rows) // 2].split()[0]
    return Result(bench.ours(f"--probes-for-address={address}", "-l", binary),
                  bench.peer("llvm-symbolizer-22", f"--obj={binary}", address), "llvm-symbolizer",
                  speedup=1)


@job("verify", ["gmock"])
def verify(bench: Bench, binary: Path) -> Result:
    return Result(bench.ours("--verify", binary), max_seconds=1)


@job("probes-from", ["gmock"])
def probes_from(bench: Bench, binary: Path) -> Result:
    def optimise(output: Path) -> None:
        profile, instrumented = output.with_name("profile"), output.with_name("instrumented")
        steps: list[list[str | Path]] = [
            [BOLT, binary, "-instrument", f"--instrumentation-file={profile}", "-o", instrumented],
            [instrumented],
            [BOLT, binary, f"-data={profile}", "--reorder-blocks=ext-tsp", "--split-functions",
             "--reorder-functions=hfsort", "--icf", "--indirect-call-promotion=all",
             "--enable-bat", "--update-debug-sections", "-o", output]]
        for step in steps:
            subprocess.run(step, check=True, capture_output=True)

    optimised, output = bench.corpus.make("gmock-bolt", optimise), bench.scratch / "edited"
    return Result(bench.ours(f"--probes-from={binary}", optimised, "-o", output, writes=output),
                  bench.copy_and_sync(optimised), "cp, sync", max_seconds=1)
