"""Telling a function that the linker removed from one that only lost its symbol."""
import pytest
from support import PROBEDUMP, craft, probedump, run
from support.craft import DIRECT_CALL, TEXT, descriptor, probe, record

LINKERS = ["bfd", "gold", "lld", "mold"]


def lost(path):
    """The functions that --verify takes to have lost their symbol. --pin must agree."""
    found = probedump("--verify", "--format=json", path, status=(0, 1)).json("finding")
    names = {example["function"] for item in found if item["name"] in ("lost-symbol", "stripped")
             for example in item["examples"]}
    probedump("--pin", "--dry-run", path, status=2 if names else 0)
    assert bool(probedump("--summary", path).stderr) == bool(names)
    return names


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("linker", LINKERS)
def test_fresh_link_has_lost_nothing(case, version, linker):
    assert not lost(case("lost_symbols", version) / linker)


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("change", ["--redefine-sym=used=other", "--strip-symbol=used"])
def test_one_symbol_is_renamed_or_removed(case, tmp_path, linker, change):
    run("objcopy", change, case("lost_symbols") / linker, tmp_path / "a")
    assert lost(tmp_path / "a") == {"used"}
    run("strip", "-g", tmp_path / "a")
    assert "used" in lost(tmp_path / "a")


@pytest.mark.parametrize("tool", ["strip", "llvm-strip-22"])
@pytest.mark.parametrize("mode", ["--strip-unneeded", "-x"])
def test_part_of_the_table_is_left(case, tmp_path, tool, mode):
    run(tool, mode, case("lost_symbols") / "lto", "-o", tmp_path / "a")
    assert "used" in lost(tmp_path / "a")


# f is one `ret`. The rest has no symbol: padding, then mov, call and ret.
CODE = b"\xc3" + b"\xcc" * 15 + b"\xb8\1\0\0\0" b"\xe8\0\0\0\0" b"\xc3"


@pytest.mark.parametrize("probes, fits", [
    ([probe(1), probe(2, 5, type=DIRECT_CALL)], True), ([probe(1), probe(2, 3)], False),
    ([probe(1), probe(2, 2, type=DIRECT_CALL)], False), ([probe(1), probe(2, 12)], False)],
    ids=["fits", "inside-an-instruction", "no-call", "too-long"])
def test_without_dwarf_the_instructions_decide(tmp_path, probes, fits):
    path = craft.elf(tmp_path / "a", [("f", TEXT, 1)],
                     record("f", [probe(1)]) + record("g", probes),
                     descriptor("f") + descriptor("g"), text=CODE)
    assert lost(path) == ({"g"} if fits else set())


def test_library_deletes_live_probes_only_to_repair(case, tmp_path):
    client, path = PROBEDUMP.with_name("library-client"), case("containers") / "gnu-strip-x"
    refused = run(client, "pin", path, cwd=tmp_path, status=None)
    assert refused.status and "would be lost" in refused.stderr and not (tmp_path / "out").exists()
    run(client, "repair", path, cwd=tmp_path)
    assert probedump("--format=tsv", tmp_path / "out").values()["deleted"]
