"""Running probedump and other programs."""
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PROBEDUMP = Path(os.environ.get("PROBEDUMP", ROOT / "build/probedump")).resolve()
SANITIZER_STATUS = 86
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")

Row = namedtuple("Row", "address guid index type discriminator context function file")


def environment(extra=None):
    """The user's settings must not reach the program, and a sanitizer's exit must stand out."""
    hidden = ("NO_COLOR", "DEBUGINFOD_URLS", "ARGP_HELP_FMT", "POSIXLY_CORRECT")
    kept = {name: value for name, value in os.environ.items() if name not in hidden}
    options = f"exitcode={SANITIZER_STATUS}:allocator_may_return_null=1"
    return {**kept, "LC_ALL": "C.UTF-8", "TERM": "xterm", "ASAN_OPTIONS": options,
            "TSAN_OPTIONS": options, "UBSAN_OPTIONS": options, **(extra or {})}


class Result:
    def __init__(self, done):
        self.status = done.returncode
        self.raw = done.stdout or b""
        self.stdout = self.raw.decode(errors="surrogateescape")
        self.stderr = (done.stderr or b"").decode(errors="surrogateescape")

    @property
    def lines(self):
        return self.stdout.split("\n")[:-1]

    def json(self, kind=None):
        """The objects of --format=json, or those of one kind. Invalid UTF-8 is an error."""
        objects = [json.loads(line.decode()) for line in self.raw.split(b"\n")[:-1]]
        return [item for item in objects if kind in (None, item["kind"])]

    def tsv(self):
        return [line.split("\t") for line in self.lines]

    def rows(self):
        """The tsv of --probes or a look-up, with named columns."""
        return [Row(*fields[:len(Row._fields)]) for fields in self.tsv()]

    def values(self):
        """The tsv of --summary or --stats as {name: value}, with numbers converted."""
        return {name: int(value) if value.isdigit() else value for name, value, *_ in self.tsv()}


def run(*command, status=0, input=None, env=None, timeout=120, **options):
    """Runs a command and checks its exit status: a number, a tuple of them, or None for any."""
    command = [os.fspath(word) if isinstance(word, Path) else str(word) for word in command]
    if input is None:
        options.setdefault("stdin", subprocess.DEVNULL)
    elif isinstance(input, str):
        input = input.encode()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    result = Result(subprocess.run(command, input=input, env=environment(env), timeout=timeout,
                                   **options))
    account = f"{shlex.join(command)[:2000]}\nexited {result.status}: {result.stderr[:6000]!a}"
    account = account.replace("\\n", "\n")
    if result.status == SANITIZER_STATUS or SANITIZER_REPORT.search(result.stderr):
        pytest.fail(f"sanitizer report from {account}")
    if status is not None and result.status not in (status if type(status) is tuple else [status]):
        pytest.fail(f"expected exit status {status} from {account}")
    return result


def probedump(*arguments, **options):
    return run(PROBEDUMP, *arguments, **options)


@functools.cache
def sanitized():
    """Whether the program has a sanitizer, which cannot start under a cap on address space."""
    return bool(re.search(rb"__[at]san_init", PROBEDUMP.read_bytes()))


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
