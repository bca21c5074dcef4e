"""Sections large enough to be split among threads give the same answers for any --jobs."""
import random
import re

import pytest
from support import craft, probedump
from support.craft import TEXT, descriptor, probe, record

pytestmark = pytest.mark.threads

# 1500 records make four chunks to scan, and 4000 make a look-up take more than one batch.
FUNCTIONS, SOME, SIZE = 4000, 1500, 128
JOBS = [1, 7]


def body(name, first):
    """About 600 bytes and 48 probes, the last at the function's offset 47.

    To a worker that guesses where a record starts, every child is a decoy: a whole record with the
    GUID of a real function.
    """
    own = [first, *(probe(index, 1, discriminator=0xF0000001) for index in range(2, 9))]
    return record(name, own, CHILDREN)


CHILDREN = [(site, record(f"f{site}", [probe(1, 1, discriminator=site)]))
            for site in range(1, 41)]


def section(encoding, order):
    pieces, previous = [], None
    for number in order:
        start = TEXT + number * SIZE
        if encoding == "relative":
            first = probe(1)
        elif encoding == "absolute" or previous is None:
            first = probe(1, address=start)
        else:
            first = probe(1, start - previous)
        previous = start + 47
        pieces.append(body(f"f{number}", first))
    return pieces


def write(path, pieces):
    names = [f"f{number}" for number in range(FUNCTIONS)]
    return craft.elf(path, [(name, TEXT + n * SIZE, SIZE) for n, name in enumerate(names)],
                     b"".join(pieces), b"".join(map(descriptor, names)))


def shuffled(count=SOME):
    return random.Random(1).sample(range(FUNCTIONS), count)


def digest(text):
    """pytest would take minutes to show how two such texts differ."""
    return len(text), hash(text)


def same_for_any_jobs(*arguments, **options):
    first, *others = [probedump(f"--jobs={jobs}", *arguments, **options) for jobs in JOBS]
    for other in others:
        assert (digest(other.stdout), other.stderr) == (digest(first.stdout), first.stderr)
    return first


@pytest.mark.parametrize("encoding, count",
                         [("relative", FUNCTIONS), ("absolute", SOME), ("chain", SOME)])
def test_answers_are_llvms(tmp_path, llvm_probes, encoding, count):
    path = write(tmp_path / "a.out", section(encoding, shuffled(count)))
    summary = same_for_any_jobs("--format=tsv", path).values()
    assert (summary["probes"], summary["records"]) == (count * 48, count * 41)

    result = same_for_any_jobs("--probes", "--format=llvm", path)
    assert digest(result.stdout) == digest(llvm_probes("print", path))

    asked = random.Random(2).sample(range(TEXT, TEXT + FUNCTIONS * SIZE), 10_000)
    questions = "".join(f"{address:x}\n" for address in asked)
    (tmp_path / "list").write_text(questions)
    result = same_for_any_jobs(f"--probes-for-address=@{tmp_path}/list", "--format=llvm", path,
                               status=1)
    assert digest(result.stdout) == digest(llvm_probes("lookup", path, input=questions))


@pytest.mark.parametrize("arguments", ["--probes", "--probes --format=json -C", "--tree"])
def test_other_listings(tmp_path, arguments):
    path = write(tmp_path / "a.out", section("relative", shuffled(500)))
    assert len(same_for_any_jobs(*arguments.split(), path).lines) >= 500 * 41


def test_disassembly(tmp_path):
    path = write(tmp_path / "a.out", section("relative", range(1000, 2000)))
    result = same_for_any_jobs("--disassemble", "--function=f1???", path)
    assert re.findall(r"^\w+ <(.*)>:$", result.stdout, re.M) == [f"f{n}" for n in range(1000, 2000)]


def test_enough_records_to_be_placed_by_several_threads(tmp_path):
    names = [f"f{number}" for number in range(17_000)]
    path = craft.elf(tmp_path / "a.out", [(name, TEXT + 4 * n, 4) for n, name in enumerate(names)],
                     b"".join(record(name, [probe(1, 1)]) for name in reversed(names)))
    rows = same_for_any_jobs("--probes", "--format=tsv", path).rows()
    assert [(int(row.address, 16), int(row.guid, 16)) for row in rows] == [
        (TEXT + 4 * n + 1, craft.guid(name)) for n, name in enumerate(names)]


def test_one_record_that_spans_every_chunk(tmp_path):
    child = record("f1", [probe(1)])
    path = write(tmp_path / "a.out", [record("f0", [probe(1)], [(1, child)] * 80_000),
                                      record("f1", [probe(1, 3)])])
    summary = same_for_any_jobs("--format=tsv", path).values()
    assert (summary["probes"], summary["records"], summary["unresolved"]) == (80_002, 80_002, 0)


@pytest.mark.parametrize("damaged", [[0], [600], [SOME - 1], [500, 1100]], ids=str)
def test_the_first_error_is_the_one_reported(tmp_path, damaged):
    pieces = section("relative", shuffled())
    for position in damaged:
        pieces[position] = record("f0", [probe(1, type=9)])
    start = sum(map(len, pieces[:damaged[0]]))
    error = same_for_any_jobs("--probes", write(tmp_path / "a.out", pieces), status=2).stderr
    assert any(f".pseudo_probe+{offset:#x}: " in error for offset in range(start, start + 14))


def test_full_stdout_stops_the_workers(tmp_path):
    path = write(tmp_path / "a.out", section("relative", shuffled()))
    with open("/dev/full", "wb") as full:
        result = probedump("--probes", "--jobs=4", path, stdout=full, status=2)
    assert len(result.stderr.splitlines()) == 1
