"""The stored index gives the answers that the file gives without it, or is set aside."""
import mmap
import os
import random
import shutil

import pytest
from support import ROOT, craft, functions, need, probedump, run, section_bytes, sections

INDEX = ".probedump_index"
ASIDE = "set aside"


def indexed(program, folder):
    shutil.copy(program, folder / "app")
    probedump("--add-index", "--in-place", folder / "app")
    return folder / "app"


def answers(program, known):
    """To questions about the functions of `known`, in one run for each format."""
    found = functions(known)
    items = [f"{symbol.address + offset:#x}" for symbol in found.values()
             for offset in {0, 1, symbol.size // 2, symbol.size}]
    items += [name + offset for name in found for offset in ["", "+4"]]
    lookup = ["--summary", "--probes-for-address=" + ",".join(items), "--echo"]
    chosen = [f"--function={name}" for name in sorted(found)[-6:]]
    results = [probedump(*arguments, program.name, cwd=program.parent, status=(0, 1))
               for arguments in [[*lookup, "--nearest", "-l"], [*lookup, "--format=json"],
                                 ["--probes", "--tree", *chosen]]]
    return ([(result.status, result.stdout) for result in results],
            [ASIDE in result.stderr for result in results])


def plain(program):
    folder = program.parent / "plain"
    folder.mkdir(exist_ok=True)
    probedump("--remove-index", program, "-o", folder / program.name)
    assert INDEX not in [section.name for section in sections(folder / program.name)]
    return folder / program.name


def assert_used(program):
    assert answers(program, program) == (answers(plain(program), program)[0], [False] * 3)
    status = probedump("--verify", plain(program), status=None).status
    assert "index" not in probedump("--verify", program.name, cwd=program.parent,
                                    status=status).stdout


@pytest.mark.parametrize("script, version, name", [
    ("dwarf", 14, "v4"), ("dwarf", 22, "gc"), ("bolt_rewrite", 19, "plain"),
    ("traces", 22, "words"), ("coroutine", 22, "coro")])
def test_answers_are_the_same(case, tmp_path, script, version, name):
    assert_used(indexed(case(script, version) / name, tmp_path))


@pytest.mark.parametrize("target", craft.TARGETS, ids=repr)
def test_each_class_and_byte_order_with_deleted_and_unresolved_probes(tmp_path, target):
    deleted = craft.DELETED if target.bits == 64 else 0xFFFFFFFF
    assert_used(indexed(target.elf(
        tmp_path / "a.out", [("f", craft.TEXT, 16), ("label", craft.TEXT + 4, 0),
                             ("g", craft.TEXT + 16, 0), ("h", craft.TEXT + 32, 8)],
        target.record("f", [target.probe(1), target.probe(2, 8)],
                      [(3, target.record("gone", [target.probe(1, 1)]))])
        + target.record("gone", [target.probe(1)]) + target.record("g", [target.probe(1, 1)])
        + target.record("h", [target.probe(1, address=craft.TEXT + 32),
                              target.probe(2, address=deleted)]),
        target.descriptor("f") + target.descriptor("gone")), tmp_path))


@pytest.mark.parametrize("edit", [["--pin"], ["--relocate=-"], ["--set-stat=Key=1"]])
def test_our_edits_keep_it_current(case, tmp_path, edit):
    program = indexed(case("dwarf") / "v2", tmp_path)
    work, main = (functions(program)[name] for name in ["work", "main"])
    probedump(*edit, "--in-place", program, input=f"{work.address:x} {main.address + 1:x}\n")
    assert section_bytes(program, INDEX)
    assert_used(program)


def test_it_can_come_with_the_probes_and_goes_with_them(case, tmp_path):
    original, program = case("dwarf") / "v2", tmp_path / "app"
    probedump("--remove-probes", indexed(original, tmp_path), "--in-place")
    assert INDEX not in [section.name for section in sections(program)]
    probedump(f"--probes-from={original}", "--add-index", "--in-place", program)
    assert_used(program)
    assert "nothing changes" in probedump("--add-index", "--in-place", program).stderr


@pytest.mark.parametrize("command", [
    "strip", "strip -g", "strip -x", "objcopy --change-addresses=0x10000",
    "objcopy --redefine-sym twin_a=twin_b --redefine-sym twin_b=twin_a",
    "objcopy -R .pseudo_probe_desc"])
def test_after_another_tool_it_is_set_aside(case, tmp_path, command):
    original = case("dwarf") / "v2"
    program = indexed(original, tmp_path)
    run(*command.split(), program)
    assert answers(program, original) == (answers(plain(program), original)[0], [True] * 3)
    # A stale index is a warning, so the status is that of the same file without an index.
    status = probedump("--verify", plain(program), status=None).status
    assert "stale-index" in probedump("--verify", program, status=status).stdout


def test_llvm_still_reads_the_file(case, tmp_path, llvm_probes):
    original = case("dwarf") / "v2"
    assert llvm_probes("tsv", indexed(original, tmp_path)) == llvm_probes("tsv", original)


def patched(program, offset, value):
    start = next(section.offset for section in sections(program) if section.name == INDEX)
    image = bytearray(program.read_bytes())
    image[start + offset] ^= value
    program.write_bytes(image)


@pytest.mark.parametrize("offset, finding", [
    (0, "wrong-index"), (4, "stale-index"), (20, "wrong-index"), (200, "wrong-index")])
def test_damage_and_unknown_versions_are_set_aside(case, tmp_path, offset, finding):
    program = indexed(case("dwarf") / "v2", tmp_path)
    patched(program, offset, 2)
    assert answers(program, program) == (answers(plain(program), program)[0], [True] * 3)
    assert finding in probedump("--verify", program, status=int(finding == "wrong-index")).stdout


def section_named(program, name):
    return next(section for section in sections(program) if section.name == name)


def overwrite(program, offset, data):
    """In place, and with the modification time put back, as by a careful tool."""
    before = program.stat()
    with program.open("r+b") as file:
        file.seek(offset)
        old = file.read(len(data))
        file.seek(offset)
        file.write(data)
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    return old


def assert_changed_bytes_are_seen(program, places, count, question, env=None):
    """Changes one byte at a time, and compares with a twin whose index has another name."""
    twin = program.parent / "twin" / program.name
    twin.parent.mkdir()
    twin.write_bytes(program.read_bytes().replace(INDEX.encode(), INDEX.upper().encode()))
    image, chance, seen = program.read_bytes(), random.Random(1), set()

    def ask(path):
        result = probedump(*question, path.name, cwd=path.parent, env=env, status=(0, 1, 2))
        return result.status, result.stdout

    for number in range(count):
        # Each change starts from an index that has been found current.
        assert ASIDE not in probedump("--summary", program, env=env).stderr
        offset = chance.choice(places[number % len(places)])
        for path in program, twin:
            overwrite(path, offset, bytes([image[offset] ^ 1 << number // len(places) % 8]))
        expected = ask(twin)
        assert ask(program) == expected, f"with byte {offset:#x} changed"
        seen.add(expected)
        for path in program, twin:
            overwrite(path, offset, image[offset:offset + 1])
    assert len(seen) > 1


def bytes_of(program, *names):
    found = [section_named(program, name) for name in names]
    return [range(section.offset, section.offset + section.size) for section in found]


def with_overridden_function(folder, *flags):
    """The weak function keeps its code without a symbol, and only DWARF says whose that is."""
    need("clang-22")
    (folder / "weak.c").write_text("""volatile int g;
        __attribute__((weak)) void hook(int x) { if (x) g = x * 77; g++; }
        int main(void) { hook(g); }""")
    (folder / "strong.c").write_text("extern volatile int g; void hook(int x) { g = x; }")
    run("clang-22", "-O1", "-g", *flags, "-fpseudo-probe-for-profiling", "-c", "weak.c", "strong.c",
        cwd=folder)
    run("clang-22", "weak.o", "strong.o", "-o", "linked", cwd=folder)
    return indexed(folder / "linked", folder)


def test_single_bytes_of_a_small_file(tmp_path):
    program = with_overridden_function(tmp_path)
    places = bytes_of(program, ".text", ".pseudo_probe", ".pseudo_probe_desc", ".symtab", ".strtab",
                      ".comment", ".debug_info", ".debug_line", INDEX)
    text = section_named(program, ".text")
    assert_changed_bytes_are_seen(program, places, 36, [
        "--summary", f"--probes-for-address={text.address:x}-{text.address + text.size:x}",
        "--format=json"])


def test_code_and_dwarf_count_where_placement_read_them(tmp_path):
    program = with_overridden_function(tmp_path)
    for place in bytes_of(program, ".text", ".debug_info", ".debug_line"):
        assert ASIDE not in probedump("--summary", program).stderr
        old = overwrite(program, place[-1], bytes([program.read_bytes()[place[-1]] ^ 1]))
        assert ASIDE in probedump("--summary", program).stderr
        overwrite(program, place[-1], old)


def test_split_dwarf_counts_where_placement_read_it(tmp_path):
    program = with_overridden_function(tmp_path, "-gsplit-dwarf")
    assert ASIDE not in probedump("--summary", program).stderr
    (tmp_path / "weak.dwo").unlink()
    assert "other .dwo or .dwp files" in probedump("--summary", program).stderr


NAMES = [f"function_{number:04}" for number in range(2000)]


@pytest.fixture(scope="module")
def large_original(tmp_path_factory):
    """Over 8 MiB of probes. Few are slow to read under a sanitizer, since each takes 12 bytes."""
    folder = tmp_path_factory.mktemp("large")
    filler = craft.record("gone", [craft.probe(1 << 28, discriminator=1 << 28)] * 350_000)
    records = b"".join(craft.record(name, [craft.probe(1)]) for name in NAMES)
    program = indexed(craft.elf(
        folder / "a.out", [(name, craft.TEXT + i, 1) for i, name in enumerate(NAMES)],
        filler + records + filler, b"".join(map(craft.descriptor, NAMES))), folder)
    start = section_named(program, ".pseudo_probe").offset + len(filler)
    return program, range(start, start + len(records))


@pytest.fixture
def large(large_original, tmp_path):
    return shutil.copy(large_original[0], tmp_path / "app")


@pytest.fixture
def table(tmp_path):
    """Where verdicts are kept with the environment of home()."""
    system = run("stat", "-f", "-c%T", tmp_path).lines[0]
    if system not in ["ext2/ext3", "xfs", "btrfs", "overlayfs"]:
        pytest.skip("no verdict is kept on this file system")
    return tmp_path / ".cache/probedump/checked-indexes"


def home(folder):
    return {"HOME": str(folder), "XDG_CACHE_HOME": ""}


def is_used(program, env):
    return ASIDE not in probedump("--summary", program, env=env).stderr


@pytest.mark.threads
def test_single_bytes_of_a_large_file(large, large_original, tmp_path):
    assert section_named(large, ".pseudo_probe").size > 8 << 20
    places = [large_original[1], *bytes_of(large, ".symtab", ".strtab", ".pseudo_probe")]
    assert_changed_bytes_are_seen(large, places, len(places), [
        "--summary", f"--probes-for-address={craft.TEXT:x}-{craft.TEXT + len(NAMES):x}",
        "--format=tsv"], home(tmp_path))


def test_a_verdict_is_kept_until_the_file_changes(large, table, tmp_path):
    assert is_used(large, home(tmp_path))
    assert table.stat().st_mode & 0o777 == 0o600 and 0 < table.stat().st_size <= 256 << 10
    os.utime(table, ns=(0, 0))
    assert is_used(large, home(tmp_path)) and table.stat().st_mtime_ns == 0
    overwrite(large, large.read_bytes().index(b"function_0070\0"), b"F")
    assert not is_used(large, home(tmp_path)) and table.stat().st_mtime_ns != 0
    os.utime(table, ns=(0, 0))
    assert not is_used(large, home(tmp_path)) and table.stat().st_mtime_ns == 0


def test_nothing_is_kept_of_a_file_that_is_mapped_for_writing(large, tmp_path):
    """Only the first write to a mapped page moves the change time."""
    offset = large.read_bytes().index(b"function_0070\0")
    with large.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[offset] = ord("f")
        assert is_used(large, home(tmp_path))
        memory[offset] = ord("F")
        assert not is_used(large, home(tmp_path))


@pytest.mark.parametrize("shared", ["table", "folder"])
def test_a_table_that_others_can_write_is_left_alone(large, table, tmp_path, shared):
    table.parent.mkdir(parents=True, mode=0o700)
    table.touch(mode=0o600)
    (table if shared == "table" else table.parent).chmod(0o777)
    assert is_used(large, home(tmp_path)) and not table.read_bytes()


def test_without_a_home(large, tmp_path):
    assert is_used(large, home(tmp_path / "absent"))
    overwrite(large, large.read_bytes().index(b"function_0070\0"), b"F")
    assert not is_used(large, home(tmp_path / "absent")) and not (tmp_path / "absent").exists()


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_stays_readable(tmp_path, version):
    """f has probes 1 and 2 at +0 and +8, and g inlined at its probe 3, at +9."""
    program = shutil.copy(ROOT / f"tests/data/index-version-{version}", tmp_path / "app")
    assert section_bytes(program, INDEX)[:8] == b"PDIX" + version.to_bytes(4, "little")
    result = probedump("--probes-for-address=f,f+8,f+9", "--format=json", program)
    assert not result.stderr
    assert [(item["function"], item["index"], int(item["address"], 16) - craft.TEXT)
            for item in result.json()] == [("f", 1, 0), ("f", 2, 8), ("g", 1, 9)]
    assert "-index" not in probedump("--verify", program, status=None).stdout
    overwrite(program, section_named(program, ".strtab").offset + 1, b"h")
    assert not is_used(program, None)


def test_records_that_the_linker_left_behind_cause_no_warning(tmp_path):
    need("clang-22", "ld.gold")
    run("clang-22", "-g", "-fpseudo-probe-for-profiling", "-ffunction-sections", "-fuse-ld=gold",
        "-Wl,--gc-sections", "-xc", "-", "-o", tmp_path / "linked",
        input="int unused(void) { return 1; } int main(void) { return 0; }")
    assert "unused" not in functions(tmp_path / "linked")
    for program in tmp_path / "linked", indexed(tmp_path / "linked", tmp_path):
        assert "unresolved" in probedump("--probes", "--format=json", program).stdout
        assert not probedump("--probes-for-address=main", program).stderr
