"""perf.data files made record by record, so that a test knows every sample.

    recording = Recording()
    bias = recording.load(program)
    recording.sample(bias + functions(program)["main"].address)
    recording.write(tmp_path / "perf.data")

Each record is a microsecond later than the one before, unless it is given a time. The layout is
that of <linux/perf_event.h> and of perf's Documentation/perf.data-file-format.txt.
"""
import re
import struct
from pathlib import Path
from typing import Iterable, Optional, Sequence

from .program import run

PID = 100
BIAS = 0x555555554000
PAGE = 0x1000

# The type and config of perf_event_attr.
EVENTS = {"cycles": (0, 0), "instructions": (0, 1), "branches": (0, 4),
          "cpu-clock": (1, 0), "task-clock": (1, 1), "page-faults": (1, 2)}
RECORD_COMM, RECORD_FORK, RECORD_SAMPLE, RECORD_MMAP2 = 3, 7, 9, 10
MISC_USER, MISC_COMM_EXEC, MISC_BUILD_ID_SIZE = 2, 1 << 13, 1 << 15
SAMPLE_IP, SAMPLE_TID, SAMPLE_TIME, SAMPLE_CALLCHAIN = 1, 2, 4, 1 << 5
SAMPLE_PERIOD, SAMPLE_BRANCH_STACK, SAMPLE_IDENTIFIER = 1 << 8, 1 << 11, 1 << 16
SAMPLE_ID_ALL, BRANCH_ANY, CONTEXT_USER = 1 << 18, 8, 2**64 - 512
FEATURE_BUILD_ID, FEATURE_EVENT_DESC = 2, 12
HEADER_BYTES, ATTR_BYTES = 104, 112


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text: object) -> bytes:
    data = str(text).encode()
    return data + bytes(8 - len(data) % 8)


def record(kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def build_id(path: Path) -> str:
    """In hexadecimal; empty if the file has none."""
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)
    return found[1] if found else ""


class Recording:
    """What perf record -e EVENTS would write, with -g for `stacks` and -b for `branches`."""

    def __init__(self, events: Sequence[str] = ("cpu-clock:u",), stacks: bool = False,
                 branches: bool = False, period: int = 50000):
        self.events, self.stacks, self.branches, self.period = events, stacks, branches, period
        self.records: list[bytes] = []
        self.build_ids: dict[str, str] = {}
        self.addresses: list[int] = []  # of the samples
        self.now = 0

    def tick(self, time: Optional[int]) -> int:
        self.now += 1000
        return self.now if time is None else time

    def event(self, kind: int, misc: int, body: bytes, pid: int, time: Optional[int]) -> None:
        """A record other than a sample. It ends in a pid, a time and the first event's ID."""
        trailer = struct.pack("<IIQQ", pid, pid, self.tick(time), 1)
        self.records.append(record(kind, MISC_USER | misc, body + trailer))

    def mmap(self, path: object, start: int, size: int, offset: int = 0, pid: int = PID,
             time: Optional[int] = None, inode: int = 1) -> None:
        """A private mapping that can be read and executed."""
        body = struct.pack("<IIQQQIIQQII", pid, pid, start, size, offset, 8, 1, inode, 0, 5, 2)
        self.event(RECORD_MMAP2, 0, body + padded(path), pid, time)

    def load(self, path: Path, bias: int = BIAS, pid: int = PID, time: Optional[int] = None) -> int:
        """Maps an ELF file's code and lists its build ID. Returns what its addresses moved by."""
        headers = run("readelf", "-lW", path).stdout
        bias = 0 if "type is EXEC" in headers else bias
        for fields in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", headers):
            offset, address, size = (int(field, 16) for field in fields)
            slack = address % PAGE
            self.mmap(path, bias + address - slack, -(-(slack + size) // PAGE) * PAGE,
                      offset - slack, pid, time)
        self.build_ids[str(path)] = build_id(path)
        return bias

    def fork(self, child: int, parent: int = PID, time: Optional[int] = None) -> None:
        time = self.tick(time)
        self.event(RECORD_FORK, 0, struct.pack("<IIIIQ", child, parent, child, parent, time), child,
                   time)

    def exec(self, name: str, pid: int = PID, time: Optional[int] = None) -> None:
        self.event(RECORD_COMM, MISC_COMM_EXEC, struct.pack("<II", pid, pid) + padded(name), pid,
                   time)

    def sample(self, address: int, callers: Sequence[int] = (),
               branches: Sequence[tuple[int, int]] = (), count: int = 1, pid: int = PID,
               event: int = 0, period: Optional[int] = None, time: Optional[int] = None) -> None:
        """`count` equal samples of events[event]. `callers` are return addresses, innermost first,
        and `branches` are (from, to), newest first."""
        lists = words(len(callers) + 2, CONTEXT_USER, address, *callers) if self.stacks else b""
        if self.branches:
            lists += words(len(branches)) + b"".join(words(*branch, 0) for branch in branches)
        for _ in range(count):
            fields = struct.pack("<QQIIQQ", event + 1, address, pid, pid, self.tick(time),
                                 period or self.period)
            self.records.append(record(RECORD_SAMPLE, MISC_USER, fields + lists))
            self.addresses.append(address)

    def attr(self, event: str) -> bytes:
        sample_type = (SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_PERIOD
                       | SAMPLE_CALLCHAIN * self.stacks | SAMPLE_BRANCH_STACK * self.branches)
        kind, config = EVENTS[event.split(":")[0]]
        return (struct.pack("<II", kind, ATTR_BYTES)
                + words(config, self.period, sample_type, 0, SAMPLE_ID_ALL, 0, 0, 0,
                        BRANCH_ANY * self.branches)).ljust(ATTR_BYTES, b"\0")

    def features(self) -> Iterable[bytes]:
        """The sections of FEATURE_BUILD_ID and FEATURE_EVENT_DESC."""
        yield b"".join(
            record(0, MISC_USER | MISC_BUILD_ID_SIZE,
                   struct.pack("<i20sI", -1, bytes.fromhex(digits), min(len(digits) // 2, 20))
                   + padded(path))
            for path, digits in self.build_ids.items() if digits)
        yield struct.pack("<II", len(self.events), ATTR_BYTES) + b"".join(
            self.attr(event) + struct.pack("<II", 1, len(padded(event))) + padded(event)
            + words(number + 1) for number, event in enumerate(self.events))

    def __bytes__(self) -> bytes:
        """The header, each event's ID, the events, the records, and the features."""
        ids = words(*range(1, len(self.events) + 1))
        attrs = b"".join(self.attr(event) + words(HEADER_BYTES + 8 * number, 8)
                         for number, event in enumerate(self.events))
        data, features = b"".join(self.records), list(self.features())
        attrs_at = HEADER_BYTES + len(ids)
        data_at = attrs_at + len(attrs)
        table, at = b"", data_at + len(data) + 16 * len(features)
        for feature in features:
            table += words(at, len(feature))
            at += len(feature)
        header = b"PERFILE2" + words(HEADER_BYTES, ATTR_BYTES + 16, attrs_at, len(attrs), data_at,
                                     len(data), 0, 0,
                                     1 << FEATURE_BUILD_ID | 1 << FEATURE_EVENT_DESC, 0, 0, 0)
        return b"".join([header, ids, attrs, data, table, *features])

    def write(self, path: Path) -> Path:
        """Writes the file, and checks that the real perf finds the same samples in it."""
        path.write_bytes(bytes(self))
        printed = run("perf", "script", "-G", "-F", "ip", "-i", path).stdout
        assert sorted(int(word, 16) for word in printed.split()) == sorted(self.addresses)
        return path
