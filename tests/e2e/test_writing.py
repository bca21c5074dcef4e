"""A write never harms a binary: what stays the same, and what a failure leaves behind."""
import errno
import os
import re
import resource
import shutil
import signal
import stat

import pytest
from support import functions, probedump, run, section_bytes, sections

OURS = (".llvm_stats", ".pseudo_probe", ".pseudo_probe_desc")
GROW = ["--set-stat=" + "Key" * 200 + "=1", "--pin"]
PROGRAMS = [*(("comdat", f"comdat-{linker}") for linker in ["bfd", "gold", "lld", "mold"]),
            ("bolt_pipeline", "app.bolt"), ("builds", "pie"), ("postlink", "patched")]


def loaded_bytes(path):
    """Each segment's bytes, without the ELF header's fields for the section table."""
    image = bytearray(path.read_bytes())
    image[0x28:0x30], image[0x3C:0x40] = bytes(8), bytes(4)
    segments = re.findall(r"^ +\w+ +0x(\w+) \S+ \S+ 0x(\w+) ", run("readelf", "-lW", path).stdout,
                          re.M)
    assert segments
    return [image[int(offset, 16):int(offset, 16) + int(size, 16)] for offset, size in segments]


def other_sections(path, skipped=()):
    image = path.read_bytes()
    return [(s.name, s.type, s.address, s.flags, image[s.offset:s.offset + s.size])
            for s in sections(path)
            if s.name not in (*OURS, ".shstrtab", *skipped) and s.type != "NOBITS"]


def complaints(path):
    text = run("eu-elflint", "--gnu-ld", path, status=None).stdout
    return set(re.sub(r"\[ *\d+\]|\d+", "N", text).splitlines())


@pytest.mark.parametrize("edits", [GROW, ["--remove-probes"]], ids=["grow", "remove"])
@pytest.mark.parametrize("script, name", PROGRAMS)
def test_program_is_unharmed(case, tmp_path, script, name, edits):
    program, output = case(script) / name, tmp_path / "out"
    probedump(*edits, program, "-o", output)
    before, after = run(program, status=None), run(output, status=None)
    assert (after.status, after.stdout) == (before.status, before.stdout) and after.status >= 0
    assert loaded_bytes(output) == loaded_bytes(program)
    renumbered = () if edits is GROW else (".symtab",)
    assert other_sections(output, renumbered) == other_sections(program, renumbered)
    assert complaints(output) <= complaints(program) | {"No errors"}
    if edits is not GROW:
        assert output.stat().st_size < program.stat().st_size
        assert not any(section.name.startswith(".pseudo") for section in sections(output))
        assert functions(output) == functions(program)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("edit", ["--set-stat=Key=7", "--remove-probes"])
@pytest.mark.parametrize("version, name", [(14, "sections"), (22, "plain"), (22, "sections")])
def test_edited_object_links(case, tmp_path, version, name, edit, linker):
    folder = case("objects", version)
    probedump(edit, folder / f"{name}.o", "-o", tmp_path / "out.o")
    run("clang++-22", f"-fuse-ld={linker}", "-no-pie", tmp_path / "out.o", "-o", tmp_path / "out")
    assert run(tmp_path / "out", status=None).status == run(folder / name, status=None).status
    assert complaints(tmp_path / "out.o") <= complaints(folder / f"{name}.o") | {"No errors"}
    assert bool(section_bytes(tmp_path / "out", ".llvm_stats")) == ("stat" in edit)
    assert bool(section_bytes(tmp_path / "out", ".pseudo_probe")) == ("stat" in edit)


@pytest.mark.parametrize("strip", ["strip", "llvm-strip-22"])
def test_edits_survive_stripping_debug_information(case, tmp_path, strip):
    probedump(*GROW, case("builds") / "exe", "-o", tmp_path / "out")
    run(strip, "-g", tmp_path / "out", "-o", tmp_path / "stripped")
    for name in OURS:
        assert section_bytes(tmp_path / "stripped", name) == section_bytes(tmp_path / "out", name)


@pytest.fixture
def program(case, tmp_path):
    shutil.copy(case("containers") / "base", tmp_path / "in")
    return tmp_path / "in"


@pytest.mark.parametrize("split", ["objcopy --only-keep-debug in debug", "eu-strip -f debug in"])
def test_debug_file_is_edited_only_by_force(program, tmp_path, split):
    run(*split.split(), cwd=tmp_path)
    edit = ["--set-stat=Key=1", "debug", "-o", "out"]
    assert "CRC" in probedump(*edit, cwd=tmp_path, status=2).stderr
    probedump(*edit, "--force", cwd=tmp_path)
    assert other_sections(tmp_path / "out") == other_sections(tmp_path / "debug")
    assert b"\3Key" in section_bytes(tmp_path / "out", ".llvm_stats")


def test_output_may_name_the_input(program, tmp_path):
    probedump(*GROW, program, "-o", tmp_path / "out")
    probedump(*GROW, program, "-o", program)
    assert program.read_bytes() == (tmp_path / "out").read_bytes()


def test_output_to_a_pipe_or_a_device(program, tmp_path):
    probedump(*GROW, program, "-o", tmp_path / "out")
    assert probedump(*GROW, program, "-o", "-").raw == (tmp_path / "out").read_bytes()
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    probedump(*GROW, program, "-o", tmp_path / "pipe")
    assert os.read(reader, 1 << 16) == (tmp_path / "out").read_bytes()
    os.close(reader)
    assert (tmp_path / "pipe").is_fifo()


def test_in_place_keeps_what_the_file_had(program, tmp_path):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(program, *owner)
    program.chmod(0o4751)
    try:
        os.setxattr(program, "user.origin", b"here")
    except OSError as error:
        assert error.errno == errno.ENOTSUP
    attributes = os.listxattr(program)
    (tmp_path / "symlink").symlink_to("in")
    os.link(program, tmp_path / "hardlink")
    result = probedump(*GROW, "--in-place", tmp_path / "symlink")
    status = program.stat()
    assert (tmp_path / "symlink").is_symlink() and b"KeyKey" in program.read_bytes()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o4751, *owner)
    assert os.listxattr(program) == attributes and "link" in result.stderr


def test_new_file_respects_the_umask_and_is_not_setuid(program, tmp_path):
    program.chmod(0o6777)
    probedump(*GROW, program, "-o", tmp_path / "out", umask=0o027)
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o750


@pytest.mark.parametrize("old, new", [(0o700, 0o700), (0o640, 0o750), (0o4775, 0o775)], ids=oct)
def test_replaced_output_keeps_its_readers(program, tmp_path, old, new):
    output = tmp_path / "out"
    output.touch()
    group = 5678 if os.geteuid() == 0 else os.getegid()
    os.chown(output, -1, group)
    output.chmod(old)
    probedump(*GROW, program, "-o", output, umask=0o022)
    assert (stat.S_IMODE(output.stat().st_mode), output.stat().st_gid) == (new, group)


def fail_to_write(program, destination, **options):
    (program.parent / "out").write_text("an earlier output")
    before = {path: path.read_bytes() for path in program.parent.iterdir()}
    result = probedump(*GROW, program, *destination, cwd=program.parent, **options)
    assert {path: path.read_bytes() for path in program.parent.iterdir()} == before
    return result


DESTINATIONS = pytest.mark.parametrize("destination", [["-o", "out"], ["--in-place"]], ids=" ".join)


@DESTINATIONS
@pytest.mark.parametrize("call, code", [
    ("open", errno.EACCES), ("write", errno.ENOSPC), ("copy_file_range write", errno.EDQUOT),
    ("copy_file_range pread64", errno.EIO), ("fsync", errno.EIO),
    ("close", errno.EIO), ("rename", errno.EROFS)])
def test_failing_step_leaves_everything_as_it_was(program, fault, destination, call, code):
    result = fail_to_write(program, destination, env=fault(call, errno=code), status=2)
    assert os.strerror(code) in result.stderr


def test_mode_that_cannot_be_kept(program, fault):
    fail_to_write(program, ["--in-place"], env=fault("fchmod", errno=errno.EIO), status=2)


def test_copy_falls_back_where_the_kernel_cannot_do_it(program, fault, tmp_path):
    probedump(*GROW, program, "-o", tmp_path / "kernel")
    probedump(*GROW, program, "-o", tmp_path / "own", env=fault("copy_file_range", errno.EXDEV))
    assert (tmp_path / "own").read_bytes() == (tmp_path / "kernel").read_bytes()


@DESTINATIONS
@pytest.mark.parametrize("call", ["open", "write", "fsync"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
def test_signal_leaves_everything_as_it_was(program, fault, destination, call, number):
    fail_to_write(program, destination, env=fault(call, signal=number), status=-number,
                  preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))


@pytest.mark.parametrize("number", [signal.SIGIO, signal.SIGPWR, signal.SIGRTMIN + 1], ids=str)
def test_rare_signals_leave_nothing_behind_either(program, fault, number):
    fail_to_write(program, ["--in-place"], env=fault("fsync", signal=number), status=-number)


def test_harmless_signal_does_not_disturb_the_write(program, fault):
    probedump("--set-stat=Key=12", "--in-place", program,
              env=fault("fsync", signal=signal.SIGWINCH))
    assert b"\3Key\4MTI=" in section_bytes(program, ".llvm_stats")


@pytest.mark.parametrize("script, name, action", [
    ("traces", "app", "--samples={}.lbr --profile"),
    ("memprof", "mem", "--memprof={}.yaml --fill-callees")])
def test_text_never_replaces_a_binary(case, tmp_path, script, name, action):
    original = case(script) / name
    copy = shutil.copy(original, tmp_path)
    result = probedump(*(word.format(original) for word in action.split()), copy, "-o", copy,
                       status=2)
    assert "this is a binary" in result.stderr
    assert (tmp_path / name).read_bytes() == original.read_bytes()


@DESTINATIONS
def test_size_limit(program, destination):
    result = fail_to_write(program, destination, status=2,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                                 (4096,) * 2))
    assert "File too large" in result.stderr
