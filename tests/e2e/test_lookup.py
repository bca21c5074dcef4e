"""--probes-for-address."""
import os
import select
import subprocess

import pytest
from support import PROBEDUMP, craft, probedump
from support.craft import TEXT, descriptor, probe, record
from support.program import environment


@pytest.fixture
def program(tmp_path):
    """Probes: f at 401004, 401008 (two) and 401010; add at 401024; g at 401040."""
    probes = (record("g", [probe(1)]) + record("add", [probe(1, 4)])
              + record("f", [probe(1, 4), probe(4, 12), probe(3, -8), probe(2, 0)]))
    return craft.elf(tmp_path / "a.out",
                     [("f", TEXT, 24), ("add", TEXT + 0x20, 16), ("g", TEXT + 0x40, 16)], probes,
                     b"".join(map(descriptor, ["f", "add", "g"])))


def lookup(items, *arguments, **options):
    result = probedump(f"--probes-for-address={items}", "--format=tsv", *arguments, **options)
    return " ".join(f"{row.function}:{row.index}" for row in result.rows())


@pytest.mark.parametrize("items, expected", [
    ("0x401004", "f:1"), ("401004", "f:1"), ("0X401004", "f:1"), ("0000000000401004", "f:1"),
    ("401008", "f:3 f:2"), ("401040,401004,401040", "g:1 f:1 g:1"),
    ("401004-401010", "f:1 f:3 f:2"), ("0x401009-0x401041", "f:4 add:1 g:1"),
    ("0-ffffffffffffffff", "f:1 f:3 f:2 f:4 add:1 g:1"),
    ("g", "g:1"), ("f+4", "f:1"), ("f+10", "f:4"), ("f+0x10", "f:4"), ("add+4", "add:1"),
    ("g, f+4", "g:1 f:1")])
def test_forms_of_list(program, items, expected):
    assert lookup(items, program) == expected


def test_word_that_is_symbol_and_number_is_the_symbol(tmp_path):
    path = craft.elf(tmp_path / "a.out", [("add", TEXT, 8)], record("add", [probe(1)]),
                     descriptor("add"))
    assert lookup("add", path) == "add:1"
    assert lookup("0xadd", path, status=1) == ""


@pytest.mark.parametrize("items", ["0", "400fff", "401000", "401005", "401011", "401030", "401041",
                                   "ffffffffffffffff", "401011-401024", "f+5"])
def test_before_between_and_after_probes_is_a_no(program, items):
    assert lookup(items, program, status=1) == ""


def test_one_miss_is_a_no_but_the_rest_is_answered(program):
    assert lookup("401004,401005,401040", program, status=1) == "f:1 g:1"


@pytest.mark.parametrize("items", ["0x", "f+", "f+zz", "401010-401004", "1ffffffffffffffff",
                                   "absent", "@/nonexistent/list"])
def test_bad_item_is_named(program, items):
    result = probedump(f"--probes-for-address={items}", "--format=tsv", program, status=(1, 2))
    assert items.lstrip("@") in result.stderr and not result.stdout


@pytest.mark.parametrize("text", [
    "401040\nf+4\n", "401040\nf+4", "401040\r\nf+4\r\n", "\ufeff401040\nf+4\n",
    "\n  401040\t\n\nf+4  \n"], ids=["clean", "no-newline", "crlf", "bom", "blanks"])
def test_list_from_file_and_stdin(program, tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    assert lookup(f"@{tmp_path}/list", program) == "g:1 f:1"
    assert lookup("-", program, input=text) == "g:1 f:1"


def test_list_is_asked_of_every_file(program):
    assert lookup("g", program, program) == "g:1 g:1"


@pytest.mark.parametrize("form", ["text", "tsv", "json", "llvm"])
def test_coprocess_answers_before_it_waits(program, form):
    with subprocess.Popen([PROBEDUMP, "--probes-for-address=-", f"--format={form}", program],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          env=environment()) as process:
        for question, name in [(b"401024\n", b"add"), (b"401040\n", b"g"), (b"add+4\n", b"add")]:
            process.stdin.write(question)
            assert select.select([process.stdout], [], [], 30)[0], "the answer was not flushed"
            answer = os.read(process.stdout.fileno(), 1 << 16)
            assert name in answer and answer.endswith(b"\n")
        process.stdin.close()
        assert process.wait(30) == 0


@pytest.mark.parametrize("items, expected", [
    ("401008", "f:3 f:2"), ("40100f", "f:3 f:2"), ("401017", "f:4"), ("add+f", "add:1"),
    ("401002", ""), ("401018", ""), ("401022", ""), ("401050", "")])
def test_nearest_stays_in_the_function(program, items, expected):
    assert lookup(items, "--nearest", program, status=0 if expected else 1) == expected


@pytest.mark.parametrize("name", ["pie", "shared"])
def test_load_address(case, llvm_probes, name):
    program, base = case("builds") / name, 0x7F1234560000
    rows = [line.split("\t") for line in llvm_probes("tsv", program).splitlines()]
    address = rows[len(rows) // 2][0]
    result = probedump(f"--probes-for-address={base + int(address, 16):x}", "--format=tsv",
                       f"--load-address={base:#x}", program)
    assert [row[1:6] for row in result.tsv()] == [row[1:] for row in rows if row[0] == address]
    assert lookup(address, f"--load-address={base:#x}", program, status=1) == ""
    assert lookup("leaf", f"--load-address={base:#x}", program, status=None) == lookup(
        "leaf", program, status=None)


@pytest.mark.parametrize("script, version, name", [
    ("builds", 14, "exe"), ("builds", 14, "nodebug"), ("builds", 16, "pie"), ("builds", 22, "cxx"),
    ("builds", 22, "fs"), ("builds", 22, "nodebug"), ("bolt_pipeline", 22, "med.bolt")])
def test_every_address_agrees_with_llvm(case, llvm_probes, script, version, name):
    program = case(script, version) / name
    known = {int(line.split()[0], 16) for line in llvm_probes("tsv", program).splitlines()}
    asked = sorted({address + step for address in known - {craft.DELETED} for step in (-1, 0, 1)},
                   key=lambda address: address * 2654435761 % 2**32)
    questions = "".join(f"{address:x}\n" for address in asked)
    result = probedump("--probes-for-address=-", "--format=llvm", program, input=questions,
                       status=1)
    assert result.stdout == llvm_probes("lookup", program, input=questions)


def test_empty_list_gets_a_warning(case):
    assert "list is empty" in probedump("--probes-for-address=@/dev/null",
                                        case("builds") / "exe").stderr
