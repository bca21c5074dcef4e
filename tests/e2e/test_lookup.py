"""--probes-for-address."""
import json
import os
import select
import subprocess

import pytest
from support import PROBEDUMP, craft, functions, need, probedump, run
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


@pytest.mark.parametrize("items, status", [
    ("0x", 2), ("f+", 2), ("f+zz", 2), ("401010-401004", 2), ("1ffffffffffffffff", 2),
    ("@/nonexistent/list", 2), ("absent", 1)])
def test_bad_item_is_named(program, items, status):
    result = probedump(f"--probes-for-address={items}", "--format=tsv", program, status=status)
    assert items.lstrip("@") in result.stderr and not result.stdout


@pytest.mark.parametrize("text", [
    "401040\nf+4\n", "401040\nf+4", "401040\r\nf+4\r\n", "\ufeff401040\nf+4\n",
    "\n  401040\t\n\nf+4  \n"], ids=["clean", "no-newline", "crlf", "bom", "blanks"])
def test_list_from_file_and_stdin(program, tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    assert lookup(f"@{tmp_path}/list", program) == "g:1 f:1"
    assert lookup("-", program, input=text) == "g:1 f:1"


def test_list_is_asked_of_every_file(program):
    twin = program.with_name("twin")
    twin.write_bytes(program.read_bytes())
    assert lookup("g", program, twin) == "g:1 g:1"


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
    ("401002", "f:1"), ("401018", ""), ("401022", "add:1"), ("401050", "")])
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
    assert lookup("leaf", f"--load-address={base:#x}", program).startswith("leaf:1")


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


def answers(items, *arguments, **options):
    return probedump(f"--probes-for-address={items}", "--echo", "--format=json", *arguments,
                     **options).json()


def test_echo_gives_one_json_line_a_query(program):
    asked = ["401008", "401005", "absent", "f+zz", "401004-401041", "401008"]
    found = answers("-", program, input="\n".join(asked), status=2)
    assert [(answer["kind"], answer["query"], answer["file"]) for answer in found] == [
        ("lookup", query, str(program)) for query in asked]
    assert [[probe["index"] for probe in answer["probes"]] for answer in found] == [
        [3, 2], [], [], [], [1, 3, 2, 4, 1, 1], [3, 2]]
    assert [answer["miss"] for answer in found] == [
        None, "between-probes", "unknown-name", "bad-query", None, None]
    assert found[0]["advice"] is None and "--nearest" in found[1]["advice"]
    assert found[0]["probes"] == probedump("--probes-for-address=401008", "--format=json",
                                           program).json()


def test_echo_in_tsv_and_text(program):
    ask = ["--probes-for-address=g,401005", "--echo", program]
    hit, miss = probedump(*ask, "--format=tsv", status=1).tsv()
    assert (hit[0], hit[7:]) == ("0x401040", [str(program), "g"])
    assert miss == [""] * 7 + [str(program), "401005"]
    text = probedump(*ask, status=1).stdout
    assert text.index("> g\n") < text.index("0x401040") < text.index("> 401005\n")
    assert "[not exact: same block]" in text
    assert "  no probe: " in probedump("--probes-for-address=401018", *ask[1:], status=1).stdout


@pytest.mark.threads
def test_echo_keeps_its_order_across_threads_and_batches(tmp_path):
    count = 6000
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 2 * count)],
                     record("f", [probe(i + 1, 2 * bool(i)) for i in range(count)]))
    asked = [f"{TEXT + i * 7 % (2 * count):x}" for i in range(2 * count)]
    found = answers("-", "--nearest", "-j3", path, input="\n".join(asked))
    assert [(answer["query"], [probe["index"] for probe in answer["probes"]])
            for answer in found] == [(text, [(int(text, 16) - TEXT) // 2 + 1]) for text in asked]


def test_coprocess_with_echo_answers_every_miss_with_its_errors_unread(program):
    with subprocess.Popen([PROBEDUMP, "--probes-for-address=-", "--echo", "--format=json", program],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          bufsize=0, env=environment()) as process:
        for question in ["401005", "absent", "f+zz", "1" * 2000, "g"] * 50:
            process.stdin.write(f"{question}\n".encode())
            assert select.select([process.stdout], [], [], 30)[0], "there was no answer"
            assert json.loads(os.read(process.stdout.fileno(), 1 << 16))["query"] == question
        process.stdin.close()
        assert process.wait(30) == 2


def test_each_miss_says_what_would_find_it(program):
    causes = {"401005": "between-probes", "401011-401024": "empty-range", "401018": "no-function",
              "7f0000001000": "outside-code", "absent": "unknown-name", "f:9": "no-index",
              "a.c:3": "no-dwarf"}
    found = answers(",".join(causes), program, status=1)
    assert {answer["query"]: answer["miss"] for answer in found} == causes
    notes = probedump(f"--probes-for-address={','.join(causes)}", program, status=1).stderr
    assert all(f"no probe at {answer['query']}: {answer['advice']}" in notes
               for answer in found[:5])
    assert "and 2 more" in notes


@pytest.mark.parametrize("items, expected", [
    ("f", "f:1"), ("f:3", "f:3"), ("f:4,add:1", "f:4 add:1"), (f"{craft.guid('f')}:2", "f:2"),
    ("0x401010 <f+16>", "f:4"), ("f + 16 in section .text", "f:4"), ("401010 <f+0x10>", "f:4")])
def test_entries_probes_and_debuggers_spellings(program, items, expected):
    assert lookup(items, program) == expected


def test_function_index_finds_inlined_copies(tmp_path):
    inner = record("inner", [probe(1, 4), probe(2, 2), probe(2, 1, discriminator=5)])
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 16), ("g", TEXT + 16, 16)],
                     record("f", [probe(1)], [(2, inner)]) + record("g", [probe(2)], [(3, inner)]),
                     b"".join(map(descriptor, ["f", "g", "inner"])))
    found = answers("inner,inner:2,inner:2.5,inner+4", path, status=1)
    assert [[int(probe["address"], 16) - TEXT for probe in answer["probes"]]
            for answer in found] == [[4, 20], [6, 7, 22, 23], [7, 23], []]
    assert found[-1]["miss"] == "no-symbol"


def test_source_line_agrees_with_llvm_symbolizer(case, llvm_probes):
    need("llvm-symbolizer-22")
    program = case("builds") / "exe"
    addresses = sorted({line.split()[0] for line in llvm_probes("tsv", program).splitlines()})
    places = run("llvm-symbolizer-22", "--no-inlines", "--functions=none", "--basenames", "--obj",
                 program, *addresses).stdout.split()
    expected = {}
    for address, place in zip(addresses, places):
        if place.split(":")[1] != "0":
            expected.setdefault(place.rsplit(":", 1)[0], set()).add(int(address, 16))
    found = answers(",".join([*expected, "app.c:1", "pp.c:7"]), program, status=1)
    assert len(expected) > 20
    assert {answer["query"]: {int(probe["address"], 16) for probe in answer["probes"]}
            for answer in found[:-2]} == expected
    assert [answer["miss"] for answer in found[-2:]] == ["no-code", "unknown-source"]


def test_names_as_perf_and_gdb_print_them(case):
    program = case("builds") / "cxx"
    spellings = ["_ZN6shapes5orderEPNS_3BoxEi", "shapes::order(shapes::Box*, int)", "shapes::order",
                 "order", "_ZN6shapes5ord*"]
    first, *others = answers(",".join(spellings), program)
    assert (spellings[0], 1) in [(probe["function"], probe["index"]) for probe in first["probes"]]
    assert [(answer["query"], answer["probes"]) for answer in others] == [
        (spelling, first["probes"]) for spelling in spellings[1:]]
    assert [row[2] for row in probedump("--descriptors", "--function=area", "--short-names",
                                        "--format=tsv", program).tsv()] == ["shapes::Box::area"]


def test_static_function_by_its_plain_name(tmp_path):
    name = "_ZL4worki.__uniq.123"
    path = craft.elf(tmp_path / "a.out", [(name, TEXT, 16)],
                     record(name, [probe(1, 4), probe(2, 8)]), descriptor(name))
    assert lookup("work,work+c,work:2", "--short-names", path) == "work:1 work:2 work:2"


def test_nearest_in_a_function_without_size_or_with_labels(tmp_path):
    labels = [(f"label{i}", TEXT + 0x24 + i, 0) for i in range(6)]
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 0), ("g", TEXT + 0x20, 16), *labels],
                     record("f", [probe(1, 4)]) + record("g", [probe(1)]),
                     descriptor("f") + descriptor("g"))
    assert lookup("401009,40102f", "--nearest", path) == "f:1 g:1"


def test_load_address_takes_a_mapping_as_perf_prints_it(case):
    program, base = case("builds") / "pie", 0x7F1234560000
    segment = next(line.split() for line in run("readelf", "-lW", program).lines if " R E " in line)
    offset, linked = int(segment[1], 16) & ~0xFFF, int(segment[2], 16) & ~0xFFF
    asked = f"{base + functions(program)['leaf'].address:x}"
    for mapping in [f"{base + linked:x}@{offset:x}", f"{base + linked:#x}(0x1000) @ {offset:#x}"]:
        assert lookup(f"{asked}-{int(asked, 16) + 8:x}", f"--load-address={mapping}",
                      program).startswith("leaf:1")
    for wrong, advice in [(base + linked, f"give --load-address={base + linked:#x}@{offset:#x}"),
                          (base + 16, "cannot be a load address")]:
        assert advice in probedump(f"--probes-for-address={asked}", f"--load-address={wrong:x}",
                                   program, status=2).stderr
    assert "no segment" in probedump(f"--probes-for-address={asked}", program,
                                     f"--load-address={base:x}@900000", status=2).stderr


def test_only_a_kernel_moves_without_being_a_pie(tmp_path):
    need("clang-22", "ld.lld-22")
    (tmp_path / "k.c").write_text("volatile int g; void _text(void) { while (g) g--; }")
    run("clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", "-fno-pic", "-mcmodel=kernel",
        "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-c", "k.c", cwd=tmp_path)
    for linked, status in [(0xFFFFFFFF81000000, 0), (0x1000000, 2)]:
        (tmp_path / "k.lds").write_text(f"SECTIONS {{ . = {linked}; .text : {{ *(.text*) }} }}")
        run("ld.lld-22", "-T", "k.lds", "-e", "_text", "k.o", "-o", "k", cwd=tmp_path)
        moved = f"{linked + 0x1E000000:#x}"
        result = probedump(f"--load-address={moved}", f"--probes-for-address={moved}",
                           "--format=tsv", tmp_path / "k", status=status)
        assert {row.address for row in result.rows()} == (set() if status else {f"{linked:#x}"})
        assert "no PIE" in result.stderr if status else not result.stderr


@pytest.mark.parametrize("form", ["d", "016x"])
def test_guid_of_sixteen_decimal_digits_is_read_both_ways(tmp_path, form):
    name = next(name for name in map("f{}".format, range(99999))
                if len(text := format(craft.guid(name), form)) == 16 and text.isdigit())
    text = format(craft.guid(name), form)
    path = craft.elf(tmp_path / "a", [(name, TEXT, 16)], record(name, [probe(1)]), descriptor(name))
    assert lookup(f"{text}:1", path) == lookup("0-ffffffff", f"--function={text}",
                                               path) == f"{name}:1"


def test_text_has_headings_and_folds_repeats(tmp_path):
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 16)],
                     record("f", [probe(1), probe(2), probe(1), probe(1)]), descriptor("f"))
    assert [line.split() for line in probedump("--probes", path).lines] == [
        "address offset type index function".split(), ["f:"],
        "0x401000 +0x0 Block 1 f (3 times)".split(), "0x401000 +0x0 Block 2 f".split()]
    assert lookup("f", path) == "f:1 f:2 f:1 f:1"


def test_guid_that_the_file_lacks_is_a_no(program):
    result = probedump("--probes", "--function=0x123456789abcdef0", program, status=1)
    assert "no function matches" in result.stderr
    assert lookup("0-ffffffff", f"--function={craft.guid('g'):#x}", program) == "g:1"


@pytest.mark.parametrize("form", ["tsv", "llvm"])
def test_guess_shows_in_every_format(case, form):
    program = next(path for path in sorted(case("bb_sections", 19).iterdir())
                   if path.read_bytes().startswith(b"\x7fELF"))
    placements = [row["placement"]
                  for row in probedump("--probes", "--format=json", program).json()]
    assert "guess" in placements
    ask = ["--probes", "-q", f"--format={form}", program]
    stopped = probedump(*ask, status=2)
    assert "--show-placement" in stopped.stderr
    assert sum("Block" in line or "Call" in line
               for line in stopped.lines) == placements.index("guess")
    marked = probedump(*ask, "--show-placement")
    assert not marked.stderr
    assert sum(line.endswith(("\tguess", "[guess]"))
               for line in marked.lines) == placements.count("guess")


@pytest.mark.parametrize("action", ["--probes-for-address=0-ffffffff", "--disassemble",
                                    "--annotate"])
def test_no_listing_prints_a_guess_unmarked(case, action):
    program = next(path for path in sorted(case("bb_sections", 19).iterdir())
                   if path.read_bytes().startswith(b"\x7fELF"))
    listing = run("objdump", "-d", program).stdout
    ask = [action, "-q", "--format=llvm", program]
    stopped = probedump(*ask, input=listing, status=2)
    assert "--show-placement" in stopped.stderr
    marked = probedump(*ask, "--show-placement", input=listing).lines
    first = next(at for at, line in enumerate(marked) if line.endswith("[guess]"))
    assert stopped.lines == marked[:first]


def test_every_probe_of_a_large_function_by_its_index(tmp_path):
    count = 600
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, count + 1)],
                     record("f", [probe(i + 1, 1) for i in range(count)]), descriptor("f"))
    asked = [f"f:{i}" for i in range(count, 0, -1)]
    assert lookup(",".join(asked), path) == " ".join(asked)


def test_many_methods_of_one_name(tmp_path):
    names = [f"_ZN2ns3C{i}3getEv" for i in range(10, 40)]
    path = craft.elf(tmp_path / "a.out", [(name, TEXT + i, 1) for i, name in enumerate(names)],
                     b"".join(record(name, [probe(1)]) for name in names),
                     b"".join(map(descriptor, names)))
    assert lookup("C11::get,C12::get,ns::C13::get(),C14::get( ),get", path).split() == [
        f"{name}:1" for name in names[1:5] + names]
    assert lookup("C11::get,s::C12::get", path, status=1) == f"{names[1]}:1"


def test_text_is_readable_by_default(tmp_path):
    names = ["_ZN2db5TableIiE3getEc", "_ZN2db4Page4findEv", "_ZL5scalei.__uniq.1", "leaf.__uniq.1"]
    body = record(names[3], [probe(1, 4), probe(2)])
    for site, name in enumerate(reversed(names[:3])):
        body = record(name, [], [(site + 5, body)])
    path = craft.elf(tmp_path / "a.out", [(names[0], TEXT, 16)], body,
                     b"".join(map(descriptor, names)))
    result = probedump(f"--probes-for-address={TEXT + 6:x}", path, status=1)
    assert [" ".join(line.split()) for line in result.lines[1:]] == [
        "db::Table::get:", "0x401004 +0x4 Block 1 leaf [not exact: same block]",
        "inlined at scale:5", "inlined at db::Page::find:6", "inlined at db::Table::get:7",
        "0x401004 +0x4 Block 2 leaf [not exact: same block]", "inlined at scale:5, and on as above"]
    assert result.lines[3].index("inlined") == result.lines[2].index("leaf") + 2
    assert "no probe at 401006" in result.stderr
    assert all(name in probedump("--probes", "--no-demangle", path).stdout for name in names)
    assert lookup("401004", path).startswith(names[3]) and lookup("401006", path, status=1) == ""


def test_text_has_source_lines_by_default(case):
    ask = ["--probes-for-address=main", case("dwarf") / "v2"]
    assert probedump(*ask).stdout == probedump("-l", *ask).stdout
    assert "app.c:" in probedump(*ask).stdout
    assert "app.c" not in probedump("--no-line-numbers", *ask).stdout
