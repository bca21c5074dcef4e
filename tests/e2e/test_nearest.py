"""Look-ups that follow the code: --nearest and --return-addresses."""
import bisect
import re

import pytest
from support import craft, functions, need, probedump, run
from support.craft import DIRECT_CALL, TEXT, descriptor, probe, record


def ask(program, addresses, *options, status=0):
    """{address: the probes that answer it}"""
    result = probedump("--probes-for-address=-", "--echo", "--format=json", *options, program,
                       input="\n".join(f"{address:#x}" for address in addresses), status=status)
    return {int(answer["query"], 16): answer["probes"] for answer in result.json()}


def brief(probes):
    return " ".join(f"{item['index']} {item.get('match', '')}".strip() for item in probes)


@pytest.fixture
def program(tmp_path):
    code = bytes.fromhex(
        "55"          # 00  push %rbp
        "85ff"        # 01  test %edi, %edi    probe 1
        "7408"        # 03  je 0d
        "e8f6ffffff"  # 05  call f             probes 2 and 5, a call
        "90"          # 0a  nop
        "5d"          # 0b  pop %rbp           probe 3
        "c3"          # 0c  ret
        "31c0"        # 0d  xor %eax, %eax     only the je leads here
        "eb00"        # 0f  jmp 11
        "90"          # 11  nop
        "e9e9ffffff"  # 12  jmp f              probe 4, a tail call
    )
    probes = [probe(1, 1), probe(2, 4), probe(5, 0, type=DIRECT_CALL), probe(3, 6),
              probe(4, 7, type=DIRECT_CALL)]
    return craft.elf(tmp_path / "a.out", [("f", TEXT, len(code))], record("f", probes),
                     descriptor("f"), text=code + bytes(8))


def test_nearest_follows_the_code(program):
    expected = {0x00: "1 same-block", 0x01: "1 exact", 0x03: "1 same-block",
                0x0a: "2 same-block 5 same-block", 0x0c: "3 same-block", 0x0d: "1 other-block",
                0x0f: "1 other-block", 0x11: "4 same-block"}
    found = ask(program, [TEXT + offset for offset in expected], "--nearest")
    assert {address - TEXT: brief(probes) for address, probes in found.items()} == expected


def test_every_format_marks_another_block(program):
    def last_line(offset, form):
        return probedump(f"--probes-for-address=f+{offset:x}", "--nearest", f"--format={form}",
                         program).lines[-1]

    for form, mark in [("text", "other block]"), ("llvm", "[other block]"), ("tsv", "other-block")]:
        assert last_line(0x0d, form).endswith(mark) and not last_line(3, form).endswith(mark)


def test_code_that_cannot_be_decoded_has_no_blocks(tmp_path):
    target = craft.TARGETS[2]
    path = target.elf(tmp_path / "a.out", [("f", TEXT, 16)],
                      target.record("f", [target.probe(1, 4), target.probe(2, 4)]))
    assert [brief(probes) for probes in ask(path, [TEXT, TEXT + 6, TEXT + 9], "--nearest").values()
            ] == ["1 other-block", "1 other-block", "2 other-block"]


def test_a_probe_past_the_end_of_one_function_does_not_stand_for_the_next(tmp_path):
    path = craft.elf(tmp_path / "a.out", [("f", TEXT, 8), ("g", TEXT + 8, 8)],
                     record("f", [probe(1), probe(7, 8)]) + record("g", [probe(1, 4)]))
    probedump("--add-index", path, "-o", tmp_path / "indexed")
    for file in path, tmp_path / "indexed":
        assert brief(ask(file, [TEXT + 9], "--nearest")[TEXT + 9]) == "1 same-block"


def instructions(program):
    """(address, mnemonic, operands) by objdump."""
    need("objdump")
    lines = run("objdump", "-d", "--no-show-raw-insn", "-j.text", program).lines
    found = [re.match(r" +(\w+):\t(?:notrack )?(\S+) *(\S*)", line) for line in lines]
    return [(int(match[1], 16), match[2], match[3]) for match in found if match]


def test_same_block_never_crosses_a_jump_or_its_target(case, llvm_probes):
    program = case("dwarf") / "v5"
    code = instructions(program)
    starts = {after[0] for (_, name, _), after in zip(code, code[1:]) if re.match("j|ret", name)}
    starts |= {int(to, 16) for _, name, to in code if name[0] == "j" and to[0] != "*"}
    starts = sorted(starts)
    probed = {int(line.split()[0], 16) for line in llvm_probes("tsv", program).splitlines()}
    owners = [symbol for symbol in functions(program).values() if any(map(symbol.holds, probed))]
    asked = [address for address, _, _ in code if any(symbol.holds(address) for symbol in owners)]
    matches = []
    for address, probes in ask(program, asked, "--nearest").items():
        answer, match = int(probes[0]["address"], 16), probes[0]["match"]
        assert answer in probed and (match == "exact") == (address in probed)
        if match == "same-block":
            assert bisect.bisect(starts, address) == bisect.bisect(starts, answer)
        matches.append(match)
    assert matches.count("same-block") > 2 * matches.count("other-block") > 0


def test_return_address_gives_only_the_call(program):
    found = ask(program, [TEXT + offset for offset in [0x0a, 0x05, 0x0b, 0x17]],
                "--return-addresses", status=1)
    assert [brief(probes) for probes in found.values()] == ["5", "", "", ""]
    found = ask(program, [TEXT + 0x0a, TEXT + 0x0d], "--return-addresses", "--nearest")
    assert [brief(probes) for probes in found.values()] == ["5 exact", "3 same-block"]


def test_a_return_address_never_gets_another_calls_probe(program):
    """The closest probes are those of the call at 05, and of the tail call at 12."""
    found = ask(program, [TEXT + 0x0b, TEXT + 0x12], "--return-addresses", "--nearest")
    assert [brief(probes) for probes in found.values()] == ["2 same-block", "1 other-block"]


THROWS = """
struct Guard { ~Guard(); };
void work();
[[noreturn]] void fail();
void f(int n) { Guard guard; if (n) fail(); work(); }
"""


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "i386-linux-gnu"])
def test_a_landing_pad_is_not_in_the_block_of_the_call_before_it(tmp_path, target):
    need("clang-22", "ld.lld-22")
    run("clang-22", f"--target={target}", "-O2", "-fpseudo-probe-for-profiling", "-fPIC", "-shared",
        "-nostdlib", "--ld-path=ld.lld-22", "-xc++", "-", "-o",
        tmp_path / "lib.so", input=THROWS)
    text = run("objdump", "-d", "--no-show-raw-insn", tmp_path / "lib.so").stdout
    lines = [line for line in text.splitlines() if re.match(r" +\w+:", line)]
    (at,) = [i for i, line in enumerate(lines) if re.search("call.*_Z4failv", line)]
    call, pad = (int(line.split(":")[0], 16) for line in lines[at:at + 2])
    found = ask(tmp_path / "lib.so", [call + 1, pad], "--nearest")
    assert [probes[0]["match"] for probes in found.values()] == ["same-block", "other-block"]


def test_an_offset_counts_from_the_namesakes_that_are_long_enough(tmp_path):
    path = craft.elf(tmp_path / "a.out",
                     [("f.__uniq.1", TEXT, 4), ("g", TEXT + 4, 12), ("f.__uniq.2", TEXT + 16, 16)],
                     record("f.__uniq.1", [probe(1)]) + record("g", [probe(2, 4)])
                     + record("f.__uniq.2", [probe(3, 8)]))
    rows = probedump("--probes-for-address=f+8", "--format=tsv", path).rows()
    assert [int(row.address, 16) for row in rows] == [TEXT + 24]


def test_a_static_function_whose_name_is_an_address_of_code(tmp_path):
    need("clang-22", "ld.lld-22")
    run("clang-22", "-O0", "-fpseudo-probe-for-profiling", "-nostdlib", "-static",
        "--ld-path=ld.lld-22", "-Wl,--image-base=0,--section-start=.text=0xfee0", "-xc", "-", "-o",
        tmp_path / "app", input="static int feed(int n); volatile int g;"
        "void _start(void) { g = feed(g) + feed(g); } static int feed(int n) { return n; }")
    assert functions(tmp_path / "app")["_start"].holds(0xfeed)
    (found,) = probedump("--probes-for-address=feed", "--format=json", tmp_path / "app").json()
    assert "feed" in found["function"]


def test_every_call_is_found_from_its_return_address_without_symbols(case, llvm_probes, tmp_path):
    program = case("dwarf") / "v2"
    probedump("--pin", program, "-o", tmp_path / "app")
    run("strip", tmp_path / "app")
    code, calls = instructions(program), {}
    for address, _, index, kind, *_ in map(str.split, llvm_probes("tsv", program).splitlines()):
        if kind != "Block":
            calls.setdefault(int(address, 16), []).append(int(index))
    expected = {after[0]: calls.get(address, []) if name == "call" else []
                for (address, name, _), after in zip(code, code[1:])}
    found = ask(tmp_path / "app", expected, "--return-addresses", status=1)
    assert {address: [item["index"] for item in probes]
            for address, probes in found.items()} == expected and any(expected.values())
