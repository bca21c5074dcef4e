"""Grows a real probed program to data-centre size.

The result holds copies of the program's code, function symbols and probe records. Each copy's
outlined functions get new names and GUIDs; inlinees are shared, as templates are in a real program.
It is for reading, not for running. The program must be 64-bit, little-endian, from clang 16 on.
"""
import hashlib
import mmap
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
U64 = struct.Struct("<Q")
PAGE = 0x1000
TEXT = 0x401000
SENTINEL, HAS_DISCRIMINATOR, DELTA = 0x20, 0x40, 0x80


def guid(name: bytes) -> int:
    return int.from_bytes(hashlib.md5(name).digest()[:8], "little")


def c_string(table: bytes, at: int) -> bytes:
    return table[at:table.index(b"\0", at)]


def read_leb(data: bytes, at: int, signed: bool = False) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[at]
        value |= (byte & 0x7F) << shift
        shift += 7
        at += 1
        if byte < 0x80:
            return (value - (1 << shift) if signed and byte & 0x40 else value), at


def leb(value: int, signed: bool = False) -> bytes:
    low, high = (-0x40, 0x40) if signed else (0, 0x80)
    out = bytearray()
    while not low <= value < high:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value & 0x7F])


def counted(text: bytes) -> bytes:
    return leb(len(text)) + text


class Section(NamedTuple):
    number: int
    address: int
    offset: int
    size: int


def read_sections(path: Path) -> dict[str, Section]:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image:
        (table,) = U64.unpack_from(image, 0x28)
        count, names_index = struct.unpack_from("<HH", image, 0x3C)
        headers = [SECTION.unpack_from(image, table + i * SECTION.size) for i in range(count)]
        names = image[headers[names_index][4]:sum(headers[names_index][4:6])]
    return {c_string(names, header[0]).decode(): Section(i, *header[3:6])
            for i, header in enumerate(headers)}


@dataclass
class Record:
    """A top-level record, cut where its copies differ."""
    guid: int
    probe_count: int  # without the sentinel
    child_count: int
    sentinel: int | None = None
    head: bytes = b""  # up to the flags of the first probe
    flags: int = 0
    tail: bytes = b""  # after that probe's delta
    offsets: list[int] = field(default_factory=list)  # of every probe, from the function's start

    def encode(self, renamed: dict[int, int], chain: bool, flags: int, location: bytes) -> bytes:
        sentinel = b""
        if self.sentinel is not None and not chain:
            sentinel = bytes([0, SENTINEL]) + U64.pack(renamed.get(self.sentinel, self.sentinel))
        return b"".join((U64.pack(renamed.get(self.guid, self.guid)),
                         leb(self.probe_count + bool(sentinel)), leb(self.child_count), sentinel,
                         self.head, bytes([flags]), location, self.tail))


def read_record(data: bytes, at: int) -> tuple[Record, int]:
    probes, cursor = read_leb(data, at + 8)
    children, cursor = read_leb(data, cursor)
    record = Record(U64.unpack_from(data, at)[0], probes, children)
    if probes and data[cursor:cursor + 2] == bytes([0, SENTINEL]):
        (record.sentinel,) = U64.unpack_from(data, cursor + 2)
        probes = record.probe_count = probes - 1
        cursor += 10
    head, tail, offset = cursor, cursor, 0
    while True:
        for _ in range(probes):
            _, flags_at = read_leb(data, cursor)
            if not data[flags_at] & DELTA:
                raise ValueError("the program has absolute addresses; build it with clang 16 on")
            delta, cursor = read_leb(data, flags_at + 1, signed=True)
            if not record.offsets:
                record.head, record.flags, tail = data[head:flags_at], data[flags_at], cursor
            offset += delta
            record.offsets.append(offset)
            if data[flags_at] & HAS_DISCRIMINATOR:
                _, cursor = read_leb(data, cursor)
        if not children:
            record.tail = data[tail:cursor]
            return record, cursor
        _, cursor = read_leb(data, cursor)
        probes, cursor = read_leb(data, cursor + 8)
        more, cursor = read_leb(data, cursor)
        children += more - 1


def read_records(data: bytes) -> Iterator[Record]:
    at = 0
    while at < len(data):
        record, at = read_record(data, at)
        yield record


def read_descriptors(data: bytes) -> Iterator[tuple[int, tuple[int, bytes]]]:
    at = 0
    while at < len(data):
        key, checksum = struct.unpack_from("<QQ", data, at)
        size, at = read_leb(data, at + 16)
        yield key, (checksum, data[at:at + size])
        at += size


def write_elf(path: Path, machine: int, text: bytes, symtab: bytes, strtab: bytes, descs: bytes,
              probes: bytes) -> None:
    names = b"\0.text\0.pseudo_probe_desc\0.pseudo_probe\0.symtab\0.strtab\0.shstrtab\0"
    sections = [  # name, type, flags, link, info, entry size, bytes
        (b".text", 1, 6, 0, 0, 0, text), (b".pseudo_probe_desc", 1, 0, 0, 0, 0, descs),
        (b".pseudo_probe", 1, 0, 0, 0, 0, probes), (b".symtab", 2, 0, 5, 1, 24, symtab),
        (b".strtab", 3, 0, 0, 0, 0, strtab), (b".shstrtab", 3, 0, 0, 0, 0, names)]
    with open(path, "wb") as out:
        out.seek(PAGE)
        table = bytes(SECTION.size)
        for name, kind, flags, link, info, entry, data in sections:
            table += SECTION.pack(names.index(name + b"\0"), kind, flags, TEXT if flags else 0,
                                  out.tell(), len(data), link, info, 8, entry)
            out.write(data)
            out.write(bytes(-len(data) % 8))
        table_at = out.tell()
        out.write(table)
        out.seek(0)
        out.write(b"\x7fELF\2\1\1" + bytes(9))
        out.write(struct.pack("<HHIQQQIHHHHHH", 2, machine, 1, TEXT, 64, table_at, 0, 64, 56, 1,
                              SECTION.size, 7, 6))
        out.write(struct.pack("<IIQQQQQQ", 1, 5, 0, TEXT - PAGE, TEXT - PAGE, PAGE + len(text),
                              PAGE + len(text), PAGE))


class Program:
    def __init__(self, path: Path) -> None:
        image, sections = path.read_bytes(), read_sections(path)
        contents = {name: image[s.offset:s.offset + s.size] for name, s in sections.items()}
        text = sections[".text"]
        self.machine: int = struct.unpack_from("<H", image, 0x12)[0]
        self.text = contents[".text"] + bytes(-text.size % 64)
        self.functions: list[tuple[bytes, int, int]] = [
            (c_string(contents[".strtab"], name), value - text.address, size)
            for name, info, _, section, value, size in SYMBOL.iter_unpack(contents[".symtab"])
            if info & 0xF == 2 and section == text.number]
        self.starts = {guid(name): offset for name, offset, _ in self.functions}
        self.descriptor_bytes = contents[".pseudo_probe_desc"]
        self.descriptors = dict(read_descriptors(self.descriptor_bytes))
        self.records = list(read_records(contents[".pseudo_probe"]))

    def start(self, record: Record, copy: int) -> int:
        return TEXT + copy * len(self.text) + self.starts[record.sentinel or record.guid]

    def order(self, copies: int, shuffle: bool) -> list[tuple[Record, int]]:
        """Each record and its copy, as they lie in the grown section."""
        order = [(record, copy) for copy in range(copies) for record in self.records]
        if shuffle:
            random.Random(1).shuffle(order)
        return order

    def copies_in(self, grown: Path) -> int:
        return read_sections(grown)[".text"].size // len(self.text)

    def probe_addresses(self, grown: Path, count: int) -> list[int]:
        """Distinct addresses that have probes, scattered over a file that grow() wrote."""
        first = sorted({self.start(record, 0) + offset
                        for record in self.records for offset in record.offsets})
        total = len(first) * self.copies_in(grown)
        return [first[pick % len(first)] + pick // len(first) * len(self.text)
                for pick in random.Random(2).sample(range(total), min(count, total))]

    def grow(self, output: Path, copies: int, shuffle: bool = False, chain: bool = False) -> None:
        names = {guid(name): name for name, _, _ in self.functions}
        names.update((key, name) for key, (_, name) in self.descriptors.items())
        outlined = sorted({record.guid for record in self.records} & self.descriptors.keys())
        symtab, strtab = bytearray(SYMBOL.size), bytearray(1)
        descs, renamed = bytearray(self.descriptor_bytes), []
        for copy in range(copies):
            suffix = b"_c%d" % copy if copy else b""
            renamed.append({key: guid(name + suffix) for key, name in names.items()})
            for name, offset, size in self.functions:
                address = TEXT + copy * len(self.text) + offset
                symtab += SYMBOL.pack(len(strtab), 0x12, 0, 1, address, size)
                strtab += name + suffix + b"\0"
            for key in outlined if copy else ():
                checksum, name = self.descriptors[key]
                descs += struct.pack("<QQ", renamed[copy][key], checksum) + counted(name + suffix)
        probes = b"".join(self._encode(self.order(copies, shuffle), renamed, chain))
        write_elf(output, self.machine, self.text * copies, symtab, strtab, descs, probes)

    def _encode(self, order: list[tuple[Record, int]], renamed: list[dict[int, int]],
                chain: bool) -> Iterator[bytes]:
        previous = None
        for record, copy in order:
            start = self.start(record, copy)
            first, flags = start + record.offsets[0], record.flags
            if not chain:
                location = leb(first - start, signed=True)
            elif previous is None:
                location, flags = U64.pack(first), flags & ~DELTA
            else:
                location = leb(first - previous, signed=True)
            previous = start + record.offsets[-1]
            yield record.encode(renamed[copy], chain, flags, location)
