"""--verify: every known damage is caught, and nothing that a healthy toolchain makes."""
import shutil

import re

import pytest
from support import ROOT, craft, probedump, run, section_bytes
from support.craft import DELETED, DIRECT_CALL, TEXT, descriptor, probe, record
from support.oracle import Reader

LINKERS = ["bfd", "gold", "lld", "mold"]


def findings(path, status):
    objects = probedump("--verify", "--format=json", path, status=status).json()
    assert objects.pop()["passed"] == (status == 0)
    assert all(item["cause"] and item["remedy"] and item["examples"] for item in objects)
    assert any(item["severity"] == "error" for item in objects) == (status == 1)
    return {item["name"]: item["count"] for item in objects}


@pytest.mark.parametrize("script, versions, names", [
    ("postlink", [22],
     "base bfd icf ordered strip-gnu-g strip-llvm-g debug-eu debug-gnu debug-llvm "
     "patched relocs bolted bolted-llvm app.o"),
    ("builds", [14, 16, 19, 22], "exe pie shared thinlto nodebug fs cxx"),
    ("dwarf", [14, 16, 19, 22], "v4 v5 v5.o"),
    ("gc_sections", [16, 22],
     " ".join(f"{kind}-{ld}" for kind in ["gc", "gcobj"] for ld in LINKERS)),
    ("icf", [14, 16, 22], "icf-lld icf-gold icf-mold"),
    ("weak_override", [14, 16, 22], "weak weak-last"),
    ("same_name_statics", [14, 22], "dup samepath"),
    ("aliases", [16, 22], "ctor renamed ver.so"),
    ("cross_targets", [14, 22], "aarch64 i386 s390x"),
    ("no_debug_info", [14, 16, 22], "nodebug"), ("coroutine", [19, 22], "coro"),
    ("clones", [22], "spec partial hcs"), ("zero_size_symbol", [16, 22], "edge"),
    ("split_cold", [14], "cold"), ("stats", [22], "line probe"),
    ("bolt_pipeline", [16, 19, 22], "app.layout med.layout"),
    ("instrumented", [14], "ubsan xray"), ("instrumented", [22], "ubsan xray kcfi apx")])
def test_clean_files_pass_also_when_pinned(case, tmp_path, script, versions, names):
    programs = [case(script, version) / name for version in versions for name in names.split()]
    pinned = [shutil.copy(program, tmp_path / f"{number}-{program.name}")
              for number, program in enumerate(programs)
              if program.suffix != ".o" and program.name != "line"]
    probedump("--pin", "--in-place", "--force", *pinned)
    objects = probedump("--verify", "--format=json", *programs, *pinned).json()
    assert [item["file"] for item in objects if item.get("passed")] == [
        str(path) for path in programs + pinned]
    assert all(item["cause"] and item["remedy"] and item["examples"] and item["severity"] != "error"
               for item in objects if "passed" not in item)


@pytest.mark.parametrize("script, version, name, finding", [
    ("postlink", 22, "strip-gnu", "stripped"), ("postlink", 22, "strip-llvm-keep", "stripped"),
    ("postlink", 22, "strip-llvm", "no-probes"), ("postlink", 22, "strip-eu", "no-probes"),
    ("postlink", 22, "renamed", "lost-symbol"), ("postlink", 22, "prefixed", "lost-symbol"),
    ("postlink", 22, "moved", "misloaded"), ("postlink", 22, "bolted-gnu", "misloaded"),
    ("containers", 16, "gnu-strip-x", "lost-symbol"),
    ("containers", 22, "gnu-strip-x", "lost-symbol"),
    ("debug_files", 22, "stripped-linked", "stripped"), ("split_cold", 19, "cold", "bad-offsets"),
    ("cross_targets", 19, "riscv64", "relaxed-offsets"),
    ("bolt_pipeline", 22, "fs.bolt", "malformed-section"),
    ("bolt_pipeline", 19, "app.bolt", "not-a-call"),
    ("bolt_pipeline", 22, "app.bolt", "not-a-call"),
    ("bolt_constructors", 22, "ctor.bolt", "outside-function")])
def test_damage_is_caught(case, script, version, name, finding):
    assert finding in findings(case(script, version) / name, 1)


CODE = b"\xb8\1\0\0\0" b"\x66\x90" b"\xe8\0\0\0\0" b"\xc3" + b"\x90" * 19  # mov, nop, call, ret
NAMES = descriptor("f") + descriptor("g")
ONE_CALL = 1 << 48 | 0xFFFFFFFF  # the checksum of one block with one call


@pytest.mark.parametrize("probes, others, expected, status", [
    ([probe(1), probe(2, 7, type=DIRECT_CALL), probe(3, -2, type=DIRECT_CALL)], {}, {}, 0),
    ([probe(1, 1), probe(2, 1)], {}, {"mid-instruction": 2}, 1),
    ([probe(1, type=DIRECT_CALL)], {}, {"not-a-call": 1}, 1),
    ([probe(1, 14)], {}, {"bad-offsets": 1}, 1),
    ([probe(1, address=TEXT), probe(2, 17)], {}, {"outside-function": 1}, 1),
    ([probe(1, address=TEXT + 17)], {}, {"outside-function": 1}, 1),
    ([probe(1, address=0x900000)], {}, {"outside-code": 1}, 1),
    ([probe(1), probe(2, 13)], {}, {}, 0),
    ([probe(1, address=TEXT), probe(2, address=DELETED)], {}, {}, 0),
    ([probe(1, address=DELETED)], {},
     {"mostly-deleted": 1, "unprobed-function": 1}, 1),
    ([], {}, {"no-probes": 1}, 1),
    ([probe(1)], {"descriptors": descriptor("f", ONE_CALL)}, {"no-debug-info": 1}, 0),
    ([probe(1)], {"descriptors": None}, {"no-probes": 1}, 1),
    ([probe(1)], {"descriptors": descriptor("g")}, {"no-descriptor": 1}, 0),
    ([probe(1)], {"descriptors": NAMES + descriptor("f", 2)}, {"several-checksums": 1}, 0),
    ([probe(1)], {"descriptors": NAMES + descriptor("h", key=5)}, {"wrong-name": 1}, 1),
    ([probe(1)], {"stats": craft.stats(("Key", b"?"))}, {"bad-stat": 1}, 1),
    ([probe(1)], {"stats": b"\x09Key"}, {"malformed-section": 1}, 1)])
def test_crafted(tmp_path, probes, others, expected, status):
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 13), ("g", TEXT + 16, 16)],
                     record("f", probes), text=CODE, **{"descriptors": NAMES, **others})
    assert findings(path, status) == expected
    assert all(name in probedump("--verify", path, status=status).stdout for name in expected)


def test_calls_that_swapped_places_contradict_dwarf(case, llvm_probes, tmp_path):
    program = case("discriminators") / "probe"
    calls = {row[2]: row[0] for row in map(str.split, llvm_probes("tsv", program).splitlines())
             if row[3] == "DirectCall"}
    first, second = list(calls.values())[:2]
    probedump("--relocate=-", program, "-o", tmp_path / "out",
              input=f"{first} {second}\n{second} {first}")
    assert findings(tmp_path / "out", 1)["wrong-discriminator"] == 2


def test_archive_may_have_members_without_probes(case, tmp_path):
    run("as", "-o", tmp_path / "plain.o", input="nop\n")
    run("ar", "rc", tmp_path / "mixed.a", tmp_path / "plain.o", case("containers") / "a.o")
    run("ar", "rc", tmp_path / "plain.a", tmp_path / "plain.o")
    assert "passed" in probedump("--verify", tmp_path / "mixed.a").stdout
    assert "no member has probes" in probedump("--verify", tmp_path / "plain.a", status=1).stderr


def one_function(path, code, probes):
    return craft.elf(path, [("f", TEXT, len(code))], record("f", probes), descriptor("f"),
                     text=code)


DATA = b"\x48\xb8"  # read as code, it swallows the next 8 bytes
REST = b"\x31\xc0" + b"\x90" * 8 + b"\xc3"  # xor, nops, ret
KCFI = b"\x41\xba\1\2\3\4" b"\x44\x03\x50\xfc" b"\x74\x02\x0f\x0b"


@pytest.mark.parametrize("before, expected", [
    (b"\xeb\x02" + DATA, {}), (b"\xe8\2\0\0\0" + DATA, {}), (b"\x75\x04\x0f\x0b" + DATA, {}),
    (b"\x75\x03\xc3" + DATA, {}), (b"\xe9\x58\2\0\0" + DATA * 300, {}),
    (b"\x0f\x0b" + DATA, {"undecodable": 1}), (b"\xd5\x18\x89\xc0", {"undecodable": 1})],
    ids=["jmp", "call", "trap", "ret", "long", "only-a-trap", "apx"])
def test_data_or_a_new_instruction_before_a_probe(tmp_path, before, expected):
    code = before + REST
    assert findings(one_function(tmp_path / "a", code, [probe(1, len(before))]), 0) == expected
    if not expected:
        assert findings(one_function(tmp_path / "a", code, [probe(1, len(before) + 1)]), 1) == {
            "mid-instruction": 1}


@pytest.mark.parametrize("code, expected, status", [
    (KCFI + b"\xff\xe0", {}, 0), (KCFI + b"\xc3", {"not-a-call": 1}, 1),
    (b"\xd5\x10\xff\xd0", {"undecodable": 1}, 0)], ids=["kcfi", "kcfi-without-call", "apx"])
def test_what_a_call_probe_may_stand_on(tmp_path, code, expected, status):
    path = one_function(tmp_path / "a", code, [probe(1, type=DIRECT_CALL)])
    assert findings(path, status) == expected


@pytest.mark.parametrize("version, stray, status", [
    (14, probe(2, 17), 0), (14, probe(2, 17, type=DIRECT_CALL), 1), (16, probe(2, 17), 1)])
def test_old_clang_leaves_inlined_blocks_in_the_callees_record(tmp_path, version, stray, status):
    """As in stb_image, built by clang 14 with -O2 -g."""
    comment = craft.Section(".comment", b"clang version %d.0.6\0" % version)
    probes = record("f", [probe(1, address=TEXT), stray], [(3, record("g", [probe(1, -16)]))])
    path = craft.elf(tmp_path / "a", [("f", TEXT, 16), ("g", TEXT + 16, 16)], probes, NAMES,
                     sections=[comment], text=b"\x90" * 16 + b"\xc3" * 16)
    assert ("outside-function" in findings(path, status)) == bool(status)


def with_probes(program, contents, folder):
    (folder / "section").write_bytes(contents)
    run("objcopy", f"--update-section=.pseudo_probe={folder}/section", program, folder / "changed")
    return folder / "changed"


@pytest.mark.parametrize("version", [14, 22])
def test_section_cut_at_the_end_of_any_record(case, tmp_path, version):
    program = case("builds", version) / "exe"
    reader, ends = Reader(program), [0]
    while reader.at < len(reader.data):
        list(reader.node())
        ends.append(reader.at)
    assert len(ends) > 3
    for end in ends[1:-1]:
        assert "lost-probes" in findings(with_probes(program, reader.data[:end], tmp_path), 1)


@pytest.mark.parametrize("body, expected", [
    (b"\x55\x48\x89\xe5\x90\x5d", {}), (b"\xf3\x48\x0f\xb8\xc7", {"lost-probes": 1}),
    (b"\x48\x89\xe0", {"lost-probes": 1})], ids=["frame", "popcnt", "mov-from-rsp"])
def test_only_an_empty_function_may_lack_its_record(tmp_path, body, expected):
    path = craft.elf(tmp_path / "a", [("f", TEXT, 1), ("main", TEXT + 1, len(body) + 1)],
                     record("f", [probe(1)]), descriptor("f") + descriptor("main"),
                     text=b"\xc3" + body + b"\xc3")
    assert findings(path, 1 if expected else 0) == expected


@pytest.mark.parametrize("version, name", [(14, "exe"), (22, "exe"), (22, "cxx")])
def test_doubled_section(case, tmp_path, version, name):
    program = case("builds", version) / name
    doubled = with_probes(program, section_bytes(program, ".pseudo_probe") * 2, tmp_path)
    assert "repeated-record" in findings(doubled, 1)


def test_map_with_the_wrong_base(case, tmp_path):
    probedump("--relocate=-", "--unmapped=delete", "--force", case("builds") / "shared",
              "-o", tmp_path / "a", input="400000-500000 600000")
    assert "mostly-deleted" in findings(tmp_path / "a", 1)


def test_stripped_library_is_not_pinned_in_part(case, tmp_path):
    run("strip", case("instrumented") / "kcfi", "-o", tmp_path / "a.so")
    assert "stripped" in probedump("--pin", "--in-place", tmp_path / "a.so", status=2).stderr
    probedump("--repair", "--in-place", tmp_path / "a.so")


@pytest.mark.parametrize("version", [14, 22])
def test_build_without_debug_info(case, version):
    assert "no-debug-info" in findings(case("builds", version) / "nodebug", 0)
    assert not {"no-debug-info", "unprobed-function"} & {
        *findings(case("builds", version) / "cxx", 0),
        *findings(case("postlink") / "strip-gnu-g", 0)}


def test_profile_of_a_build_without_debug_info(tmp_path):
    (tmp_path / "counts").write_text(f"1\n{TEXT:x}-{TEXT:x}:10\n0\n")
    for checksum, warns in [(ONE_CALL, True), (0xFFFFFFFF, False)]:
        program = craft.elf(tmp_path / "a", [("f", TEXT, 16)], record("f", [probe(1)]),
                            descriptor("f", checksum))
        result = probedump(f"--samples={tmp_path}/counts", "--profile", program)
        assert (" -g " in result.stderr) == warns


@pytest.mark.parametrize("script, version, name, finding", [
    ("gc_sections", 22, "gc-gold", "dead-record"), ("same_name_statics", 22, "dup", "needs-pin"),
    ("cross_targets", 22, "s390x", "instructions-unchecked")])
def test_what_healthy_tools_leave_is_a_warning(case, script, version, name, finding):
    assert finding in findings(case(script, version) / name, 0)


@pytest.mark.parametrize("functions, finding, status", [(2, "uncertain", 0), (1, "ambiguous", 1)])
def test_records_that_nothing_tells_apart(tmp_path, functions, finding, status):
    twins = [("f", TEXT + 16 * number, 16, craft.LOCAL) for number in reversed(range(functions))]
    path = craft.elf(tmp_path / "a", twins, record("f", [probe(1)]) + record("f", [probe(1, 1)]),
                     descriptor("f") * 2)
    assert finding in findings(path, status)
    assert "--pin" not in probedump("--verify", path, status=status).stdout


def test_loss_that_repair_accepted_is_still_reported(case, tmp_path):
    probedump("--repair", case("containers") / "gnu-strip-x", "-o", tmp_path / "nameless")
    assert "deleted" in findings(tmp_path / "nameless", 0)
    probedump("--repair", case("split_cold", 19) / "cold", "-o", tmp_path / "split")
    assert "lost-probes" in findings(tmp_path / "split", 1)


def test_bolt_is_blamed_only_where_it_ran(case, tmp_path):
    stray = one_function(tmp_path / "a", CODE, [probe(1, address=TEXT + 1),
                                                probe(2, -1, type=DIRECT_CALL)])
    assert "BOLT" not in probedump("--verify", stray, status=1).stdout
    assert "BOLT" in probedump("--verify", case("bolt_pipeline") / "app.bolt", status=1).stdout


@pytest.mark.parametrize("strip", ["--strip-all", "--discard-all"])
def test_debug_file_counts_if_it_or_its_folder_is_named(case, tmp_path, strip):
    base = case("containers") / "base"
    run("objcopy", "--only-keep-debug", base, "debug", cwd=tmp_path)
    run("objcopy", "-g", strip, "--add-gnu-debuglink=debug", base, "app", cwd=tmp_path)
    probedump("--verify", "app", cwd=tmp_path, status=1)
    for option in "--debug-file=debug", "--debug-file-directory=.":
        probedump("--verify", option, "app", cwd=tmp_path)


def test_resolver_of_clones_needs_no_debug_info(tmp_path):
    run("clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", "-xc", "-", "-o", tmp_path / "a",
        input="""volatile int g;
        __attribute__((target_clones("avx2", "default"))) void step(int x) { if (x) g += x; }
        int main(void) { step(g); }""")
    assert findings(tmp_path / "a", 0) == {}


def test_every_finding_is_in_the_manual_and_in_a_test():
    names = re.findall(r'\] = \{\s*"([a-z-]+)",', (ROOT / "src/verify/findings.c").read_text())
    manual = (ROOT / "man/probedump-check.1").read_text().replace("\\-", "-")
    tests = "".join((ROOT / f"tests/e2e/test_{name}.py").read_text()
                    for name in ["verify", "index"])
    assert len(names) > 20
    assert [name for name in names if name not in manual or f'"{name}"' not in tests] == []


@pytest.mark.parametrize("pins", [False, True])
def test_strip_does_not_hide_what_bolt_misplaced(case, tmp_path, pins):
    path = shutil.copy(case("bolt_constructors") / "ctor.bolt", tmp_path)
    if pins:
        probedump("--pin", "--in-place", path)
    run("llvm-strip-22", "--strip-all-gnu", path)
    assert "unchecked-after-bolt" in findings(path, 1)


@pytest.mark.parametrize("stats, status", [
    ([("Build", 7)], 1), ([("TotalProfiledFunc", 1), ("TotalProfiledCallsites", 2)], 1),
    ([("TotalProfiledCallsites", 2), ("Build", 7)], 0)], ids=["own-key", "by-probes", "by-lines"])
def test_only_stats_of_a_profile_by_lines_excuse_missing_probes(tmp_path, stats, status):
    path = craft.elf(tmp_path / "a.out", stats=craft.stats(*stats))
    assert findings(path, status) == ({"no-probes": 1} if status else {})


def test_check_that_needs_a_missing_dwo_file_does_not_pass(tmp_path):
    """Only DWARF shows that a renamed function was compiled with probes, and so has lost them."""
    run("clang-22", "-O2", "-g", "-gsplit-dwarf", "-fpseudo-probe-for-profiling",
        ROOT / "tests/cases/samples/app.c", "-o", "app", cwd=tmp_path)
    run("objcopy", "--redefine-sym=leaf=other", "app", "renamed", cwd=tmp_path)
    probedump("--repair", "--in-place", tmp_path / "renamed")
    assert "lost-probes" in findings(tmp_path / "renamed", 1)
    (dwo,) = tmp_path.glob("*.dwo")
    dwo.unlink()
    assert "incomplete-dwarf" in findings(tmp_path / "renamed", 1)
    assert not findings(tmp_path / "app", 0)


def test_check_that_needs_damaged_dwarf_does_not_pass(case, tmp_path):
    program = case("discriminators") / "probe"
    (tmp_path / "lines").write_bytes(b"\xff" * len(section_bytes(program, ".debug_line")))
    run("objcopy", f"--update-section=.debug_line={tmp_path}/lines", program, tmp_path / "damaged")
    assert "incomplete-dwarf" in findings(tmp_path / "damaged", 1)
