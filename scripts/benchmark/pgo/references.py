"""Counts to compare the estimate with, as llvm-profgen's unsymbolized profiles.

Both are for an x86-64 program that is not position-independent.
"""
import collections
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

Call = tuple[int, int]  # from, to
COUNTS_PER_SAMPLE = 100


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def code_base(program: Path) -> int:
    """The address from which an unsymbolized profile counts: the first page of the code."""
    segment = re.search(r"LOAD +\S+ (\S+).* R E ", output("readelf", "-lW", program))
    assert segment
    return int(segment[1], 16) & ~0xFFF


class Code:
    """A program's machine blocks and calls, as llvm-objdump shows them."""

    def __init__(self, program: Path) -> None:
        self.base = code_base(program)
        self.calls: dict[int, int] = {}  # the target of each, or 0 if it is indirect
        self.functions: set[int] = set()
        addresses, starts, has_ended = [], set(), False
        listing = output("llvm-objdump-22", "-d", "--no-show-raw-insn", "-j", ".text", program)
        for line in listing.splitlines():
            if line.endswith(">:"):
                self.functions.add(int(line.split()[0], 16))
            elif found := re.match(r" *([0-9a-f]+):\s+(\S+)\s*(?:0x([0-9a-f]+) <)?", line):
                address, mnemonic, target = int(found[1], 16), found[2], int(found[3] or "0", 16)
                addresses.append(address)
                if has_ended or address in self.functions:
                    starts.add(address)
                has_ended = mnemonic.startswith(("j", "ret", "ud2", "int3"))
                if mnemonic.startswith("j"):
                    starts.add(target)
                elif mnemonic.startswith("call"):
                    self.calls[address] = target
        self.blocks: list[list[int]] = []
        for address in addresses:
            if address in starts:
                self.blocks.append([])
            self.blocks[-1].append(address)

    def ranges(self, counts: Mapping[int, int]) -> Iterator[str]:
        """Runs of instructions with one count. They also end at calls, as branch records do."""
        for block in self.blocks:
            first = 0
            for at, address in enumerate(block):
                if address == block[-1] or address in self.calls \
                        or counts.get(block[at + 1]) != counts.get(address):
                    if count := counts.get(address):
                        yield f"{block[first] - self.base:x}-{address - self.base:x}:{count}"
                    first = at + 1

    def summed(self, counts: Mapping[int, int], calls: Iterable[tuple[Call, int]]) -> str:
        """The text of an unsymbolized profile with these counts of instructions and calls."""
        ranges = list(self.ranges(counts))
        branches = [f"{source - self.base:x}->{target - self.base:x}:{count}"
                    for (source, target), count in calls if count and target in self.functions]
        return "\n".join([str(len(ranges)), *ranges, str(len(branches)), *branches, ""])


def simplest_estimate(program: Path, recording: Path) -> str:
    """A block's count is its samples for each instruction; a call has the count of its block."""
    code = Code(program)
    addresses = output("perf", "script", "-G", "-F", "ip", "-i", recording).split()
    hits = collections.Counter(int(address, 16) for address in addresses)
    counts: dict[int, int] = {}
    for block in code.blocks:
        count = round(COUNTS_PER_SAMPLE * sum(hits[address] for address in block) / len(block))
        counts.update(dict.fromkeys(block, count))
    return code.summed(counts, ((call, counts[call[0]]) for call in code.calls.items()))


def exact_counts(program: Path, arguments: Iterable[str], scratch: Path) -> str:
    """How often each instruction ran and each call was made, by callgrind."""
    stripped, log = scratch / "stripped", scratch / "callgrind.out"
    # Valgrind 3.19 gives up on clang's DWARF 5.
    output("llvm-objcopy-22", "--strip-debug", program, stripped)
    output("valgrind", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--skip-plt=no",
           "--compress-pos=no", "--compress-strings=no", f"--callgrind-out-file={log}", stripped,
           *arguments)
    counts: collections.Counter[int] = collections.Counter()
    calls: collections.Counter[Call] = collections.Counter()
    is_own = False
    lines = iter(log.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            is_own = line.endswith(str(stripped))
        elif is_own and line.startswith("calls="):
            count, target = line.removeprefix("calls=").split()
            calls[int(next(lines).split()[0], 16), int(target, 16)] += int(count)
        elif is_own and line.startswith("0x"):
            address, count = line.split()
            counts[int(address, 16)] += int(count)
    return Code(program).summed(counts, calls.items())
