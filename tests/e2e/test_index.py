"""The stored index gives the answers that the file gives without it, or is set aside."""
import shutil

import pytest
from support import ROOT, craft, functions, probedump, run, section_bytes, sections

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


def test_in_a_large_file_each_answers_symbol_is_checked(tmp_path):
    """The quick check only samples such a file, and misses these two names changing places."""
    names = [f"function_{number:04}" for number in range(2000)]
    filler = craft.record("gone", [craft.probe(1)] * 3_000_000)
    program = indexed(craft.elf(
        tmp_path / "a.out", [(name, craft.TEXT + i, 1) for i, name in enumerate(names)],
        b"".join(craft.record(name, [craft.probe(1)]) for name in names[70:72]) + filler,
        craft.descriptor("gone")), tmp_path)
    program.write_bytes(program.read_bytes().replace(b"function_0070\0function_0071",
                                                     b"function_0071\0function_0070"))
    assert ASIDE not in probedump("--summary", program).stderr
    result = probedump(f"--probes-for-address={craft.TEXT + 70:x}", "--format=tsv", program)
    assert ASIDE in result.stderr and int(result.rows()[0].guid, 16) == craft.guid(names[71])
    assert "wrong-index" in probedump("--verify", program, status=1).stdout


def test_version_1_stays_readable():
    """f has probes 1 and 2 at +0 and +8, and g inlined at its probe 3, at +9."""
    result = probedump("--probes-for-address=f,f+8,f+9", "--format=json",
                       ROOT / "tests/data/index-version-1")
    assert not result.stderr
    assert [(item["function"], item["index"], int(item["address"], 16) - craft.TEXT)
            for item in result.json()] == [("f", 1, 0), ("f", 2, 8), ("g", 1, 9)]
