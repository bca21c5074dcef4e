"""What a job is, what it may ask for, and what it returns."""
import os
import shlex
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .corpus import Corpus

Word = str | Path
# A quick command is noisy and cheap, so it is repeated until it has had this long.
ENOUGH_SECONDS = 0.5
MOST_RUNS = 200


class JobError(Exception):
    """A job could not be measured."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mib: float


@dataclass(frozen=True)
class Result:
    """Our cost beside a peer's, and the targets that apply."""
    ours: Cost
    peer: Cost | None = None
    peer_name: str = ""
    speedup: float | None = None  # at least this many times faster than the peer
    memory_divisor: float | None = None  # at most the peer's peak RSS divided by this
    max_seconds: float | None = None
    max_mib: float | None = None


class Bench:
    def __init__(self, corpus: Corpus, scratch: Path, runs: int) -> None:
        self.corpus = corpus
        self.scratch = scratch  # on the corpus's file system, and removed afterwards
        self.runs = runs
        self._peers: dict[tuple[tuple[Word, ...], Path | None], Cost] = {}
        self._meter = scratch / "meter"
        self._report = scratch / "meter.report"
        subprocess.run(["cc", "-O2", Path(__file__).with_name("meter.c"), "-o", self._meter],
                       check=True)

    def metered(self, *command: Word) -> list[Word]:
        """The command line to start by hand; last_cost() then tells what it took."""
        return [self._meter, self._report, *command]

    def last_cost(self) -> Cost:
        seconds, kib = self._report.read_text().split()
        return Cost(float(seconds), int(kib) / 1024)

    def measure(self, *command: Word, stdin: Path | None = None, status: int = 0,
                writes: Path | None = None) -> Cost:
        """The median cost, with stdout discarded. The file `writes` is removed after each run."""
        costs: list[Cost] = []
        while len(costs) < self.runs or (sum(cost.seconds for cost in costs) < ENOUGH_SECONDS
                                         and len(costs) < MOST_RUNS):
            with open(stdin or os.devnull, "rb") as source:
                done = subprocess.run(self.metered(*command), stdin=source,
                                      stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            if done.returncode != status:
                raise JobError(f"{shlex.join(map(str, command))} exited {done.returncode}: "
                               + done.stderr.decode(errors="replace").strip()[-500:])
            costs.append(self.last_cost())
            if writes:
                writes.unlink()
                os.sync()
        return Cost(statistics.median(cost.seconds for cost in costs),
                    statistics.median(cost.mib for cost in costs))

    def ours(self, *arguments: Word, stdin: Path | None = None, status: int = 0,
             writes: Path | None = None) -> Cost:
        return self.measure(self.corpus.probedump, *arguments, stdin=stdin, status=status,
                            writes=writes)

    def peer(self, *command: Word, stdin: Path | None = None, writes: Path | None = None) -> Cost:
        """As measure(), but only once however many jobs ask."""
        if (command, stdin) not in self._peers:
            self._peers[command, stdin] = self.measure(*command, stdin=stdin, writes=writes)
        return self._peers[command, stdin]

    def llvm(self, mode: str, binary: Path) -> Cost:
        return self.peer(self.corpus["llvm-probes"], mode, binary)

    def copy_and_sync(self, binary: Path) -> Cost:
        """The least that writing a changed copy can cost."""
        copy = self.scratch / "copy"
        return self.peer("sh", "-c", 'cp "$0" "$1" && sync "$1"', binary, copy, writes=copy)


JobFunction = Callable[[Bench, Path], Result]


@dataclass(frozen=True)
class Job:
    name: str
    input: str
    function: JobFunction


JOBS: list[Job] = []


def job(name: str, inputs: Sequence[str]) -> Callable[[JobFunction], JobFunction]:
    """Registers the function as the job NAME/INPUT for each of the corpus's `inputs`."""
    def register(function: JobFunction) -> JobFunction:
        JOBS.extend(Job(f"{name}/{input}", input, function) for input in inputs)
        return function
    return register
