"""Probes in BOLT's YAML profile. The expected ones are those that BOLT 22 writes."""
import re

import pytest
import yaml
from support import functions, probedump, run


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
