"""Where probes belong, worked out from the section's bytes and the symbol table alone."""
from collections import Counter, namedtuple
from pathlib import Path

from . import craft
from .binutils import section_bytes, symbols
from .program import probedump

Probe = namedtuple("Probe", "address guid index")
# `key` is the GUID of the symbol that the record is relative to, or None if it is absolute.
Record = namedtuple("Record", "key probes calls")


class Reader:
    def __init__(self, path):
        identity = Path(path).read_bytes()[:6]
        self.address_size = 4 * identity[4]
        self.order = "little" if identity[5] == 1 else "big"
        self.data, self.at = section_bytes(path, ".pseudo_probe"), 0
        self.key, self.address, self.calls = None, 0, []

    def fixed(self, size):
        self.at += size
        return int.from_bytes(self.data[self.at - size:self.at], self.order)

    def leb(self, signed=False):
        value = shift = 0
        while True:
            byte = self.fixed(1)
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value

    def node(self):
        guid, probes, children = self.fixed(8), self.leb(), self.leb()
        for _ in range(probes):
            index, flags = self.leb(), self.fixed(1)
            if flags & craft.DELTA:
                self.address += self.leb(signed=True)
            elif flags & craft.SENTINEL:
                self.key = self.fixed(8)
                continue
            else:
                self.key, self.address = None, self.fixed(self.address_size)
            if flags & craft.HAS_DISCRIMINATOR:
                self.leb()
            if flags & 0x0F:
                self.calls.append(Probe(self.address, guid, index))
            yield Probe(self.address, guid, index)
        for _ in range(children):
            self.leb()
            yield from self.node()


def records(path, relative=()):
    """After an absolute address, deltas go on as a chain, except for the functions `relative`."""
    reader, found = Reader(path), []
    while reader.at < len(reader.data):
        guid = int.from_bytes(reader.data[reader.at:reader.at + 8], reader.order)
        if not found or found[-1].key is not None or guid in map(craft.guid, relative):
            reader.key, reader.address = guid, 0
        reader.calls = []
        probes = list(reader.node())
        found.append(Record(reader.key, probes, reader.calls))
    return found


def by_symbols(path, symbol_file=None, relative=(), mask=-1):
    """The probes of every record that is absolute or has a symbol. Names must be unique."""
    starts = {craft.guid(symbol.name.split("@")[0]): symbol.address & mask
              for symbol in symbols(symbol_file or path)}
    starts[None] = 0
    return Counter(probe._replace(address=starts[record.key] + probe.address)
                   for record in records(path, relative) if record.key in starts
                   for probe in record.probes)


class Placement:
    """What probedump says of a file: its probes by how they are placed, and its warnings."""

    def __init__(self, *arguments):
        result = probedump("--probes", "--format=json", *arguments)
        self.warnings = result.stderr
        self.probes = result.json("probe")

    def having(self, *placements):
        return [probe for probe in self.probes if probe["placement"] in placements]

    def placed(self, *placements):
        return Counter(Probe(int(probe["address"], 16), int(probe["guid"], 16), probe["index"])
                       for probe in self.having(*placements or ["exact"]))

    def lost(self):
        """The names of the functions that have probes with no address."""
        return {probe["function"] for probe in self.having("unresolved", "deleted")}
