"""Seeded links of a small project, and chains of the tools that run after a link.

The linker's output is the truth. What has become of its probes at the end of a chain is worked out
from the section's bytes, readelf and objdump alone.
"""
import functools
import os
import random
import re
import shutil
from collections import Counter

from . import craft
from .binutils import sections, symbols
from .oracle import records
from .program import run
from .random_links import LINKERS

HEADER = """#ifdef __cplusplus
extern "C" {
#endif
extern volatile int g;
int left(int), right(int), hook(int), shapes(int), foreign(int), entry(int);
#define OUT_OF_LINE __attribute__((noinline))
#ifdef __cplusplus
}
inline OUT_OF_LINE int shared(int x) { if (x & 8) g += x; return x + g; }
#endif
"""
SOURCES = {
    "left.c": """volatile int g;
        static inline int step(int x) { if (x & 1) g += x; return g; }
        LOCAL OUT_OF_LINE int leaf(int x) { for (int i = 0; i < x % 4; i++) step(i); return g; }
        int left(int x) { return leaf(x) + leaf(x + g); }
        int unused(int x) { for (; x > 9; x /= 3) if (x & 2) g = left(x) * right(g); return x; }
        __attribute__((weak)) int hook(int x)
        { for (; x; x--) if (x & 2) g = left(x); return 0; }""",
    "right.c": """LOCAL OUT_OF_LINE int one(int x) { if (x > 5) g ^= x; return g + 7; }
        LOCAL OUT_OF_LINE int two(int x) { if (x > 5) g ^= x; return g + 7; }
        int (*volatile pointer)(int) = two;
        __attribute__((visibility("hidden"))) OUT_OF_LINE int inner(int x) { return one(x) * g; }
        OUT_OF_LINE int hook(int x) { return x + g; }
        int right(int x) { return x & 2 ? inner(x) + 1 : pointer(x) + hook(x); }""",
    "shapes.cpp": """CLASSES
        int shapes(int x) { return x > 3 ? shared(x) + 2 : area(x); }""",
    "main.cpp": """int entry(int x) { return shared(x) + shapes(x) + (x % 3 ? left(x) : right(x)); }
        int main() { for (int i = 0; i < 50; i++) g += entry(i) + FOREIGN; }"""}
CLASSES = ["static inline int area(int x) { return x * g; }", """struct Box { int n; Box(int); };
    OUT_OF_LINE Box::Box(int x) : n(x) { if (x & 1) n += g; }
    static inline int area(int x) { return Box(x).n; }"""]
INSTRUCTION = re.compile(r"^ *(\w+):\t(\S+) *([0-9a-f]+(?= <))?", re.M)


@functools.lru_cache
def stored_sections(path, _):
    return {section.name for section in sections(path) if section.type != "NOBITS"}


def has_section(path, name):
    return name in stored_sections(path, path.stat().st_mtime_ns)


def starts_of(path):
    """{GUID: address} of the functions in .symtab."""
    return {craft.guid(os.fsencode(symbol.name)): symbol.address
            for symbol in (symbols(path) if has_symtab(path) else []) if symbol.type == "FUNC"}


def has_symtab(path):
    return has_section(path, ".symtab")


class Layout:
    """The functions and instructions of a file, under the names that the linker gave them."""

    def __init__(self, path, original_names=None):
        self.owners, self.targets, self.mnemonics = {}, {}, {}
        names = original_names or {}
        found = [symbol for symbol in symbols(path) if symbol.type == "FUNC"]
        at = {}
        for symbol in found:
            at.setdefault(symbol.address, set()).add(names.get(symbol.name, symbol.name))
        for symbol in found:
            whole = re.sub(r"\.cold(\.\d+)?$", "", symbol.name)
            start = next((other.address for other in found if other.name == whole), symbol.address)
            self.owners.update(dict.fromkeys(range(symbol.address, symbol.end), at[start]))
        self.named = set().union(*at.values())
        listing = run("objdump", "-d", "--no-show-raw-insn", path).stdout
        for address, mnemonic, target in INSTRUCTION.findall(listing):
            self.mnemonics[int(address, 16)] = mnemonic
            is_call = mnemonic.startswith(("call", "jmp")) and target
            callees = at.get(int(target, 16), ()) if is_call else ()
            bases = (re.sub(r"\.icf\.\d+$", "", name) for name in callees)
            self.targets[int(address, 16)] = {names.get(base, base) for base in bases}


class Link:
    """A program or a library as the linker wrote it. `path` is None if the linker failed."""

    def __init__(self, folder, seed):
        rng = random.Random(f"link {seed}")
        folder.mkdir()
        version, linker = rng.choice([16, 19, 22, 22]), rng.choice([*LINKERS, "lld"])
        lto = rng.choice([[], ["-flto=thin"], ["-flto"]]) if linker == "lld" else []
        kind = rng.choice([["-fPIC", "-shared"], ["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]])
        optional = ["-Wl,--gc-sections", "-Wl,--build-id", "-fvisibility=hidden",
                    *["-Wl,--icf=all"] * (linker != "bfd")]
        flags = [*lto, *kind, *(flag for flag in optional if rng.random() < 0.45),
                 rng.choice(["-g", "-g", "-g", "-gline-tables-only", "-g0"]),
                 f"-DLOCAL={rng.choice(['static', 'static', ''])}"]
        # With these, gold hits an internal error.
        if rng.random() < 0.7 and not (linker == "gold" and len({*flags} & {*optional[::3]})):
            flags.append("-Wl,--emit-relocs")
        (folder / "project.h").write_text(HEADER)
        for name, text in SOURCES.items():
            (folder / name).write_text(text.replace("CLASSES", rng.choice(CLASSES)))
        inputs = list(SOURCES)
        if rng.random() < 0.3:
            run("cc", "-O1", "-fPIC", "-c", "-xc", "-", "-o", folder / "foreign.o",
                input="int foreign(int x) { return x * x + 3; }")
            inputs.append("foreign.o")
        path = LINKERS[linker].replace("22", str(version))
        self.command = [f"clang-{version}", "-O2", "-fpseudo-probe-for-profiling", "-w",
                        "-ffunction-sections", "-fno-exceptions", "-include", "project.h",
                        f"-DFOREIGN={'foreign(i)' if 'foreign.o' in inputs else 0}",
                        f"--ld-path={path}", "-Wl,-u,main", *flags, *inputs, "-o", "linked"]
        self.has_relocations = "-Wl,--emit-relocs" in flags
        self.is_library = "-shared" in flags
        failed = run(*self.command, cwd=folder, status=None).status
        self.path = None if failed else folder / "linked"
        if self.path:
            self.layout = Layout(self.path)
            self.probes = self.live_probes(self.path, self.path)
            self.calls = {probe[1:] for record in records(self.path) for probe in record.calls}

    @staticmethod
    def live_probes(path, symbol_file):
        """The weak `hook`, which was overridden, is the one with more than one probe."""
        starts = {None: 0, **starts_of(symbol_file)}
        return Counter(probe._replace(address=starts[record.key] + probe.address)
                       for record in records(path) if record.key in starts
                       and (record.key != craft.guid("hook") or len(record.probes) == 1
                            and record.probes[0].guid == record.key)
                       for probe in record.probes if probe.address != craft.DELETED)


GNU_STRIP = ["-s", "-g", "-x", "--strip-unneeded", "--strip-unneeded -R .comment -R .note"]
LLVM_STRIP = ["-s", "-g", "-x", "--strip-unneeded", "--strip-all-gnu",
              "--keep-section=.pseudo_probe --keep-section=.pseudo_probe_desc"]
OBJCOPY = ["-x", "--localize-hidden", "--compress-debug-sections", "-R .comment", "-g"]
BOLT = ["--reorder-blocks=reverse", "--reorder-functions=random", "--icf",
        "--split-functions --split-strategy=all", "--lite=0", "--use-gnu-stack"]


class Chain:
    """A copy of a link, and the tools that have changed it. A tool that fails changes nothing."""

    def __init__(self, link, folder, seed):
        self.link, self.rng, self.steps = link, random.Random(f"chain {seed}"), []
        folder.mkdir()
        self.path = shutil.copy(link.path, folder / "file")
        self.debug_file = None
        self.original_names = {}
        self.layout = None  # of BOLT's output

    def apply(self, *command):
        """The command reads `file` and writes `next`, which must be an ELF file."""
        words = " ".join(map(str, command)).split()
        if any(run(*each, cwd=self.path.parent, status=None).status
               for each in (words, ["objdump", "-f", "next"])):
            return False
        self.path.with_name("next").replace(self.path)
        self.steps.append(" ".join(words))
        return True

    def split_debug_file(self):
        tool = self.rng.choice(["objcopy", "llvm-objcopy-22"])
        name = f"debug{len(self.steps)}"
        failed = run(tool, "--only-keep-debug", "file", name, cwd=self.path.parent,
                     status=None).status
        if not failed and self.apply("llvm-objcopy-22", "-R .gnu_debuglink",
                                     f"--add-gnu-debuglink={name} file next"):
            self.debug_file = self.path.with_name(name)

    def strip(self):
        if not self.debug_file and self.rng.random() < 0.5:
            self.split_debug_file()
        tool, modes = self.rng.choice([("strip", GNU_STRIP), ("llvm-strip-22", LLVM_STRIP),
                                       ("eu-strip", ["", "-g"])])
        self.apply(tool, self.rng.choice(modes), "file -o next")

    def objcopy(self):
        tool = self.rng.choice(["objcopy", "llvm-objcopy-22"])
        names = sorted({symbol.name for symbol in symbols(self.path)
                        if symbol.type == "FUNC" and symbol.size and ".cold" not in symbol.name})
        action = self.rng.random()
        if action < 0.4 or not names or not has_symtab(self.path):
            self.apply(tool, self.rng.choice(OBJCOPY), "file next")
        elif action < 0.45 and not self.original_names:
            if self.apply(tool, "--prefix-symbols=p_ file next"):
                self.original_names = {f"p_{name}": name for name in self.link.layout.named}
        elif action < 0.6:
            self.apply(tool, "-N", self.rng.choice(names), "file next")
        else:
            old, new = self.rng.choice(names), f"renamed{len(self.steps)}"
            if self.apply(tool, f"--redefine-sym={old}={new} file next"):
                self.original_names[new] = self.original_names.get(old, old)

    def patchelf(self):
        change = self.rng.choice(["--set-rpath /opt/" + "long/" * 20, "--add-needed libm.so.6"])
        self.apply("patchelf", change, "--output next file")

    def bolt(self):
        has_note = self.rng.random() < 0.9
        options = [option for option in BOLT if self.rng.random() < 0.5]
        version = self.rng.choice([16, 19, 22, 22])
        if not self.layout and self.apply(
                f"timeout 20 /usr/lib/llvm-{version}/bin/llvm-bolt file -o next --no-threads",
                "--update-debug-sections", *["--enable-bat"] * has_note, *options):
            self.layout = Layout(self.path, self.original_names)
            self.debug_file = None

    def runs(self):
        """Whether the tools have left a file that can still be loaded."""
        preloading = ["env", f"LD_PRELOAD={self.path}", "true"]
        command = preloading if self.link.is_library else [self.path]
        try:
            result = run(*command, status=None)
        except OSError:
            return False
        return not result.status and not result.stderr

    def stored_probes(self, path, debug_file=None):
        """The probes that have an address in `path`, with the help of a debug file if given."""
        files = [path, *filter(None, [debug_file])]
        holder = next((file for file in files if has_section(file, ".pseudo_probe")), None)
        symbol_file = next((file for file in reversed(files) if has_symtab(file)), path)
        return Link.live_probes(holder, symbol_file) if holder else Counter()

    def faults(self, stored):
        """The live probes that are not in their place in `stored`, and those that are in none."""
        truth = self.link.probes
        if not self.layout:
            return list(truth - stored), list(stored - truth)
        before, after = self.link.layout, self.layout

        def is_moved_to(old, new):
            """It is on an instruction of its own function, which calls what it called before."""
            owners, callees = before.owners[old.address], before.targets[old.address]
            found = after.owners.get(new.address)
            # BOLT can keep a function's old code and yet shorten its symbol.
            if not found and new.address == old.address and not self.link.has_relocations:
                return after.mnemonics.get(new.address) == before.mnemonics[old.address]
            return (new.address in after.targets
                    and (owners & found if found else not owners & after.named)
                    and (old[1:] not in self.link.calls or not callees & after.named
                         or callees & after.targets[new.address]))

        pairs = [(old, new) for old in truth for new in stored
                 if old[1:] == new[1:] and is_moved_to(old, new)]
        return (list(set(truth) - {old for old, _ in pairs}),
                list(set(stored) - {new for _, new in pairs}))

    def can_be_traced(self):
        """Whether BOLT's note and a symbol for each function are left, if BOLT ran at all."""
        if not self.layout:
            return True
        files = [self.path, *filter(None, [self.debug_file])]
        names = {self.original_names.get(symbol.name, symbol.name)
                 for file in files if has_symtab(file) for symbol in symbols(file)}
        return (any(has_section(file, ".note.bolt_bat") for file in files)
                and all(self.link.layout.owners[probe.address] & names
                        for probe in self.link.probes))
