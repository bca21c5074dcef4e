"""The library under many threads and many opens. tests/unit/api has the rest."""
import pytest
from support import PROBEDUMP, craft, probedump, run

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
