"""Builds on which a record's function is hard to find. No probe may be misplaced in silence."""
import itertools
from collections import Counter

import pytest
from support import craft, functions, probedump, run, symbols
from support.craft import LOCAL, TEXT, descriptor, guid, probe, record
from support.oracle import Placement, by_symbols, records

LINKERS = ["bfd", "gold", "lld", "mold"]


def builds(script, versions, names):
    return [(script, version, name) for version in versions for name in names]


@pytest.mark.parametrize("script, version, name", [
    *builds("aliases", [16, 22], ["ctor", "renamed"]),
    *builds("icf", [14, 16, 22], ["icf-lld", "icf-gold", "icf-mold"]),
    *builds("comdat", [16, 22], [f"comdat-{linker}" for linker in LINKERS]),
    *builds("zero_size_symbol", [16, 22], ["edge"]),
    *builds("coroutine", [19, 22], ["coro"]),
    *builds("clones", [22], ["spec", "partial", "hcs"]),
    *builds("thinlto_promoted", [16, 22], ["thin"]),
    *builds("no_debug_info", [14, 16, 22], ["nodebug"]),
    *builds("split_cold", [14], ["cold"]),
    *builds("bb_sections", [14], ["parts"])])
def test_every_record_is_placed_by_its_symbol(case, script, version, name):
    program = case(script, version) / name
    placement = Placement(program)
    assert placement.placed() == by_symbols(program)
    assert not placement.lost() and not placement.warnings


def positions(probes):
    """Twins differ in the names, and so the GUIDs, of their static functions."""
    return Counter((item.address, item.index) for item in probes.elements())


def assert_like_twin(program, twin):
    layouts = [sorted((s.address, s.size) for s in symbols(path) if s.type == "FUNC")
               for path in (program, twin)]
    assert layouts[0] == layouts[1]
    placement = Placement(program)
    assert positions(placement.placed("exact", "guess")) == positions(by_symbols(twin))
    assert bool(placement.having("guess")) == bool(placement.warnings)
    return placement


@pytest.mark.parametrize("version", [14, 16, 19, 22])
@pytest.mark.parametrize("name", ["dup", "samepath"])
def test_same_name_statics(case, version, name):
    folder = case("same_name_statics", version)
    assert not assert_like_twin(folder / name, folder / "uniq").having("guess")


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("linker", [*LINKERS, "lld-reversed"])
def test_same_name_statics_out_of_link_order(case, version, linker):
    folder = case("same_name_order", version)
    assert_like_twin(folder / f"order-{linker}", folder / f"twin-{linker}")


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("linker", [*LINKERS, "lld-reversed"])
def test_same_name_statics_that_size_cannot_tell_apart(case, version, linker):
    folder = case("same_size_statics", version)
    placement = Placement(folder / f"order-{linker}")
    right = positions(by_symbols(folder / f"twin-{linker}"))
    assert positions(placement.placed()) == right and not placement.warnings


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("name", [f"{kind}-{linker}" for kind in ["calls", "plain"]
                                  for linker in ["bfd", "gold", "lld"]])
def test_dwarf_tells_a_strong_function_from_a_weak_one_that_fits(case, version, name):
    def offsets(probes, path):
        return Counter((item.address - functions(path)["hook"].address, item.index)
                       for item in probes.elements() if item.guid == guid("hook"))
    program, twin = (case("weak_same_size", version) / name for name in [name, f"{name}-twin"])
    assert offsets(Placement(program).placed(), program) == offsets(by_symbols(twin), twin)


def test_guess_is_flagged_in_text_and_json(tmp_path):
    path = craft.elf(tmp_path / "a.out", [("f", TEXT + 16, 16, LOCAL), ("f", TEXT, 16, LOCAL)],
                     record("f", [probe(1, 2)]) + record("f", [probe(1, 4)]), descriptor("f"))
    placement = Placement(path)
    assert len(placement.having("guess", "unresolved")) == 2 and placement.warnings
    assert bool(placement.having("guess")) == ("guess" in probedump("--probes", path).stdout)


@pytest.mark.parametrize("version", [14, 16, 19, 22])
@pytest.mark.parametrize("name", ["weak", "weak-last"])
def test_overridden_weak_function(case, version, name):
    folder = case("weak_override", version)
    hook = functions(folder / name)["hook"]
    twin_hook = functions(folder / "strong-only")["hook"]
    expected = Counter(item._replace(address=item.address - twin_hook.address + hook.address)
                       for item in by_symbols(folder / "strong-only") if item.guid == guid("hook"))
    placement = Placement(folder / name)
    found = Counter(item for item in placement.placed().elements() if item.guid == guid("hook"))
    if version == 14:  # absolute addresses: the loser's code is still there, under no name
        found = Counter(item for item in found.elements() if hook.holds(item.address))
    else:
        assert placement.lost() == {"hook"}
    assert found == expected


@pytest.mark.parametrize("version, linker", [(14, "lld"), (14, "mold"),
                                             *itertools.product([16, 22], LINKERS)])
@pytest.mark.parametrize("name, dead", [("gc", "dead"), ("gcobj", "deadobj")])
def test_records_left_by_gc_sections(case, version, linker, name, dead):
    program = case("gc_sections", version) / f"{name}-{linker}"
    assert dead not in functions(program)
    kept = any(item.guid == guid(dead) for found in records(program) for item in found.probes)
    placement = Placement(program)
    assert placement.placed("exact", "guess") == Counter(
        item for item in by_symbols(program).elements() if item.guid != guid(dead))
    assert placement.lost() == ({dead} if kept else set())


@pytest.mark.parametrize("name", ["gnu-strip-x", "gnu-strip"])
def test_stripped_statics_are_unresolved_and_the_rest_is_placed(case, name):
    folder = case("containers")
    (static,) = [name for name in functions(folder / "base") if "loc" in name and "uniq" in name]
    placement = Placement(folder / name)
    assert placement.placed() == Counter(item for item in by_symbols(folder / "base").elements()
                                         if item.guid != guid(static))
    assert placement.lost() == {static}
    assert len(placement.warnings.splitlines()) == 1
    summary = probedump("--format=tsv", folder / name).values()
    causes = {key: value for key, value in summary.items() if key.startswith("unresolved")}
    assert causes.pop("unresolved") == sum(causes.values()) == 1


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_without_symbols_nothing_is_placed(case, linker):
    placement = Placement(case("containers") / f"s-{linker}")
    assert placement.probes == placement.having("unresolved") != []
    assert all(item["address"].startswith("?+0x") for item in placement.probes)
    assert "--debug-file" in placement.warnings


@pytest.mark.parametrize("version", [16, 22])
def test_symbol_versions(case, version):
    program = case("aliases", version) / "ver.so"
    named = functions(program)
    truth = {guid("plain"): named["plain@@V2"], guid("api_new"): named["api@@V2"],
             guid("api_old"): named["api@V1"]}
    right = Counter(item._replace(address=truth[found.key].address + item.address)
                    for found in records(program) for item in found.probes)
    placement = Placement(program)
    assert placement.placed() == right and not placement.warnings


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("name", ["old_new", "new_old"])
def test_old_and_new_objects_in_one_link(case, version, name):
    program = case("mixed_encodings", version) / name
    assert Placement(program).placed() == by_symbols(program, relative=["newf", "main"])


@pytest.mark.parametrize("version", [14, 19, 22])
@pytest.mark.parametrize("arch", ["armv7a", "thumbv7a"])
def test_thumb_bit_is_not_part_of_the_address(case, version, arch):
    program = case("cross_targets", version) / arch
    placed = Placement(program).placed()
    assert placed == by_symbols(program, mask=~1)
    assert {item.address % 2 for item in placed} == {0}


@pytest.mark.parametrize("version", [16, 19])
def test_offsets_beyond_a_split_function_get_a_warning(case, version):
    assert "split" in Placement(case("split_cold", version) / "cold").warnings


@pytest.mark.parametrize("version", [16, 19])
@pytest.mark.parametrize("script, name", [("split_cold", "cold"), ("bb_sections", "parts")])
def test_wrong_offsets_of_a_split_function_are_not_called_exact(case, script, version, name):
    """The compiler stores each step into another fragment as 0, even where the sum still fits."""
    placement = Placement(case(script, version) / name)
    assert "split" in placement.warnings
    assert any(item["function"] == "f" for item in placement.having("guess", "unresolved"))


def test_riscv_offsets_from_before_relaxation_get_a_warning(case):
    assert "relax" in Placement(case("cross_targets", 19) / "riscv64").warnings


def test_riscv_without_relaxation_is_placed(case):
    program = case("cross_targets") / "riscv64"
    assert Placement(program).placed("exact", "guess") == by_symbols(program)


@pytest.mark.parametrize("version", [16, 19])
def test_powerpc64_descriptors_are_not_taken_for_code(case, version):
    placement = Placement(case("cross_targets", version) / "powerpc64")
    assert not placement.having("exact") and placement.warnings


def test_data_symbol_of_the_same_name_is_no_candidate(tmp_path):
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 16, LOCAL, 1), ("f", TEXT + 16, 16, LOCAL)],
                     record("f", [probe(1, 2)]), descriptor("f"))
    assert list(Placement(path).placed()) == [(TEXT + 18, guid("f"), 1)]


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("linker", LINKERS)
def test_first_of_two_weak_functions_wins(case, version, linker):
    def offsets(probes, path):
        return Counter((item.address - functions(path)["hook"].address, item.index)
                       for item in probes.elements() if item.guid == guid("hook"))
    both, first = (case("weak_twice", version) / f"{name}-{linker}" for name in ["both", "first"])
    assert offsets(Placement(both).placed(), both) == offsets(by_symbols(first), first) != Counter()


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("linker", ["ld.bfd", "ld.lld-22"])
def test_same_name_statics_in_a_partial_link(case, tmp_path, version, linker):
    def places(*flags):
        sources = [case("same_size_statics", version) / name for name in ["a.c", "b.c"]]
        run(f"clang-{version}", "-O1", "-fpseudo-probe-for-profiling", "-c", *flags, *sources,
            cwd=tmp_path)
        run(linker, "-r", "a.o", "b.o", "-o", "both.o", cwd=tmp_path)
        return Counter((item["address"], item["index"]) for item in
                       Placement(tmp_path / "both.o").having("exact", "guess"))
    assert places("-fno-unique-internal-linkage-names") == places() != Counter()


def test_record_that_fits_both_encodings_is_a_guess(tmp_path):
    """After f, the delta of 4 ends in g whether it is counted from f's probe or from g."""
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 2), ("g", TEXT + 2, 16), ("h", TEXT + 32, 2)],
                     record("f", [probe(1, address=TEXT)]) + record("g", [probe(1, 4)])
                     + record("h", [craft.sentinel("h"), probe(1)]),
                     descriptor("f") + descriptor("g") + descriptor("h"))
    placement = Placement(path)
    assert [item["function"] for item in placement.having("guess")] == ["g"]
    assert "both encodings fit" in placement.warnings


STATIC = """extern volatile int g;
static __attribute__((noinline, %s)) int twin(int x) { %s return x; }
int %s(int x) { return twin(x) + 1; }
"""
MIXED = {"a.c": STATIC % ("cold", "if (x & 1) g = x; if (x & 2) g = 1;", "a"),
         "b.c": STATIC % ("used", "while (x > 9) { g = x; x /= 2; }", "b"),
         "main.c": "volatile int g; int a(int), b(int); int main(void) { return a(g) + b(g); }"}


@pytest.mark.parametrize("versions, partial, linker", [
    ((22, 22), "ld.bfd", "bfd"), ((22, 22), "ld.lld-22", "lld"), ((16, 19), None, "mold"),
    ((14, 22), None, "gold")])
def test_no_exact_probe_of_a_namesake_is_wrong(tmp_path, versions, partial, linker):
    """The cold twin comes first in the program, whatever the order of the records."""
    def build(name, *flags):
        for (source, text), version in zip(MIXED.items(), [*versions, 22]):
            (tmp_path / source).write_text(text)
            run(f"clang-{version}", "-O1", "-g", "-fpseudo-probe-for-profiling", *flags, "-c",
                source, cwd=tmp_path)
        objects = ["b.o", "a.o"]
        if partial:
            run(partial, "-r", *objects, "-o", "both.o", cwd=tmp_path)
        run("clang-22", f"-fuse-ld={linker}", *(["both.o"] if partial else objects), "main.o",
            "-no-pie", "-o", name, cwd=tmp_path)
        return tmp_path / name

    placement = Placement(build("app", "-fno-unique-internal-linkage-names"))
    truth = positions(Placement(build("twin")).placed("exact"))
    assert Counter() != positions(placement.placed("exact")) == truth and not placement.warnings


def test_strong_function_of_an_old_clang_gets_no_probes_of_a_weak_one(tmp_path):
    (tmp_path / "weak.c").write_text("extern volatile int g; __attribute__((weak)) int hook(int x)"
                                     "{ if (x) g = 1; return x; }")
    (tmp_path / "main.c").write_text("volatile int g; __attribute__((noinline)) int hook(int x)"
                                     "{ g = 1; g = 2; g = 3; g = 4; return x; }"
                                     "int main(void) { return hook(g); }")
    for version, source in (22, "weak.c"), (14, "main.c"):
        run(f"clang-{version}", "-O1", "-g", "-fpseudo-probe-for-profiling", "-c", source,
            cwd=tmp_path)
    run("clang-22", "-no-pie", "weak.o", "main.o", "-o", "app", cwd=tmp_path)
    hook = functions(tmp_path / "app")["hook"]
    assert [item.index for item in Placement(tmp_path / "app").placed("exact", "guess").elements()
            if hook.holds(item.address)] == [1]
