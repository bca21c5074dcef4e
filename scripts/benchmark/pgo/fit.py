"""Fits the constants in src/pgo/estimate/model.c, and shows what each term of the model is worth.

Each workload of the benchmark is recorded once with perf and counted once with callgrind. A model's
score on a program is the overlap of its block probes' counts with callgrind's: 100% is the same
distribution. The fit starts from plain first guesses, and scales one constant at a time for as long
as the score clearly rises.

A term is judged by cross-validation. The programs are dealt into folds, and each fold is scored by
a model that was fitted to the others. The same is done with the term switched off and the other
constants fitted again. The difference is the term's gain. A term with no gain needs another
reason to stay, which model.h must give.
"""
import argparse
import collections
import math
import os
import re
import statistics
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ..corpus import ROOT, Corpus, run
from . import references
from .program import HELD_OUT, Program, programs

Model = Mapping[str, float]

# Where the search starts; model.h explains the constants. The costs start with no effect.
FIRST_GUESS: Model = {
    "load_cost": 1, "far_entry_cost": 1, "misprediction_weight": 1,
    "overcount_weight": 0.25, "undercount_weight": 2, "prior_samples": 1, "edge_prior": 0.05,
    "direct_call_weight": 5, "indirect_call_weight": 5,
}
# Each term that the model could do without, and the values that switch it off.
TERMS: Mapping[str, Model] = {
    "loads cost more": {"load_cost": 1},
    "calls and jump tables cost more": {"far_entry_cost": 1},
    "less trust after a conditional branch": {"misprediction_weight": 1},
    "a prior on each edge": {"edge_prior": 0},
    "entries equal direct calls": {"direct_call_weight": 0},
    "entries equal indirect calls": {"indirect_call_weight": 0},
}

# Programs that are left out together. The last fold is the benchmark's held-out programs.
FOLD_SIZE = 4
# The search scales a constant by each of these in turn, or by its inverse.
STEPS = [2.0, 2.0, 2.0 ** 0.5]
# A smaller gain in overlap is taken for noise.
MIN_GAIN = 0.0001


def members_of_model() -> list[str]:
    """The names of the constants, in the order in which the scorer reads them."""
    return re.findall(r"^\tdouble (\w+);", (ROOT / "src/pgo/estimate/model.h").read_text(), re.M)


def exact_counts(program: Program) -> dict[int, int]:
    """How often the instruction at each address ran."""
    base = references.code_base(program.probed)
    ranges = re.findall(r"^(\w+)-(\w+):(\d+)$", program.exact_ranges.read_text(), re.M)
    return {base + offset: int(count) for first, last, count in ranges
            for offset in range(int(first, 16), int(last, 16) + 1)}


def block_probes(program: Program) -> list[list[int]]:
    """For each block probe in each inlined context, the addresses of its copies."""
    copies = collections.defaultdict(list)
    listing = references.output(program.corpus.probedump, "--probes", "--format=tsv",
                                program.probed)
    for row in listing.splitlines():
        address, guid, index, kind, _, context = row.split("\t")[:6]
        if kind == "Block":
            copies[guid, index, context].append(int(address, 16))
    return list(copies.values())


class Scorer:
    """A process that holds one program's samples and scores models on them; see scorer.c."""

    def __init__(self, executable: Path, program: Program) -> None:
        self.name = program.name
        self.members = members_of_model()
        self.scores: dict[tuple[float, ...], float | None] = {}
        self.process = subprocess.Popen(
            [executable, "-q", "--jobs=1", f"--samples={program.recording}", "--profile",
             program.probed], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        counts, probes = exact_counts(program), block_probes(program)
        self.send(len(probes), *(sum(counts.get(at, 0) for at in copies) for copies in probes))
        self.send(sum(map(len, probes)),
                  *(f"{probe} {at}" for probe, copies in enumerate(probes) for at in copies))

    def send(self, *numbers: object) -> None:
        print(*numbers, file=self.process.stdin, flush=True)

    def start(self, model: Model) -> tuple[float, ...]:
        """Lets the process work on a new model without waiting for it. Call `score` next."""
        constants = tuple(model[name] for name in self.members)
        if constants not in self.scores:
            self.scores[constants] = None
            self.send(*constants)
        return constants

    def score(self, model: Model) -> float:
        constants = self.start(model)
        if (score := self.scores[constants]) is None:
            assert self.process.stdout
            score = self.scores[constants] = float(self.process.stdout.readline())
        return score


def scores_of(model: Model, scorers: Sequence[Scorer]) -> list[float]:
    for scorer in scorers:
        scorer.start(model)
    return [scorer.score(model) for scorer in scorers]


def gains_of(model: Model, other: Model, scorers: Sequence[Scorer]) -> list[float]:
    """For each program, how much better `model` scores than `other`."""
    return [ours - theirs
            for ours, theirs in zip(scores_of(model, scorers), scores_of(other, scorers))]


def standard_error(values: Sequence[float]) -> float:
    return statistics.stdev(values) / math.sqrt(len(values))


def is_better(model: Model, other: Model, scorers: Sequence[Scorer]) -> bool:
    """Whether the gain is above its standard error, so that no one program can account for it."""
    gains = gains_of(model, other, scorers)
    return statistics.mean(gains) > max(standard_error(gains), MIN_GAIN)


def fit(model: Model, scorers: Sequence[Scorer], steps: Sequence[float],
        fixed: Collection[str] = ()) -> Model:
    """Coordinate ascent from `model`, with one pass over the constants for each step."""
    for step in steps:
        for name in [name for name in model if name not in fixed]:
            for factor in (step, 1 / step):
                while is_better(trial := {**model, name: model[name] * factor}, model, scorers):
                    model = trial
    return model


def cross_validate(scorers: Sequence[Scorer]) -> tuple[list[float], dict[str, list[float]]]:
    """Each program's score by a model that was fitted without it, and each term's gains."""
    scores = []
    gains: dict[str, list[float]] = collections.defaultdict(list)
    for first in range(0, len(scorers), FOLD_SIZE):
        held_out = scorers[first:first + FOLD_SIZE]
        training = [scorer for scorer in scorers if scorer not in held_out]
        model = fit(FIRST_GUESS, training, STEPS)
        scores += scores_of(model, held_out)
        for term, switched_off in TERMS.items():
            without = fit({**model, **switched_off}, training, STEPS[-1:], fixed=switched_off)
            gains[term] += gains_of(model, without, held_out)
    return scores, gains


def print_validation(scorers: Sequence[Scorer]) -> None:
    scores, gains = cross_validate(scorers)
    print("Overlap with callgrind, of each program when it is left out of the fit:")
    for scorer, score in zip(scorers, scores):
        print(f"  {scorer.name:<40}{score:>8.1%}")
    print(f"  {'mean':<40}{statistics.mean(scores):>8.1%}")
    print("\nPoints of overlap that each term gains on those programs:")
    print(f"  {'':<40}{'mean':>8}{'std. error':>12}{'better':>8}{'worse':>7}")
    for term, values in gains.items():
        error = standard_error(values)
        print(f"  {term:<40}{100 * statistics.mean(values):>+8.2f}{100 * error:>12.2f}"
              f"{sum(gain > MIN_GAIN for gain in values):>8}"
              f"{sum(gain < -MIN_GAIN for gain in values):>7}")


def print_constants(scorers: Sequence[Scorer]) -> None:
    model = fit(FIRST_GUESS, [scorer for scorer in scorers if scorer.name not in HELD_OUT], STEPS)
    print(f"\nThe constants for model.c, fitted without {', '.join(HELD_OUT)}:")
    for name in members_of_model():
        print(f"\t.{name} = {model[name]:.3g},")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/fit-estimate", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, default=ROOT / "build/corpus", metavar="DIR",
                        help="where the recordings are kept, as for scripts/bench")
    folder = parser.parse_args().corpus.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    build = Path(os.environ.get("BUILD", "build"))
    run("make", "-s", "-C", ROOT, f"-j{os.cpu_count()}", build / "probedump",
        build / "estimate-scorer")
    corpus = Corpus(folder, ROOT / build / "probedump")
    scorers = [Scorer(ROOT / build / "estimate-scorer", program) for program in programs(corpus)]
    print_validation(scorers)
    print_constants(scorers)
    return 0
