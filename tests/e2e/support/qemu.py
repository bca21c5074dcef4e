"""Recordings of an AArch64 program, from the instructions that it really ran under qemu-user."""
import re
from pathlib import Path
from typing import Iterator

from .binutils import functions
from .perf import Recording
from .program import need, run

WORD = 4
DEPTH = 31


def steps(program: Path) -> Iterator[tuple[int, list[int]]]:
    """Each executed address, with the return addresses that frame pointers would give there."""
    need("qemu-aarch64", "llvm-objdump-22")
    log = program.with_suffix(".log")
    run("qemu-aarch64", "-singlestep", "-d", "exec,nochain", "-D", log, program)
    listing = run("llvm-objdump-22", "-d", "--no-show-raw-insn", program).stdout
    code = {int(address, 16): text for address, text in re.findall(r"^ +(\w+):\s+(.*)", listing,
                                                                   re.M)}
    calls: list[int] = []
    frames: list[int] = []
    for field in re.findall(r"^Trace .*?\[\w+/(\w+)/", log.read_text(), re.M):
        address = int(field, 16)
        yield address, frames[::-1]
        text = code[address]
        if re.match(r"blr?\t", text):
            calls.append(address + WORD)
        elif text.startswith("ret"):
            calls.pop()
        elif re.match(r"(mov|add)\tx29, sp", text) and calls:
            frames.append(calls[-1])
        elif text.startswith("ldp\tx29"):
            frames.pop()


def record_time(program: Path, output: Path) -> Path:
    """One timer sample, with its call stack, for each instruction."""
    recording = Recording(stacks=True)
    recording.load(program)
    for address, callers in steps(program):
        recording.sample(address, callers)
    return recording.write(output)


def record_branches(program: Path, output: Path) -> Path:
    """Branch records with call stacks, in which each taken branch occurs once."""
    recording = Recording(["branches:u"], stacks=True, branches=True)
    recording.load(program)
    branches: list[tuple[int, int]] = []
    previous = functions(program)["_start"].address - WORD
    for address, callers in steps(program):
        if address != previous + WORD:
            branches.insert(0, (previous, address))
        if len(branches) == DEPTH:
            recording.sample(address, callers, branches)
            branches = []
        previous = address
    recording.sample(previous, (), branches)
    return recording.write(output)
