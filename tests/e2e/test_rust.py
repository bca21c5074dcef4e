"""Profiles of Rust programs, judged by what rustc makes of them."""
import os
import re
import shutil

import pytest
from support import PROBEDUMP, ROOT, craft, examples, functions, need, probedump, run

RUSTC_ENV = {"PATH": "/usr/bin:" + os.environ["PATH"], "RUSTC_BOOTSTRAP": "1"}


@pytest.fixture
def rust(case):
    return case("rust")


def make_profile(rust, name, output, *options, status=0):
    return probedump(f"--samples={rust / name}.data", "--profile", "--profile-format=text",
                     rust / name, "-o", output, *options, status=status)


def compile_with(rust, name, profile, *flags):
    """The IR of the build that uses the profile, and what rustc said."""
    output = profile.with_suffix(".ll")
    said = run("rustc", f"@{rust / name}.args", f"-Zprofile-sample-use={profile}", "--emit=llvm-ir",
               "-o", output, *flags, env=RUSTC_ENV).stderr
    return output.read_text(), said


def counted(ir):
    """The functions with an entry count. Those that rustc found no record for have -1."""
    counts = dict(re.findall(r'^(!\d+) = !\{!"function_entry_count", i64 (-?\d+)', ir, re.M))
    return {name for name, node in re.findall(r'^define [^@]*@"?([^"(]+).* !prof (!\d+)', ir, re.M)
            if int(counts[node]) > 0}


def records(profile):
    return set(re.findall(r"^(\S+):\d+:\d+$", profile.read_text(), re.M))


def having(word, names):
    return {name for name in names if word in name}


def source_names(program):
    """DWARF's name for each linkage name. It has the generic arguments, as in total<7>."""
    need("llvm-dwarfdump-22")
    # The program's own unit comes first, and the standard library's are large.
    unit = run("llvm-dwarfdump-22", "--debug-info=0xb", "--show-children", program).stdout
    return dict(re.findall(r'DW_AT_linkage_name\t\("(.*)"\)\s+'
                           r'DW_AT_name\t\("((?:total|mix|area|spin)(?:<.*>)?)"\)', unit))


@pytest.mark.parametrize("name", ["late", "v0-lines", "v0-probes"])
def test_rustc_applies_the_profile(rust, tmp_path, name):
    profile = tmp_path / "a.prof"
    made = make_profile(rust, name, profile)
    assert ("!CFGChecksum" in profile.read_text()) == (name == "v0-probes")
    assert "no debug info" not in made.stderr
    assert ("so the profile is by lines" in made.stderr) == (name == "late")
    ir, _ = compile_with(rust, name, profile)
    assert [len(having(word, counted(ir))) for word in ("5total", "3mix")] == [2, 2]
    areas = having("4area", functions(rust / name))
    assert len(areas) == 2
    for area in areas:
        # A call that is hot enough is promoted; any other keeps its targets as metadata.
        signed_guid = (craft.guid(area) + 2**63) % 2**64 - 2**63
        assert re.search(rf'icmp eq ptr %\S+, @{area}|"VP".* i64 {signed_guid},', ir)


@pytest.mark.parametrize("name", ["line-tables", "no-debug"])
def test_too_little_debug_info_is_refused(rust, tmp_path, name):
    refusal = make_profile(rust, name, tmp_path / "a.prof", status=2).stderr.splitlines()[-1]
    assert "-g -Zdebug-info-for-profiling" in refusal and "debug = true" in refusal
    assert not (tmp_path / "a.prof").exists()


def test_late_probes_are_not_checked_against(rust, tmp_path):
    make_profile(rust, "v0-probes", tmp_path / "a.prof")
    result = probedump(f"--check-profile={tmp_path / 'a.prof'}", rust / "late", status=2)
    assert "-Cpasses='pseudo-probe default<O3>'" in result.stderr


def test_advice_is_for_rustc(rust, tmp_path):
    findings = probedump("--verify", rust / "late").stdout
    assert "no-descriptor" in findings and "rustc inlined it" in findings and "LTO" not in findings
    assert "probedump-rust(7)" in probedump("--verify", rust / "no-debug", status=1).stdout
    make_profile(rust, "v0-lines", tmp_path / "a.prof")
    report = probedump(f"--check-profile={tmp_path / 'a.prof'}", rust / "v0-lines.next").stdout
    assert "-Cllvm-args=-persist-profile-staleness" in report and "counting inlined ones" in report


def lost_functions(profile, program):
    result = probedump(f"--check-profile={profile}", "--format=json", "--limit=all", program)
    return {row["function"]: row["state"] for row in result.json("profile-function")}


def test_legacy_names_with_dots_are_lost_as_in_rustc(rust, tmp_path):
    profile = tmp_path / "a.prof"
    assert "-Csymbol-mangling-version=v0" in make_profile(rust, "legacy-lines", profile).stderr
    own = having("shapes", records(profile))
    ignored = own - counted(compile_with(rust, "legacy-lines", profile)[0])
    assert len(ignored) == 2 and ignored == having("4area", own)
    assert having("shapes", lost_functions(profile, rust / "legacy-lines")) == ignored


def test_stale_samples_are_those_of_rustcs_report(rust, tmp_path):
    profile = tmp_path / "a.prof"
    make_profile(rust, "v0-probes", profile)
    # rustc's report leaves out the main that it generates, which only calls the program's.
    text = re.sub(r"(?m)^main:.*\n( .*\n)*", "", profile.read_text())
    profile.write_text(re.sub(r"(?ms)^(\S*3mix\S*:.*?^ !CFGChecksum: )\d+", r"\g<1>1", text))
    _, said = compile_with(rust, "v0-probes", profile, "-Cllvm-args=-report-profile-staleness")
    theirs = re.search(r"\((\d+)/(\d+)\) of functions' .* invalid and \((\d+)/(\d+)\)", said)
    result = probedump(f"--check-profile={profile}", rust / "v0-probes").stdout.replace(",", "")
    ours = re.findall(r"stale-(?:functions|samples) +\S+ +(\d+) of (\d+)", result)
    assert theirs[1] == "2" and ours[0] + ours[1] == theirs.groups()


@pytest.mark.parametrize("name", ["v0-lines", "v0-probes", "legacy-probes", "legacy-lines"])
def test_a_profile_follows_a_new_hash(rust, tmp_path, name):
    old, new, program = tmp_path / "old.prof", tmp_path / "new.prof", rust / f"{name}.next"
    make_profile(rust, name, old)
    assert "Rust functions changed" in probedump(f"--check-profile={old}", program).stdout
    result = probedump(f"--fix-profile={old}", "--format=json", program, "-o", new)
    before, after = source_names(rust / name), source_names(program)
    renamed = [(before[row["function"]], after[row["new_name"]])
               for row in result.json("profile-rename") if row["function"] in before]
    assert all(source == target for source, target in renamed)

    # No direct call tells the instances of mix apart, so only v0's names can.
    mixes = {"mix<13>", "mix<17>"}
    is_legacy = name.startswith("legacy")
    assert {source for source, _ in renamed} >= {"total<7>", "total<11>", "area"}
    assert {source for source, _ in renamed} & mixes == (set() if is_legacy else mixes)
    assert {(before[row["function"]], row["reason"]) for row in result.json("profile-rename-left")
            if row["function"] in before} == {(mix, "ambiguous") for mix in mixes if is_legacy}
    ir, _ = compile_with(rust, name, new, "-Cmetadata=next")
    assert len(having("5total", counted(ir))) == 2


@pytest.mark.parametrize("is_first_sampled", [True, False])
def test_a_new_line_gives_no_instance_the_samples_of_another(rust, tmp_path, is_first_sampled):
    """The profile is as if main had had one line less above its two calls of total."""
    old = tmp_path / "old.prof"
    make_profile(rust, "legacy-lines", old)
    text, moved = re.subn(r"(?m)^( +)(\d+)(?=\S*: \d+ \S*5total)",
                          lambda call: f"{call[1]}{int(call[2]) - 1}", old.read_text())
    assert moved == 2
    old.write_text(text if is_first_sampled else re.sub(r"(?m)^ .*5total.*\n", "", text, count=1))
    result = probedump(f"--fix-profile={old}", rust / "legacy-lines.next")
    totals = having("5total", records(old))
    assert len(totals) == 2 and totals == set(re.findall(r"\w*5total\w*", result.stdout))


def test_another_instance_is_not_taken_for_the_only_one(rust, tmp_path):
    """The profile has one instance of mix and the build two, so either may be the one."""
    old = tmp_path / "old.prof"
    mix = min(having("3mix", source_names(rust / "legacy-lines")))
    old.write_text(f"{mix}:100:1\n 1: 100\n")
    result = probedump(f"--fix-profile={old}", rust / "legacy-lines.next")
    assert result.stdout == old.read_text() and "fits other functions too" in result.stderr
    assert "one of 2 functions" in result.stderr and f"--rename={mix}=\n" in result.stderr


def test_a_build_without_dwarf_cannot_rename_inlinees(rust, tmp_path):
    make_profile(rust, "v0-lines", tmp_path / "a.prof")
    run("strip", "--strip-debug", rust / "v0-lines.next", "-o", tmp_path / "next")
    result = probedump(f"--fix-profile={tmp_path / 'a.prof'}", tmp_path / "next", status=2)
    assert "debug = true" in result.stderr


def test_the_manuals_recipe(tmp_path):
    """On a project of two crates."""
    need("cargo", "perf")
    for crate, rest in (tmp_path, 'shapes = { path = "shapes" }'), (tmp_path / "shapes", ""):
        (crate / "src").mkdir(parents=True)
        (crate / "Cargo.toml").write_text(
            f'[package]\nname = "{"app" if rest else "shapes"}"\nversion = "1.0.0"\n'
            f'edition = "2021"\n[dependencies]\n{rest}\n')
    shutil.copy(ROOT / "tests/cases/samples/shapes.rs", tmp_path / "shapes/src/lib.rs")
    (tmp_path / "src/main.rs").write_text("fn main() { shapes::main() }\n")
    first, after_bump, *_ = examples("probedump-rust.7")
    script = "\n".join([first, "sed -i s/1.0.0/1.0.1/ Cargo.toml shapes/Cargo.toml", after_bump])
    run("bash", "-e", "-c", script, cwd=tmp_path,
        env={"PATH": f"{PROBEDUMP.parent}:{RUSTC_ENV['PATH']}", "CARGO_NET_OFFLINE": "true"})
    hot = having("4area", records(tmp_path / "new.prof"))
    assert len(hot) == 2 and not hot & records(tmp_path / "app.prof")
    assert hot <= set(re.findall(r"\w+", run("nm", tmp_path / "target/release/app").stdout))
