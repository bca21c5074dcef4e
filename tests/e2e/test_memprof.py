"""MemProf profiles. Expected callees and lines are read off the cases' sources."""
import re

import pytest
from support import probedump, run
from support.craft import guid

MAKE, RUN_A, RUN_B = "_Z4makei", "_ZN1A3runEi", "_ZN1B3runEi"
DISPATCH = "_Z8dispatchP4Basei"


def plain(name):
    return name.split(".__uniq")[0]


def callees(*arguments):
    """{(function, line) of a call site: the names of its callees}"""
    return {(plain(site["frames"][0]["function"]), site["frames"][0]["line"]):
            {plain(callee["function"]) for callee in site["callees"]}
            for site in probedump("--format=json", *arguments).json("call-site")}


@pytest.mark.parametrize("name", ["mem", "mem-probes"])
def test_each_site_has_the_callees_that_ran(case, name):
    program = case("memprof") / name
    assert callees(f"--memprof={program}.yaml", program) == {
        ("_ZL4wrapi", 10): {MAKE}, (RUN_A, 18): {MAKE}, (RUN_B, 19): {MAKE},
        (DISPATCH, 21): {RUN_A, RUN_B}, ("tail_user", 24): {MAKE},
        ("main", 29): {"_ZL10local_useri"}, ("main", 30): {DISPATCH}, ("main", 31): {"tail_user"}}


def test_allocations_by_size_and_calls_with_their_probe(case, llvm_probes):
    program = case("memprof") / "mem-probes"
    result = probedump(f"--memprof={program}.yaml", "--format=json", program)
    assert [item["total_size"] for item in result.json("allocation")] == [
        10 * 512, sum(range(16, 36)), sum(range(1, 21)), 10 * 8]
    probes = {(row[0], int(row[2]), row[3] == "IndirectCall")
              for row in map(str.split, llvm_probes("tsv", program).splitlines())}
    calls = [call for site in result.json("call-site") for call in site["calls"]]
    assert calls and all((c["address"], c["probe"], c["indirect"]) in probes for c in calls)
    assert "mem.cpp:21:6" in probedump(f"--memprof={program}.yaml", program).stdout


def test_samples_add_the_target_that_never_allocates(case):
    folder = case("memprof_calls")
    options = [f"--memprof={folder}/calls.yaml", folder / "traced"]
    assert callees(*options)["call", 8] == {"allocates"}
    assert callees(f"--samples={folder}/traced.lbr", *options)["call", 8] == {"allocates", "idles"}


def through_llvm(yaml, folder):
    run("llvm-profdata-22", "merge", yaml, "--memprof-version=4", "-o", folder / "indexed")
    return run("llvm-profdata-22", "show", "--memory", folder / "indexed").stdout


def test_llvm_keeps_the_callees_and_clang_attaches_them(case, tmp_path):
    folder = case("memprof")
    result = probedump(f"--memprof={folder}/mem.yaml", "--fill-callees", folder / "mem", "-o",
                       tmp_path / "filled")
    assert "--memprof-version=4" in result.stderr
    shown = through_llvm(tmp_path / "filled", tmp_path)
    assert re.search(rf"CalleeGuids: +\[ {guid(RUN_A):#x}, {guid(RUN_B):#x} \]", shown)
    assert re.sub(r" +CalleeGuids:.*\n", "", shown).split("HeapProfileRecords")[1] == (
        folder / "mem.yaml").read_text().split("HeapProfileRecords")[1]
    code = run("clang++-22", "-O2", "-g", "-fdebug-info-for-profiling", "-S", "-emit-llvm",
               "mem.cpp",
               f"-fmemory-profile-use={tmp_path}/indexed", "-o", "-", cwd=folder).stdout
    (targets,) = re.findall(r'!"VP", i32 0, i64 2, i64 (-?\d+), i64 1, i64 (-?\d+), i64 1', code)
    assert {int(target) % 2**64 for target in targets} == {guid(RUN_A), guid(RUN_B)}


@pytest.mark.parametrize("name", ["mem.yaml", "callees.yaml"])
def test_filling_twice_changes_nothing(case, tmp_path, name):
    folder = case("memprof")
    once = probedump(f"--memprof={folder / name}", "--fill-callees", folder / "mem").stdout
    (tmp_path / "once").write_text(once)
    assert probedump(f"--memprof={tmp_path}/once", "--fill-callees", folder / "mem").stdout == once


def test_old_shape_is_converted(case, tmp_path):
    folder = case("memprof")
    old = re.sub(r"- Frames:\n +- ", "- - ", (folder / "mem.yaml").read_text())
    old = re.sub(r"(      - - .*\n) +(- \{.*\n)", r"\1        \2", old)
    (tmp_path / "old").write_bytes(("\ufeff" + old).replace("\n", "\r\n").encode())
    run("llvm-profdata-22", "merge", tmp_path / "old", "-o", tmp_path / "indexed", status=1)
    for name, source in [("from-old", tmp_path / "old"), ("from-new", folder / "mem.yaml")]:
        probedump(f"--memprof={source}", "--fill-callees", folder / "mem", "-o", tmp_path / name)
    assert through_llvm(tmp_path / "from-old", tmp_path) == through_llvm(tmp_path / "from-new",
                                                                         tmp_path)


def test_existing_callees_and_other_fields_are_kept(case, tmp_path):
    folder = case("memprof")
    (tmp_path / "in").write_text(
        (folder / "callees.yaml").read_text().replace(RUN_B, "0x1234")
        .replace("    CallSites:", "    Remark: [ kept, { as: is } ]\n    CallSites:", 1))
    filled = probedump(f"--memprof={tmp_path}/in", "--fill-callees", folder / "mem").stdout
    assert "0x1234" in filled and f"{guid(RUN_B):#x} ]" in filled and "kept" in filled


def test_profile_of_another_program_is_an_error(case):
    result = probedump(f"--memprof={case('memprof')}/old-shape.yaml", case("builds") / "exe",
                       status=2)
    assert "nothing in the profile matches" in result.stderr and not result.stdout


@pytest.mark.parametrize("name", ["mem.raw", "mem.idx"])
def test_binary_profiles_get_the_command_that_converts_them(case, name):
    assert "llvm-profdata" in probedump(f"--memprof={name}", "mem", cwd=case("memprof"),
                                        status=2).stderr


@pytest.mark.parametrize("text", [
    "---\nHeapProfileRecords:\n  - GUID: [1\n", "---\nHeapProfileRecords: 7\n",
    "---\nHeapProfileRecords:\n  - GUID: 0x1\n    CallSites: [ { Frames: [ { Column: x } ] } ]\n",
    "---\nX: " + "[" * 100000,
    "---\nHeapProfileRecords: []\na0: &a0 [x, x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
    *("---\nHeapProfileRecords:\n  - GUID: main\n    CallSites:\n      - Frames:\n"
      "          - { Function: main, LineOffset: 2, Column: 5, IsInlineFrame: false }\n"
      f"        CalleeGuids: {string}\n" for string in [">", "|", "''"])],
    ids=["syntax", "shape", "number", "nesting", "aliases", "folded", "literal", "quoted"])
def test_malformed_yaml(case, tmp_path, text):
    (tmp_path / "in").write_text(text)
    result = probedump("--memprof=in", "--fill-callees", case("memprof") / "mem", "-o", "out",
                       cwd=tmp_path, status=2, timeout=30)
    assert re.search(r"in:\d+:\d+: ", result.stderr) and not (tmp_path / "out").exists()


FRAME = "{ Function: 0x2, LineOffset: 1, Column: 2, IsInlineFrame: false }"


@pytest.mark.parametrize("sites, had", [
    (f"[ {{ Frames: [ {FRAME} ] }} ]", []), (f"[ Frames: [ {FRAME} ] ]", []),
    (f"[ [ {FRAME} ] ]", []), (f"\n      - Frames: [ {FRAME} ]\n        CalleeGuids: []", []),
    (f"\n      - CalleeGuids:\n          - 0x7 # é\n        Frames: [ {FRAME} ]", ["0x7"])],
    ids=["flow", "pair", "old-flow", "empty-list", "block-list"])
def test_every_way_to_write_a_call_site(tmp_path, sites, had):
    """The stack says that function 2 calls function 1 there."""
    (tmp_path / "in").write_text(
        "---\nHeapProfileRecords:\n  - GUID: 0x1\n    AllocSites:\n"
        f"      - Callstack: [ {FRAME.replace('0x2', '0x1')}, {FRAME} ]\n"
        "        MemInfoBlock: { AllocCount: 1, TotalSize: 8, TotalLifetime: 1,"
        " TotalLifetimeAccessDensity: 1 }\n"
        f"  - GUID: 0x2\n    CallSites: {sites}\n")
    probedump(f"--memprof={tmp_path}/in", "--fill-callees", "-o", tmp_path / "out")
    (found,) = re.findall(r"CalleeGuids: +\[ (.*) \]", through_llvm(tmp_path / "out", tmp_path))
    assert sorted(found.split(", ")) == ["0x1", *had]


@pytest.mark.parametrize("spoil, message", [
    (lambda text: text.replace("GUID: ", "GUID: \xa0", 1).replace("\xa0 ", "\xa0"), "no-break"),
    (lambda text: text.replace("CallSites", "\u200bCallSites", 1), "invisible"),
    (lambda text: text.replace("CallSites", "callsites", 1), "write CallSites"),
    (lambda text: text[:text.rindex("TotalSize") + 3], "cut|valid"),
    (lambda text: text[:text.index("\n", text.rindex("TotalSize")) - 1], "cut short")])
def test_text_that_would_be_misread_is_refused(case, tmp_path, spoil, message):
    program = case("memprof") / "mem"
    (tmp_path / "in").write_text(spoil(program.with_suffix(".yaml").read_text()))
    assert re.search(message, probedump(f"--memprof={tmp_path}/in", program, status=2).stderr)


def test_callees_are_not_filled_from_a_file_without_dwarf(case, tmp_path):
    program = case("memprof") / "mem"
    run("strip", "-g", program, "-o", tmp_path / "bare")
    ask = [f"--memprof={program}.yaml", tmp_path / "bare"]
    assert "no DWARF" in probedump(*ask).stdout
    result = probedump(*ask, "--fill-callees", status=2)
    assert "name no FILE" in result.stderr and not result.stdout


@pytest.mark.parametrize("flag", ["-fplt", "-fno-plt"])
def test_callees_through_stubs_and_none_through_a_tail_call(tmp_path, flag):
    """The stack shows `make` under the indirect call, which may have entered `wrap`."""
    (tmp_path / "lib.c").write_text("""void *malloc(unsigned long), imported(void), *volatile kept;
__attribute__((noinline)) void make(void) { kept = malloc(1); }
void wrap(void) { make(); }
void top(void (*pointer)(void)) {
  pointer();
  imported();
  wrap();
  kept = 0;
}""")
    run("clang-22", "-O2", "-g", "-fPIC", "-fsemantic-interposition", flag, "-shared", "lib.c",
        "-o", "lib.so", cwd=tmp_path)
    frame = "{{ Function: {}, LineOffset: {}, Column: {}, IsInlineFrame: false }}".format
    sites = ", ".join(f"{{ Frames: [ {frame('top', line, 3)} ] }}" for line in [1, 2, 3])
    (tmp_path / "heap.yaml").write_text(f"""---
HeapProfileRecords:
  - GUID: top
    CallSites: [ {sites} ]
  - GUID: make
    AllocSites:
      - Callstack: [ {frame("make", 0, 52)}, {frame("top", 1, 3)} ]
        MemInfoBlock: {{ AllocCount: 1, TotalSize: 1 }}
""")
    assert callees(f"--memprof={tmp_path}/heap.yaml", tmp_path / "lib.so") == {
        ("top", 5): set(), ("top", 6): {"imported"}, ("top", 7): {"wrap"}}
