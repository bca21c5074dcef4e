"""Adding probes to BOLT's profile."""
import re
import subprocess
from pathlib import Path

from ..corpus import run
from ..job import Bench, Result, Word, job

PERF2BOLT = "/usr/lib/llvm-22/bin/perf2bolt"
BRANCH = re.compile(r"^ *([0-9a-f]+):\s+j\w+\s+([0-9a-f]+) <", re.M)


@job("fill-probes", ["gmock"])
def fill_probes(bench: Bench, binary: Path) -> Result:
    def take_each_branch(output: Path) -> None:
        """Of every fourth function, once: perf2bolt's pre-aggregated form."""
        listing = subprocess.run(["objdump", "-d", "--no-show-raw-insn", binary], check=True,
                                 capture_output=True, text=True).stdout
        output.write_text("".join(f"B {source} {target} 1 0\n"
                                  for function in listing.split("\n\n")[::4]
                                  for source, target in BRANCH.findall(function)))

    branches, output = bench.corpus.make("gmock.branches", take_each_branch), bench.scratch / "own"
    bolt: list[Word] = [PERF2BOLT, binary, "--pa", "-p", branches, "-o", "/dev/null", "-w"]
    profile = bench.corpus.make("gmock.bolt.yaml", lambda path: run(*bolt, path))
    return Result(bench.ours(f"--bolt-profile={profile}", "--fill-probes", binary),
                  bench.peer(*bolt, output, "--profile-write-pseudo-probes", writes=output),
                  "perf2bolt", speedup=10, memory_divisor=5)
