"""Relocating and pinning probes. LLVM's decoder reads the results."""
import random
from collections import Counter

import pytest
from support import craft, functions, probedump, run
from support.craft import DELETED, TEXT, descriptor, probe, record
from support.oracle import by_symbols


def decoded(llvm_probes, path):
    return Counter((int(address, 16), *rest) for address, *rest in
                   (line.split("\t") for line in llvm_probes("tsv", path).splitlines()))


def random_map(chance, addresses):
    """Returns the text, and each address's targets."""
    lines, targets = [], {}
    cuts = sorted(chance.sample(range(addresses[0], addresses[-1]), 8))
    for start, end in zip(cuts[::2], cuts[1::2]):
        new = chance.choice([None, chance.randrange(2**40), addresses[0]])
        lines.append(f"{start:x}-{end:x} {'deleted' if new is None else format(new, 'x')}")
        targets.update({old: [DELETED if new is None else new + old - start]
                        for old in addresses if start <= old < end})
    for old in chance.sample(addresses, 6):
        targets[old] = chance.choice([[DELETED], chance.sample(addresses, chance.randint(1, 3))])
        lines.append(f"{old:x} {','.join(format(new, 'x') for new in targets[old])}")
    chance.shuffle(lines)
    return "\n".join(lines), targets


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("version, name", [(14, "exe"), (22, "cxx"), (22, "fs")])
def test_random_map(case, llvm_probes, tmp_path, version, name, seed):
    program, chance = case("builds", version) / name, random.Random(seed)
    before = decoded(llvm_probes, program)
    text, targets = random_map(chance, sorted({row[0] for row in before}))
    unmapped, drops = ["keep", "delete"][seed % 2], seed % 3 == 0
    probedump("--relocate=-", f"--unmapped={unmapped}", *["--drop-deleted"] * drops, program,
              "-o", tmp_path / "out", input=text)
    expected = Counter(
        (new, *rest) for old, *rest in before.elements()
        for new in targets.get(old, [old if unmapped == "keep" else DELETED])
        if not (drops and new == DELETED))
    assert decoded(llvm_probes, tmp_path / "out") == expected


@pytest.fixture
def program(tmp_path):
    return craft.elf(tmp_path / "in", [("f", TEXT, 16), ("g", TEXT + 16, 16)],
                     record("f", [probe(1), probe(2, 4)]) + record("g", [probe(1, 2)]),
                     descriptor("f") + descriptor("g"))


def addresses(path):
    return [item.address - TEXT for item in by_symbols(path)]


@pytest.mark.parametrize("text", [
    "401000-401010 401010\n401010-401020 401000\n",
    "\ufeff0X401000-0x401010\t->\t0X401010 # f\r\n\r\n  401010-401020->401000"],
    ids=["clean", "typed"])
def test_functions_swap_places(program, tmp_path, text):
    result = probedump("--relocate=-", program, "-o", tmp_path / "out", input=text)
    assert addresses(tmp_path / "out") == [16, 20, 2] and "warning" not in result.stderr


@pytest.mark.parametrize("target", craft.TARGETS, ids=str)
def test_every_class_and_byte_order(tmp_path, target):
    path = target.elf(tmp_path / "in", [("f", TEXT, 16)],
                      target.record("f", [target.probe(1), target.probe(2, 4)]),
                      target.descriptor("f"))
    probedump("--relocate=-", "--in-place", path, input="401000 401008")
    assert addresses(path) == [8, 4]


@pytest.mark.parametrize("text, message", [
    ("401000", "map:1: "), ("\n401000 zz", "map:2: "), ("401010-401000 1", "map:1: "),
    ("401000 1 2", "map:1: "), ("401000 1\n\n401000 2", "line 1"),
    ("401000-401008 1\n401004-401010 2", "line 1"), ("1ffffffffffffffff 1", "map:1: "),
    ("#comment\n#REF!\t401000", "map:2: #REF!"),
    ("401000 1,deleted", "both deleted and copied"), ("401000 1,2,1", "listed twice"),
    ("401000 " + ",".join(map(str, range(257))), "limit of 256"),
    ("401000-401010 fffffffffffffff8", "past the highest address")], ids=lambda text: text[:30])
def test_bad_map_writes_nothing(program, tmp_path, text, message):
    (tmp_path / "map").write_text(text)
    result = probedump("--relocate=map", program, "-o", "out", cwd=tmp_path, status=2)
    assert message in result.stderr and not (tmp_path / "out").exists()


def test_unmapped_error(program, tmp_path):
    result = probedump("--relocate=-", "--unmapped=error", program, "-o", tmp_path / "out",
                       input="401000-401010 401000", status=2)
    assert "0x401012" in result.stderr and not (tmp_path / "out").exists()


def test_idle_rules_and_addresses_outside_code_are_counted(program, tmp_path):
    warnings = probedump("--relocate=-", program, "-o", tmp_path / "out",
                         input="1 2\n3 4\n401000 900000").stderr
    assert "2 rules match no probe" in warnings and "1 new address is outside" in warnings


def test_dry_run_shows_old_and_new_addresses(program):
    moves = probedump("--relocate=-", "--dry-run", "--format=json", program,
                      input="401000 401001,401002\n401004 deleted").json("probe-move")
    assert [(move["old"], move["new"]) for move in moves[:2]] == [
        ("0x401000", ["0x401001", "0x401002"]), ("0x401004", [])]


@pytest.mark.parametrize("edit", ["--relocate=-", "--pin", "--drop-deleted"])
@pytest.mark.parametrize("script, version, name", [
    ("containers", 22, "gnu-strip-x"), ("split_cold", 19, "cold")])
def test_only_repair_deletes_probes_of_live_code(case, tmp_path, edit, script, version, name):
    arguments = edit, case(script, version) / name, "-o", tmp_path / "out"
    assert "--repair" in probedump(*arguments, input="1 2", status=2).stderr
    assert not (tmp_path / "out").exists()
    assert "--repair deletes" in probedump("--repair", "--force", *arguments, input="1 2").stderr


def test_not_even_repair_deletes_every_probe(case, tmp_path):
    result = probedump("--repair", case("cross_targets", 19) / "riscv64", "-o", tmp_path / "out",
                       status=2)
    assert "relax" in result.stderr and "--repair" not in result.stderr


@pytest.mark.parametrize("script, name", [("weak_override", "weak"), ("gc_sections", "gc-gold")])
def test_probes_of_dead_code_are_deleted_without_a_warning(case, tmp_path, script, name):
    result = probedump("--pin", case(script) / name, "-o", tmp_path / "out")
    assert "deleted" in result.stderr and "warning" not in result.stderr


@pytest.mark.parametrize("edit", ["--relocate=-", "--pin"])
def test_object_is_refused(case, tmp_path, edit):
    result = probedump(edit, case("objects") / "plain.o", "-o", tmp_path / "out", input="1 2",
                       status=2)
    assert "object file" in result.stderr


def pinned_and_stripped(llvm_probes, program, folder):
    probedump("--pin", program, "-o", folder / "pinned")
    run("strip", folder / "pinned")
    return Counter((row[0], int(row[2]))
                   for row in decoded(llvm_probes, folder / "pinned").elements()
                   if row[0] != DELETED)


@pytest.mark.parametrize("version", [16, 22])
def test_llvm_places_same_name_statics_after_pin_and_strip(case, llvm_probes, tmp_path, version):
    folder = case("same_name_statics", version)
    assert pinned_and_stripped(llvm_probes, folder / "dup", tmp_path) == Counter(
        (item.address, item.index) for item in by_symbols(folder / "uniq").elements())


def test_llvm_places_a_weak_override_after_pin_and_strip(case, llvm_probes, tmp_path):
    folder = case("weak_override")
    hook, twin = (functions(folder / name)["hook"] for name in ["weak", "strong-only"])
    found = pinned_and_stripped(llvm_probes, folder / "weak", tmp_path)
    assert Counter((address - hook.address, index) for address, index in found.elements()
                   if hook.holds(address)) == Counter(
        (item.address - twin.address, item.index)
        for item in by_symbols(folder / "strong-only").elements() if twin.holds(item.address))


@pytest.mark.parametrize("version", [14, 16, 19, 22])
def test_llvm_profgen_reads_moved_and_deleted_probes(case, tmp_path, version):
    program = case("bolt_rewrite", version) / "plain"
    mid = functions(program)["mid"]
    probedump("--relocate=-", program, "-o", tmp_path / "out",
              input=f"{mid.address:x}-{mid.end:x} deleted")
    listing = run(f"llvm-profgen-{version}", f"--binary={tmp_path}/out", "--show-disassembly-only",
                  "--show-pseudo-probe", "--output=/dev/null").stdout
    assert "FUNC: ext " in listing and "FUNC: mid " not in listing


def test_bolt_accepts_the_result(case, llvm_probes, tmp_path):
    folder = case("bolt_rewrite")
    probedump("--pin", folder / "plain", "-o", tmp_path / "pinned")
    run("llvm-bolt-22", tmp_path / "pinned", "-o", tmp_path / "out")
    assert decoded(llvm_probes, tmp_path / "out") == decoded(llvm_probes, folder / "plain.bolt")


@pytest.mark.threads
def test_output_is_the_same_for_any_jobs(tmp_path):
    names = [f"f{number}" for number in range(4000)]
    path = craft.elf(tmp_path / "in", [(name, TEXT + 64 * n, 64) for n, name in enumerate(names)],
                     b"".join(record(name, [probe(i, 1) for i in range(1, 60)]) for name in names))
    for jobs in "17":
        probedump("-j", jobs, "--relocate=-", path, "-o", tmp_path / jobs,
                  input="401000-411000 421000")
    assert (tmp_path / "1").read_bytes() == (tmp_path / "7").read_bytes() != path.read_bytes()


@pytest.mark.parametrize("text, message", [("", "no rules"), ("1000 2000", "another file")])
@pytest.mark.parametrize("unmapped", ["delete", "keep"])
def test_map_that_reaches_no_code_needs_force(program, tmp_path, text, message, unmapped):
    edit = ["--relocate=-", f"--unmapped={unmapped}", program, "-o", tmp_path / "out"]
    assert message in probedump(*edit, input=text, status=2).stderr
    probedump(*edit, "--force", input=text)
    assert ((tmp_path / "out").read_bytes() == program.read_bytes()) == (unmapped == "keep")


def test_deleted_probe_stays_deleted_until_it_is_dropped(program, llvm_probes):
    probedump("--relocate=-", "--in-place", program, input="401004 deleted")
    probedump("--relocate=-", "--in-place", program, input="401000 401001")
    assert sorted(key[0] for key in decoded(llvm_probes, program)) == [TEXT + 1, TEXT + 18, DELETED]
    assert "-> deleted  f:2" in probedump("--drop-deleted", "--dry-run", program).stdout
    probedump("--drop-deleted", "--in-place", program)
    assert sorted(key[0] for key in decoded(llvm_probes, program)) == [TEXT + 1, TEXT + 18]
