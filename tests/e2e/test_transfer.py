"""--probes-from and --repair."""
import re
from collections import Counter

import pytest
from support import craft, functions, probedump, run, section_bytes, sections
from support.oracle import by_symbols

BOLTS = [16, 19, 22]


def decoded(llvm_probes, path):
    return Counter(tuple(line.split("\t")) for line in llvm_probes("tsv", path).splitlines())


def mended(original, damaged, folder):
    """The output keeps the name, by which a trace is matched."""
    output = folder / damaged.name
    probedump(f"--probes-from={original}", damaged, "-o", output)
    probedump("--verify", output)
    assert run(output, status=None).stdout == run(original, status=None).stdout
    return output


@pytest.mark.parametrize("version, name", [
    *((version, name) for version in BOLTS for name in ["app.layout", "med.layout"]),
    (16, "med.bolt"), (19, "med.hot-last"), (22, "med.hot-last"), (22, "two-entries.bolt")])
def test_equals_bolts_own_where_that_is_right(case, llvm_probes, tmp_path, version, name):
    program = case("bolt_pipeline", version) / name
    output = mended(program.with_suffix(""), program, tmp_path)
    assert decoded(llvm_probes, output) == decoded(llvm_probes, program)


@pytest.mark.parametrize("version", [19, 22])
def test_promoted_calls_get_a_probe_each(case, llvm_probes, tmp_path, version):
    program = case("bolt_pipeline", version) / "med.bolt"
    ours = decoded(llvm_probes, mended(program.with_suffix(""), program, tmp_path))
    calls = set(re.findall(r"^ *(\w+):.*\t(?:call|jmp)", run("objdump", "-d", program).stdout,
                           re.M))
    wrong = decoded(llvm_probes, program) - ours
    assert wrong and all(row[3] == "IndirectCall" and row[0][2:] not in calls for row in wrong)
    for row in wrong:
        copies = [other[0][2:] for other in ours if other[1:] == row[1:]]
        assert len(copies) >= 2 and set(copies) <= calls


def test_llvm_profgen_finds_the_targets_that_it_had_lost(case, tmp_path):
    folder = case("bolt_pipeline")
    output = mended(folder / "app", folder / "app.bolt", tmp_path)
    profile = run("llvm-profgen-22", f"--binary={output}", f"--perfscript={folder}/app.bolt.lbr",
                  "--format=text", "-o", "-").stdout
    both = re.compile(r"^ \d+: \d+ op_add:\d+ op_mul:\d+$", re.M)
    assert both.search(profile) and not both.search((folder / "app.bolt.prof").read_text())


@pytest.mark.parametrize("version", [19, 22])
def test_discriminators_are_kept(case, llvm_probes, tmp_path, version):
    folder = case("bolt_pipeline", version)
    output = mended(folder / "fs", folder / "fs.bolt", tmp_path)
    before, after = (Counter(row[1:] for row in decoded(llvm_probes, path).elements())
                     for path in [folder / "fs", output])
    assert after == before and any(row[3] != "0" for row in after)


def test_constructors_stay_in_their_function(case, tmp_path):
    folder, name = case("bolt_constructors"), "_ZN3BoxC2Ei"
    output = mended(folder / "ctor", folder / "ctor.bolt", tmp_path)
    own = [item for item in by_symbols(output) if item.guid == craft.guid(name)]
    assert len(own) == 3 and all(functions(output)[name].holds(item.address) for item in own)


@pytest.mark.parametrize("name", ["strip-gnu", "strip-llvm", "strip-eu", "strip-llvm-keep",
                                  "renamed", "prefixed"])
def test_sections_are_restored_after_strip_and_renames(case, llvm_probes, tmp_path, name):
    base = case("postlink") / "base"
    output = mended(base, base.with_name(name), tmp_path)
    assert decoded(llvm_probes, output) == decoded(llvm_probes, base)
    for section in [".pseudo_probe_desc", ".llvm_stats"]:
        assert section_bytes(output, section) == section_bytes(base, section)


def test_dry_run_shows_each_probes_old_and_new_address(case, llvm_probes):
    folder = case("bolt_pipeline")
    moves = probedump(f"--probes-from={folder}/app", "--dry-run", "--format=json",
                      folder / "app.layout").json("probe-move")
    for name, found in [("app", [move["old"] for move in moves]),
                        ("app.layout", [new for move in moves for new in move["new"]])]:
        assert Counter(found) == Counter(
            row[0] for row in decoded(llvm_probes, folder / name).elements())


@pytest.mark.parametrize("script, original, name, message", [
    ("bolt_rewrite", "plain", "plain.bolt", "--enable-bat"),
    ("postlink", "base", "ordered", "not made from"),
    ("bolt_pipeline", "med", "app.bolt", "not made from"),
    ("bolt_constructors", "other-edited", "other.bolt", "not made from"),
    ("bolt_constructors", "other-edited", "other", "--relocate")])
def test_wrong_pairs_are_refused(case, tmp_path, script, original, name, message):
    result = probedump(f"--probes-from={original}", name, "-o", tmp_path / "out", cwd=case(script),
                       status=2)
    assert message in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize("version", BOLTS)
@pytest.mark.parametrize("at, damage", [(0, b"\7"), (4, b"\x10\0"), (6, b"\1"), (20, b"\xff" * 12)])
def test_damaged_note(case, tmp_path, version, at, damage):
    program = case("bolt_pipeline", version) / "app.layout"
    image = bytearray(program.read_bytes())
    at += next(s.offset for s in sections(program) if s.name == ".note.bolt_bat")
    image[at:at + len(damage)] = damage
    (tmp_path / "in").write_bytes(image)
    result = probedump(f"--probes-from={program.with_suffix('')}", tmp_path / "in", "-o",
                       tmp_path / "out", status=2)
    assert ".note.bolt_bat+0x" in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize("version", [19, 22])
def test_repair_salvages_all_but_the_discriminators(case, llvm_probes, tmp_path, version):
    folder = case("bolt_pipeline", version)
    assert "--repair" in probedump("--probes", folder / "fs.bolt", status=2).stderr
    result = probedump("--repair", folder / "fs.bolt", "-o", tmp_path / "out")
    probedump("--verify", tmp_path / "out")
    before = list(decoded(llvm_probes, folder / "fs").elements())
    assert f" of {sum(row[4] != '0' for row in before)} probes" in result.stderr
    assert Counter(row[1:] for row in decoded(llvm_probes, tmp_path / "out").elements()) == Counter(
        (*row[1:4], "0", row[5]) for row in before)


def test_repair_refuses_damage_that_it_does_not_know(tmp_path):
    path = craft.elf(tmp_path / "in", probes=b"\xff" * 30)
    assert "--probes-from" in probedump("--repair", "--in-place", path, status=2).stderr


@pytest.mark.parametrize("change, message", [
    (["--strip-all", "--keep-section=.note.bolt_bat"], "before strip"),
    (["--update-section=.pseudo_probe_desc=other"], "functions or checksums differ")])
def test_bolts_output_that_was_changed_again(case, tmp_path, change, message):
    folder = case("bolt_pipeline")
    (tmp_path / "other").write_bytes(craft.descriptor("other"))
    run("llvm-objcopy-22", *change, folder / "app.layout", "in", cwd=tmp_path)
    assert message in probedump(f"--probes-from={folder}/app", "in", "-o", "out", cwd=tmp_path,
                                status=2).stderr


def test_original_for_another_machine(case):
    assert "machines differ" in probedump("--probes-from=aarch64", "s390x", "--dry-run",
                                          cwd=case("cross_targets"), status=2).stderr


@pytest.mark.parametrize("change", [
    "--strip-all --add-gnu-debuglink=debug", "--prefix-symbols=p_",
    "--redefine-sym=work=labor --redefine-sym=main=start"])
def test_bolts_output_after_strip_or_a_rename(case, llvm_probes, tmp_path, change):
    program = case("bolt_pipeline") / "app.layout"
    run("llvm-objcopy-22", "--only-keep-debug", program, "debug", cwd=tmp_path)
    run("llvm-objcopy-22", *change.split(), program, "in", cwd=tmp_path)
    probedump(f"--probes-from={program.with_suffix('')}", "--verify", "--in-place", tmp_path / "in")
    assert decoded(llvm_probes, tmp_path / "in") == decoded(llvm_probes, program)


def test_function_without_a_symbol_in_bolts_output_is_not_dropped_in_silence(case, tmp_path):
    folder = case("bolt_pipeline")
    run("llvm-objcopy-22", "-N", "work", folder / "app.layout", tmp_path / "in")
    arguments = f"--probes-from={folder}/app", "--in-place", tmp_path / "in"
    assert "such as work" in probedump(*arguments, status=2).stderr
    assert "warning" in probedump("--repair", *arguments).stderr


def test_bolts_own_probes_are_no_original(case, llvm_probes, tmp_path):
    """BOLT put two of them in another function."""
    folder = case("bolt_constructors")
    run("llvm-strip-22", folder / "ctor.bolt", "-o", tmp_path / "shipped")
    edit = "--verify", "--in-place", tmp_path / "shipped"
    assert "the linker's output" in probedump(f"--probes-from={folder}/ctor.bolt", *edit,
                                              status=2).stderr
    right = mended(folder / "ctor", folder / "ctor.bolt", tmp_path)
    probedump(f"--probes-from={right}", *edit)
    assert decoded(llvm_probes, tmp_path / "shipped") == decoded(llvm_probes, right)
