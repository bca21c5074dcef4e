"""Damaged, oversized and hostile files."""
import re
import resource
import struct
import zlib

import pytest
from support import craft, probedump, sanitized
from support.craft import LOCAL, TEXT, descriptor, probe, record, uleb

GUID = bytes(range(1, 9))
HUGE = uleb(2**62)
F = [("f", TEXT, 64)]
ACTIONS = {"probes": "--probes", "descriptors": "--descriptors", "stats": "--stats"}
NAMES = {"probes": ".pseudo_probe", "descriptors": ".pseudo_probe_desc", "stats": ".llvm_stats"}
GOOD = {"probes": record("f", [craft.sentinel("f"), probe(1, 2, discriminator=300)],
                         [(2, record("g", [probe(200, 3)]))]),
        "descriptors": descriptor("f"), "stats": craft.stats(("Key", 7))}


def capped(*arguments, **options):
    """Runs in 512 MiB and 10 seconds of CPU; a sanitizer gets more time and no cap on memory."""
    seconds, memory = (60, resource.RLIM_INFINITY) if sanitized() else (10, 512 << 20)

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    return probedump("--jobs=2", *arguments, preexec_fn=cap, **options)


def blamed(result):
    return set(re.findall(r"^probedump: (\d+)[:(]", result.stderr, re.M))


@pytest.mark.parametrize("name", ["i386", "s390x.o"])
def test_every_truncation_of_a_file(case, tmp_path, name):
    image = (case("cross_targets") / name).read_bytes()
    cuts = [str(size) for size in range(len(image))]
    for cut in cuts:
        (tmp_path / cut).write_bytes(image[:int(cut)])
    result = probedump("--probes", *cuts, cwd=tmp_path, status=2)
    assert blamed(result) == set(cuts) and not result.stdout
    assert all("truncated" in line for line in result.stderr.splitlines()[4:])


@pytest.mark.parametrize("section", GOOD)
def test_every_truncation_of_a_section(tmp_path, section):
    cuts = [str(size) for size in range(1, len(GOOD[section]))]
    for cut in cuts:
        craft.elf(tmp_path / cut, F, **{**GOOD, section: GOOD[section] + GOOD[section][:int(cut)]})
    result = probedump(ACTIONS[section], *cuts, cwd=tmp_path, status=2)
    found = re.findall(rf"^probedump: (\d+): {NAMES[section]}\+(0x[0-9a-f]+): .+; .+$",
                       result.stderr, re.M)
    assert [cut for cut, _ in found] == cuts
    assert all(0 <= int(offset, 16) - len(GOOD[section]) <= int(cut) for cut, offset in found)


def test_truncated_archive(case, tmp_path):
    image = (case("containers") / "lib.a").read_bytes()
    cuts = [str(size) for size in range(9, len(image) - 1, 37)]
    for cut in cuts:
        (tmp_path / cut).write_bytes(image[:int(cut)])
    assert blamed(probedump("--probes", *cuts, cwd=tmp_path, status=2)) == set(cuts)


def test_every_damaged_byte_is_survived(case, tmp_path):
    image = (case("cross_targets", 14) / "i386.o").read_bytes()
    for at in range(len(image)):
        (tmp_path / str(at)).write_bytes(image[:at] + b"\xff" + image[at + 1:])
    result = capped("--summary", "--descriptors", "--probes", "--tree", "--format=json",
                    *range(len(image)), cwd=tmp_path, status=2)
    assert {item["file"] for item in result.json()} | blamed(result) == set(
        map(str, range(len(image))))


@pytest.mark.parametrize("section, data", [
    ("probes", GUID + HUGE + b"\0"), ("probes", GUID + b"\0" + HUGE),
    ("probes", GUID + b"\xff" * 11 + b"\0\0"), ("probes", record("f", [probe(1, type=9)])),
    ("probes", record("f", [b"\1\x80" + b"\x80" * 20 + b"\1"])),
    ("descriptors", GUID * 2 + HUGE + b"f"), ("descriptors", GUID * 2 + uleb(2**64 - 1)),
    ("stats", HUGE + b"Key"), ("stats", b"\3Key" + uleb(2**64 - 1))],
    ids=["probes", "children", "count-overflow", "type", "delta-overflow", "name", "name-wraps",
         "key", "value-wraps"])
def test_crafted_counts_are_refused(tmp_path, section, data):
    path = craft.elf(tmp_path / "a.out", F, **{**GOOD, section: data})
    assert f"{path}: {NAMES[section]}+0x" in capped(ACTIONS[section], path, status=2).stderr


@pytest.mark.parametrize("broken", GOOD)
def test_malformed_section_does_not_hide_the_others(tmp_path, broken):
    path = craft.elf(tmp_path / "a.out", F, **{**GOOD, broken: b"\xff"})
    result = probedump(*ACTIONS.values(), "--format=json", path, status=2)
    kinds = {"probes": "probe", "descriptors": "descriptor", "stats": "stat"}
    assert {item["kind"] for item in result.json()} == set(kinds.values()) - {kinds[broken]}
    assert f"{NAMES[broken]}+0x" in result.stderr


def inlined(depth):
    return (craft.X86_64.pack("Q", craft.guid("f")) + b"\0\1\1") * depth + record("f", [probe(1)])


def test_deep_inlining_is_read(tmp_path):
    path = craft.elf(tmp_path / "a.out", F, inlined(500), descriptor("f"))
    (item,) = capped("--probes", "--format=json", path).json()
    assert len(item["inlined_at"]) == 500


@pytest.mark.parametrize("action", ["--summary", "--probes", "--tree", "--probes-for-address=f"])
def test_inlining_past_the_limit_is_refused(tmp_path, action):
    path = craft.elf(tmp_path / "a.out", F, inlined(1_000_000), descriptor("f"))
    assert "limit" in capped(action, path, status=2).stderr


def test_long_name_is_read_and_one_past_the_limit_is_refused(tmp_path):
    path = craft.elf(tmp_path / "a.out", descriptors=descriptor("x" * 100_000))
    assert capped("--descriptors", "--format=tsv", path).tsv()[0][2] == "x" * 100_000
    craft.elf(path, descriptors=descriptor("x" * (20 << 20)))
    assert "limit" in capped("--descriptors", path, status=2).stderr


@pytest.mark.parametrize("name", [
    "_Z1f" + "P" * 50_000 + "i",
    "_Z1f1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")],
    ids=["deep", "exponential"])
def test_demangling_is_bounded(tmp_path, name):
    path = craft.elf(tmp_path / "a.out", descriptors=descriptor(name))
    assert len(capped("--descriptors", "--format=tsv", "-C", path).tsv()) == 1


def compressed(path, method, size, data):
    header = struct.pack("<IIQQ", method, 0, size, 1)
    return craft.elf(path, F, sections=[craft.Section(".llvm_stats", header + data, flags=0x800)])


@pytest.mark.parametrize("method", [1, 2], ids=["zlib", "zstd"])
def test_decompressed_size_past_the_limit_is_refused(tmp_path, method):
    path = compressed(tmp_path / "a.out", method, 1 << 50, zlib.compress(GOOD["stats"]))
    assert "limit" in capped("--stats", path, status=2).stderr


@pytest.mark.parametrize("method, size_error, cut", [(1, 1, None), (1, -1, None), (1, 0, -6),
                                                     (2, 0, None), (77, 0, None)])
def test_bad_compression_is_refused(tmp_path, method, size_error, cut):
    path = compressed(tmp_path / "a.out", method, len(GOOD["stats"]) + size_error,
                      zlib.compress(GOOD["stats"])[:cut])
    result = capped("--stats", path, status=2)
    assert ".llvm_stats" in result.stderr and not result.stdout


@pytest.mark.parametrize("shift", [0, 24, 46], ids=["low", "middle", "high"])
def test_guids_that_collide_in_a_table_do_not_blow_up(tmp_path, shift):
    keys = [number << shift for number in range(1, 100_001)]
    path = craft.elf(tmp_path / "a.out", F, b"".join(record(key, [b"\1\x80\0"]) for key in keys),
                     b"".join(descriptor("f", key=key) for key in keys))
    summary = capped("--format=tsv", path).values()
    assert summary["descriptors"] == summary["unresolved"] == len(keys)


def test_one_guid_with_many_checksums_does_not_blow_up(tmp_path):
    path = craft.elf(tmp_path / "a.out",
                     descriptors=b"".join(descriptor("f", number, 7) for number in range(100_000)))
    assert len(capped("--descriptors", "--format=tsv", path).lines) == 100_000


def test_many_stats_keys_do_not_blow_up(tmp_path):
    path = craft.elf(tmp_path / "a.out", stats=craft.stats(*((n, 1) for n in range(100_000))))
    for split in [[], ["--per-module"]]:
        assert len(capped("--stats", *split, "--format=tsv", path).lines) == 100_000


@pytest.mark.parametrize("spacing", [16, 0], ids=["apart", "folded"])
def test_thousands_of_same_named_symbols_do_not_blow_up(tmp_path, spacing):
    count = 50_000
    path = craft.elf(tmp_path / "a.out",
                     [("f", TEXT + spacing * n, 16, LOCAL) for n in range(count)],
                     record("f", [probe(1, 2)]) * count, descriptor("f"))
    rows = capped("--probes", "--format=tsv", path).rows()
    assert sorted(int(row.address, 16) for row in rows) == [
        TEXT + spacing * n + 2 for n in range(count)]


HOSTILE = b'a\tb\nc\\d"e\x1b[2J\r\x07\x7f\xff\xc0\xaf\xed\xa0\x80\xc2\x9b\xc3\xa9'


@pytest.fixture
def hostile(tmp_path):
    path = tmp_path / HOSTILE.decode(errors="surrogateescape")
    probes = record(HOSTILE, [probe(1)], [(2, record(HOSTILE, [probe(1, 1)]))])
    return craft.elf(path, [(HOSTILE, TEXT, 8)], probes + record(HOSTILE + b"2", [probe(1)]),
                     descriptor(HOSTILE) + descriptor(HOSTILE + b"2"),
                     craft.stats((HOSTILE, 1), (HOSTILE + b"2", HOSTILE)))


EVERYTHING = ["--summary", "--stats", "--descriptors", "--probes", "--tree",
              f"--probes-for-address={TEXT:x}"]


def test_hostile_names_stay_text_in_json(hostile):
    items = probedump(*EVERYTHING, "--format=json", hostile).json("probe")
    assert items[0]["function"].startswith('a\tb\nc\\d"e\x1b[2J\r\x07\x7f')
    assert items[0]["function"].endswith("\x9bé")


@pytest.mark.parametrize("action, rows, columns", [("--probes", 3, 8), ("--descriptors", 2, 4),
                                                   ("--stats", 2, 3)])
def test_hostile_names_stay_in_their_tsv_column(hostile, action, rows, columns):
    result = probedump(action, "--format=tsv", hostile)
    assert [len(row) for row in result.tsv()] == [columns] * rows
    assert "a\\tb\\nc\\\\d" in result.stdout and "\r" not in result.stdout


@pytest.mark.parametrize("options", [[], ["-C"]])
def test_hostile_names_cannot_drive_a_terminal(hostile, options):
    result = probedump(*EVERYTHING, *options, hostile, f"{hostile}-missing", status=2)
    for text in [result.stdout, result.stderr]:
        assert "é" in text and "b\nc" not in text
        assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]", text)
