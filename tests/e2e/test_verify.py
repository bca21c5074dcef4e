"""--verify: every known damage is caught, and nothing that a healthy toolchain makes."""
import shutil

import pytest
from support import craft, probedump, run
from support.craft import DELETED, DIRECT_CALL, TEXT, descriptor, probe, record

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
    ("bolt_pipeline", [16, 19, 22], "app.layout med.layout")])
def test_clean_files_pass_also_when_pinned(case, tmp_path, script, versions, names):
    programs = [case(script, version) / name for version in versions for name in names.split()]
    pinned = [shutil.copy(program, tmp_path / f"{number}-{program.name}")
              for number, program in enumerate(programs)
              if program.suffix != ".o" and program.name != "line"]
    probedump("--pin", "--in-place", *pinned)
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
    ("bolt_pipeline", 22, "fs.bolt", "malformed-section"),
    ("bolt_pipeline", 19, "app.bolt", "not-a-call"),
    ("bolt_pipeline", 22, "app.bolt", "not-a-call"),
    ("bolt_constructors", 22, "ctor.bolt", "outside-function")])
def test_damage_is_caught(case, script, version, name, finding):
    assert finding in findings(case(script, version) / name, 1)


CODE = b"\xb8\1\0\0\0" b"\x66\x90" b"\xe8\0\0\0\0" b"\xc3" + b"\x90" * 19  # mov, nop, call, ret
NAMES = descriptor("f") + descriptor("g")


@pytest.mark.parametrize("probes, others, expected, status", [
    ([probe(1), probe(2, 7, type=DIRECT_CALL), probe(3, -2, type=DIRECT_CALL)], {}, {}, 0),
    ([probe(1, 1), probe(2, 1)], {}, {"mid-instruction": 2}, 1),
    ([probe(1, type=DIRECT_CALL)], {}, {"not-a-call": 1}, 1),
    ([probe(1, 14)], {}, {"bad-offsets": 1}, 1),
    ([probe(1, address=TEXT), probe(2, 17)], {}, {"outside-function": 1}, 1),
    ([probe(1, address=TEXT + 17)], {}, {"outside-function": 1}, 1),
    ([probe(1, address=0x900000)], {}, {"outside-code": 1}, 1),
    ([probe(1), probe(2, 13)], {}, {"past-end": 1}, 0),
    ([probe(1, address=DELETED)], {}, {"deleted": 1}, 0),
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
