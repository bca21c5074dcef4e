"""Profiles from timer samples of a program of several binaries, against callgrind's exact counts.

The recordings are real, so the limits leave wide margins. scripts/bench prints the scores.
"""
import sys

import pytest

from support import ROOT, probedump

sys.path.append(str(ROOT / "scripts"))

from benchmark.pgo import truth  # noqa: E402 (after the line above)


@pytest.fixture(scope="module")
def exact(case, llvm_probes):
    folder = case("service")
    return truth.exact_counts(folder / "callgrind.out", {
        name: llvm_probes("tsv", folder / name) for name in truth.SERVICE_BINARIES})


def counts_of(folder, recording, kind):
    return truth.profile_counts(
        probedump(f"--samples={folder / recording}", f"--profile={kind}", "--profile-format=text",
                  *(folder / name for name in truth.SERVICE_BINARIES)).stdout)


def share_of(function, counts, exact):
    blocks = {probe: counts.probes[probe] for probe in exact.probes}
    own = sum(count for probe, count in blocks.items() if probe[0] == truth.guid(function))
    return own / sum(blocks.values())


@pytest.mark.parametrize("recording, kind, least_found", [
    ("plain.data", "flat", 0.5), ("stacks.data", "flat", 0.9), ("stacks.data", "preinlined", 0.9)])
def test_blocks_and_calls_are_those_that_ran(case, exact, recording, kind, least_found):
    counts = counts_of(case("service"), recording, kind)
    score = truth.score(counts, exact)
    assert score.overlap > 0.6
    assert score.found > least_found
    assert score.invented < 0.03
    for function in ["script_run", "store_sort", "store_insert", "plugin_filter"]:
        assert share_of(function, counts, exact) > share_of(function, exact, exact) / 8, function
    for function in map(truth.guid, ["store_sort", "store_insert"]):
        recursive = [call for call, count in exact.calls.items()
                     if count and call[0][0] == call[1] == function]
        assert recursive and all(counts.calls[call] for call in recursive)


def test_the_score_tells_a_wrong_profile(exact):
    wrong = truth.profile_counts("store_walk:9:0\n 1: 5\n 4: 4 script_run:4\n")
    score = truth.score(wrong, exact)
    assert score.overlap < 0.01 and (score.found, score.invented) == (0, 1)
    assert truth.score(exact, exact) == truth.Score(pytest.approx(1), 1, 0)
