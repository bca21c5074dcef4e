"""What a job is, what it may ask for, and what it returns."""
import math
import os
import shlex
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .corpus import Corpus

Word = str | Path
# A quick command is noisy and cheap, so it is repeated until it has had this long.
ENOUGH_SECONDS = 0.5
MAX_RUNS = 200
# A job may take this many times as long as with an earlier commit.
TOLERATED_SLOWDOWN = 1.05


class JobError(Exception):
    """A job could not be measured."""


class EarlierBuildError(JobError):
    """The earlier commit cannot do the job."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mib: float
    earlier: "Cost | None" = None  # the same work, done by the earlier commit's build

    @property
    def is_slower(self) -> bool:
        return bool(self.earlier and self.seconds > self.earlier.seconds * TOLERATED_SLOWDOWN)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(cost.seconds for cost in costs),
                statistics.median(cost.mib for cost in costs))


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


@dataclass(frozen=True)
class Table:
    """What a job found that is no cost of probedump's own, and whether each target is met."""
    lines: list[str]
    targets: dict[str, bool]


class Bench:
    def __init__(self, corpus: Corpus, scratch: Path, runs: int, earlier: Path | None = None,
                 with_peers: bool = True) -> None:
        self.corpus = corpus
        self.scratch = scratch  # on the corpus's file system, and removed afterwards
        self.runs = runs
        self.earlier = earlier  # an earlier commit's program
        self.with_peers = with_peers
        self._peers: dict[tuple[tuple[Word, ...], Path | None], Cost] = {}
        # Verdicts on indexes are kept here, and not in the user's home.
        os.environ["XDG_CACHE_HOME"] = str(scratch)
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

    def _once(self, command: Sequence[Word], stdin: Path | None, status: int,
              writes: Path | None) -> Cost:
        with open(stdin or os.devnull, "rb") as source:
            done = subprocess.run(self.metered(*command), stdin=source,
                                  stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode != status:
            raise JobError(f"{shlex.join(map(str, command))} exited {done.returncode}: "
                           + done.stderr.decode(errors="replace").strip()[-500:])
        if writes:
            writes.unlink()
            os.sync()
        return self.last_cost()

    def once(self, *command: Word, writes: Path | None = None) -> Cost:
        """The cost of a single run, for what only a first run does."""
        return self._once(command, None, 0, writes)

    def _is_enough(self, costs: Sequence[Cost]) -> bool:
        return len(costs) >= self.runs and (sum(cost.seconds for cost in costs) >= ENOUGH_SECONDS
                                            or len(costs) >= MAX_RUNS)

    def measure(self, *command: Word, stdin: Path | None = None, status: int = 0,
                writes: Path | None = None) -> Cost:
        """The median cost, with stdout discarded. The file `writes` is removed after each run."""
        costs: list[Cost] = []
        while not self._is_enough(costs):
            costs.append(self._once(command, stdin, status, writes))
        return median(costs)

    def in_turns(self, once: Callable[[Path], Cost], least_runs: int) -> Cost:
        """The median of once(PROGRAM) for today's program and, in turns, for the earlier one."""
        def earlier_once(program: Path) -> Cost:
            try:
                return once(program)
            except (JobError, BrokenPipeError) as error:
                raise EarlierBuildError(error) from error

        today: list[Cost] = []
        earlier: list[Cost] = []
        while True:
            # Each goes first in every other round, so that neither gains from the other's run.
            if self.earlier and len(today) % 2:
                earlier.append(earlier_once(self.earlier))
            today.append(once(self.corpus.probedump))
            if self.earlier and len(earlier) < len(today):
                earlier.append(earlier_once(self.earlier))
            cost = replace(median(today), earlier=median(earlier) if earlier else None)
            # A few runs differ by 5% by chance, so a job that looks slower gets four times as many.
            if len(today) == 4 * least_runs or (len(today) == least_runs and not cost.is_slower):
                return cost

    def ours(self, *arguments: Word, stdin: Path | None = None, status: int = 0,
             writes: Path | None = None) -> Cost:
        """As measure(), for probedump."""
        if not self.earlier:
            return self.measure(self.corpus.probedump, *arguments, stdin=stdin, status=status,
                                writes=writes)

        def once(program: Path) -> Cost:
            return self._once([program, *arguments], stdin, status, writes)

        quick_runs = math.ceil(ENOUGH_SECONDS / once(self.corpus.probedump).seconds)
        return self.in_turns(once, max(self.runs, min(quick_runs, MAX_RUNS)))

    def peer(self, *command: Word, stdin: Path | None = None, writes: Path | None = None) -> Cost:
        """As measure(), but only once however many jobs ask."""
        if not self.with_peers:
            return Cost(math.nan, math.nan)
        if (command, stdin) not in self._peers:
            self._peers[command, stdin] = self.measure(*command, stdin=stdin, writes=writes)
        return self._peers[command, stdin]

    def llvm(self, mode: str, binary: Path) -> Cost:
        return self.peer(self.corpus["llvm-probes"], mode, binary)

    def copy_and_sync(self, binary: Path) -> Cost:
        """The least that writing a changed copy can cost."""
        copy = self.scratch / "copy"
        return self.peer("sh", "-c", 'cp "$0" "$1" && sync "$1"', binary, copy, writes=copy)


JobFunction = Callable[[Bench, Path], Result | Table]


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
