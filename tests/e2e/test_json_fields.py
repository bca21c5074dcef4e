"""Whole JSON objects of the reports, so that each field has one expected value.

Most inputs are crafted, and their values are worked out by hand from the bytes written here.
"""
import re

import pytest
import yaml
from support import craft, functions, probedump, run, sections
from support.craft import DELETED, DIRECT_CALL, INDIRECT_CALL, TEXT, descriptor, probe, record

WITH_BUILD_ID = {"summary", "stat", "ratio", "gate", "profile", "verification", "diff", "hot"}


def rows(*arguments, **options):
    """{kind: its objects}, without the fields that say which file they are about."""
    found = {}
    for item in probedump("--format=json", *arguments, **options).json():
        del item["file"]
        if item["kind"] in WITH_BUILD_ID:
            del item["build_id"]
        found.setdefault(item.pop("kind"), []).append(item)
    return found


def hex64(number):
    return f"{number:#018x}"


def named(name):
    return {"guid": hex64(craft.guid(name)), "function": name}


def sizes(path):
    return {section.name: section.size for section in sections(path)}


def program(path, **more):
    """f has six probes, one of them in an inlined g."""
    probes = record("f", [probe(1), probe(2, 2), probe(3, 2, type=DIRECT_CALL),
                          probe(4, 2, type=DIRECT_CALL), probe(5, 2, type=INDIRECT_CALL)],
                    [(6, record("g", [probe(1, 2)]))])
    return craft.elf(path, [("f", TEXT, 16)], probes, descriptor("f", 7) + descriptor("g", 8),
                     **more)


def test_summary(tmp_path):
    path = program(tmp_path / "a", stats=craft.stats(("Key", 1)))
    size = sizes(path)
    assert rows("--summary", path) == {"summary": [{
        "pseudo_probe_bytes": size[".pseudo_probe"], "encoding": "relative", "probes": 6,
        "blocks": 3, "direct_calls": 2, "indirect_calls": 1, "records": 2, "top_level_records": 1,
        "deepest_inlining": 1, "deleted": 0, "unresolved": 0, "probes_without_address": 0,
        "guessed": 0, "pseudo_probe_desc_bytes": size[".pseudo_probe_desc"], "descriptors": 2,
        "llvm_stats_bytes": size[".llvm_stats"], "stats_modules": 1}]}


def test_descriptors(tmp_path):
    path = craft.elf(tmp_path / "a",
                     descriptors=descriptor("f", 1) + descriptor("g", 2) + descriptor("f", 3))
    assert rows("--descriptors", path)["descriptor"] == [
        {**named(name), "checksum": hex64(checksum), "several_checksums": name == "f"}
        for name, checksum in [("f", 1), ("g", 2), ("f", 3)]]


def test_tree_says_why_a_record_has_no_address(tmp_path):
    path = craft.elf(tmp_path / "a", [("f", TEXT, 16)],
                     record("f", [probe(1)], [(2, record("g", [probe(1)]))])
                     + record("g", [probe(1, 4)]),
                     descriptor("f") + descriptor("g"))
    assert [(item["function"], item["depth"], item["doubt"])
            for item in rows("--tree", path)["record"]] == [
        ("f", 0, None), ("g", 1, None), ("g", 0, "no-symbol")]


def test_instructions(tmp_path):
    call, ret = b"\xe8\x01\0\0\0", b"\xc3"
    path = craft.elf(tmp_path / "a", [("f", TEXT, 6), ("g", TEXT + 6, 1)], record("f", [probe(1)]),
                     descriptor("f"), text=call + ret + ret)
    first, second, _ = rows("--disassemble", path)["instruction"]
    assert first.pop("text").startswith("call")
    assert first == {"address": "0x401000", "bytes": "e8 01 00 00 00", "target": "0x401006",
                     "symbol": "g"}
    assert second == {"address": "0x401005", "bytes": "c3", "text": "ret"}


def test_stats_and_gate(tmp_path):
    path = craft.elf(tmp_path / "a", stats=craft.stats(
        ("NumStaleProfileFunc", 1), ("TotalProfiledFunc", 8), ("Word", b"!?")))
    assert rows("--stats", path)["stat"][2] == {"key": "Word", "value": None, "stored": "!?"}
    ratio, key, word = rows("--fail-if=stale-functions>10%", "--fail-if=TotalProfiledFunc>8",
                            "--fail-if=Word>1", path, status=1)["gate"]
    assert ratio == {"condition": "stale-functions>10%", "metric": "stale-functions", "value": 1,
                     "denominator": 8, "source": "stats", "failed": True, "unknown": None}
    assert key == {"condition": "TotalProfiledFunc>8", "metric": "TotalProfiledFunc", "value": 8,
                   "denominator": None, "source": "stats", "failed": False, "unknown": None}
    assert word["failed"] and word["value"] is None and "not a number" in word["unknown"]


def test_only_a_ratio_over_one_has_a_note(tmp_path):
    path = craft.elf(tmp_path / "a", stats=craft.stats(
        ("NumStaleProfileFunc", 1), ("TotalProfiledFunc", 8),
        ("MismatchedFunctionSamples", 9), ("TotalFunctionSamples", 5)))
    assert {item["name"]: bool(item.get("note")) for item in rows("--stats", path)["ratio"]} == {
        "stale-functions": False, "stale-samples": True}


def test_verification(tmp_path):
    path = craft.elf(tmp_path / "a", [("f", TEXT, 16)], record("f", [probe(1), probe(2, 4)]),
                     descriptor("g"))
    found = rows("--verify", path)
    (finding,) = found["finding"]
    assert (finding["severity"], finding["count"]) == ("warning", 1)
    assert finding["examples"] == [{**named("f"), "function": None}]
    assert found["verification"] == [{"passed": True, "errors": 0, "warnings": 1, "probes": 2}]


def test_diff(tmp_path):
    old = craft.elf(tmp_path / "old", [("f", TEXT, 16)], record("f", [probe(1)]),
                    descriptor("f", 6) + descriptor("g", 8) + descriptor("h", 9),
                    craft.stats(("NumStaleProfileFunc", 1)))
    new = program(tmp_path / "new",
                  stats=craft.stats(("NumStaleProfileFunc", 2), ("TotalProfiledFunc", 5)))
    assert rows(f"--diff={old}", new, status=1) == {
        "diff-function": [
            {"change": "removed", **named("h"), "inlining": [], "new": None,
             "old": {"checksum": hex64(9), "probes": 0, "inlinees": 0}},
            {"change": "checksum", **named("f"), "inlining": [{**named("g"), "old": 0, "new": 1}],
             "old": {"checksum": hex64(6), "probes": 1, "inlinees": 0},
             "new": {"checksum": hex64(7), "probes": 6, "inlinees": 1}}],
        "diff-stat": [{"key": "NumStaleProfileFunc", "old": 1, "new": 2},
                      {"key": "TotalProfiledFunc", "old": None, "new": 5}],
        "diff-ratio": [{"name": "stale-functions", "old": None,
                        "new": {"numerator": 2, "denominator": 5}}],
        "diff": [{"old": {"file": str(old), "functions": 3, "probes": 1},
                  "new": {"file": str(new), "functions": 2, "probes": 6},
                  "added": 0, "removed": 1, "checksum": 1, "code": 0, "differs": True,
                  "numbering_differs": False}]}


def test_diff_sees_that_clang_19_numbers_probes_differently(case):
    (verdict,) = rows(f"--diff={case('builds', 16)}/exe", case("builds") / "exe",
                      status=1)["diff"]
    assert verdict["numbering_differs"] is True


def test_relocation(tmp_path):
    path = craft.elf(tmp_path / "a", [("f", TEXT, 32)], record("f", [
        *(probe(index, address=TEXT + index) for index in range(1, 11)),
        *(probe(index, address=DELETED) for index in range(11, 16))]), descriptor("f"))
    rules = ("401001 401011,401012\n401002 deleted\n401003 deleted\n"
             "401004 401014\n401005 900000\n401006 900001\n1 2\n3 4\n5 6\n")
    options = ["--relocate=-", "--drop-deleted", path]
    assert rows(*options, "-o", tmp_path / "b", input=rules) == {"edit": [{
        "changed": True, "old_size": path.stat().st_size,
        "new_size": (tmp_path / "b").stat().st_size, "removed_sections": 0, "index_bytes": None,
        "bolt": None, "probes": {
            "read": 15, "copied": 1, "deleted": 2, "moved": 3, "kept": 4, "already_deleted": 5,
            "unplaced": 0, "dropped": 7, "written": 9, "lost_discriminators": 0,
            "outside_code": 2, "unused_rules": 3}}]}
    assert rows(*options, "--dry-run", input=rules)["probe-move"][0] == {
        "old": "0x401001", "new": ["0x401011", "0x401012"], **named("f"), "index": 1,
        "type": "Block", "discriminator_lost": False, "placement": "exact"}


def test_added_and_removed_sections(tmp_path):
    path = program(tmp_path / "a")
    (edit,) = rows("--add-index", path, "-o", tmp_path / "b")["edit"]
    (index,) = sizes(tmp_path / "b").keys() - sizes(path).keys()
    assert edit["index_bytes"] == sizes(tmp_path / "b")[index]
    (edit,) = rows("--remove-probes", path, "-o", tmp_path / "c")["edit"]
    assert edit["removed_sections"] == len(sections(path)) - len(sections(tmp_path / "c")) == 2


def test_lost_discriminators(case, llvm_probes):
    folder = case("bolt_pipeline")
    had_one = sum(line.split("\t")[4] != "0"
                  for line in llvm_probes("tsv", folder / "fs").splitlines())
    found = rows("--repair", "--dry-run", folder / "fs.bolt")
    assert found["edit"][0]["probes"]["lost_discriminators"] == had_one > 0
    assert sum(move["discriminator_lost"] for move in found["probe-move"]) == had_one


def test_functions_that_bolt_rewrote_or_folded(case):
    """Each has a new address, which folded ones share. A symbol without a size does not count."""
    folder = case("bolt_pipeline")
    old, new = functions(folder / "app"), functions(folder / "app.bolt")
    moved = [new[name].address for name, symbol in old.items()
             if symbol.size and new[name].address != symbol.address]
    (edit,) = rows(f"--probes-from={folder}/app", "--dry-run", folder / "app.bolt")["edit"]
    assert edit["bolt"] == {"rewritten_functions": len(set(moved)),
                            "folded_functions": len(moved) - len(set(moved))}


@pytest.fixture
def stale(tmp_path):
    """A build in which f has another checksum, and a static function another .__uniq. number."""
    (tmp_path / "p").write_text("f:30:1\n 1: 20\n 2: 10\n !CFGChecksum: 6\n"
                                "s.__uniq.1:9:1\n 1: 9\n !CFGChecksum: 5\n")
    return craft.elf(
        tmp_path / "a", [("f", TEXT, 8), ("s.__uniq.2", TEXT + 8, 8)],
        record("f", [probe(1)]) + record("s.__uniq.2", [probe(1)]),
        descriptor("f", 7) + descriptor("s.__uniq.2", 5),
        craft.stats(("MismatchedFunctionSamples", 1), ("TotalFunctionSamples", 2)))


def test_check_profile(stale, tmp_path):
    found = rows("--check-profile=p", stale, cwd=tmp_path)
    assert found["profile"] == [{"profile": "p", "form": "flat", "has_checksums": True,
                                 "inlinees_checked": True, "stats_differ": True,
                                 "recovered_samples": 0}]
    assert found["profile-function"] == [
        {**named("f"), "state": "stale", "lost_samples": 30, "own_samples": 30,
         "only_inlined": False, "profile_checksum": hex64(6), "build_checksum": hex64(7),
         "rename": None},
        {**named("s.__uniq.1"), "state": "missing", "lost_samples": 9, "own_samples": 9,
         "only_inlined": False, "profile_checksum": hex64(5), "build_checksum": None,
         "rename": {"function": "s.__uniq.2", "evidence": "unique-suffix", "candidates": 1}}]


def test_renames(stale, tmp_path):
    assert rows("--fix-profile=p", stale, "-o", "out", cwd=tmp_path)["profile-rename"] == [
        {**named("s.__uniq.1"), "new_name": "s.__uniq.2", "evidence": "unique-suffix"}]


def test_moved_calls(case, llvm_probes):
    folder = case("profile_loop")
    calls = {item["callee"]["function"]: item for item in rows(
        f"--check-profile={folder}/flat.prof", "-l", folder / "changed/app")["profile-call"]}
    listing = run("llvm-objdump-22", "-d", "--disassemble-symbols=work",
                  folder / "changed/app").stdout
    (address,) = re.findall(r"^ *(\w+):.*call.*<twin_b>", listing, re.M)
    probes = map(str.split, llvm_probes("tsv", folder / "changed/app").splitlines())
    assert [calls["twin_b"]["new_index"]] == [
        int(row[2]) for row in probes
        if int(row[0], 16) == int(address, 16) and row[3] == "DirectCall"]
    # The last call before the edit that has samples is that of scale.
    source = (folder / "changed/app.c").read_text().splitlines()
    assert calls["op_add"]["changed_after_line"] == 1 + source.index("\tint r = scale(i);")
    assert calls["twin_b"]["changed_after_line"] is None


def test_hot(stale, tmp_path):
    nowhere = {"source": None, "line": None, "column": None}
    (tmp_path / "p").write_text("f:30:1\n 1: 20\n 2.3: 10\n !CFGChecksum: 7\n")
    found = rows("--check-profile=p", "--hot", stale, cwd=tmp_path)
    assert found["hot"] == [{"samples": 30, "is_time": False, "by_probes": True, "event": None}]
    assert found["hot-function"] == [{
        **named("f"), "samples": 30, "all_samples": 30, **nowhere, "binary": str(stale), "probes": [
            {**named("f"), "index": index, "discriminator": discriminator, "samples": samples,
             "all_samples": 30, **nowhere}
            for index, discriminator, samples in [(1, 0, 20), (2, 3, 10)]]}]


def test_memprof(case, tmp_path):
    """In mem.cpp, wrap calls make on line 10, and is inlined into local_user on line 15."""
    def frame(name, offset, column, inline=False):
        return (f"{{ Function: {name}, LineOffset: {offset}, Column: {column},"
                f" IsInlineFrame: {str(inline).lower()} }}")

    def allocation(size, *frames):
        return (f"      - Callstack: [ {', '.join(frames)} ]\n"
                f"        MemInfoBlock: {{ AllocCount: 2, TotalSize: {size}, TotalLifetime: 7,"
                " TotalLifetimeAccessDensity: 1 }\n")

    make, wrap, user = "_Z4makei", "_ZL4wrapi", "_ZL10local_useri"
    call = f"{frame(wrap, 1, 13, True)}, {frame(user, 1, 12)}"
    (tmp_path / "in").write_text(
        f"---\nHeapProfileRecords:\n  - GUID: {make}\n    AllocSites:\n"
        + allocation(64, frame(make, 1, 13), call) + allocation(8, frame(make, 99, 1))
        + f"  - GUID: {user}\n    CallSites:\n      - Frames: [ {call} ]\n"
        + "  - GUID: absent\n    CallSites:\n"
        + "".join(f"      - Frames: [ {frame('absent', line, 1)} ]\n" for line in (1, 2)))
    found = rows("--memprof=in", case("memprof") / "mem", cwd=tmp_path)
    assert found["memprof"] == [{
        "profile": "in", "functions": 4, "missing_functions": 1, "allocations": 2,
        "missing_allocations": 1, "call_sites": 3, "missing_call_sites": 2}]
    largest = found["allocation"][0]
    assert (largest["total_size"], largest["count"], largest["total_lifetime"]) == (64, 2, 7)
    assert [(item["function"], item["line_offset"], item["column"], item["inline"], item["line"])
            for item in largest["frames"]] == [
        (make, 1, 13, False, 5), (wrap, 1, 13, True, 10), (user, 1, 12, False, 15)]
    assert found["call-site"][0]["callees"] == [
        {**named(make), "from": ["stack", "direct"], "samples": 0}]


def test_bolt_blocks(case):
    """A block ends at a jump's target, or after a jump. For BOLT, a jmp after that is in it too."""
    folder = case("bolt_yaml")
    profile = yaml.load((folder / "app.yaml").read_text(), yaml.CBaseLoader)
    (main,) = (item for item in profile["functions"] if item["name"] == "main")
    found = rows(f"--bolt-profile={folder}/app.yaml", "--function=main", folder / "app")
    symbol = functions(folder / "app")["main"]
    assert found["bolt-function"] == [
        {"function": "main", "bolt_name": "main", "address": hex(symbol.address)}]
    listing = run("llvm-objdump-22", "-d", "--disassemble-symbols=main", folder / "app").stdout
    code = re.findall(r"^ *(\w+):[^\t]*\t(\S+)\s*(\S*)", listing, re.M)
    ends = {symbol.address + symbol.size}
    for (_, name, target), (after, next_name, _) in zip(code, code[1:]):
        if name.startswith("j"):
            ends |= {int(target, 16)} | ({int(after, 16)} if next_name != "jmp" else set())
    blocks = found["bolt-block"]
    assert [(item["block"], item["verdict"]) for item in blocks] == [
        (int(block["bid"]), "placed") for block in main["blocks"]]
    for item in blocks:
        assert int(item["end"], 16) == min(end for end in ends if end > int(item["address"], 16))
