"""A directory as FILE, and files that have several names."""
import os
import resource

import pytest
from support import craft, probedump, run
from support.craft import TEXT, descriptor, probe, record

PROBES = ([("f", TEXT, 16)], record("f", [probe(1)]), descriptor("f"))


def counted(path, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    return craft.elf(path, stats=craft.stats(("Key", count)))


@pytest.fixture
def stage(tmp_path):
    """Three binaries have stats, which sum to 111, and one has none."""
    stage = tmp_path / "stage"
    counted(stage / "lib/libz.so.1", 10)
    counted(stage / "bin/app", 1)
    counted(tmp_path / "member.o", 100)
    (stage / "README").write_text("Not a binary.\n")
    run("ar", "rcS", stage / "lib/liba.a", stage / "README", tmp_path / "member.o")
    run("ar", "rcS", stage / "package.deb", stage / "README")
    run("ar", "rcST", stage / "lib/thin.a", stage / "bin/app")
    run("objcopy", "--only-keep-debug", stage / "bin/app", stage / "bin/app.debug")
    craft.elf(stage / "bin/foreign")
    counted(stage / "bin/.probedump-1-0.tmp", 1000)
    os.link(stage / "bin/app", stage / "bin/twin")
    os.mkfifo(stage / "pipe")
    (stage / "empty").touch()
    for name, target in {"lib/libz.so": "libz.so.1", "lib64": "lib", "lib/loop": "..",
                         "dangling": "nowhere", "self": "self"}.items():
        (stage / name).symlink_to(target)
    return stage


def keys(*paths, **options):
    return [(row["file"], row["value"])
            for row in probedump("--stats", "--total", "--format=json", *paths, **options)
            .json("stat")]


def test_each_binary_counts_once_in_the_order_of_names(stage):
    assert keys("stage/", cwd=stage.parent) == [
        ("stage/bin/app", 1), ("stage/lib/liba.a(member.o)", 100), ("stage/lib/libz.so.1", 10),
        ("(total)", 111)]


def test_names_of_one_file_count_once(stage):
    assert keys("lib/libz.so", "lib/libz.so.1", "bin/twin", "bin", "./bin", cwd=stage) == [
        ("lib/libz.so", 10), ("bin/twin", 1), ("(total)", 11)]


def test_names_of_one_recording_count_once(tmp_path):
    craft.elf(tmp_path / "app", *PROBES)
    for name in ["first", "second"]:
        (tmp_path / name).write_text(f"1\n{TEXT:x}-{TEXT:x}:10\n0\n")
    (tmp_path / "latest").symlink_to("second")
    assert probedump("--samples=first", "--samples=second", "--samples=latest", "--profile", "app",
                     cwd=tmp_path).stdout.startswith("f:20:")


def test_link_that_leaves_the_directory(stage):
    (stage / "bin/file").symlink_to("../lib/libz.so.1")
    (stage / "bin/folder").symlink_to("../lib")
    assert keys("bin", cwd=stage) == [("bin/app", 1), ("bin/file", 10), ("(total)", 11)]
    assert "bin/folder: passed over" in probedump("--stats", "bin", cwd=stage).stderr


def test_directory_of_debug_files(stage):
    (stage / "debug").mkdir()
    (stage / "bin/app.debug").rename(stage / "debug/app.debug")
    assert keys("debug", cwd=stage) == [("debug/app.debug", 1), ("(total)", 1)]


@pytest.mark.parametrize("action", ["--stats", "--verify", "--fail-if=Key>5"])
def test_directory_with_nothing_to_read_fails(tmp_path, action):
    assert "no ELF file" in probedump(action, tmp_path, status=2).stderr
    craft.elf(tmp_path / "foreign")
    assert probedump(action, tmp_path, status=1).stderr


def test_damaged_file_is_not_passed_over(stage):
    (stage / "cut").write_bytes((stage / "bin/app").read_bytes()[:100])
    result = probedump("--fail-if=Key>500", "--format=json", stage, status=2)
    assert "truncated" in result.stderr and len(result.json("passed-over")) == 1


@pytest.mark.parametrize("check", [["--verify"], ["--fail-if=Key>111"],
                                   ["--fail-if=Key>111", "--total"]], ids=" ".join)
def test_check_passes_over_only_what_was_not_named(stage, check):
    probedump("--set-stat=TotalProfiledCallsites=0", "--in-place", stage / "bin/app",
              stage / "bin/twin", stage / "lib")
    listed = probedump(*check, "--format=json", ".", cwd=stage).json("passed-over")
    assert [row["file"] for row in listed] == ["./bin/foreign"]
    assert "passed over" in probedump(*check, stage).stdout
    if "--total" not in check:
        probedump(*check, stage, stage / "bin/foreign", status=1)


def test_found_file_with_probes_must_be_testable(stage):
    craft.elf(stage / "bin/probed", *PROBES)
    probedump("--fail-if=Key>111", stage, status=1)


def test_file_that_was_passed_over_is_no_input(stage):
    assert not probedump("--stats", "--format=tsv", stage,
                         stdout=os.open(stage / "README", os.O_WRONLY)).stderr


def test_function_is_sought_in_all_the_files(stage):
    craft.elf(stage / "bin/probed", *PROBES)
    found = probedump("--probes", "--function=f", "--format=json", "bin", cwd=stage)
    assert [row["file"] for row in found.json("probe")] == ["bin/probed"] and not found.stderr
    probedump("--probes", "--function=g", stage, status=1)


@pytest.mark.parametrize("options", [["--annotate"], ["--set-stat=Key=1", "-o", "out"]], ids=str)
def test_directory_is_not_one_file(stage, options):
    assert "one FILE" in probedump(*options, "bin", cwd=stage, status=2).stderr


@pytest.mark.parametrize("action", ["--check-profile=p --total -l", "--fix-profile=p -o fixed",
                                    "--check-profile=p --store-check --in-place"])
def test_build_of_more_files_than_may_be_open(tmp_path, action):
    (tmp_path / "p").write_text("f:9:1\n 1: 9\n !CFGChecksum: 1\n")
    for number in range(30):
        craft.elf(tmp_path / f"lib{number}.so", *PROBES)
    probedump(*action.split(), ".", cwd=tmp_path,
              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)))


def test_total_of_stats_omits_no_file_in_silence(stage):
    total = "--stats", "--total", "."
    listed = probedump(*total, "--format=json", cwd=stage).json("passed-over")
    assert [row["file"] for row in listed] == ["./bin/foreign"]
    assert "bin/foreign" in probedump(*total, cwd=stage).stdout
    assert "bin/foreign" in probedump(*total, "--format=tsv", cwd=stage).stderr
    run("ar", "rS", stage / "lib/liba.a", craft.elf(stage.parent / "probed.o", *PROBES))
    assert keys(stage)[-1] == ("(total)", 111)
    craft.elf(stage / "bin/probed", *PROBES)
    result = probedump(*total, "--format=tsv", cwd=stage, status=2)
    assert "bin/probed: cannot be in" in result.stderr and "(total)" not in result.stdout


def test_build_folder_counts_each_module_once(case, tmp_path):
    """base was linked from the two objects. The archive also has a module that nothing links."""
    folder, build = case("containers"), tmp_path / "build"
    build.mkdir()
    run("cp", folder / "a.o", folder / "m.o", folder / "base", build)
    unused = craft.elf(tmp_path / "unused.o", stats=craft.stats(("TotalProfiledFunc", 100)))
    run("ar", "rcS", build / "lib.a", folder / "a.o", unused)
    linked = probedump("--stats", "--format=tsv", folder / "base").values()["TotalProfiledFunc"]
    for files, total in [(["."], linked + 100), (["a.o", "m.o", "base"], 2 * linked)]:
        rows = probedump("--stats", "--total", "--format=tsv", *files, cwd=build).tsv()
        assert ["TotalProfiledFunc", str(total), "(total)"] in rows
        (gate,) = probedump("--fail-if=TotalProfiledFunc<1", "--total", "--format=json", *files,
                            cwd=build).json("gate")
        assert gate["value"] == total


def test_debug_files_of_a_build_may_pass_the_soft_limit(tmp_path):
    (tmp_path / "p").write_text("f:9:1\n 1: 9\n !CFGChecksum: 1\n")
    run("objcopy", "--only-keep-debug", craft.elf(tmp_path / "whole", *PROBES), tmp_path / "debug")
    run("objcopy", "-S", "--add-gnu-debuglink=debug", "whole", "stripped", cwd=tmp_path)
    for number in range(30):
        (tmp_path / f"lib{number}.so").write_bytes((tmp_path / "stripped").read_bytes())
    assert not probedump(
        "--check-profile=p", "--store-check", "--dry-run", ".", cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 200))).stderr
