"""Runs an earlier commit's build and today's on the test binaries, and reports where their tsv,
json and llvm output, exit status or written files differ. Messages and text output may change.

Exits 0 if at most fields were added, 1 if anything else differs, 2 on trouble.
"""
import argparse
import functools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmark.commit import LAST_RELEASE, build_commit, build_tree
from benchmark.corpus import ROOT, run

from .commands import INPUTS, Command, build_cases, commands
from .differences import Difference, of_output

TIMEOUT_SECONDS = 120
Groups = dict[str, list[Command]]


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: bytes
    written: bytes | None


@dataclass(frozen=True)
class Comparison:
    differences: set[Difference]
    earlier_kinds: set[str]  # of the JSON objects that the earlier build printed
    has_result: bool  # the earlier build gave something to compare


def outcome(program: Path, command: Command, folder: Path) -> Outcome:
    done = subprocess.run([program, *command.arguments], input=command.stdin, cwd=folder,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          timeout=TIMEOUT_SECONDS)
    output = folder / "out"
    written = output.read_bytes() if output.exists() else None
    output.unlink(missing_ok=True)
    return Outcome(done.returncode, done.stdout, written)


@functools.cache
def own_folder(scratch: Path) -> Path:
    """One for each process. Both programs run in it, so that they print the same paths."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for name, text in INPUTS.items():
        (folder / name).write_text(text)
    return folder


def compare(earlier: Path, today: Path, scratch: Path, command: Command) -> Comparison:
    old, new = (outcome(program, command, own_folder(scratch)) for program in (earlier, today))
    found = of_output(command.form, old.stdout, new.stdout, "--summary" in command.arguments)
    if old.status != new.status:
        found.add(Difference(f"exit status {new.status}, not {old.status}"))
    if old.written != new.written:
        found.add(Difference("a file is written" if old.written is None
                             else "no file is written" if new.written is None
                             else "the written file differs"))
    kinds = {kind.decode() for kind in set(re.findall(rb'"kind": ?"([^"]+)"', old.stdout))}
    return Comparison(found, kinds, old.status in (0, 1) and bool(old.stdout or old.written))


def listed(words: list[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(words))
    more = f" and {len(distinct) - most} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + more


def show(title: str, groups: Groups, verbose: bool) -> None:
    print(f"\n{title}: {len(groups) or 'none'}")
    for text, group in sorted(groups.items()):
        print(f"  {text} ({len(group)} runs)")
        print(f"      in {listed([command.case for command in group])}")
        for command in group if verbose else group[:1]:
            print(f"      probedump {shlex.join(command.arguments)}")


def report(results: list[tuple[Command, Comparison]], verbose: bool) -> int:
    known_kinds = {kind for _, result in results for kind in result.earlier_kinds}
    additions: Groups = defaultdict(list)
    changes: Groups = defaultdict(list)
    for command, result in results:
        for found in result.differences:
            if found.is_addition or found.new_kind not in {"", *known_kinds}:
                additions[f"{command.form}: {found.text}"].append(command)
            else:
                changes[f"{command.action}: {found.text}"].append(command)
    show("Additions", additions, verbose)
    show("Differences", changes, verbose)

    differing = {command for group in changes.values() for command in group}
    print(f"\n{len(results)} commands, of which {len(differing)} differ beyond additions")
    idle = ({command.action for command, _ in results}
            - {command.action for command, result in results if result.has_result})
    for action in sorted(idle):
        print(f"scripts/compare: the earlier build never gave a result for {action}",
              file=sys.stderr)
    return 2 if idle else int(bool(changes))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("commit", nargs="?", default=LAST_RELEASE, metavar="COMMIT",
                        help=f"default: {LAST_RELEASE}, the last release")
    parser.add_argument("--all", action="store_true",
                        help="run every action on every file, which takes three times as long")
    parser.add_argument("--only", default="", metavar="TEXT",
                        help="only the command lines that contain TEXT, as in --only=--verify")
    parser.add_argument("--program", type=Path, metavar="FILE",
                        help="compare this program, not a build of the working tree")
    parser.add_argument("-v", "--verbose", action="store_true",
                        help="name every command that differs, not one of each group")
    args = parser.parse_args()
    try:
        run(ROOT / "scripts/deps", "test")
        earlier = build_commit(args.commit)
        today = args.program.resolve() if args.program else build_tree(ROOT)
        chosen = [command for command in commands(build_cases(), args.all)
                  if args.only in " ".join(command.arguments)]
        if not chosen:
            parser.error(f"no command line contains {args.only}")
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(functools.partial(compare, earlier, today, Path(scratch)),
                                    chosen, chunksize=32))
    except (OSError, subprocess.SubprocessError) as error:
        print(f"scripts/compare: {error}", file=sys.stderr)
        return 2
    return report(list(zip(chosen, results)), args.verbose)
