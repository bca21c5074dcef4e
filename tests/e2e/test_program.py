"""How the program behaves as a command: usage, terminals, closed and full outputs, installing."""
import os
import pty
import re
import signal

import pytest
from support import PROBEDUMP, ROOT, craft, probedump, run
from support.craft import TEXT, descriptor, probe, record

COLOUR = re.compile("\x1b\\[[0-9;]*m")


@pytest.fixture
def program(tmp_path):
    return craft.elf(tmp_path / "a.out", [("f", TEXT, 8)],
                     record("f", [probe(1)], [(2, record("g", [probe(1, 2, type=2)]))]),
                     descriptor("f") + descriptor("g"), craft.stats(("Key", 1)))


def on_terminal(*arguments, **options):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
        probedump(*arguments, stdout=terminal, **options)
        terminal.write(b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += screen.read(4096)
    return shown[:-1].decode().replace("\r\n", "\n")


@pytest.mark.parametrize("arguments, env, coloured", [
    ([], {}, True), (["--color=never"], {}, False), ([], {"NO_COLOR": "1"}, False),
    ([], {"NO_COLOR": ""}, True), (["--color=always"], {"NO_COLOR": "1"}, True),
    (["--format=tsv"], {}, False), (["--format=json"], {}, False), (["--format=llvm"], {}, False)])
def test_colour_on_a_terminal(program, arguments, env, coloured):
    assert bool(COLOUR.search(on_terminal("--probes", *arguments, program, env=env))) == coloured


@pytest.mark.parametrize("action", ["--summary", "--stats", "--descriptors", "--probes", "--tree"])
def test_colour_changes_nothing_else(program, action):
    plain = probedump(action, program).stdout
    assert "\x1b" not in plain
    assert COLOUR.sub("", probedump(action, "--color=always", program).stdout) == plain


@pytest.mark.parametrize("option", ["--no-such-option", "--format=xml", "--color=red", "--jobs=0",
                                    "--jobs=many", "--jobs=-1", "--load-address=zz",
                                    "--probes-for-address="])
def test_bad_usage(program, option):
    result = probedump(option, program, status=2)
    assert result.stderr.startswith("probedump: ") and not result.stdout


def test_no_file():
    assert "--help" in probedump("--probes", status=2).stderr


def test_help_fits_one_screen():
    screen = probedump("--help").lines
    assert len(screen) <= 40 and max(map(len, screen)) <= 80
    assert screen == probedump("-h").lines
    assert "choose read" in probedump("--help=edits", status=2).stderr


def test_topics_share_out_the_options():
    def options(text):
        return re.findall(r"^  (?:-., |    )(--[a-z0-9-]+)", text, re.M)

    *topics, everything = re.findall(r"--help=(\w+)", probedump("--help").stdout)
    texts = [probedump(f"--help={topic}").stdout for topic in topics]
    assert all("Examples:" in text for text in texts)
    assert sorted(options("".join(texts))) == sorted(options(
        probedump("--help", everything).stdout)) == sorted(
        re.findall(r"\[(--[a-z0-9-]+)", probedump("--usage").stdout))


def test_version():
    assert re.match(r"probedump \d+\.\d+", probedump("--version").stdout)


@pytest.mark.parametrize("disposition, status", [(signal.SIG_DFL, -signal.SIGPIPE),
                                                 (signal.SIG_IGN, 2)], ids=str)
def test_closed_pipe_is_quiet(program, disposition, status):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        result = probedump("--probes", program, stdout=closed, status=status,
                           preexec_fn=lambda: signal.signal(signal.SIGPIPE, disposition))
    assert not result.stderr


@pytest.mark.parametrize("action", ["--summary", "--stats", "--probes", "--probes-for-address=-",
                                    "--help"])
def test_full_stdout_is_trouble(program, action):
    with open("/dev/full", "wb") as full:
        result = probedump(action, program, input="f\n", stdout=full, status=2)
    assert len(result.stderr.splitlines()) == 1 and "No space left" in result.stderr


def test_needs_no_llvm():
    assert "llvm" not in run("readelf", "-d", PROBEDUMP).stdout.lower()


def test_install_and_uninstall(tmp_path):
    make = ["make", "-C", ROOT, f"BUILD={PROBEDUMP.parent}", f"--assume-old={PROBEDUMP}",
            f"DESTDIR={tmp_path}/staging area", "PREFIX=/opt/pd"]
    prefix = tmp_path / "staging area/opt/pd"
    run(*make, "install")
    assert run(prefix / "bin/probedump", "--version").stdout.startswith("probedump")
    assert (prefix / "share/man/man1/probedump.1").is_file()
    assert (prefix / "share/man/man5/probedump-formats.5").is_file()
    run(*make, "uninstall")
    assert not [path for path in prefix.rglob("*") if not path.is_dir()]
