"""Listings and counts, against LLVM's decoder and crafted bytes."""
import re
from collections import Counter

import pytest
from support import craft, functions, probedump, sections
from support.craft import DELETED, TEXT, descriptor, guid, probe, record
from support.oracle import Placement, by_symbols

VERSIONS = [14, 16, 19, 22]
ORDINARY = [("builds", version, name) for version in VERSIONS
            for name in ["exe", "pie", "shared", "thinlto", "nodebug", "fs", "cxx"]]
ORDINARY += [("cross_targets", version, "aarch64") for version in VERSIONS]
ORDINARY += [("bolt_rewrite", version, "plain.bolt") for version in VERSIONS]
ORDINARY += [("bolt_pipeline", 22, name) for name in ["app.bolt", "med.layout", "med.bolt"]]
ORDINARY += [("thinlto_promoted", 22, "thin"), ("thinlto_promoted", 22, "full")]


@pytest.mark.parametrize("script, version, name", ORDINARY)
def test_agrees_with_llvm(case, llvm_probes, script, version, name):
    program = case(script, version) / name
    expected = [line.split("\t") for line in llvm_probes("tsv", program).splitlines()]
    assert expected
    assert [row[:6] for row in probedump("--probes", "--format=tsv", program).tsv()] == expected
    assert probedump("--probes", "--format=llvm", program).stdout == llvm_probes("print", program)

    counts = dict(line.split() for line in llvm_probes("count", program).splitlines())
    summary = probedump("--summary", "--format=tsv", program).values()
    assert {name: str(summary[name]) for name in counts} == counts
    assert summary["unresolved"] == 0


@pytest.mark.parametrize("version", [14, 16, 19, 22])
@pytest.mark.parametrize("arch", ["i386", "aarch64_be", "powerpc", "s390x", "mips"])
def test_other_classes_and_byte_orders_agree_with_symbols(case, version, arch):
    program = case("cross_targets", version) / arch
    placement = Placement(program)
    assert placement.placed() == by_symbols(program)
    assert {item["function"] for item in placement.probes} == {"ext", "f", "_start"}
    for item in placement.probes:
        assert functions(program)[item["function"]].holds(int(item["address"], 16))


def nested(path, target=craft.X86_64):
    """outer holds middle, which holds inner; other lies first in memory but last in the file."""
    inner = target.record("inner", [target.probe(1, -4, discriminator=0x3400)])
    middle = target.record("middle", [target.probe(1, 4), target.probe(3, 0, type=1)], [(2, inner)])
    probes = target.record("outer", [target.probe(1), target.probe(4, 4, type=2)], [(7, middle)])
    probes += target.record("other", [target.probe(1, 2)])
    descriptors = b"".join(target.descriptor(name, 0x1122334455660000 + number)
                           for number, name in enumerate(["outer", "middle", "inner", "other"]))
    return target.elf(path, [("other", TEXT, 16), ("outer", TEXT + 16, 16)], probes, descriptors)


def hexguid(name):
    return f"{guid(name):#018x}"


@pytest.mark.parametrize("target", craft.TARGETS, ids=str)
def test_tsv_columns(tmp_path, target):
    path = nested(tmp_path / "a.out", target)
    in_middle = f"{hexguid('outer')}:7"
    assert probedump("--probes", "--format=tsv", path).tsv() == [
        [address, hexguid(name), index, kind, discriminator, context, name, str(path)]
        for address, name, index, kind, discriminator, context in [
            ("0x401002", "other", "1", "Block", "0", ""),
            ("0x401010", "outer", "1", "Block", "0", ""),
            ("0x401014", "outer", "4", "DirectCall", "0", ""),
            ("0x401014", "inner", "1", "Block", "13312", f"{in_middle},{hexguid('middle')}:2"),
            ("0x401018", "middle", "1", "Block", "0", in_middle),
            ("0x401018", "middle", "3", "IndirectCall", "0", in_middle)]]
    assert probedump("--descriptors", "--format=tsv", "--function=inner", path).tsv() == [
        [hexguid("inner"), "0x1122334455660002", "inner", str(path)]]


def test_json_probe(tmp_path):
    path = nested(tmp_path / "a.out")
    item = probedump("--probes", "--format=json", path).json("probe")[3]
    assert item.items() >= {"file": str(path), "address": "0x401014", "guid": hexguid("inner"),
                            "function": "inner", "index": 1, "type": "Block",
                            "discriminator": 0x3400, "placement": "exact"}.items()
    assert [(site["guid"], site["function"], site["index"]) for site in item["inlined_at"]] == [
        (hexguid("outer"), "outer", 7), (hexguid("middle"), "middle", 2)]


def test_combined_actions_all_have_a_json_form(tmp_path):
    path = nested(tmp_path / "a.out")
    objects = probedump("--summary", "--descriptors", "--probes", "--tree", "--format", "json",
                        path).json()
    assert {item["file"] for item in objects} == {str(path)}
    kinds = Counter(item["kind"] for item in objects)
    assert (kinds["summary"], kinds["descriptor"], kinds["record"]) == (1, 4, 4)
    summary = next(item for item in objects if item["kind"] == "summary")
    assert summary.items() >= {"probes": 6, "records": 4, "descriptors": 4, "deleted": 0,
                               "unresolved": 0}.items()


def test_summary_is_the_default_and_gives_section_sizes(case):
    program = case("containers") / "base"
    assert probedump(program).stdout == probedump("--summary", program).stdout
    values = probedump("--format=tsv", program).values().values()
    sizes = [s.size for s in sections(program) if s.name.startswith((".pseudo", ".llvm_stats"))]
    assert len(sizes) == 3 and set(sizes) <= set(values)


def test_text_has_names_and_the_inline_chain(tmp_path):
    path = nested(tmp_path / "a.out")
    lines = probedump("--probes", path).lines
    (at,) = [number for number, line in enumerate(lines) if "inner" in line]
    assert "inlined at middle:" in lines[at + 1] and f"{guid('inner'):x}" not in lines[at]


def test_tree_indents_inlined_functions(tmp_path):
    lines = probedump("--tree", "--function=outer", nested(tmp_path / "a.out")).lines
    columns = [next(line.index(name) for line in lines if name in line)
               for name in ["middle", "inner"]]
    assert columns[0] < columns[1]
    assert not any("other" in line for line in lines)


@pytest.mark.parametrize("patterns, expected", [
    (["other"], {"other"}), (["oth*"], {"other"}), (["?ther"], {"other"}),
    ([hexguid("other")], {"other"}), ([str(guid("other"))], {"other"}),
    (["other", "inner"], {"other", "inner"})])
def test_function_patterns(tmp_path, patterns, expected):
    options = [f"--function={pattern}" for pattern in patterns]
    options += ["--format=tsv", nested(tmp_path / "a.out")]
    assert {row[2] for row in probedump("--descriptors", *options).tsv()} == expected
    assert {row.function for row in probedump("--probes", *options).rows()} == expected


def test_function_that_matches_nothing_is_a_no(tmp_path):
    result = probedump("--probes", "--format=tsv", "--function=absent", nested(tmp_path / "a.out"),
                       status=1)
    assert not result.stdout and "absent" in result.stderr


def test_demangle(case):
    program = case("builds") / "cxx"
    readable, mangled = "shapes::order(shapes::Box*, int)", "_ZN6shapes5orderEPNS_3BoxEi"
    for action in ["--descriptors", "--probes", "--tree"]:
        assert mangled in probedump(action, "--no-demangle", program).stdout
        output = probedump(action, "-C", program).stdout
        assert readable in output and mangled not in output
    found = probedump("--descriptors", "--format=tsv", "-C", "--function=shapes::order(*", program)
    assert hexguid(mangled) in [row[0] for row in found.tsv()]


def test_demangle_copes_with_unique_suffixes(case):
    names = [row[2] for row in
             probedump("--descriptors", "--format=tsv", "-C", case("builds") / "exe").tsv()]
    assert any(name.startswith("clamp(int)") for name in names)


def test_guid_without_descriptor_prints_as_guid(tmp_path):
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 8)],
                     record("f", [probe(1)], [(2, record(0xABCDEF0123456789, [probe(1, 2)]))]),
                     descriptor("f"))
    for action in ["--probes", "--tree"]:
        assert "0xabcdef0123456789" in probedump(action, path).stdout


def test_guid_with_several_checksums_shows_each(tmp_path):
    path = craft.elf(tmp_path / "a.out",
                     descriptors=descriptor("f", 5) + descriptor("f", 6) + descriptor("f", 5))
    rows = probedump("--descriptors", "--format=tsv", path).tsv()
    assert {int(row[1], 16) for row in rows} == {5, 6}


def test_deleted_and_unresolved_come_last_and_match_no_lookup(tmp_path):
    probes = (record("gone", [probe(1, 3)]) + record("f", [probe(1)])
              + record("g", [probe(1, address=DELETED), probe(2, address=TEXT + 9)]))
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 8), ("g", TEXT + 8, 8)], probes,
                     b"".join(map(descriptor, ["gone", "f", "g"])))
    result = probedump("--probes", "--format=tsv", path)
    addresses = [row.address for row in result.rows()]
    assert addresses[:2] == ["0x401000", "0x401009"]
    assert sorted(addresses[2:]) == ["0x7fffffffffffffff", "?+0x3"]
    summary = probedump("--format=tsv", path).values()
    assert (summary["probes"], summary["deleted"], summary["unresolved"]) == (4, 1, 1)
    assert not probedump("--probes-for-address=7fffffffffffffff,3,401003", "--format=tsv", path,
                         status=1).stdout


def test_many_unresolved_records_give_one_warning_which_quiet_removes(tmp_path):
    """Any of the records may be that of `renamed`. Without that function they are dead."""
    probes = b"".join(record(name, [probe(1)]) for name in "fghij")
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 8), ("renamed", TEXT + 8, 8)], probes,
                     descriptor("f"))
    assert len(probedump("--probes", path).stderr.splitlines()) == 1
    assert not probedump("--probes", "-q", path).stderr
    dead = craft.elf(tmp_path / "b.out", [("f", TEXT, 8)], probes, descriptor("f"))
    assert not probedump("--probes", dead).stderr


def test_attribute_bits_of_early_compilers_are_read(tmp_path):
    probes = record("f", [probe(1, address=TEXT), probe(2, 2, type=2, flags=0x10),
                          probe(3, 2, flags=0x20), probe(4, 2)])
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 8)], probes, descriptor("f"))
    found = {row.index: row.address for row in probedump("--probes", "--format=tsv", path).rows()}
    assert found.items() >= {"1": "0x401000", "2": "0x401002", "4": "0x401006"}.items()


def test_several_files_go_on_after_a_bad_one(case, tmp_path):
    good, absent, missing = case("builds") / "exe", case("foreign") / "plain", tmp_path / "missing"
    alone = probedump("--probes", "--format=tsv", good).stdout
    assert probedump("--probes", "--format=tsv", absent, good, status=1).stdout == alone
    result = probedump("--probes", "--format=tsv", missing, absent, good, status=2)
    assert result.stdout == alone
    assert re.findall(r"^probedump: (\S+): ", result.stderr, re.M) == [str(missing), str(absent)]
