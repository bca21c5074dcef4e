"""Checks beside an edit or another output, and edits of several files, trees and archives."""
import os
import resource
import shutil
import signal
import subprocess

import pytest
from support import PROBEDUMP, craft, probedump, run, section_bytes
from support.craft import TEXT, descriptor, probe, record
from support.program import environment

PROBES = ([("f", TEXT, 16)], record("f", [probe(1)]), descriptor("f"))
DESTINATIONS = pytest.mark.parametrize(
    "destination", [["-o", "out"], ["-o", "-"], ["--in-place"], ["--dry-run"]], ids=" ".join)


def with_key(path, count, **more):
    return craft.elf(path, *PROBES, stats=craft.stats(("Key", count)), **more)


def has_key(path, count):
    return section_bytes(path, ".llvm_stats") == craft.stats(("Key", count))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def writes_nothing(folder, *arguments, status=1, **options):
    before = contents(folder)
    result = probedump(*arguments, cwd=folder, status=status, **options)
    assert contents(folder) == before and b"\x7fELF" not in result.raw
    return result


@DESTINATIONS
def test_gate_judges_the_result(tmp_path, destination):
    with_key(tmp_path / "app", 7)
    writes_nothing(tmp_path, "--add-stat=Key=1", "--fail-if=Key>7", "app", *destination)
    result = probedump("--set-stat=Key=1", "--fail-if=Key>1", "app", *destination, cwd=tmp_path)
    if "-" in destination:
        (tmp_path / "out").write_bytes(result.raw)
        assert result.raw == probedump("--set-stat=Key=1", tmp_path / "app", "-o", "-").raw
    assert has_key(tmp_path / ("out" if "-o" in destination else "app"),
                   7 if "--dry-run" in destination else 1)


@DESTINATIONS
def test_verify_judges_the_result(case, tmp_path, destination):
    shutil.copy(case("builds") / "exe", tmp_path / "linked")
    writes_nothing(tmp_path, "--relocate=-", "--verify", "linked", *destination,
                   input="0-10000000 70000000")
    run("llvm-strip-22", "linked", "-o", "shipped", cwd=tmp_path)
    probedump("--verify", "shipped", cwd=tmp_path, status=1)
    probedump("--probes-from=linked", "--verify", "shipped", *destination, cwd=tmp_path)


def test_report_describes_the_input(tmp_path):
    path = with_key(tmp_path / "app", 7)
    assert probedump("--stats", "--format=tsv", "--set-stat=Key=1", "--fail-if=Key>1", "--in-place",
                     path).values() == {"Key": 7}


def test_edit_that_changes_nothing_is_judged_too(tmp_path):
    with_key(tmp_path / "app", 7)
    writes_nothing(tmp_path, "--set-stat=Key=7", "--fail-if=Key>1", "--in-place", "app")


@pytest.mark.parametrize("output", [["-o", "out"], []], ids=["file", "stdout"])
def test_gate_beside_a_profile(tmp_path, output):
    with_key(tmp_path / "app", 7)
    (tmp_path / "counts").write_text(f"1\n{TEXT:x}-{TEXT:x}:10\n0\n")
    profile = ["--samples=counts", "--profile", "app"]
    assert "f:10" not in writes_nothing(tmp_path, *profile, "--fail-if=Key>1", *output).stdout
    result = probedump(*profile, "--fail-if=Key>7", *output, cwd=tmp_path)
    written = (tmp_path / "out").read_text() if output else result.stdout
    assert written == probedump(*profile, cwd=tmp_path).stdout and written.startswith("f:10")


@pytest.fixture
def stage(tmp_path):
    (tmp_path / "stage/lib").mkdir(parents=True)
    with_key(tmp_path / "stage/app", 1)
    with_key(tmp_path / "stage/lib/libz.so.1", 5)
    (tmp_path / "stage/lib/libz.so").symlink_to("libz.so.1")
    (tmp_path / "stage/README").write_text("Not a binary.\n")
    return tmp_path / "stage"


EDIT = ["--add-stat=Key=1", "--in-place"]


@pytest.mark.parametrize("gate", [["--fail-if=Key>5"], ["--fail-if=Key>7", "--total"]], ids=str)
@pytest.mark.parametrize("files", [["."], ["app", "lib/libz.so"]], ids=" ".join)
def test_one_failure_stops_every_file(stage, gate, files):
    assert "nothing was written" in writes_nothing(stage, *EDIT, *gate, *files).stderr


def test_last_file_that_cannot_be_edited_stops_the_first(stage):
    signed = with_key(stage / "z.ko", 1)
    signed.write_bytes(signed.read_bytes() + b"~Module signature appended~\n")
    writes_nothing(stage, *EDIT, ".", status=2)
    writes_nothing(stage, *EDIT, "app", "missing", status=2)


def test_last_file_that_cannot_be_written_stops_the_first(stage):
    with_key(stage / "z", 1, sections=[craft.Section(".large", b"x" * 100000)])
    writes_nothing(stage, *EDIT, ".", status=2,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50000,) * 2))


def test_signal_removes_every_temporary_file(stage, fault):
    writes_nothing(stage, *EDIT, ".", status=-signal.SIGTERM,
                   env=fault("rename", signal=signal.SIGTERM))


def test_tree_is_edited_once_under_every_name(stage):
    os.link(stage / "app", stage / "lib/twin")
    os.link(stage / "app", stage.parent / "snapshot")
    (stage / "elsewhere").symlink_to(with_key(stage.parent / "outside", 1))
    result = probedump(*EDIT, "--verify", stage)
    assert has_key(stage / "app", 2) and (stage / "app").samefile(stage / "lib/twin")
    assert has_key(stage / "lib/libz.so", 6) and (stage / "lib/libz.so").is_symlink()
    assert has_key(stage.parent / "outside", 1) and has_key(stage.parent / "snapshot", 1)
    assert "1 hard link not named here" in result.stderr and "warning" not in result.stderr


def test_tree_of_more_files_than_descriptors(stage):
    for number in range(40):
        with_key(stage / f"tool{number}", 1)
    probedump(*EDIT, "--fail-if=Key>6", stage,
              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)))
    assert has_key(stage / "tool39", 2)


def test_only_linked_files_with_probes_are_pinned(case, stage):
    craft.elf(stage / "foreign")
    shutil.copy(case("objects") / "plain.o", stage)
    before = contents(stage)
    probedump("--pin", "--in-place", stage)
    assert {path.name for path, data in contents(stage).items() if data != before[path]} == {
        "app", "libz.so", "libz.so.1"}
    for path in [stage / "app", stage / "lib/libz.so.1"]:
        path.unlink()
    assert "no linked file has probes" in writes_nothing(stage, "--pin", "--in-place", ".").stderr


def test_parallel_edits_of_several_files_all_take_effect(stage):
    jobs = [subprocess.Popen([PROBEDUMP, "-q", *EDIT, *files], cwd=stage, env=environment(None))
            for files in [["app", "lib"], ["lib", "app"]] * 4]
    assert [job.wait(timeout=120) for job in jobs] == [0] * 8
    assert has_key(stage / "app", 9) and has_key(stage / "lib/libz.so", 13)


@pytest.mark.parametrize("ar, env", [
    (["ar", "rc"], {}), (["llvm-ar-22", "--format=bsd", "rc"], {}),
    (["llvm-ar-22", "rc"], {"SYM64_THRESHOLD": "1"})], ids=["gnu", "bsd", "sym64"])
def test_edited_archive_links(tmp_path, ar, env):
    sources = {"a_member_with_a_long_name": "a: ret", "b": "b: jmp a", "c": "c: jmp b"}
    for name, code in sources.items():
        run("as", "-o", f"{name}.o", input=f".globl {code[0]}\n{code}\n", cwd=tmp_path)
    (tmp_path / "note").write_text("odd")
    members = [f"{name}.o" for name in sources]
    members.insert(1, "note")
    probedump("--set-stat=Key=7", "--in-place", "b.o", cwd=tmp_path)
    run(*ar, "lib.a", *members, cwd=tmp_path, env=env)
    probedump("--set-stat=Key=7", "--in-place", "lib.a", cwd=tmp_path)
    assert run("llvm-ar-22", "t", "lib.a", cwd=tmp_path).lines == members
    assert run("llvm-ar-22", "p", "lib.a", "note", cwd=tmp_path).stdout == "odd"
    index = run("llvm-nm-22", "--print-armap", "lib.a", cwd=tmp_path).lines
    assert {f"{code[0]} in {name}.o" for name, code in sources.items()} <= set(index)
    run("ld.lld-22" if "--format=bsd" in ar else "ld", "-u", "c", "-e", "c", "lib.a", "-o", "app",
        cwd=tmp_path)
    assert section_bytes(tmp_path / "app", ".llvm_stats") == craft.stats(("Key", 7)) * 3
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib.a").rename(tmp_path / "lib/lib.a")
    writes_nothing(tmp_path, *EDIT, "--fail-if=Key>7", "lib")


@pytest.mark.parametrize("flags, member, edit, message", [
    ("rcST", "a.o", "--set-stat=Key=1", "thin archive"), ("rc", "a.o", "--pin", "object file"),
    ("rcS", "note", "--set-stat=Key=1", "no member is an ELF file")])
def test_archive_that_cannot_be_edited(case, tmp_path, flags, member, edit, message):
    shutil.copy(case("containers") / "a.o", tmp_path)
    (tmp_path / "note").write_text("text")
    run("ar", flags, "lib.a", member, cwd=tmp_path)
    assert message in writes_nothing(tmp_path, edit, "--in-place", "lib.a", status=2).stderr
