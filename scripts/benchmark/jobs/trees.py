"""Directories of many binaries."""
import shutil
from pathlib import Path

from ..corpus import add_stats
from ..job import Bench, Result, job

# Each file has the stats of a program of this many source files, about as many as Lua has.
MODULES = 30


def tree_of(bench: Bench, binary: Path, count: int) -> Path:
    """Copies, since links would count as one file. Each folder has a text file among them."""
    def build(tree: Path) -> None:
        with_stats = tree.with_name("with-stats")
        add_stats(binary, with_stats, MODULES)
        for number in range(count):
            folder = tree / f"package{number // 200}" / f"part{number // 20}"
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(with_stats, folder / f"program{number}")
            (folder / "README").write_text("Not a binary.\n")

    return bench.corpus.make(f"{binary.name}-tree-{count}", build)


@job("stats-tree", ["small"])
def stats_of_tree(bench: Bench, binary: Path) -> Result:
    """A file may cost 1 KiB of memory, for its row, beyond what a tree of 200 takes."""
    tree = tree_of(bench, binary, 2000)
    few = bench.ours("--stats", tree_of(bench, binary, 200))
    return Result(bench.ours("--stats", tree),
                  bench.peer("readelf", "-S", *sorted(tree.rglob("program*"))), "readelf -S",
                  speedup=1, max_mib=few.mib + 1800 / 1024)
