"""Outputs that would destroy an input, and edits that meet other writers."""
import fcntl
import os
import signal
import subprocess

import pytest
from support import PROBEDUMP, craft, probedump, run, section_bytes
from support.craft import DELETED, TEXT, descriptor, probe, record
from support.program import environment

EDIT = ["--add-stat=Key=1", "--in-place", "app"]


@pytest.fixture
def folder(tmp_path):
    for name in ["app", "other"]:
        craft.elf(tmp_path / name, [("f", TEXT, 16)], record("f", [probe(1)]), descriptor("f"),
                  craft.stats(("Key", 1)))
    for name, text in {"counts": f"1\n{TEXT:x}-{TEXT:x}:10\n0\n", "map": f"{TEXT:x} deleted\n",
                       "stats": "Key=2\n", "list": f"{TEXT:x}\n",
                       "prof": "f:1:1\n 1: 1\n !CFGChecksum: 1\n"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("counts")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refused(folder, *arguments, **options):
    before = contents(folder)
    result = probedump(*arguments, cwd=folder, status=2, **options)
    assert contents(folder) == before
    return result


@pytest.mark.parametrize("line", [
    "--samples=counts --profile -o counts", "--samples=counts --profile -o link",
    "--samples=- --profile -o ./counts", "--samples=counts --profile --check-profile=prof -o prof",
    "--samples=counts --profile --probes-for-address=@list -o list", "--relocate=map -o map",
    "--stats-from=stats -o stats", "--pin --diff=other -o other", "--probes-from=other -o other",
    "--pin --debug-file=other -o other"])
def test_no_output_replaces_an_input(folder, line):
    with open(folder / "counts") as counts:
        assert "an input of this run" in refused(folder, *line.split(), "app", stdin=counts).stderr


def test_profile_does_not_replace_an_archive(folder):
    run("ar", "rcS", "lib.a", "app", cwd=folder)
    for program in ["lib.a", "app"]:
        refused(folder, "--samples=counts", "--profile", "-o", "lib.a", program)


@pytest.mark.parametrize("line", ["--samples=counts --profile", "--pin"])
def test_no_output_replaces_a_recording(folder, line):
    (folder / "perf.data").write_bytes(b"PERFILE2" + bytes(96))
    assert "recording" in refused(folder, *line.split(), "app", "-o", "perf.data").stderr


def test_replaced_profile_keeps_its_mode(folder):
    (folder / "prof").chmod(0o600)
    probedump("--samples=counts", "--profile", "app", "-o", "prof", cwd=folder, umask=0o022)
    assert (folder / "prof").stat().st_mode & 0o777 == 0o600


def test_report_is_not_appended_to_an_input(folder):
    with open(folder / "counts", "a") as counts:
        assert "standard output" in refused(folder, "--samples=counts", "--profile", "app",
                                            stdout=counts).stderr


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_binary_and_report_do_not_share_standard_output(folder, output):
    assert not refused(folder, "--probes", "--pin", "-o", output, "app").raw


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]], ids=str)
def test_closed_standard_stream(folder, closed):
    refused(folder, *EDIT, preexec_fn=lambda: [os.close(fd) for fd in closed])


def test_edit_whose_report_cannot_be_written(folder):
    with open("/dev/full", "w") as full:
        refused(folder, *EDIT, "--format=json", stdout=full)


def start(folder, *arguments, env=None):
    return subprocess.Popen([PROBEDUMP, "-q", *arguments], cwd=folder, env=environment(env),
                            stderr=subprocess.PIPE, text=True)


def test_parallel_edits_all_take_effect(folder):
    jobs = [start(folder, "--add-stat=Key=1", "app", *output)
            for output in [["--in-place"], ["-o", "app"]] * 5]
    assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * 10
    assert section_bytes(folder / "app", ".llvm_stats") == craft.stats(("Key", 11))


@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf])
def test_edit_does_not_wait_for_the_callers_lock(folder, lock):
    with open(folder / "app", "r+b") as held:
        lock(held, fcntl.LOCK_EX)
        probedump(*EDIT, cwd=folder)
    assert section_bytes(folder / "app", ".llvm_stats") == craft.stats(("Key", 2))


def overwrite(path):
    """As `cp -p` does: the size and the time stay."""
    before = path.stat()
    with open(path, "r+b") as file:
        file.write(b"#")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("arguments, disturb", [
    (EDIT, lambda folder: overwrite(folder / "app")),
    (EDIT, lambda folder: (folder / "other").rename(folder / "app")),
    (["--pin", "-o", "other", "app"], lambda folder: overwrite(folder / "app")),
    (["--probes-from=other", "--in-place", "app"], lambda folder: overwrite(folder / "other"))],
    ids=["overwritten", "replaced", "with-o", "original"])
def test_input_that_changes_under_an_edit(folder, fault, arguments, disturb):
    job = start(folder, *arguments, env=fault("fsync", signal=signal.SIGSTOP))
    os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    disturb(folder)
    expected = {name: data for name, data in contents(folder).items() if name[0] != "."}
    job.send_signal(signal.SIGCONT)
    try:
        assert "nothing writes to it" in job.communicate(timeout=60)[1]
    finally:
        job.kill()
    assert (job.returncode, contents(folder)) == (2, expected)


def test_map_may_delete_the_whole_address_space(folder):
    probedump("--relocate=-", "--in-place", folder / "app", input="0-ffffffffffffffff deleted")
    assert section_bytes(folder / "app", ".pseudo_probe") == record(
        "f", [probe(1, address=DELETED)])
