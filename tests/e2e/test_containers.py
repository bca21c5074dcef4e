"""Objects, archives, compressed sections, debug files, and files of the wrong kind."""
import os
import shutil
from collections import Counter

import pytest
from support import craft, probedump, run, sections, symbols
from support.oracle import Placement, by_symbols


def listed(*arguments, **options):
    rows = probedump("--probes", "--format=tsv", *arguments, **options).rows()
    return Counter((row.address, int(row.guid, 16), int(row.index)) for row in rows)


def expected_in_object(path, program, mask=-1):
    """The linked program's probes, carried back to the object by their functions' symbols."""
    names = {str(section.index): section.name for section in sections(path)}
    homes = {symbol.name: symbol for symbol in symbols(path) if symbol.type == "FUNC"}
    linked = [symbol._replace(address=symbol.address & mask) for symbol in symbols(program)
              if symbol.name in homes]
    expected = Counter()
    for address, guid, index in by_symbols(program, mask=mask).elements():
        for function in filter(lambda symbol: symbol.holds(address), linked):
            home = homes[function.name]
            offset = (home.address & mask) + address - function.address
            expected[f"{names[home.section]}+{offset:#x}", guid, index] += 1
    assert expected
    return expected


@pytest.mark.parametrize("version", [14, 16, 19, 22])
@pytest.mark.parametrize("name", ["plain", "sections"])
def test_object_agrees_with_its_program(case, version, name):
    folder = case("objects", version)
    assert listed(folder / f"{name}.o") == expected_in_object(folder / f"{name}.o", folder / name)


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("arch", ["i386", "thumbv7a", "mips", "aarch64_be", "powerpc", "s390x"])
def test_objects_with_rel_and_rela(case, version, arch):
    folder = case("cross_targets", version)
    assert listed(folder / f"{arch}.o") == expected_in_object(
        folder / f"{arch}.o", folder / arch, mask=~1 if arch == "thumbv7a" else -1)


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("name", ["r-bfd.o", "r-lld.o", "r-mold.o", "split.o"])
def test_partial_links(case, version, name):
    folder = case("containers", version)
    assert listed(folder / name) == expected_in_object(folder / name, folder / "base")


def test_lookup_in_an_object(case):
    folder = case("objects")
    expected = expected_in_object(folder / "sections.o", folder / "sections")
    address = min(place for place, _, _ in expected if place.startswith(".text.main+"))
    for item in [address, address.replace(".text.", "")]:
        rows = probedump(f"--probes-for-address={item}", "--format=tsv",
                         folder / "sections.o").rows()
        assert Counter((row.address, int(row.guid, 16), int(row.index)) for row in rows) == Counter(
            key for key in expected.elements() if key[0] == address)


def test_more_sections_than_the_header_can_count(case):
    rows = probedump("--probes", "--format=tsv", case("many_sections") / "many.o").rows()
    assert sorted((row.address.split("+")[0], row.function) for row in rows) == sorted(
        (f".text.f{number}", f"f{number}") for number in range(17000))


@pytest.mark.parametrize("version", [14, 16, 22])
def test_symbols_in_sections_beyond_65280(case, version):
    folder = case("extended_symbols", version)
    assert all(int(symbol.section) > 65280 for symbol in symbols(folder / "many.o")
               if symbol.type == "FUNC")
    found = listed(folder / "many.o")
    assert found == listed(folder / "few.o")
    assert {(address.split("+")[0], guid) for address, guid, _ in found} == {
        (f".text.{name}", craft.guid(name)) for name in ["first", "second", "third"]}


@pytest.mark.parametrize("name", ["lib.a", "thin.a"])
def test_archive_is_its_members(case, name):
    folder = case("containers")
    assert listed(folder / name) == sum(
        (expected_in_object(folder / member, folder / "base") for member in ["a.o", "m.o"]),
        Counter())
    rows = probedump("--stats", "--format=tsv", folder / name).tsv()
    assert [(file, value) for key, value, file in rows if key == "NumStaleProfileFunc"] == [
        (f"{folder / name}(a.o)", "1"), (f"{folder / name}(m.o)", "0")]


def test_thin_archive_names_a_lost_member_and_goes_on(case, tmp_path):
    folder = case("containers")
    for name in ["thin.a", "m.o"]:
        shutil.copy(folder / name, tmp_path)
    result = probedump("--probes", "--format=tsv", tmp_path / "thin.a", status=2)
    assert "a.o" in result.stderr
    assert {row.function for row in result.rows()} == {"main"}


def test_archive_goes_on_after_members_without_probes(case):
    result = probedump("--probes", "--format=tsv", case("foreign") / "mixed.a", status=2)
    assert {row.function for row in result.rows()} == {"main"}
    assert "bitcode.o" in result.stderr


@pytest.mark.parametrize("name", ["zlib", "zstd", "debugz", "gnu-strip-debug", "llvm-strip-debug",
                                  "eu-strip-debug", "gnu-keep-debug", "llvm-keep-debug",
                                  "eu-keep-debug"])
def test_compressed_and_split_files_read_like_the_original(case, name):
    folder = case("containers")
    placement = Placement(folder / name)
    assert placement.placed() == by_symbols(folder / "base") and not placement.warnings
    assert "pub" in {item["function"] for item in placement.probes}
    stats = probedump("--stats", "--format=tsv", folder / name).values()
    assert (stats["NumStaleProfileFunc"], stats["TotalFunctionSamples"]) == (1, 10)


@pytest.mark.parametrize("prefix", ["", "noid-"])
@pytest.mark.parametrize("name", ["stripped", "bare"])
def test_debug_file_by_option_and_by_link(case, prefix, name):
    folder = case("debug_files")
    expected = by_symbols(folder / f"{prefix}full")
    for given in [f"{prefix}full", "full.debug"][:1 if prefix else 2]:
        assert Placement(f"--debug-file={folder}/{given}",
                         folder / f"{prefix}{name}").placed() == expected
    assert Placement(folder / f"{prefix}{name}-linked").placed() == expected


def test_debug_file_that_nothing_ties_to_the_program_is_refused(case):
    result = probedump("--probes", "--debug-file=noid-full.debug", "noid-stripped",
                       cwd=case("debug_files"), status=2)
    assert "--add-gnu-debuglink" in result.stderr and not result.stdout


def test_wrong_debug_file_is_no_matter_once_the_right_one_is_found(case, tmp_path):
    folder = case("debug_files")
    (tmp_path / ".debug").mkdir()
    shutil.copy(folder / "other.debug", tmp_path / "full.debug")
    shutil.copy(folder / "full.debug", tmp_path / ".debug")
    placement = Placement(shutil.copy(folder / "stripped-linked", tmp_path))
    assert placement.placed() == by_symbols(folder / "full") and not placement.warnings


def test_debug_link_is_also_sought_in_dot_debug(case, tmp_path):
    folder = case("debug_files")
    (tmp_path / ".debug").mkdir()
    shutil.copy(folder / "full.debug", tmp_path / ".debug")
    assert Placement(shutil.copy(folder / "stripped-linked", tmp_path)).placed() == by_symbols(
        folder / "full")


@pytest.mark.parametrize("prefix, name, evidence", [("", "stripped", "build ID"),
                                                    ("noid-", "stripped-linked", "CRC")])
def test_debug_file_of_another_build_is_refused(case, prefix, name, evidence):
    folder = case("debug_files")
    result = probedump("--probes", "--format=tsv", f"--debug-file={folder}/{prefix}other.debug",
                       folder / f"{prefix}{name}", status=2)
    assert evidence in result.stderr and not result.stdout


@pytest.mark.parametrize("prefix", ["", "noid-"])
def test_debug_link_to_another_build_is_not_followed(case, tmp_path, prefix):
    folder = case("debug_files")
    shutil.copy(folder / f"{prefix}other.debug", tmp_path / f"{prefix}full.debug")
    program = shutil.copy(folder / f"{prefix}stripped-linked", tmp_path)
    result = probedump("--probes", "--format=tsv", program)
    stored = by_symbols(folder / f"{prefix}full").total()
    assert [row.address[0] for row in result.rows()] == ["?"] * stored != []
    assert "full.debug" in result.stderr


@pytest.mark.parametrize("name, kind", [("macho.o", "Mach-O"), ("coff.o", "COFF"),
                                        ("bitcode.o", "bitcode"), ("m.c", "not an ELF")])
def test_foreign_file_is_named_for_what_it_is(case, name, kind):
    result = probedump(case("foreign") / name, status=2)
    assert kind in result.stderr and not result.stdout


@pytest.mark.parametrize("make, kind", [(os.mkdir, "directory"), (os.mkfifo, "pipe"),
                                        (lambda path: path.touch(), "empty"),
                                        (lambda path: None, "No such file")],
                         ids=["folder", "fifo", "zero", "none"])
def test_what_is_no_file_is_named_for_what_it_is(tmp_path, make, kind):
    make(tmp_path / "x")
    assert kind in probedump("x", cwd=tmp_path, status=2, timeout=30).stderr


def test_pipe_on_stdin(case):
    assert "pipe" in probedump("/dev/stdin", input=b"\x7fELF", status=2).stderr


@pytest.mark.parametrize("action, flag", [
    ("--probes", "-fpseudo-probe-for-profiling"), ("--tree", "-fpseudo-probe-for-profiling"),
    ("--descriptors", "-fpseudo-probe-for-profiling"), ("--stats", "-persist-profile-staleness"),
    ("--probes-for-address=main", "-fpseudo-probe-for-profiling")])
def test_absent_section_names_the_flag(case, action, flag):
    result = probedump(action, case("foreign") / "plain", status=1)
    assert flag in result.stderr and not result.stdout


def test_stripped_file_is_told_about_llvm_strip(case):
    assert "llvm-strip" in probedump("--probes", "./bare", cwd=case("debug_files"), status=1).stderr


def test_name_that_only_starts_like_ours_is_another_section(case, tmp_path):
    run("objcopy", "--rename-section=.llvm_stats=.llvm_stats2", case("containers") / "base",
        tmp_path / "a.out")
    assert not probedump("--stats", tmp_path / "a.out", status=1).stdout
