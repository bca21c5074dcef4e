"""Files that the writer must refuse, and unusual ones that it must get right."""
import errno
import os
import random
import struct

import pytest
from support import craft, probedump, run, section_bytes, sections, symbols
from support.craft import SENTINEL, TEXT, Section, descriptor, probe, record

STATS = craft.stats(("Key", 1))
ALLOC, SYMTAB, NOTE, NOBITS = 2, 2, 7, 8
PROBES, DESC = ".pseudo_probe", ".pseudo_probe_desc"
FIRST_EXTRA = 4  # after .text, .symtab and .strtab


def refused(path, *edits, **options):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    result = probedump(*edits, "--in-place", path, status=2, **options)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    return result.stderr


def patch(path, offset, layout, value):
    image = bytearray(path.read_bytes())
    struct.pack_into("<" + layout, image, offset, value)
    path.write_bytes(image)


def header_of(path, name):
    (index,) = [section.index for section in sections(path) if section.name == name]
    return struct.unpack_from("<Q", path.read_bytes(), 0x28)[0] + 64 * index


@pytest.mark.parametrize("extra, edit, message", [
    ([Section(".llvm_stats", STATS, flags=ALLOC, address=0x500000)], "--set-stat=Key=2",
     "loaded at run time"),
    ([Section(".llvm_stats", STATS, type=NOTE)], "--set-stat=Key=2", "not a section of plain data"),
    ([Section(DESC, descriptor("f")), Section(".user", b"x", link=FIRST_EXTRA)], "--remove-probes",
     ".user refers to a section that would be removed"),
    ([Section(DESC, descriptor("f")), Section(".other", bytes(24), type=SYMTAB, link=3)],
     "--remove-probes", "second symbol table")])
def test_section_that_cannot_change(tmp_path, extra, edit, message):
    assert message in refused(craft.elf(tmp_path / "in", sections=extra), edit)


@pytest.mark.parametrize("offset, layout, value, message", [
    (0x3E, "H", 0, "no section table with names"),
    (0x3A, "H", 72, "damaged"),
    (64 + 0x20, "Q", 1 << 30, "bytes that the file lacks"),
    (64 + 0x20, "Q", 0x40, "shares its bytes with a segment")],
    ids=["e_shstrndx", "e_shentsize", "segment-too-long", "segment-over-stats"])
def test_headers_that_rule_out_an_edit(tmp_path, offset, layout, value, message):
    path = craft.elf(tmp_path / "in", stats=STATS)
    patch(path, offset, layout, value)
    assert message in refused(path, "--set-stat=Key=2")


def test_loaded_section_names_cannot_grow(tmp_path):
    path = craft.elf(tmp_path / "in")
    patch(path, header_of(path, ".shstrtab") + 8, "Q", ALLOC)
    assert "add it at link time" in refused(path, "--set-stat=Key=2")


@pytest.mark.parametrize("source, edit", [
    (".section .pseudo_probe_desc\n.globl inside\ninside: .byte 0", "--remove-probes"),
    (".section .pseudo_probe_desc\ninside: .byte 0\n.data\n.quad inside", "--remove-probes"),
    ('.section .llvm_stats\n.byte 4\n.long key\n.byte 4\n.ascii "MQ=="', "--set-stat=Key=2")],
    ids=["global-symbol", "relocation-against-it", "relocation-in-it"])
def test_object_that_depends_on_the_section(tmp_path, source, edit):
    run("as", "-o", tmp_path / "in.o", input=source + "\n")
    assert "link" in refused(tmp_path / "in.o", edit)


def test_section_without_bytes_gets_some(tmp_path):
    path = craft.elf(tmp_path / "in", sections=[Section(".llvm_stats", b"", type=NOBITS)])
    probedump("--set-stat=Key=1", "--in-place", path)
    assert [s.type for s in sections(path) if s.name == ".llvm_stats"] == ["PROGBITS"]
    assert section_bytes(path, ".llvm_stats") == STATS


def test_symbols_beyond_65280_follow_their_sections(case, tmp_path):
    def homes(path):
        names = {str(section.index): section.name for section in sections(path)}
        return {s.name: names[s.section] for s in symbols(path) if s.type == "FUNC"}
    original = case("extended_symbols") / "many.o"
    probedump("--remove-probes", original, "-o", tmp_path / "out.o")
    assert homes(tmp_path / "out.o") == homes(original) != {}
    assert not any(section.name.startswith(PROBES) for section in sections(tmp_path / "out.o"))


def test_large_section_is_zeroed_and_its_neighbours_are_copied(tmp_path):
    """Large enough for holes, for copying in the kernel and for early write-back."""
    old = craft.stats(*((f"Old{number}", 1) for number in range(100000)))
    payload = random.Random(1).randbytes(9 << 20)
    path = craft.elf(tmp_path / "in", stats=old, sections=[Section(".payload", payload)])
    probedump("--set-stat=Key=1", path, "-o", tmp_path / "out")
    piped = probedump("--set-stat=Key=1", path, "-o", "-").raw
    assert section_bytes(tmp_path / "out", ".llvm_stats") == old + STATS
    assert section_bytes(tmp_path / "out", ".payload") == payload
    assert piped == (tmp_path / "out").read_bytes() and piped.count(b"Old99999") == 1


def test_removed_bytes_before_loaded_ones_are_zeroed(tmp_path):
    path = craft.elf(tmp_path / "in", descriptors=descriptor("secret"),
                     sections=[Section(".late", b"data", flags=ALLOC, address=0x500000)])
    late = [s.offset for s in sections(path) if s.name == ".late"]
    assert not probedump("-q", "--remove-probes", "--in-place", path).stderr
    assert [s.offset for s in sections(path) if s.name == ".late"] == late
    assert b"secret" not in path.read_bytes()


GROW, SAME_SIZE = "--set-stat=" + "Key" * 99 + "=1", "--set-stat=Key=2"


@pytest.mark.parametrize("tail, edit, message", [
    (b"payload", GROW, "puts bytes after"), (b"payload", "--remove-probes", "moves the data"),
    (b"~Module signature appended~\n", SAME_SIZE, "signature invalid")])
def test_edit_that_defeats_what_was_appended_needs_force(tmp_path, tail, edit, message):
    path = craft.elf(tmp_path / "in", descriptors=descriptor("f"), stats=STATS)
    path.write_bytes(path.read_bytes() + tail)
    assert message in refused(path, edit)
    probedump("--set-stat=Key=1", "--in-place", path)
    assert message in probedump(edit, "--force", "--in-place", path).stderr
    assert tail in path.read_bytes()


def test_appended_data_that_stays_last_and_in_place(tmp_path):
    path = craft.elf(tmp_path / "in", stats=STATS)
    before = path.read_bytes() + b"payload"
    path.write_bytes(before)
    assert "if they are a signature" in probedump(SAME_SIZE, "--in-place", path).stderr
    assert path.read_bytes() == before.replace(STATS, craft.stats(("Key", 2)))


def test_signature_in_a_section(tmp_path):
    path = craft.elf(tmp_path / "in", sections=[Section(".sha256_sig", b"signed")])
    assert "signature invalid" in refused(path, SAME_SIZE)
    craft.elf(path, sections=[Section(".sha256_sig", bytes(64))])
    probedump(SAME_SIZE, "--in-place", path)


def test_integrity_attribute_is_never_copied(tmp_path):
    """evmctl --xattr-user writes user.ima, which needs no privilege. Type 3 is a signature."""
    path = craft.elf(tmp_path / "in")
    os.setxattr(path, "user.ima", b"\4\4a hash")
    assert not probedump("-q", SAME_SIZE, "--in-place", path).stderr and not os.listxattr(path)
    os.setxattr(path, "user.ima", b"\3\2a signature")
    assert "signature in user.ima" in refused(path, GROW)
    probedump(GROW, "--force", "--in-place", path)
    assert not os.listxattr(path)


@pytest.mark.parametrize("output, message", [("", "name is empty"), (".", "Is a directory"),
                                             ("none/out", "directory must exist")])
def test_output_that_cannot_be_a_file(tmp_path, output, message):
    path = craft.elf(tmp_path / "in")
    assert message in probedump("--set-stat=Key=1", path, "-o", output, cwd=tmp_path,
                                status=2).stderr
    assert list(tmp_path.iterdir()) == [path]


def test_standard_output_that_is_the_input(tmp_path):
    path = craft.elf(tmp_path / "in")
    before = path.read_bytes()
    with open(path, "ab") as same:
        probedump("--set-stat=Key=1", path, "-o", "-", stdout=same, status=2)
    assert path.read_bytes() == before


def test_json_account_stays_out_of_a_piped_binary(tmp_path):
    path = craft.elf(tmp_path / "in")
    edit = ["--set-stat=Key=1", "--format=json", path, "-o"]
    assert probedump(*edit, tmp_path / "out").json("edit")[0]["changed"]
    assert probedump(*edit, "/dev/stdout").raw == (tmp_path / "out").read_bytes()


def test_owner_that_cannot_be_kept(tmp_path, fault):
    """Only root can give a file away. For others, the file is theirs and chown is not needed."""
    path = craft.elf(tmp_path / "in")
    env = fault("fchown", errno.EPERM)
    probedump("--set-stat=Key=1", "--in-place", path, env=env)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
        path.chmod(0o4754)
        assert "its owner and its set-ID bit" in refused(path, SAME_SIZE, env=env)
        probedump(SAME_SIZE, "--force", "--in-place", path, env=env)
        assert path.stat().st_mode & 0o7777 == 0o744


def test_extended_attribute_that_cannot_be_kept(tmp_path, fault):
    path = craft.elf(tmp_path / "in")
    os.setxattr(path, "user.origin", b"build")
    assert "No space" in refused(path, "--set-stat=Key=1", env=fault("fsetxattr", errno.ENOSPC))
    assert "user.origin" in refused(path, "--set-stat=Key=1", env=fault("fsetxattr", errno.EPERM))
    assert "user.origin" in probedump("--set-stat=Key=1", "--force", "--in-place", path,
                                      env=fault("fsetxattr", errno.EPERM)).stderr


def test_address_too_wide_for_a_32_bit_file(tmp_path):
    i386 = craft.TARGETS[1]
    path = i386.elf(tmp_path / "in", [("f", TEXT, 16)], i386.record("f", [i386.probe(1)]))
    assert "0x100000000 does not fit" in refused(path, "--relocate=-", input="401000 100000000")


def test_stripped_file_is_not_pinned_to_nothing(case, tmp_path):
    (tmp_path / "in").write_bytes((case("postlink") / "strip-gnu").read_bytes())
    assert "stripped" in refused(tmp_path / "in", "--pin")


def test_dangling_probe_cannot_open_the_section(tmp_path):
    path = craft.elf(tmp_path / "in", [("f", TEXT, 16)], record("f", [probe(1, flags=SENTINEL)]))
    assert "dangling" in refused(path, "--pin")


def test_dangling_probe_stays_a_delta(tmp_path):
    path = craft.elf(tmp_path / "in", [("f", TEXT, 16)],
                     record("f", [probe(1), probe(2, 4, flags=SENTINEL)]))
    probedump("--pin", "--in-place", path)
    assert section_bytes(path, PROBES) == record("f", [probe(1, address=TEXT),
                                                       probe(2, 4, flags=SENTINEL)])
