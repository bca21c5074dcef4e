"""Each allocation fails in turn: the result is the right one, or status 2 and the old file."""
import shutil
import subprocess

import pytest
from support import PROBEDUMP, sanitized
from support.program import environment

__test__ = not sanitized()  # a sanitizer has its own allocator

# The case, the file and the options. {} is the case's folder.
READS = [
    ("dwarf", "zlib", "--probes-for-address=main+40 --nearest -l -C"),
    ("same_name_statics", "dup", "--probes --format=json"),
    ("debug_files", "stripped-linked", "--summary --format=tsv --debug-file={}/full.debug"),
    ("same_name_statics", "dup", "--verify"),
    ("cross_targets", "s390x", "--verify"),
    ("profile_loop", "fresh", "--stats --check-profile={}/flat.prof --fail-if=lost-samples>5%")]
EDITS = [
    ("same_name_statics", "dup", "--pin --format=json"),
    ("same_name_statics", "uniq", "--relocate=- --drop-deleted"),
    ("bolt_rewrite", "fs.bolt", "--repair"),
    ("postlink", "bolted", "--probes-from={}/relocs"),
    ("containers", "zlib", "--set-stat=A=1 --add-stat=B=2 --remove-stat=A --merge-stats"),
    ("containers", "a.o", "--remove-probes")]
WRITES = [(script, name, options + " --in-place") for script, name, options in EDITS] + [
    ("profile_loop", "app", "--samples={}/flat.unsym --profile -o out")]


@pytest.mark.parametrize("script, name, options", READS + WRITES)
def test_each_allocation_fails(case, fault, tmp_path, script, name, options):
    original = case(script) / name
    command = [PROBEDUMP, "-j1", *options.format(case(script)).split(), "in"]
    base = environment(fault(""))

    def attempt(number):
        done = subprocess.run(command, cwd=tmp_path, input=b"0-ffffffff deleted\n",
                              capture_output=True,
                              env={**base, "FAULT_ALLOCATION": str(number)}, timeout=60)
        files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
        if files != old:
            (tmp_path / "out").unlink(missing_ok=True)
            shutil.copy(original, tmp_path / "in")
        return done.returncode, done.stdout, done.stderr.splitlines(), files

    shutil.copy(original, tmp_path / "in")
    old = {"in": original.read_bytes()}
    right = attempt(0)
    count = int(right[2].pop())
    assert right[0] == 0 and count > 10 and (right[1] or right[3] != old)
    wrong = {}
    for number in range(1, count + 1):
        status, _, messages, files = result = attempt(number)
        if result != right and not (status == 2 and files == old
                                    and b"memory" in b"".join(messages)):
            wrong[number] = (status, files == old, messages[-2:])
    assert not wrong
