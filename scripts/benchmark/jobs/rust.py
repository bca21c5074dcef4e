"""A cargo project of three crates, rebuilt with the profile of its previous version."""
import os
import re
import shutil
import subprocess
from pathlib import Path

from ..corpus import run
from ..job import Bench, JobError, Table, job
from ..pgo import references
from ..pgo.program import TIMED, WORKLOADS, cpu_seconds

TURNS_PER_RUN = 15
TRAINING = ["400", "1"]
COMMON = ["-Cforce-frame-pointers", "-Csymbol-mangling-version=v0"]
KINDS = {"lines": [*COMMON, "-Zdebug-info-for-profiling"],
         "probes": [*COMMON, "-Cno-prepopulate-passes", "-Cpasses=pseudo-probe default<O3>",
                    "-Zinline-mir=no"]}
# Parts of the names of the hottest functions that stay out of line. One that is inlined into all
# its callers rightly has no entries left.
HOT = ["10Arithmetic.*8evaluate", "6Column.*8evaluate", "6totalsRe", "6totalsx", "6answer"]


def build(project: Path, name: str, *flags: str) -> Path:
    """Each build has a folder of its own. Debian's cargo comes before one of rustup's."""
    subprocess.run(["cargo", "build", "--quiet", "--release", "--offline", "--target-dir", name],
                   check=True, cwd=project,
                   env={**os.environ, "PATH": "/usr/bin:" + os.environ["PATH"],
                        "RUSTC_BOOTSTRAP": "1", "CARGO_PROFILE_RELEASE_DEBUG": "true",
                        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags)})
    return project / name / "release/query"


def sample(bench: Bench, project: Path, kind: str) -> Path:
    program = build(project, kind, *KINDS[kind])
    recording, profile = project / f"{kind}.data", project / f"{kind}.prof"
    references.output("perf", "record", "-q", "-N", "-g", "-e", "cpu-clock:u", "-F", "20000",
                      "-o", recording, program, *TRAINING)
    run(bench.corpus.probedump, "-q", f"--samples={recording}", "--profile", program, "-o", profile)
    return profile


def rebuild(project: Path, name: str, kind: str, profile: Path) -> Path:
    """-Csave-temps keeps each codegen unit's bitcode, and leaves the code as it is."""
    return build(project, name, *KINDS[kind], f"-Zprofile-sample-use={profile}", "-Csave-temps")


def instrument(project: Path) -> Path:
    raw, counts = project / "raw", project / "counts"
    references.output(build(project, "counting", f"-Cprofile-generate={raw}"), *TRAINING)
    run("llvm-profdata-22", "merge", raw, "-o", counts)
    return build(project, "instrumented", f"-Cprofile-use={counts}")


def hot_with_counts(program: Path) -> int:
    """How many of the hottest functions rustc gave an entry count."""
    names: list[str] = []
    for unit in program.parent.glob("deps/*.rcgu.bc"):
        ir = references.output("llvm-dis-22", unit, "-o", "-")
        counts = set(re.findall(r'^(!\d+) = !\{!"function_entry_count", i64 [1-9]', ir, re.M))
        names += [name for name, node in re.findall(r"^define .*?@(\w+).* !prof (!\d+)", ir, re.M)
                  if node in counts]
    return sum(any(re.search(part, name) for name in names) for part in HOT)


@job("rust-speed-up", ["small"])
def speed_after_a_version_bump(bench: Bench, _: Path) -> Table:
    project = Path(shutil.copytree(WORKLOADS / "query", bench.scratch / "query"))
    profiles = {kind: sample(bench, project, kind) for kind in KINDS}
    manifest = project / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("1.0.0", "1.0.1"))

    sampled = {"lines, not fixed": rebuild(project, "unfixed", "lines", profiles["lines"])}
    for kind, profile in profiles.items():
        fixed = project / f"{kind}-fixed.prof"
        run(bench.corpus.probedump, "-q", f"--fix-profile={profile}",
            build(project, kind, *KINDS[kind]), "-o", fixed)
        sampled[f"{kind}, fixed"] = rebuild(project, f"{kind}-fixed", kind, fixed)
    builds = {"plain": build(project, "plain"), **sampled, "instrumented": instrument(project)}
    if len({references.output(program, *TIMED) for program in builds.values()}) != 1:
        raise JobError("the builds do not all print the same")

    turns = [[cpu_seconds(program) for program in builds.values()]
             for _turn in range(bench.runs * TURNS_PER_RUN)]
    least = {name: min(turn[i] for turn in turns) for i, name in enumerate(builds)}
    counted = {name: hot_with_counts(program) for name, program in sampled.items()}
    return Table(
        [f"  {'least CPU time':<22}{'speed':>10}  hot functions with entry counts",
         *(f"  {name:<22}{least['plain'] / seconds:>9.3f}x"
           + (f"  {counted[name]} of {len(HOT)}" if name in counted else "")
           for name, seconds in least.items())],
        {"every hot function has an entry count":
         counted["lines, fixed"] == counted["probes, fixed"] == len(HOT),
         "by lines, faster than plain": least["lines, fixed"] < least["plain"]})
