"""Profiles from timer samples, judged by exact counts and by the speed of the rebuilt program."""
import os
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..corpus import ROOT, run
from ..job import Bench, Result, Table, job
from ..pgo import references, truth
from ..pgo.program import HELD_OUT, Program, overlap, programs, speed_ups

TURNS_PER_RUN = 15
# Two runs of one build differ by this much.
NOISE = 0.02


def line(name: str, cells: Sequence[str]) -> str:
    title = f"{name} (held out)" if name in HELD_OUT else name
    return f"  {title:<22}" + "".join(f"{cell:>14}" for cell in cells)


@job("timer-overlap", ["small"])
def overlap_with_exact_counts(bench: Bench, _: Path) -> Table:
    rows = {program.name: [overlap(profile, program.exact_profile) for profile in
                           (program.estimate(bench.scratch / "profile"), program.simplest_profile)]
            for program in programs(bench.corpus)}
    ours, simplest = rows["mean"] = [statistics.mean(column) for column in zip(*rows.values())]
    left = (1 - ours) / (1 - simplest)
    return Table([line("overlap with callgrind", ["probedump", "simplest"]),
                  *(line(name, [f"{share:.1%}" for share in row]) for name, row in rows.items())],
                 {f"{left:.2f} of the simplest estimate's error, at most 0.5": left <= 0.5})


@job("timer-service", ["small"])
def a_program_of_several_binaries(bench: Bench, _: Path) -> Table:
    """The tests' program with callbacks, a plug-in, threads, an interpreter and recursion."""
    # It is built in place, since the recordings name its files by their paths.
    folder = bench.corpus.folder / "service"
    if not (folder / "callgrind.out").exists():
        run(ROOT / "tests/cases/service.sh", folder)
    exact = truth.exact_counts(folder / "callgrind.out", {
        name: references.output(bench.corpus["llvm-probes"], "tsv", folder / name)
        for name in truth.SERVICE_BINARIES})

    def score(recording: str, kind: str) -> truth.Score:
        return truth.score(truth.profile_counts(references.output(
            bench.corpus.probedump, f"--samples={folder / recording}", f"--profile={kind}",
            "--profile-format=text", *(folder / name for name in truth.SERVICE_BINARIES))), exact)

    with_stacks = {kind: score("stacks.data", kind) for kind in ("flat", "preinlined")}
    rows = {**with_stacks, "flat, without -g": score("plain.data", "flat")}
    return Table(
        [line("against callgrind", ["overlap", "calls found", "invented"]),
         *(line(name, [f"{share:.1%}" for share in (row.overlap, row.found, row.invented)])
           for name, row in rows.items())],
        {"overlap at least 79%": all(row.overlap >= 0.79 for row in rows.values()),
         "with -g, at least 97% found": all(row.found >= 0.97 for row in with_stacks.values()),
         "at most 1% invented": all(row.invented <= 0.01 for row in rows.values())})


@job("timer-speed-up", ["small"])
def speed_of_rebuilt_programs(bench: Bench, _: Path) -> Table:
    def build(program: Program) -> list[Path]:
        profile = program.estimate(bench.scratch / f"{program.name}.prof")
        return [program.plain, program.optimize(profile, bench.scratch / program.name),
                program.simplest, program.instrumented]

    chosen = programs(bench.corpus)
    # One at a time, so that no compiler runs beside perf.
    recorded = [program for program in chosen if program.recording]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = list(pool.map(build, recorded))
    rows = {program.name: speed_ups(plain, others, bench.runs * TURNS_PER_RUN)
            for program, (plain, *others) in zip(chosen, builds)}
    slowest = min(row[0] for row in rows.values())
    ours, simplest, instrumented = rows["mean"] = [
        statistics.geometric_mean(column) for column in zip(*rows.values())]
    share = (ours - 1) / (instrumented - 1)
    return Table([line("speed-up over -O2", ["probedump", "simplest", "instrumented"]),
                  *(line(name, [f"{ratio:.3f}x" for ratio in row]) for name, row in rows.items())],
                 {f"{share:.0%} of the gain, at least 90%": share >= 0.9,
                  "above the simplest estimate": ours > simplest,
                  "none slower": slowest >= 1 - NOISE})


@job("timer-million", ["small"])
def a_million_samples(bench: Bench, _: Path) -> Result:
    """The whole run, reading included."""
    program = Program(bench.corpus, "script")
    recording = bench.corpus.make("script-long.data", lambda output: references.output(
        "perf", "record", "-q", "-N", "-g", "-e", "cpu-clock:u", "-F", "20000", "-o", output,
        "sh", "-c", 'for seed in $(seq 24); do timeout 2.2 "$0" 99999 $seed; done; true',
        program.probed))
    return Result(bench.ours(f"--samples={recording}", "--profile", program.probed), max_seconds=1)
