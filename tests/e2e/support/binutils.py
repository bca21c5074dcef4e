"""What readelf says about a file."""
import re
from collections import namedtuple
from pathlib import Path

from .program import run

Section = namedtuple("Section", "index name type address offset size flags link info")
SECTION_LINE = re.compile(r"^ *\[ *(\d+)\] (\S+) +(.+?) +([0-9a-f]{8,16}) ([0-9a-f]{6,}) "
                          r"([0-9a-f]{6,}) [0-9a-f]{2,} +([A-Za-z]*) +(\d+) +(\d+) +\d+$", re.M)
SYMBOL_LINE = re.compile(r"^ *\d+: ([0-9a-f]+) +(\w+) (\w+) +(\w+) +\w+ +(\w+) (\S+)", re.M)


class Symbol(namedtuple("Symbol", "name address size type binding section")):
    @property
    def end(self):
        return self.address + self.size

    def holds(self, address):
        return self.address <= address < self.end


def symbols(path):
    """Every defined symbol of .symtab, or of .dynsym if that is all there is."""
    table = run("readelf", "-sW", path).stdout.split("Symbol table '.symtab'")[-1]
    return [Symbol(name, int(value, 16), int(size, 0), kind, binding, section)
            for value, size, kind, binding, section, name in SYMBOL_LINE.findall(table)
            if section != "UND"]


def functions(path):
    """{name: Symbol}. Use symbols() where names repeat."""
    return {symbol.name: symbol for symbol in symbols(path) if symbol.type == "FUNC"}


def sections(path):
    return [Section(int(index), name, kind, int(address, 16), int(offset, 16), int(size, 16),
                    flags, int(link), int(info))
            for index, name, kind, address, offset, size, flags, link, info
            in SECTION_LINE.findall(run("readelf", "-SW", path).stdout) if int(index)]


def section_bytes(path, name):
    """The stored bytes of all sections of that name, joined."""
    image = Path(path).read_bytes()
    return b"".join(image[section.offset:section.offset + section.size]
                    for section in sections(path) if section.name == name)
