"""Probes in BOLT's YAML profile. The expected ones are those that BOLT 22 writes."""
import re

import pytest
import yaml
from support import craft, functions, need, probedump, run
from support.craft import TEXT, descriptor, probe, record


@pytest.fixture(scope="module")
def folder(case):
    return case("bolt_yaml")


def fill(profile, program, **options):
    return probedump(f"--bolt-profile={profile}", "--fill-probes", program, **options)


def load(text):
    """Every value as text, since the key `off` would otherwise be read as false."""
    return yaml.load(text, yaml.CBaseLoader)


def meaning(text):
    """With each tree's functions looked up, and a block's probes in one order."""
    profile = load(text)
    table = profile.pop("pseudo_probe_desc")
    for function in profile["functions"]:
        number = 0
        for node in function.get("inline_tree", []):
            number = int(node.get("g", number))
            node["g"] = table["gs"][number], table["hs"][int(table["gh"][number])]
        for block in function.get("blocks", []):
            block["probes"] = sorted((entry.get("ids", ["0"]), entry.get("blk", ["1"]))
                                     for entry in block.get("probes", []))
            block["calls"] = sorted(sorted(call.items()) for call in block.get("calls", []))
    return profile


@pytest.mark.parametrize("name", ["app", "long", "words"])
def test_filled_profile_is_bolts(folder, name):
    result = fill(folder / f"{name}.yaml", folder / name)
    assert meaning(result.stdout) == meaning((folder / f"{name}.own").read_text())
    assert "warning" not in result.stderr
    assert name != "long" or functions(folder / name)["main"].size > 1 << 16


def test_filling_again_changes_nothing(folder, tmp_path):
    once = fill(folder / "words.own", folder / "words", status=0).stdout
    assert meaning(once) == meaning((folder / "words.own").read_text())
    (tmp_path / "once").write_text(once)
    assert fill(tmp_path / "once", folder / "words").stdout == once


@pytest.mark.parametrize("restyle", [
    lambda text: "\ufeff# caf\u00e9\n" + text.replace("\n", "  # note\r\n"),
    lambda text: yaml.dump(load(text), default_flow_style=False, sort_keys=False),
    lambda text: yaml.dump(load(text), default_flow_style=True, sort_keys=False)],
    ids=["comments", "block", "flow"])
@pytest.mark.parametrize("form", ["own", "yaml"])
def test_any_style_of_yaml(folder, tmp_path, restyle, form):
    text = restyle((folder / f"app.{form}").read_text())
    (tmp_path / "in").write_bytes(text.encode())
    filled = fill(tmp_path / "in", folder / "app").stdout
    assert meaning(filled) == meaning((folder / "app.own").read_text())
    assert filled.count("# note") == text.count("# note") or form == "own"


def test_profile_through_bolts_note(folder, tmp_path):
    """It has the build ID of BOLT's output, and no counts of instructions."""
    def through_note(name):
        text = re.sub(r"(insns: +)\d+", r"\g<1>0", (folder / name).read_text())
        return re.sub(r"(build-id: +\w+)(\w)", lambda m: f"{m[1]}{int(m[2], 16) ^ 1:x}", text)

    (tmp_path / "in").write_text(through_note("words.yaml"))
    assert meaning(fill(tmp_path / "in", folder / "words").stdout) == meaning(
        through_note("words.own"))


@pytest.mark.parametrize("names", [("twin/1", "twin/2"), ("twin/a.c/1", "twin/b.c/1")])
def test_local_names(folder, tmp_path, names):
    text = (folder / "twins.yaml").read_text()
    (tmp_path / "in").write_text(text.replace("twin/1", names[0]).replace("twin/2", names[1]))
    result = probedump(f"--bolt-profile={tmp_path}/in", "--function=twin", "-l", "--format=json",
                       folder / "twins")
    assert [item["bolt_name"] for item in result.json("bolt-function")] == list(names)
    entries = [item for item in result.json("bolt-block") if item["block"] == 0]
    assert [(item["count"], item["probes"][0]["source"][-3:]) for item in entries] == [
        (30, "a.c"), (30, "b.c")]


def test_listing_has_llvms_probes(folder, llvm_probes):
    rows = probedump(f"--bolt-profile={folder}/long.yaml", "--format=tsv", folder / "long").tsv()
    ours = {(int(row[5], 16), int(row[7])) for row in rows if row[5]}
    theirs = {(int(address), int(index)) for address, text in re.findall(
        r"Address:\t(\d+)\n((?: .*\n)+)", llvm_probes("print", folder / "long"))
        for index in re.findall(r"Index: (\d+)", text)}
    assert ours <= theirs and len(ours) > 150


def test_bolt_matches_a_changed_build_as_from_its_own_file(folder, tmp_path):
    fill(folder / "app.yaml", folder / "app", stdout=(tmp_path / "ours").open("w"))

    def matched(profile):
        # Threads would print into each other's lines.
        printed = run("/usr/lib/llvm-22/bin/llvm-bolt", folder / "small", "-data", profile,
                      "--infer-stale-profile", "--stale-matching-with-pseudo-probes",
                      "--no-threads", "--print-only=work", "--print-normalized", "-o", "/dev/null")
        return re.findall(r".*(?:Exec Count|count:|inference).*", printed.stdout)

    assert matched(tmp_path / "ours") == matched(folder / "app.own") != matched(folder / "app.yaml")


def test_check_profile(folder):
    def check(program, status):
        return probedump(f"--check-profile={folder}/app.own", "--fail-if=stale-samples>5%",
                         "--format=json", folder / program, status=status)

    assert check("app", 0).json("profile-function") == []
    assert [(item["function"], item["state"]) for item in
            check("changed/app", 1).json("profile-function")] == [("work", "stale")]
    assert "--fill-probes" in probedump(f"--check-profile={folder}/app.yaml", folder / "app",
                                        status=2).stderr


@pytest.mark.parametrize("change, message", [
    (str, "is of build"),
    (lambda text: re.sub("build-id:.*", "build-id: '<unknown>'", text), "fit")])
def test_another_binary_is_refused(folder, tmp_path, change, message):
    (tmp_path / "in").write_text(change((folder / "app.yaml").read_text()))
    result = fill(tmp_path / "in", folder / "changed/app", status=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("old, new", [("bid:             2", "bid: two"), ("succ: ", "succ: ["),
                                      ("ids: [ 1 ]", "ids: [ 99 ]"), ("{ g: ", "{ g: 99"),
                                      ("gh:              [", "gh: [ 0,")])
def test_malformed_yaml_gets_its_place(folder, tmp_path, old, new):
    (tmp_path / "in").write_text((folder / "app.own").read_text().replace(old, new, 1))
    result = fill(tmp_path / "in", folder / "app", status=2)
    assert re.search(r"/in:\d+:\d+: ", result.stderr) and not result.stdout


def test_profile_that_is_cut_short_is_refused(folder, tmp_path):
    text = (folder / "app.yaml").read_text()
    for size in range(len(text) // 2, len(text) - 2, len(text) // 23):
        (tmp_path / "in").write_text(text[:size])
        assert not fill(tmp_path / "in", folder / "app", status=2).stdout


def test_no_error_speaks_of_another_format(folder, tmp_path):
    for tail in ["[" * 99, "[ *alias ]"]:
        (tmp_path / "in").write_text(f"header: {{ profile-version: 1 }}\nother: {tail}\n")
        message = fill(tmp_path / "in", folder / "app", status=2).stderr
        assert "/in:2:" in message and not re.search("MemProf|profdata", message)


def aggregate(version, folder, *branches):
    """perf2bolt's YAML for `app`, in which each (from, to) was taken 100 times."""
    need(f"perf2bolt-{version}")
    (folder / "branches").write_text("".join(f"B {a:x} {b:x} 100 0\n" for a, b in branches))
    run(f"perf2bolt-{version}", "app", "--pa", "-p", "branches", "-o", "app.fdata",
        "-w", "app.yaml", cwd=folder)
    return folder / "app.yaml"


def branches_of(program, function, mnemonic):
    listing = run("objdump", f"--disassemble={function}", "--no-show-raw-insn", program).stdout
    return [(int(a, 16), int(b, 16))
            for a, b in re.findall(rf"(\w+):\t{mnemonic}\w* +([0-9a-f]+) ", listing)]


def compile_app(folder, *sources):
    need("clang-22", "ld.lld-22")
    for number, source in enumerate(sources):
        (folder / f"{number}.c").write_text(source)
    run("clang-22", "-O1", "-g", "-fpseudo-probe-for-profiling", "-no-pie", "-fuse-ld=lld",
        "-fno-unique-internal-linkage-names", "-Wl,--emit-relocs,--build-id",
        *sorted(folder.glob("*.c")), "-o", folder / "app")
    return folder / "app"


def test_variables_count_in_the_number_of_a_local_name(tmp_path):
    step = 'static __attribute__((noinline)) void step(void) { __asm__ volatile("nop"); }'
    program = compile_app(
        tmp_path, "static const int step[] = { 1, 2 }; const int *table(void) { return step; }",
        "__thread int first = 1; static __thread int step; int *own(void) { return &step; }",
        step + "int main(void) { step(); }", step + "void other(void) { step(); }")
    (call,) = branches_of(program, "main", "call")
    result = probedump(f"--bolt-profile={aggregate(22, tmp_path, call)}", "--format=json", program)
    assert [int(item["address"], 16) for item in result.json("bolt-function")
            if item["function"] == "step"] == [call[1]]


def test_profile_without_hashes_is_refused(tmp_path):
    program = compile_app(tmp_path, "volatile int g; int main(void) { while (g) if (g & 1) g++; }")
    profile = aggregate(16, tmp_path, *branches_of(program, "main", "j"))
    assert "no hashes" in fill(profile, program, status=2).stderr


def test_filling_loses_no_probe_that_the_profile_has(folder, tmp_path):
    def without_a_hash(name):
        text = re.sub(r"(- bid: +1\n.*\n) +hash: .*\n", r"\1", (folder / name).read_text())
        (tmp_path / "in").write_text(text)
        return tmp_path / "in"

    assert "would be lost" in fill(without_a_hash("app.own"), folder / "app", status=2).stderr
    assert "without a certain address" in fill(without_a_hash("app.yaml"), folder / "app").stderr


def test_tsv_stops_at_a_guess(tmp_path):
    """Two functions of one name and size have two records, which nothing tells apart."""
    program = craft.elf(tmp_path / "a", [("f", TEXT, 16), ("f", TEXT + 16, 16)],
                        record("f", [probe(1)]) + record("f", [probe(2)]), descriptor("f"))
    (tmp_path / "in").write_text("header: { profile-version: 1 }\n"
                                 "functions: [ { name: f, blocks: [ { bid: 0 } ] } ]\n")
    ask = [f"--bolt-profile={tmp_path}/in", "--format=tsv", program]
    assert "--show-placement" in probedump(*ask, status=2).stderr
    assert [row[11] for row in probedump(*ask, "--show-placement").tsv()] == ["guess"]


@pytest.mark.parametrize("entry, stale", [
    ("blk: [ 2 ], ids: [ 1 ]", 1000), ("blx: 2, id: 1", 1000), ("call: [ 4 ], id: 1", 1000),
    ("blx: 6, blk: [ 70 ], icall: [ 4 ], ids: [ 1 ]", 4000)])
def test_probes_in_the_keys_of_bolt_21(tmp_path, entry, stale):
    program = craft.elf(tmp_path / "a", [("f", TEXT, 16)],
                        record("f", [probe(1)], [(5, record("g", [probe(2, 1)]))]),
                        descriptor("f", 7) + descriptor("g", 8))
    (tmp_path / "p.yaml").write_text(f"""---
header: {{ profile-version: 1 }}
functions:
  - name: f
    blocks:
      - {{ bid: 0, insns: 1, exec: 1, probes: [ {{ blx: 1 }} ] }}
      - {{ bid: 1, insns: 1, exec: 1000, probes: [ {{ {entry} }} ] }}
    inline_tree: [ {{ }}, {{ g: 1, cs: 5 }} ]
pseudo_probe_desc:
  {{ gs: [ {craft.guid("f")}, {craft.guid("g")} ], gh: [ 0, 1 ], hs: [ 7, 9 ] }}
...
""")
    assert f"{stale}/{stale + 1}" in probedump(
        f"--check-profile={tmp_path}/p.yaml", "--fail-if=stale-samples>5%", program,
        status=1).stdout
