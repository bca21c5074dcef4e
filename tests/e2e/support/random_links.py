"""Seeded links of objects whose function names collide, and where their probes truly are.

Each object is first linked alone, where its names are unique, which gives each function's probes.
A label of no type or size, which placement ignores, then follows each function through the link.
"""
import random
from collections import Counter, namedtuple

from .binutils import sections, symbols
from .oracle import Probe, by_symbols
from .program import run

LLD = "/usr/lib/llvm-22/bin/ld.lld"
LINKERS = {"bfd": "/usr/bin/ld.bfd", "gold": "/usr/bin/ld.gold", "lld": LLD,
           "mold": "/usr/bin/ld.mold"}
VERSIONS = [14, 16, 19, 22]
SLOTS = 6
STATICS = ["step", "work"]
HOOKS = ["hook", "setup"]
# Few and alike, so that one function's probes often fit another's code.
STATEMENTS = ["g = 1;", "g += x;", "if (x > 1) g = x;", "if (x & 2) note(1);", "note(x);",
              "for (int i = 0; i < x; i++) g ^= i;", "x = twice(x);", "x = thrice(x);",
              "if (g) return 7;"]
PRELUDE = """extern volatile int g; void note(int);
static inline int twice(int x) { g = x; return 2 * x; }
static inline int thrice(int x) { g = x; return 3 * x; }
"""
MAIN = "volatile int g; void note(int x) { g = x; } int main(void) { return 0; }\n"

Module = namedtuple("Module", "path entry probes")


def function(rng, head):
    heat = ", cold" if rng.random() < 0.25 else ""
    body = " ".join(rng.choices(STATEMENTS, k=rng.choice([0, 1, 1, 2, 2, 3, 5])))
    return f"__attribute__((noinline{heat})) {head}(int x) {{ {body} return x + g; }}\n"


def source(rng, slot):
    """Only the first slots define a hook strongly, each another, so that any of them link."""
    heads = {name: f"static int {name}" for name in STATICS if rng.random() < 0.7}
    for owner, name in enumerate(HOOKS):
        kinds = ["", "", None] if owner == slot else ["__attribute__((weak))", None, "static"]
        kind = rng.choice(kinds)
        if kind is not None:
            heads[name] = f"{kind} int {name}"
    calls = " + ".join([*(f"{name}(x)" for name in heads), "1"])
    return (PRELUDE + "".join(function(rng, head) for head in heads.values())
            + f"int entry{slot}(int x) {{ return {calls}; }}\n")


class Pool:
    """Objects are compiled once and shared by many links: `variants` for each slot and clang."""

    def __init__(self, folder, variants):
        self.folder, self.variants, self.modules = folder, variants, {}
        run("cc", "-c", "-xc", "-", "-o", folder / "main.o", input=MAIN)

    def module(self, slot, version, variant):
        key = f"{slot}_{version}_{variant}"
        if key not in self.modules:
            self.modules[key] = self.compile(random.Random(key), key, slot, version)
        return self.modules[key]

    def caller_of(self, entry):
        """An object without probes that keeps `entry` from being collected."""
        path = self.folder / f"{entry}.o"
        if not path.exists():
            run("cc", "-c", "-xc", "-", "-o", path, input=f"""int {entry}(int);
                __attribute__((constructor)) static void call(void) {{ {entry}(0); }}""")
        return path

    def compile(self, rng, key, slot, version):
        path, alone = self.folder / f"{key}.o", self.folder / f"{key}.alone"
        flags = [rng.choice(["-O1", "-O2", "-O2", "-Os"]), rng.choice(["-g", "-g0"]),
                 rng.choice(["-ffunction-sections", "-fno-function-sections"])]
        run(f"clang-{version}", *flags, "-fpseudo-probe-for-profiling", "-fno-pie",
            "-c", "-xc", "-",
            "-fno-unique-internal-linkage-names", "-o", path, input=source(rng, slot))
        run(LLD, path, self.folder / "main.o", "-e", "main", "-o", alone)
        probes = by_symbols(alone)
        linked = {symbol.name: symbol for symbol in symbols(alone) if symbol.type == "FUNC"}
        names = {str(section.index): section.name for section in sections(path)}
        offsets, labels = {}, []
        for symbol in (symbol for symbol in symbols(path) if symbol.type == "FUNC"):
            label, home = f"label_{key}_{symbol.name}", linked[symbol.name]
            offsets[label] = [probe._replace(address=probe.address - home.address)
                              for probe in probes.elements() if home.holds(probe.address)]
            labels.append(f"--add-symbol={label}={names[symbol.section]}:{symbol.address}")
        assert sum(map(len, offsets.values())) == probes.total()
        run("llvm-objcopy-22", *labels, path)
        return Module(path, f"entry{slot}", offsets)


def link(pool, seed):
    """(program, the probes of the code that is in it, how it was made); None if a linker fails."""
    rng = random.Random(seed)
    versions = rng.sample(VERSIONS, rng.choice([1, 1, 2, 4]))
    modules = [pool.module(slot, rng.choice(versions), rng.randrange(pool.variants))
               for slot in rng.sample(range(SLOTS), rng.randint(2, SLOTS))]
    inputs = [module.path for module in modules]
    program = pool.folder / "program"
    commands = []
    if rng.random() < 0.4:
        first = rng.randrange(len(inputs) - 1)
        part = slice(first, rng.randint(first + 2, len(inputs)))
        commands.append([LINKERS[rng.choice(["bfd", "bfd", "lld", "mold"])], "-r", *inputs[part],
                         "-o", pool.folder / "partial.o"])
        inputs[part] = [pool.folder / "partial.o"]
    linker = rng.choice(list(LINKERS))
    command = ["clang-22", "-no-pie", f"--ld-path={LINKERS[linker]}", *inputs,
               pool.folder / "main.o", "-o", program]
    if rng.random() < 0.4:
        kept = rng.sample(modules, rng.randint(1, len(modules)))
        command += ["-Wl,--gc-sections", *(pool.caller_of(module.entry) for module in kept)]
    commands.append(command)
    if any(run(*command, status=None).status for command in commands):
        return None
    offsets = {label: probes for module in modules for label, probes in module.probes.items()}
    truth = Counter(Probe(symbol.address + probe.address, probe.guid, probe.index)
                    for symbol in symbols(program) if symbol.section != "ABS"
                    for probe in offsets.get(symbol.name, ()))
    return program, truth, "\n".join(" ".join(map(str, command)) for command in commands)
