"""Source lines and probe discriminators, against llvm-symbolizer and llvm-dwarfdump."""
import json
import re
from collections import Counter

import pytest
from support import craft, functions, need, probedump, run, sections
from support.craft import TEXT, descriptor, probe, record

COMPILERS = [(version, name) for version in [14, 16, 19, 22] for name in ["v4", "v5"]]
FORMS = [(22, name) for name in ["v2", "v3", "dwarf64", "zlib", "gc", "split", "packed"]]


def located(*arguments):
    return probedump("--probes", "-l", "--format=json", *arguments).json("probe")


def symbolized(program, addresses):
    """For each address, its frames, innermost first."""
    lines = run("llvm-symbolizer-22", f"--obj={program}", "--output-style=JSON", "--no-demangle",
                input="\n".join(addresses)).lines
    return {address: json.loads(line)["Symbol"] for address, line in zip(addresses, lines)}


@pytest.mark.parametrize("version, name", COMPILERS + FORMS)
def test_lines_are_llvm_symbolizers(case, version, name):
    program = case("dwarf", version) / name
    probes = located(program)
    frames = symbolized(program, sorted({item["address"] for item in probes}))
    assert any(item["line"] for item in probes)
    for item in probes:
        frame = frames[item["address"]][0]
        assert (item["line"], item["column"]) == (frame["Line"], frame["Column"])
        assert not item["line"] or item["source"] == frame["FileName"]


@pytest.mark.parametrize("version, name", [
    (14, "v4"), (22, "v5"), (22, "split"), (22, "packed"), (22, "packed4"), (22, "packed5"),
    (22, "two")])
def test_inlined_calls_are_llvm_symbolizers(case, version, name):
    """Where a probe's instruction is of its own inlined copy, which need not be so."""
    program = case("dwarf", version) / name
    probes = [item for item in located(program) if item["inlined_at"]]
    frames = symbolized(program, sorted({item["address"] for item in probes}))
    compared = 0
    for item in probes:
        callers = frames[item["address"]][:0:-1]
        if ([frame["FunctionName"] for frame in frames[item["address"]][::-1]]
                == [site["function"] for site in [*item["inlined_at"], item]]
                and [frame["Discriminator"] >> 3 & 0x1FFF or -1 for frame in callers]
                == [site["index"] for site in item["inlined_at"]]):
            compared += 1
            assert [(site["line"], site["column"]) for site in item["inlined_at"]] == [
                (frame["Line"], frame["Column"]) for frame in callers]
    assert compared


@pytest.mark.parametrize("name", ["zdebug", "form", "expressions", "zstd-dwo", "split4",
                                  "split-form", "split-inlining"])
def test_each_encoding_of_dwarf_gives_the_same_answers(case, name):
    def answers(program):
        result = probedump("--probes", "-l", "--discriminators", "--format=json", program)
        assert not result.stderr
        return [{**item, "file": None} for item in result.json()]
    assert answers(case("dwarf") / name) == answers(case("dwarf") / "two")


def test_what_is_made_from_dwarf_needs_its_split_units(tmp_path):
    """A .dwo file of another build is as good as none."""
    need("clang-22")
    for body in ["g = 1", "int other = g; g = other + 1"]:
        (tmp_path / "a.c").write_text(f"volatile int g; int main(void) {{ {body}; }}")
        run("clang-22", "-O2", "-g", "-gsplit-dwarf", "-fpseudo-probe-for-profiling", "-c", "a.c",
            cwd=tmp_path)
        if body == "g = 1":
            run("clang-22", "-no-pie", "a.o", "-o", "app", cwd=tmp_path)
    main = functions(tmp_path / "app")["main"].address
    (tmp_path / "counts").write_text(f"1\n{main:x}-{main:x}:10\n0\n")
    for action in [["--discriminators"], ["--samples=counts", "--profile", "--by-lines"]]:
        result = probedump(*action, "app", cwd=tmp_path, status=2)
        assert "a.dwo" in result.stderr and not result.stdout
    assert all(item["line"] for item in located(tmp_path / "app"))


@pytest.mark.parametrize("form", ["-gsplit-dwarf", "-gsplit-dwarf=single"])
def test_split_unit_by_a_relative_path(tmp_path, form):
    need("clang-22")
    (tmp_path / "out").mkdir()
    (tmp_path / "a.c").write_text("void g(void); int f(void) { g(); return 1; }")
    run("clang-22", "-O2", "-g", form, "-fpseudo-probe-for-profiling", "-fdebug-compilation-dir=.",
        "-c", "a.c", "-o", "out/a.o", cwd=tmp_path)
    (call,) = probedump("--discriminators", "--format=json", "out/a.o", cwd=tmp_path).json()
    assert call["function"] == "f"


@pytest.mark.parametrize("target", ["x86_64", "i386"])
def test_compact_relocations_read_as_ordinary_ones(tmp_path, target):
    need("clang-22")
    (tmp_path / "a.c").write_text("""
        void far(int); static volatile int table[99];
        static __attribute__((noinline)) void near(int x) { table[98] = x; far(x); table[3]++; }
        void f(int x) { near(x); __asm__(".fill 300, 1, 0x90"); near(x + 1); far(table[0]); }""")

    def answers(*flags):
        run("clang-22", f"--target={target}-linux", "-O2", "-g", "-fpseudo-probe-for-profiling",
            "-ffunction-sections", *flags, "-c", "a.c", cwd=tmp_path)
        result = probedump("--disassemble", "--discriminators", "-l", "--format=json", "a.o",
                           cwd=tmp_path)
        # On i386, ordinary relocations leave the addend in the instruction.
        return [{**item, "bytes": None, "text": None,
                 "symbol": item.get("symbol", "").split("+")[0]} for item in result.json()]

    compact = answers("-Wa,--crel,--allow-experimental-crel")
    assert any(section.name.startswith(".crel") for section in sections(tmp_path / "a.o"))
    assert compact == answers() and "far" in [item.get("symbol") for item in compact]


def test_object_has_the_lines_of_its_program(case):
    def positions(name):
        return Counter((item["guid"], item["index"], item["source"], item["line"], item["column"])
                       for item in located(case("dwarf") / name))
    assert positions("v5.o") == positions("v5")


def test_lines_come_from_the_debug_file(case):
    folder = case("debug_files")
    assert [item["line"] for item in located(folder / "stripped-linked")] == [
        item["line"] for item in located(folder / "full")]


@pytest.mark.parametrize("action", ["--probes", "--tree", "--probes-for-address=0-ffffff"])
def test_text_has_positions(case, action):
    assert re.search(r"app\.c:\d+:\d+", probedump(action, "-l", case("dwarf") / "v3").stdout)


def test_without_debug_information_nothing_is_dropped(case):
    program = case("builds") / "nodebug"
    result = probedump("--probes", "-l", program)
    assert result.stdout.count("no location") == len(located(program)) > 0
    assert "-g" in result.stderr


@pytest.mark.parametrize("section", [".debug_line", ".debug_info", ".debug_abbrev"])
def test_bad_dwarf_fails_only_what_needs_it(case, tmp_path, section):
    program = case("dwarf") / "v3"
    image = bytearray(program.read_bytes())
    (header,) = [found for found in sections(program) if found.name == section]
    image[header.offset + 4:header.offset + header.size] = b"\xff" * (header.size - 4)
    (tmp_path / "a.out").write_bytes(image)
    result = probedump("--probes", "-l", "--format=json", tmp_path / "a.out", status=2)
    assert [item["address"] for item in result.json()] == [
        item["address"] for item in located(program)]
    assert "damaged" in result.stderr
    assert not probedump("--probes", "--no-line-numbers", tmp_path / "a.out").stderr
    assert "main" in probedump("--probes", tmp_path / "a.out").stdout


def is_probe_value(value):
    return value & 7 == 7 and value >> 26 & 3 in (1, 2)


@pytest.mark.parametrize("script, version, name", [
    *(("dwarf", *build) for build in COMPILERS), ("discriminators", 22, "probe_fs"),
    ("cross_targets", 22, "aarch64")])
def test_discriminators_are_llvm_dwarfdumps(case, script, version, name):
    program = case(script, version) / name
    found = probedump("--discriminators", "--format=json", program).json()
    rows = [line.split() for line in run("llvm-dwarfdump-22", "--debug-line", program).lines
            if line.startswith("0x") and "end_sequence" not in line]
    expected = Counter((int(row[0], 16), int(row[5])) for row in rows
                       if is_probe_value(int(row[5])))
    assert Counter((int(item["address"], 16), item["value"]) for item in found
                   if item["origin"] == "row") == expected != Counter()
    inlined = re.findall(r"DW_AT_GNU_discriminator\s+\((\w+)\)",
                         run("llvm-dwarfdump-22", "--debug-info", program).stdout)
    assert {item["value"] for item in found if item["origin"] == "inlined"} == {
        int(value, 0) for value in inlined if is_probe_value(int(value, 0))}


@pytest.mark.parametrize("name", ["plain", "plain_fs", "nodebug"])
def test_other_discriminators_are_not_taken_for_probes(case, name):
    assert not probedump("--discriminators", case("discriminators") / name, status=1).stdout


@pytest.mark.parametrize("value, index, kind, base", [
    (186646559, 3, "Direct", None), (455147551, 3, "Direct", 1), (455344167, 4, "Direct", 4),
    (387973143, 2, "Indirect", 0), (0x0B27FFFF, 0xFFFF, "Direct", None)])
def test_known_values(value, index, kind, base):
    (item,) = probedump(f"--decode-discriminator={value}", "--format=json").json()
    assert item.items() >= {"value": value, "index": index, "type": f"{kind}Call", "factor": 100,
                            "attributes": 0, "base": base}.items()
    fields = f"index={index},type={kind.lower()},factor=100" + f",base={base}" * (base is not None)
    assert probedump(f"--encode-discriminator={fields}").stdout == f"{value}\n"


@pytest.mark.parametrize("index, base", [(0x2000, 1), (3, 8)])
def test_index_wins_over_the_base(index, base):
    result = probedump(f"--encode-discriminator=index={index},type=direct,base={base}")
    assert int(result.stdout) == 0x0B200007 | index << 3 and "base" in result.stderr


@pytest.mark.parametrize("option, status", [
    ("--decode-discriminator=7", 1), ("--decode-discriminator=2", 1),
    ("--decode-discriminator=4294967296", 2), ("--encode-discriminator=index=1", 2),
    ("--encode-discriminator=index=65536,type=direct", 2),
    ("--encode-discriminator=index=1,type=block", 2)])
def test_values_that_are_no_probes(option, status):
    assert not probedump(option, status=status).stdout


def probes_by_instruction(listing):
    """[Probe] lines stand above their instruction, in LLVM's listing as in ours."""
    found, waiting = {}, []
    for line in listing.splitlines():
        if line.startswith(" [Probe]"):
            waiting.append(line)
        elif waiting and (match := re.match(r" *([0-9a-f]+):", line)):
            found[int(match[1], 16)], waiting = waiting, []
    return found


def profgens_listing(program):
    return probes_by_instruction(run(
        "llvm-profgen-22", f"--binary={program}", "--show-disassembly-only", "--show-pseudo-probe",
        "-o", "/dev/null").stdout)


@pytest.mark.parametrize("script, name", [("builds", "exe"), ("builds", "fs"), ("dwarf", "v5"),
                                          ("bolt_pipeline", "med.bolt")])
def test_disassembly_has_llvm_profgens_probes(case, script, name):
    program = case(script) / name
    ours = probedump("--disassemble", "--format=llvm", program).stdout
    assert probes_by_instruction(ours) == profgens_listing(program) != {}


@pytest.mark.parametrize("script, name", [("builds", "pie"), ("cross_targets", "i386")])
def test_instructions_and_calls_are_objdumps(case, script, name):
    program = case(script) / name
    ours, theirs = probedump("--disassemble", program).stdout, run("objdump", "-dw", program).stdout
    for pattern in [r"^ *(\w+):\t((?:\w\w )*\w\w)", r"\tcall +(?:0x)?(\w+) <([\w@]+)>"]:
        assert re.findall(pattern, ours, re.M) == re.findall(pattern, theirs, re.M) != []


def test_disassembly_of_one_function(case):
    listing = probedump("--disassemble", "--function=work", "-l", case("dwarf") / "v3").stdout
    assert re.findall(r"^\w+ <(.*)>:$", listing, re.M) == ["work"] and "app.c:" in listing


@pytest.mark.parametrize("objdump", [["objdump", "-d"], ["objdump", "-dSl", "--no-show-raw-insn"],
                                     ["llvm-objdump-22", "-d"]], ids=" ".join)
def test_annotate(case, objdump):
    program = case("builds") / "exe"
    listing = run(*objdump, program).stdout
    result = probedump("--annotate", "--format=llvm", program, input=listing.replace("\n", "\r\n"))
    assert probes_by_instruction(result.stdout) == profgens_listing(program)
    assert [line for line in result.lines if "[Probe]" not in line] == listing.splitlines()


@pytest.mark.parametrize("script, name", [("cross_targets", "aarch64"), ("cross_targets", "s390x"),
                                          ("objects", "sections.o")])
def test_annotate_shows_every_probe_on_any_target(case, script, name):
    program = case(script) / name
    listing = run("llvm-objdump-22", "-dr", program).stdout
    annotated = probedump("--annotate", "--format=json", program, input=listing)
    assert annotated.json("probe") == probedump("--probes", "--format=json", program).json()
    assert not annotated.json("no-instruction")


def test_other_targets_are_pointed_to_annotate(case):
    assert "--annotate" in probedump("--disassemble", case("cross_targets") / "aarch64",
                                     status=2).stderr


@pytest.mark.parametrize("other", ["pie", None])
def test_listing_of_something_else_is_refused(case, other):
    folder = case("builds")
    listing = run("objdump", "-d", folder / other).stdout if other else "hello\n"
    probedump("--annotate", folder / "exe", input=listing, status=2)


def test_probe_on_no_instruction_is_shown_and_marked(tmp_path):
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 6)],
                     record("f", [probe(1, address=TEXT), probe(2, 2), probe(3, address=0x900000)]),
                     descriptor("f"), text=b"\xb8\1\0\0\0\xc3")
    listing = run("objdump", "-d", path).stdout
    for action, strays in [("--disassemble", ["0x401002", "0x900000"]),
                           ("--annotate", ["0x401002"])]:
        result = probedump(action, "--format=json", path, input=listing)
        assert [item["address"] for item in result.json("no-instruction")] == strays
        assert [item["address"] for item in result.json("probe")] == ["0x401000", *strays]
        assert "no instruction starts at 0x401002" in probedump(action, path, input=listing).stdout


def test_discriminators_in_text_and_tsv(case):
    assert probedump("--decode-discriminator=455147551").stdout == (
        "455147551 (0x1b21001f): direct call 3, factor 100%, base 1\n")
    assert probedump("--decode-discriminator=186646559", "--format=tsv").tsv() == [
        ["186646559", "3", "DirectCall", "100", "0", ""]]
    program = case("builds") / "exe"
    found = probedump("--discriminators", "--format=json", program).json()
    columns = "address end value index type factor attributes base origin function callee file"
    assert probedump("--discriminators", "--format=tsv", program).tsv() == [
        ["" if item[name] is None else str(item[name]) for name in columns.split()]
        for item in found]
    text = probedump("--discriminators", "-l", "--function=work", program).stdout
    assert re.search(r"indirect +7 .*  work  \(.*app\.c:\d+:\d+\)", text)
    assert "work inlines " in text and "  main " not in text
    assert "  main " in probedump("--discriminators", "-l", program).stdout
