"""The command lines to compare, on the files of tests/cases. All are valid for the last release."""
import hashlib
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark.corpus import ROOT

# Cases are built with clang 22, and these with the versions that encode differently.
OLDER = {
    14: "builds cross_targets dwarf gc_sections icf objects same_name_statics weak_override",
    16: "aliases bolt_pipeline builds comdat containers gc_sections icf mixed_encodings objects "
        "same_name_order same_size_statics split_cold stats weak_same_size weak_twice",
    19: "bb_sections bolt_pipeline builds coroutine cross_targets split_cold stats"}
NOT_WITH_22 = ["bb_sections", "split_cold"]  # it refuses probes in split functions
# Placement is compared on every file. Unless all is asked for, the rest only on these cases.
VARIED = """bolt_pipeline-22 builds-14 builds-22 containers-22 debug_files-22 discriminators-22
    dwarf-22 foreign-22 gc_sections-22 objects-22 postlink-22 split_cold-19 stats-16
    stats-22""".split()

ON_EVERY_FILE = """
--summary --format=tsv
--probes --format=json
--probes --format=llvm
--probes-for-address=0-ffffffffffff --format=tsv
--verify --format=json
--pin -o out --format=json
"""
ON_VARIED_FILES = """
--summary --format=json
--stats --format=tsv
--stats --per-module --format=json
--descriptors -C --format=tsv
--descriptors --format=json
--probes -l --format=tsv
--probes -l -C --function=main --format=json
--tree --format=json
--probes-for-address=main,main+9,1 --nearest --format=json
--probes-for-address=main,0-ffffff --format=llvm
--probes-for-address=10000-ffffff --load-address=0x10000 --format=tsv
--discriminators --format=tsv
--disassemble --format=llvm
--disassemble --function=main --format=json
--fail-if=stale-samples>5% --fail-if=NumStaleProfileFunc>=1 --format=json
--set-stat=Key=7 --add-stat=TotalProfiledFunc=2 --remove-stat=NumStaleProfileFunc -o out
--merge-stats --drop-deleted -o out --format=json
--relocate=map -o out --format=json
--relocate=map --unmapped=delete --dry-run --format=json
--repair -o out --format=json
--remove-probes -o out
"""
# Written beside each command's output.
INPUTS = {
    "map": "1000-1200 1100\n1200-1280 deleted\n201000-202000 201010,301000\n401000-401180 401008\n",
    "stats": "Key=3\nTotalProfiledFunc=9\n",
    "addresses": "main\nwork+0x10\n0-ffffff\n"}


@dataclass(frozen=True)
class Command:
    action: str  # the command line without its files, which names the command in the report
    case: str
    arguments: tuple[str, ...]
    stdin: bytes = b""

    @property
    def form(self) -> str:
        for word in self.arguments:
            if word.startswith("--format="):
                return word.removeprefix("--format=")
        writes_data = any(word.startswith(("--profile", "--fill")) for word in self.arguments)
        return "bytes" if writes_data else "text"


def build_cases() -> dict[str, Path]:
    """The folder of each NAME-VERSION, from the cache that the tests use."""
    names = [f"{script.stem}-22" for script in sorted(ROOT.glob("tests/cases/*.sh"))
             if script.stem not in ["lib", *NOT_WITH_22]]
    names += [f"{name}-{version}" for version, older in OLDER.items() for name in older.split()]
    folders = subprocess.run(["/usr/bin/python3", "-m", "support.cache", *names], check=True,
                             cwd=ROOT / "tests/e2e", stdout=subprocess.PIPE, text=True).stdout
    return {Path(line).name.rpartition("-")[0]: Path(line) for line in folders.splitlines()}


def binaries(folder: Path) -> Iterator[Path]:
    seen = set()
    for path in sorted(folder.rglob("*")):
        image = path.read_bytes() if path.is_file() else b""
        digest = hashlib.sha256(image).digest()
        if (image.startswith((b"\x7fELF", b"!<")) or path.suffix == ".o") and digest not in seen:
            seen.add(digest)
            yield path


def on_several_files() -> Iterator[tuple[str, str, str]]:
    """A case, a command line in which {} stands for a file of that case, and those files."""
    for name in ["app", "app-fs", "med", "words", "app-lines", "med-lines", "words-lines"]:
        for trace, kind in [("lbr", "flat"), ("hybrid", "flat"), ("hybrid", "context"),
                            ("hybrid", "folded")]:
            yield "traces-22", f"--samples={{}} --profile={kind} {{}}", f"{name}.{trace} {name}"
        for action in ["--probes --format=tsv", "--tree --format=json"]:
            yield "traces-22", f"--samples={{}} {action} {{}}", f"{name}.lbr {name}"
        for kind in ["flat", "context"]:
            yield "traces-22", "--check-profile={} --format=json {}", f"{name}.{kind} {name}"
    for case, files in [
            ("profile_loop-22", "aggregated.txt app"), ("profile_loop-22", "flat.unsym app"),
            ("profile_loop-22", "cs.unsym app"), ("profile_loop-22", "lbr.txt renamed"),
            ("bolt_pipeline-22", "app.bolt.lbr app.bolt"), ("counted_twins-22", "twins.lbr twins"),
            ("counted_twins-22", "half.lbr half"), ("postlink-22", "base.lbr base")]:
        yield case, "--samples={} --profile -o out {}", files
    for profile in ["flat", "cs-nested", "cs-raw", "lines"]:
        for program in ["app", "changed/app", "app-lines"]:
            for gate in ["", "--fail-if=missing-samples>0% "]:
                yield ("profile_loop-22", f"--check-profile={{}} {gate}--format=json {{}}",
                       f"{profile}.prof {program}")
    for files in ["app renamed", "app changed/app", "fresh changed/stale-flat",
                  "changed/stale-clang16 changed/stale-clang19"]:
        yield "profile_loop-22", "--diff={} --format=json {}", files
    for form in ["tsv", "json"]:
        yield "stats-22", f"--stats --total --format={form} {{}} {{}} {{}}", "line probe thin"
    yield "stats-22", "--stats-from=stats -o out {}", "probe"
    for name in ["mem", "mem-probes"]:
        for action in ["--format=json", "--fill-callees"]:
            yield "memprof-22", f"--memprof={{}} {action} {{}}", f"{name}.yaml {name}"
    yield ("memprof_calls-22", "--memprof={} --samples={} --fill-callees -o out {}",
           "calls.yaml traced.lbr traced")
    transfer = "--probes-from={} -o out --format=json {}"
    for version in [16, 19, 22]:
        for name in ["app.layout", "app.bolt", "med.layout", "med.bolt"]:
            yield f"bolt_pipeline-{version}", transfer, f"{name.split('.')[0]} {name}"
    for name in ["strip-gnu", "strip-llvm", "strip-eu", "renamed", "icf"]:
        yield "postlink-22", transfer, f"base {name}"
    for files in ["full.debug stripped", "full.debug bare", "other.debug stripped"]:
        yield "debug_files-22", "--debug-file={} --probes -l --format=tsv {}", files
    for name in ["exe", "pie"]:
        yield "builds-22", "--probes-for-address=@addresses --format=tsv {}", name
    for form in ["tsv", "json"]:
        yield "builds-22", f"--decode-discriminator=186646575 --format={form}", ""
        yield "builds-22", f"--encode-discriminator=index=5,type=direct --format={form}", ""


def commands(folders: dict[str, Path], everything: bool) -> Iterator[Command]:
    for case, folder in folders.items():
        lines = ON_EVERY_FILE + (ON_VARIED_FILES if everything or case in VARIED else "")
        for path in binaries(folder):
            for line in filter(None, lines.splitlines()):
                yield Command(line, case, (*line.split(), str(path)))
    for case, line, names in on_several_files():
        if case in folders:
            paths = [shlex.quote(str(folders[case] / name)) for name in names.split()]
            yield Command(line.replace(" {}", "").replace("={}", ""), case,
                          tuple(shlex.split(line.format(*paths))))
    program = folders["builds-22"] / "exe"
    listing = subprocess.run(["objdump", "-d", program], check=True, stdout=subprocess.PIPE).stdout
    for line, stdin in [("--annotate --format=json", listing),
                        ("--annotate --format=llvm", listing),
                        ("--probes-for-address=- --format=json", INPUTS["addresses"].encode())]:
        yield Command(line, "builds-22", (*line.split(), str(program)), stdin)
