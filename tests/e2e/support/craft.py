"""ELF files made byte by byte, for what no compiler writes."""
import base64
import hashlib
import struct
from collections import namedtuple

BLOCK, INDIRECT_CALL, DIRECT_CALL = range(3)
SENTINEL, HAS_DISCRIMINATOR, DELTA = 0x20, 0x40, 0x80
DELETED = 0x7FFFFFFFFFFFFFFF
LOCAL, GLOBAL, WEAK = range(3)
TEXT = 0x401000

Function = namedtuple("Function", "name address size binding type", defaults=[GLOBAL, 2])
Section = namedtuple("Section", "name data type flags address link info entry_size",
                     defaults=[1, 0, 0, 0, 0, 0])


def as_bytes(text):
    return text if isinstance(text, bytes) else str(text).encode()


def guid(name):
    """A name's GUID. A number stands for itself."""
    if isinstance(name, int):
        return name
    return int.from_bytes(hashlib.md5(as_bytes(name)).digest()[:8], "little")


def uleb(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def sleb(value):
    out = bytearray()
    while not -0x40 <= value < 0x40:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value & 0x7F])


def counted(text):
    return uleb(len(as_bytes(text))) + as_bytes(text)


def stats(*pairs):
    """.llvm_stats from (key, number) pairs. A value in bytes is stored as it is."""
    return b"".join(
        counted(key) + counted(value if type(value) is bytes else base64.b64encode(as_bytes(value)))
        for key, value in pairs)


class Target:
    """The encodings that depend on the file's class and byte order."""

    def __init__(self, bits, order, machine):
        self.bits, self.order, self.machine = bits, order, machine

    def __repr__(self):
        return f"elf{self.bits}-{self.order}"

    def pack(self, layout, *values):
        """struct.pack, with A for a field as wide as an address."""
        layout = layout.replace("A", "Q" if self.bits == 64 else "I")
        return struct.pack(("<" if self.order == "little" else ">") + layout, *values)

    def descriptor(self, name, checksum=1, key=None):
        return self.pack("QQ", guid(name if key is None else key), checksum) + counted(name)

    def probe(self, index, delta=0, address=None, type=BLOCK, discriminator=None, flags=0):
        flags |= type | (DELTA if address is None else 0)
        tail = sleb(delta) if address is None else self.pack("A", address)
        if discriminator is not None:
            flags |= HAS_DISCRIMINATOR
            tail += uleb(discriminator)
        return uleb(index) + bytes([flags]) + tail

    def sentinel(self, name):
        return bytes([0, SENTINEL]) + self.pack("Q", guid(name))

    def record(self, name, probes=(), children=()):
        """`children` are (call site, record) pairs."""
        return (self.pack("Q", guid(name)) + uleb(len(probes)) + uleb(len(children))
                + b"".join(probes) + b"".join(uleb(site) + child for site, child in children))

    def symbol_table(self, functions):
        table, names = [bytes(24 if self.bits == 64 else 16)], bytearray(1)
        for name, address, size, binding, kind in sorted(functions, key=lambda f: f[3] != LOCAL):
            place = self.pack("AA", address, size)
            about = self.pack("BBH", binding << 4 | kind, 0, 1)
            table.append(self.pack("I", len(names))
                         + (about + place if self.bits == 64 else place + about))
            names += as_bytes(name) + b"\0"
        return b"".join(table), bytes(names)

    def elf(self, path, functions=(), probes=None, descriptors=None, stats=None, sections=(),
            text=None):
        """Writes an executable and returns `path`. Its .text, at TEXT, covers `functions`."""
        functions = [Function(*function) for function in functions]
        if text is None:
            text = b"\x90" * (max([TEXT + 16] + [f.address + f.size for f in functions]) - TEXT)
        symtab, strtab = self.symbol_table(functions)
        first_global = 1 + sum(function.binding == LOCAL for function in functions)
        ours = {".pseudo_probe_desc": descriptors, ".pseudo_probe": probes, ".llvm_stats": stats}
        path.write_bytes(self.image([
            Section(".text", text, flags=6, address=TEXT),
            Section(".symtab", symtab, type=2, link=3, info=first_global,
                    entry_size=24 if self.bits == 64 else 16),
            Section(".strtab", strtab, type=3),
            *(Section(name, data) for name, data in ours.items() if data is not None), *sections]))
        return path

    def image(self, sections):
        """The first section is loaded, from file offset 0x1000."""
        names = b"".join(b"\0" + as_bytes(s.name) for s in sections) + b"\0.shstrtab\0"
        sections = [*sections, Section(".shstrtab", names, type=3)]
        entry_size = 64 if self.bits == 64 else 40
        body, table, name_at = bytearray(0x1000), bytearray(entry_size), 1
        for s in sections:
            table += self.pack("IIAAAAIIAA", name_at, s.type, s.flags, s.address, len(body),
                               len(s.data), s.link, s.info, 8 if s.entry_size else 1, s.entry_size)
            name_at += len(as_bytes(s.name)) + 1
            body += s.data + bytes(-len(s.data) % 8)
        size = len(sections[0].data)
        extent = (0x1000, TEXT, TEXT, size, size)
        segment = (self.pack("IIAAAAAA", 1, 5, *extent, 0x1000) if self.bits == 64
                   else self.pack("IAAAAAIA", 1, *extent, 5, 0x1000))
        header_size = 64 if self.bits == 64 else 52
        header = b"\x7fELF" + bytes([self.bits // 32, 1 + (self.order == "big"), 1]) + bytes(9)
        header += self.pack("HHIAAAIHHHHHH", 2, self.machine, 1, TEXT, header_size, len(body), 0,
                            header_size, len(segment), 1, entry_size, len(sections) + 1,
                            len(sections))
        body[:header_size + len(segment)] = header + segment
        return bytes(body + table)


X86_64 = Target(64, "little", 62)
TARGETS = [X86_64, Target(32, "little", 3), Target(64, "big", 22), Target(32, "big", 20)]

descriptor, probe, sentinel = X86_64.descriptor, X86_64.probe, X86_64.sentinel
record, elf = X86_64.record, X86_64.elf
