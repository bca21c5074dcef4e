"""The program as an earlier commit built it."""
import os
import subprocess
import tempfile
from pathlib import Path

from .corpus import ROOT, run

LAST_RELEASE = "e3f7a2c"


def build_commit(commit: str) -> Path:
    """Builds it under build/commits, once, and returns the program."""
    name = subprocess.run(["git", "-C", ROOT, "rev-parse", "--verify", "--end-of-options",
                           f"{commit}^{{commit}}"],
                          check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    folder = ROOT / "build/commits" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            run("git", "-C", ROOT, "archive", "--prefix=tree/", "-o", f"{work}/tar", name)
            run("tar", "-C", work, "-xf", f"{work}/tar")
            Path(work, "tree").rename(folder)
    return build_tree(folder)


def build_tree(folder: Path) -> Path:
    run("make", "-s", "-C", folder, f"-j{os.cpu_count()}", "build/probedump")
    return folder / "build/probedump"
