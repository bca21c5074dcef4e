"""Times probedump beside its peers, with a warm cache, and says which targets are met.

Exits 0 if all are met, 1 if one is missed, 2 if a job could not run. The first run builds the
inputs, which takes some minutes and 5 GB.
"""
import argparse
import fnmatch
import importlib
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from . import jobs
from .commit import build_commit, build_tree
from .corpus import ROOT, Corpus, run
from .job import JOBS, Bench, Cost, EarlierBuildError, Job, JobError, Result, Table

ROW = "{:<30} {:>9} {:>8}  {:<24} {:>9} {:>8} {:>8} {:>7}  {}"


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e3)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def targets(result: Result) -> Iterator[tuple[str, bool]]:
    ours, peer = result.ours, result.peer
    if peer and result.speedup:
        yield f"{result.speedup:.3g}x", ours.seconds * result.speedup <= peer.seconds
    if peer and result.memory_divisor:
        yield f"RSS {share(1 / result.memory_divisor)}", \
            ours.mib * result.memory_divisor <= peer.mib
    if result.max_seconds:
        yield duration(result.max_seconds), ours.seconds <= result.max_seconds
    if result.max_mib:
        yield f"{result.max_mib:.0f} MiB", ours.mib <= result.max_mib
    if ours.earlier:
        yield (f"{ours.seconds / ours.earlier.seconds - 1:+.1%} on the earlier "
               f"{duration(ours.earlier.seconds)}"), not ours.is_slower


def share(fraction: float) -> str:
    return f"1/{1 / fraction:.3g}" if fraction < 1 else f"{fraction:.3g}"


def verdicts(outcomes: Iterable[tuple[str, bool]]) -> str:
    return ", ".join(f"{target} {'met' if met else 'MISSED'}" for target, met in outcomes)


def row(name: str, result: Result) -> str:
    ours, peer = result.ours, result.peer
    beside = ["", "", "", ""] if not peer else [
        duration(peer.seconds), f"{peer.mib:.1f}", f"{peer.seconds / ours.seconds:.2f}x",
        share(ours.mib / peer.mib)]
    return ROW.format(name, duration(ours.seconds), f"{ours.mib:.1f}", result.peer_name, *beside,
                      verdicts(targets(result)))


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def warm(path: Path) -> Path:
    with open(path, "rb", buffering=0) as file:
        while file.read(1 << 20):
            pass
    return path


def run_jobs(chosen: list[Job], bench: Bench) -> int:
    print(f"{machine()}; median of at least {bench.runs} runs")
    print(ROW.format("job", "time", "RSS MiB", "peer", "time", "RSS MiB", "speed-up", "RSS",
                     "targets"), flush=True)
    status = 0
    costs: dict[str, Cost] = {}
    for job in chosen:
        try:
            result = job.function(bench, warm(bench.corpus[job.input]))
        except EarlierBuildError:
            print(f"{job.name:<30} left out: the earlier commit cannot do it", flush=True)
            continue
        except (JobError, subprocess.CalledProcessError) as error:
            print(f"{job.name:<30} FAILED: {error}", flush=True)
            status = 2
            continue
        if isinstance(result, Table):
            print(f"{job.name:<30} {verdicts(result.targets.items())}", *result.lines, sep="\n",
                  flush=True)
            status = max(status, int(not all(result.targets.values())))
            continue
        if not bench.with_peers:
            result = replace(result, peer=None, peer_name="")
        costs[job.name] = result.ours
        print(row(job.name, result), flush=True)
        status = max(status, int(not all(met for _, met in targets(result))))
    if bench.earlier:
        compared = sum(bool(cost.earlier) for cost in costs.values())
        slower = [name for name, cost in costs.items() if cost.is_slower]
        print(f"{compared} of {len(chosen)} jobs compared; more than 5% slower than the earlier "
              f"commit: {', '.join(slower) or 'none'}")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="JOB-PATTERN",
                        help="a glob for a job, such as 'summary/big*', or for one half: summary")
    parser.add_argument("--corpus", type=Path, default=ROOT / "build/corpus", metavar="DIR",
                        help="where the inputs are kept (default: build/corpus)")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=3, metavar="N",
                        help="runs of each command (default: 3)")
    parser.add_argument("--against", metavar="COMMIT",
                        help="also run that commit's build, in turns with today's; to be over 5%% "
                             "slower is to miss a target")
    parser.add_argument("--no-peers", action="store_true",
                        help="leave out the peers, and the targets that refer to them")
    parser.add_argument("--list", action="store_true", help="only name the jobs")
    args = parser.parse_args()

    for module in pkgutil.iter_modules(jobs.__path__):
        importlib.import_module(f"{jobs.__name__}.{module.name}")
    chosen = [job for job in JOBS if any(fnmatch.filter([job.name, *job.name.split("/")], pattern)
                                         for pattern in args.patterns or ["*"])]
    if not chosen:
        parser.error("no job matches; --list names them")
    if args.list:
        print("\n".join(job.name for job in chosen))
        return 0

    try:
        run(ROOT / "scripts/deps", "bench")
        program = build_tree(ROOT)
        earlier = build_commit(args.against) if args.against else None
    except subprocess.CalledProcessError:
        print("scripts/bench: probedump could not be built; see above", file=sys.stderr)
        return 2
    args.corpus.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(args.corpus.resolve(), program)
    with tempfile.TemporaryDirectory(dir=corpus.folder) as scratch:
        return run_jobs(chosen, Bench(corpus, Path(scratch), args.runs, earlier,
                                      with_peers=not args.no_peers))
