"""The library under many threads and many opens. tests/unit/api has the rest."""
import shutil

import pytest
from support import PROBEDUMP, craft, functions, need, probedump, run

CLIENT = PROBEDUMP.with_name("library-client")


@pytest.mark.threads
@pytest.mark.parametrize("edit", ["--remove-index", "--add-index"])
def test_threads_share_a_file(case, tmp_path, llvm_probes, edit):
    program = case("dwarf") / "v2"
    probedump(edit, program, "-o", tmp_path / "app")
    count = len(llvm_probes("tsv", program).splitlines())
    assert run(CLIENT, "threads", tmp_path / "app").lines == [f"{count} {count}"] * 4


def test_opening_and_closing_leaks_nothing(tmp_path):
    """AddressSanitizer sees to the memory."""
    program = craft.elf(tmp_path / "a.out", [("f", craft.TEXT, 16)],
                        craft.record("f", [craft.probe(1)]), craft.descriptor("f"))
    assert run(CLIENT, "reopen", program).stdout == "0\n"


@pytest.mark.parametrize("mode", ["batch", "singly"])
def test_many_lookups_find_what_llvm_finds(case, llvm_probes, mode):
    program = case("dwarf") / "v5"
    addresses = "".join(f"{address * 7919 % 40000:x}\n" for address in range(40000))
    assert run(CLIENT, mode, program, input=addresses).stdout == llvm_probes(
        "tally", program, input=addresses) != "0\n"


def assert_describes_as_the_command(program, opened):
    """Each address is asked for by itself, so most answers come from what the library has kept."""
    def frame(item):
        return (f"{item['function'] or ''}:{item['index']} "
                f"{item['source'] or ''}:{item['line'] or 0}:{item['column'] or 0}")

    probes = [item for item in probedump("--probes", "-l", "--short-names", "--format=json",
                                         program).json() if item["placement"] == "exact"]
    asked = "".join(f"{address}\n" for address in dict.fromkeys(item["address"] for item in probes))
    expected = ["\t".join([item["address"], str(item["discriminator"]), frame(item),
                           *map(frame, reversed(item["inlined_at"]))]) for item in probes]
    result = run(CLIENT, "describe", opened.name, cwd=opened.parent, input=asked)
    assert result.lines == expected != []


@pytest.mark.parametrize("name", ["v5", "packed"])
def test_lines_and_names(case, name):
    assert_describes_as_the_command(case("dwarf") / name, case("dwarf") / name)


def test_lines_through_an_index_and_from_a_debug_file(case, tmp_path):
    program = case("dwarf") / "v2"
    probedump("--add-index", program, "-o", tmp_path / "indexed")
    assert_describes_as_the_command(program, tmp_path / "indexed")
    run("objcopy", "--only-keep-debug", program, "app.debug", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", program, "app", cwd=tmp_path)
    assert_describes_as_the_command(program, tmp_path / "app")


def test_large_numbers_survive_being_kept(tmp_path):
    """Each function is in a page of its own."""
    def body(name, index=2, site=3, discriminator=None):
        inner = craft.record("inner", [craft.probe(index, 1, discriminator=discriminator)] * 6)
        return craft.record(name, [craft.probe(1)], [(site, inner)])

    program = craft.elf(
        tmp_path / "a.out", [(name, craft.TEXT + i * 0x8000, 16) for i, name in enumerate("fgh")],
        body("f", index=70000) + body("g", site=70000) + body("h", discriminator=1 << 30))
    assert_describes_as_the_command(program, program)


def test_a_stripped_file_is_not_said_to_have_no_probes(case, tmp_path):
    program = shutil.copy(case("dwarf") / "v2", tmp_path)
    asked = f"{functions(program)['main'].address:x}\n"
    run("strip", program)
    assert "is stripped" in run(CLIENT, "singly", program, input=asked, status=2).stderr


def test_a_range_of_a_stripped_library_is_not_answered_in_part(tmp_path, llvm_probes):
    need("clang-22")
    library = tmp_path / "lib.so"
    run("clang-22", "-fpseudo-probe-for-profiling", "-shared", "-xc", "-", "-o", library,
        input="static int hidden(void) { return 1; } int exported(void) { return hidden(); }")
    count = len(llvm_probes("tsv", library).splitlines())
    assert run(CLIENT, "range", library).lines == [str(count)]
    run("strip", library)
    assert "is stripped" in run(CLIENT, "range", library, status=2).stderr


def test_verify(case, tmp_path):
    assert run(CLIENT, "verify", case("dwarf") / "v2").lines[-1] == "passed"
    program = craft.elf(tmp_path / "a.out", [("f", craft.TEXT, 16)],
                        craft.record("f", [craft.probe(1)]), craft.descriptor("g", key="f"))
    lines = run(CLIENT, "verify", program).lines
    assert f"wrong-name 1 1 {craft.guid('f'):#018x}" in lines and lines[-1] == "failed"
