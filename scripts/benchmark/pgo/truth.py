"""Scores the profile of a program of several binaries against callgrind's exact counts.

LLVM's decoder says which probes lie at each address that callgrind counted, so the reference owes
nothing to probedump. The benchmark and the end-to-end tests both use this file.
"""
import collections
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

Probe = tuple[int, int]  # the function's GUID, and the probe's index
Call = tuple[Probe, int]  # and the callee's GUID

# What tests/cases/service.sh builds.
SERVICE_BINARIES = ["service", "libscript.so", "libstore.so", "plugin.so"]


@dataclass
class Counts:
    """Summed over all the contexts and the inlined copies of each function."""
    probes: collections.Counter[Probe] = field(default_factory=collections.Counter)
    calls: collections.Counter[Call] = field(default_factory=collections.Counter)


@dataclass(frozen=True)
class Score:
    overlap: float  # of the blocks' shares with their exact shares; 1 is the same distribution
    found: float  # the share of the real calls whose target the profile names
    invented: float  # the share of the profile's calls that name a target which the call never had


def guid(name: str) -> int:
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def callgrind_events(log: Path) -> Iterator[tuple[str, int, str | None, int]]:
    """The file's name, the address, the callee (None for an execution) and the count of each line.

    Callgrind must have run with --dump-instr=yes --dump-line=no, and without compression.
    """
    binary = callee = ""
    calls = None
    for line in log.read_text().splitlines():
        key, _, value = line.partition("=")
        if key == "ob":
            binary = Path(value).name
        elif key == "cfn":
            callee = value
        elif key == "calls":
            calls = int(value.split()[0])
        elif line.startswith("0x"):
            address, cost = (int(word, 0) for word in line.split())
            if calls is None:
                yield binary, address, None, cost
            else:
                yield binary, address, callee, calls
            calls = None


def exact_counts(log: Path, listings: Mapping[str, str]) -> Counts:
    """The counts of the block probes, and of the calls between functions that have probes.

    `listings` has the output of `llvm-probes tsv` for each file name. Blocks that never ran, and
    calls that the compiler inlined, are listed with a count of 0.
    """
    exact = Counts()
    blocks: dict[tuple[str, int], list[Probe]] = collections.defaultdict(list)
    calls: dict[tuple[str, int], list[Probe]] = collections.defaultdict(list)
    for binary, listing in listings.items():
        for row in listing.splitlines():
            address, function, index, kind, _, context = row.split("\t")[:6]
            callee = int(function, 16)
            (blocks if kind == "Block" else calls)[binary, int(address, 16)].append(
                (callee, int(index)))
            for frame in reversed(context.split(",") if context else []):
                caller, site = frame.split(":")
                exact.calls[(int(caller, 16), int(site)), callee] = 0
                callee = int(caller, 16)
    exact.probes.update({probe: 0 for probes in blocks.values() for probe in probes})
    probed = {function for function, _ in exact.probes}
    for binary, place, name, count in callgrind_events(log):
        if name is None:
            for probe in blocks[binary, place]:
                exact.probes[probe] += count
        else:
            for probe in calls[binary, place]:
                exact.calls[probe, guid(name)] += count if guid(name) in probed else 0
    return exact


def profile_counts(profile: str) -> Counts:
    """Sums a flat or nested text profile. An inlined call counts as often as its callee's entry."""
    counts = Counts()
    path: list[tuple[Probe | None, int]] = []  # the call site and the function at each depth
    for line in profile.splitlines():
        depth = len(line) - len(line.lstrip())
        place, *words = line.split()
        if depth == 0:
            path = [(None, guid(line.rsplit(":", 2)[0]))]
            continue
        if place.startswith("!"):
            continue
        del path[depth:]
        site, function = path[-1]
        probe = function, int(place.rstrip(":").partition(".")[0])
        if not words[0].isdigit():
            path.append((probe, guid(words[0].rpartition(":")[0])))
            continue
        counts.probes[probe] += int(words[0])
        if site and probe[1] == 1:
            counts.calls[site, function] += int(words[0])
        for name, _, count in (word.rpartition(":") for word in words[1:]):
            counts.calls[probe, guid(name)] += int(count)
    return counts


def score(profile: Counts, exact: Counts) -> Score:
    our_blocks = sum(profile.probes[probe] for probe in exact.probes)
    all_blocks = exact.probes.total()
    common = sum(min(profile.probes[probe] / our_blocks, count / all_blocks)
                 for probe, count in exact.probes.items())
    found = sum(count for call, count in exact.calls.items() if profile.calls[call])
    invented = sum(count for call, count in profile.calls.items() if call not in exact.calls)
    return Score(common, found / exact.calls.total(), invented / max(profile.calls.total(), 1))
