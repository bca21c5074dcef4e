"""Renames in --check-profile, --fix-profile and --store-check, against clang's reports."""
import re

import pytest
from support import craft, functions, probedump, run
from support.craft import descriptor

FLAGS = ["-O2", "-g", "-fpseudo-probe-for-profiling"]
STATS = ["-mllvm", "-persist-profile-staleness", "-mllvm", "-report-profile-staleness"]
SOURCES = {"a.c": """volatile int g;
#define APART __attribute__((noinline))
APART void up(void) { g++; }
APART void down(void) { g--; }
APART static void leaf(int x) { if (x & 1) g = x; }
APART void tiny(int x) { g += x; }
APART void work(int x) {
  for (int i = 0; i < x % 9; i++) { if (g & 1) up(); else down(); if (g & 2) up(); }
}
int other(int);
int main(void) { for (int i = 0; i < 99; i++) { work(i); leaf(i); tiny(i); other(i); } }
""", "b.c": """extern volatile int g;
__attribute__((noinline)) static int helper(int x) { while (x > 9) x /= 2; return g = x; }
int other(int x) { return helper(x) + 1; }
int never(void) { return g; }
"""}


def build(folder, *flags, change=str, prefix="."):
    (folder / prefix).mkdir(exist_ok=True)
    for name, text in SOURCES.items():
        (folder / prefix / name).write_text(change(text))
    return run("clang-22", *FLAGS, *flags, *(f"{prefix}/{name}" for name in SOURCES),
               cwd=folder).stderr


@pytest.fixture(scope="module")
def profile(tmp_path_factory, lbrtrace):
    folder = tmp_path_factory.mktemp("profiled")
    build(folder, "-no-pie", "-o", "app")
    run(lbrtrace, "-o", "trace", "./app", cwd=folder)
    for name, form in [("text", "--format=text"), ("md5", "--use-md5")]:
        run("llvm-profgen-22", "--binary=app", "--perfscript=trace", form, "-o", name, cwd=folder)
    return folder / "text"


def totals(profile):
    return {name: int(total)
            for name, total in re.findall(r"^(\S+):(\d+):\d+$", profile.read_text(), re.M)}


def clang_counts(log, ending="of samples are discarded due to function hash"):
    """The sums of the two numbers before `ending`, over all modules."""
    return tuple(sum(map(int, column))
                 for column in zip(*re.findall(r"\((\d+)/(\d+)\) " + ending, log)))


def ratios(*arguments, **options):
    return {item["name"]: (item["numerator"], item["denominator"])
            for item in probedump(*arguments, "--format=json", **options).json("ratio")}


def test_gate_counts_the_renames_that_clang_did_not_recover(profile, tmp_path):
    """Clang follows work, which has many blocks, and not tiny."""
    log = build(tmp_path, f"-fprofile-sample-use={profile}", *STATS, "-o", "app",
                change=lambda text: text.replace("work", "labour").replace("tiny", "small"))
    samples = totals(profile)
    assert clang_counts(log, "of samples are reused")[0] == samples["work"]
    _, found = clang_counts(log)
    arguments = f"--check-profile={profile}", tmp_path / "app"
    result = ratios(*arguments)
    assert result["stale-samples"] == (0, found)
    assert result["lost-samples"] == (sum(samples.values()) - found, sum(samples.values()))
    probedump(*arguments, "--store-check", "-o", tmp_path / "stored")
    for source in arguments, [tmp_path / "stored"]:
        (gate,) = probedump(*source, "--fail-if=stale-samples>1%", "--format=json",
                            status=1).json("gate")
        assert (gate["value"], gate["denominator"]) == (samples["tiny"], found + samples["tiny"])


def test_healthy_build_gets_no_warning(profile, tmp_path):
    build(tmp_path, f"-fprofile-sample-use={profile}", *STATS, "-o", "app")
    for options in [], [f"--check-profile={profile}"]:
        assert not probedump(*options, "--fail-if=stale-samples>0", tmp_path / "app").stderr


def test_deleted_function_is_blamed_on_no_other_file(profile, tmp_path):
    """never, in b.c, has the checksum of tiny."""
    build(tmp_path, "-o", "app",
          change=lambda text: re.sub(r"APART void tiny.*| tiny\(i\);", "", text))
    sources = probedump(f"--check-profile={profile}", "-l", "--format=json",
                        tmp_path / "app").json("profile-source")
    assert {(item["source"] or "")[-3:] for item in sources} == {"a.c", ""}


def test_md5_profile_without_the_unique_flag_is_checked_as_clang_reads_it(profile, tmp_path):
    md5, app = profile.with_name("md5"), profile.with_name("app")
    everything = sum(totals(profile).values())
    _, found = clang_counts(build(tmp_path, f"-fprofile-sample-use={md5}", *STATS, "-c"))
    assert found < everything
    assert ratios(f"--check-profile={md5}", app)["lost-samples"] == (everything - found, everything)
    probedump(f"--check-profile={md5}", "--fail-if=stale-samples>1%", app, status=1)
    probedump(f"--fix-profile={md5}", app, "-o", tmp_path / "fixed")
    assert clang_counts(build(tmp_path, "-fprofile-sample-use=fixed", *STATS,
                              "-c")) == (0, everything)
    result = probedump(f"--fix-profile={md5}", "--profile-format=text", app, "-o",
                       tmp_path / "text", status=2)
    assert "MD5" in result.stderr and not (tmp_path / "text").exists()


def test_files_are_one_build_and_a_rename_left_alone_says_why(profile, tmp_path):
    options = dict(prefix="moved", change=lambda text: text.replace("tiny", "small"))
    build(tmp_path, "-fsyntax-only", **options)
    run("clang-22", *FLAGS, "-fPIC", "-shared", "moved/b.c", "-o", "libb.so", cwd=tmp_path)
    run("clang-22", *FLAGS, "moved/a.c", "libb.so", "-o", "app", cwd=tmp_path)
    fix = f"--fix-profile={profile}", "app", "libb.so", "-o", "fixed"
    result = probedump(*fix, "--format=json", cwd=tmp_path)
    assert len(result.json("profile-rename")) == 2
    (left,) = result.json("profile-rename-left")
    assert (left["function"], left["new_name"], left["reason"]) == ("tiny", "small", "trivial")
    (advice,) = re.findall(r"--rename=\S+", result.stderr)
    assert "missing" not in probedump(*fix, advice, cwd=tmp_path).stderr
    log = build(tmp_path, "-fprofile-sample-use=fixed", *STATS, "-c", **options)
    assert clang_counts(log) == (0, sum(totals(profile).values()))


@pytest.mark.parametrize("renames, message", [
    (["tiny"], "OLD=NEW"), (["absent=never"], "the profile has no"),
    (["tiny=absent"], "the build has no"), (["tiny=work"], "mixed"),
    (["tiny=never", "tiny=up"], "earlier")])
def test_bad_renames_are_refused(profile, renames, message):
    result = probedump(f"--fix-profile={profile}", *(f"--rename={text}" for text in renames),
                       profile.with_name("app"), status=2)
    assert message in result.stderr and not result.stdout


def test_stored_checks_sum_to_the_whole(tmp_path):
    (tmp_path / "p").write_text("".join(
        f"{name}:{total}:1\n 1: {total}\n !CFGChecksum: 1\n"
        for name, total in [("f", 10), ("g", 20), ("h", 30), ("k", 33), ("gone", 7)]))
    stage = tmp_path / "stage"
    stage.mkdir()
    craft.elf(stage / "app", descriptors=descriptor("f") + descriptor("g", 2))
    craft.elf(stage / "foreign")
    run("ar", "rcS", stage / "lib.a", *(craft.elf(tmp_path / name, descriptors=descriptor(name))
                                        for name in "hk"))
    foreign = (stage / "foreign").read_bytes()
    for _ in range(2):
        probedump("--check-profile=p", "--store-check", "--in-place", "stage", cwd=tmp_path)
    assert (stage / "foreign").read_bytes() == foreign
    assert ratios("--stats", stage / "app")["lost-samples"] == (20, 30)
    assert ratios("--total", "--fail-if=lost-samples>27%", stage)["lost-samples"] == (27, 100)
    probedump("--total", "--fail-if=lost-samples>=27%", stage, status=1)
    probedump("--store-check", "--in-place", stage, status=2)


def test_the_linkers_choice_of_an_inline_function_hides_no_move(tmp_path, lbrtrace):
    """shared calls the `low` of whichever file is linked first."""
    header = """extern volatile int g;
__attribute__((noinline)) static void low(int x) { if (x & 1) g = x; }
__attribute__((noinline)) inline void shared(int x) { low(x); g++; }
"""
    sources = {name: header + f"""
__attribute__((noinline)) static void own_{name}(int x) {{ while (x > 9) g = x /= 2; }}
void {name}(int x) {{ own_{name}(x); shared(x); }}""" for name in "ab"}
    sources["main"] = """volatile int g; void a(int), b(int);
int main() { for (int i = 0; i < 99; i++) { a(i); b(i); } }"""
    for folder, order in [("old", ["a", "b", "main"]), ("new", ["b", "a", "main"])]:
        (tmp_path / folder).mkdir()
        for name, text in sources.items():
            (tmp_path / folder / f"{name}.cpp").write_text(text)
        run("clang-22", *FLAGS, *(f"{folder}/{name}.cpp" for name in order), "-o",
            f"{folder}/app", cwd=tmp_path)
    run(lbrtrace, "-o", "trace", "old/app", cwd=tmp_path)
    probedump("--samples=trace", "--profile", "old/app", "-o", "p", cwd=tmp_path)
    probedump("--fix-profile=p", "new/app", "-o", "fixed", cwd=tmp_path)
    own = {name for name in functions(tmp_path / "new/app") if "own_" in name}
    assert len(own) == 2 and own <= set(totals(tmp_path / "fixed"))


def write_profile(path, *records):
    """Each record is a name, a checksum, and the functions that it calls."""
    path.write_text("".join(
        f"{name}:9:1\n 1: 9{''.join(f' {callee}:9' for callee in callees)}\n"
        f" !CFGChecksum: {checksum}\n" for name, checksum, *callees in records))


def test_fix_needs_the_functions_of_each_file_that_has_to_have_them(tmp_path):
    write_profile(tmp_path / "p", ("main", 1))
    craft.elf(tmp_path / "app", descriptors=descriptor("main"))
    craft.elf(tmp_path / "lib.so")
    fix = "--fix-profile=p", "-o", "fixed"
    assert "lib.so" in probedump(*fix, "app", "lib.so", cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "fixed").exists()
    assert "lib.so" not in probedump(*fix, ".", cwd=tmp_path).stderr
    craft.elf(tmp_path / "lib.so", stats=craft.stats(("TotalProfiledFunc", 1)))
    assert "lib.so" in probedump(*fix, ".", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("other", [("hot.__uniq.1", 7), ("api", 7, "helper.__uniq.1")], ids=str)
def test_function_of_a_header_does_not_move_a_stripped_library(tmp_path, other):
    write_profile(tmp_path / "p", ("main", 1), ("helper.__uniq.1", 5), other)
    craft.elf(tmp_path / "app", descriptors=descriptor("main") + descriptor("helper.__uniq.2", 5))
    craft.elf(tmp_path / "stripped.so")
    result = probedump("--fix-profile=p", ".", "-o", "fixed", cwd=tmp_path)
    assert totals(tmp_path / "fixed") == totals(tmp_path / "p") and "stripped" in result.stderr


@pytest.mark.parametrize("earlier", [
    None, craft.stats(("CheckLostSamples", 0), ("CheckTotalSamples", 9))], ids=["new", "again"])
def test_check_is_stored_with_the_probes_of_the_original(tmp_path, earlier):
    write_profile(tmp_path / "p", ("f", 2))
    code = [("f", craft.TEXT, 16)]
    craft.elf(tmp_path / "linked", code, craft.record("f", [craft.probe(1)]), descriptor("f"),
              earlier)
    shipped = craft.elf(tmp_path / "shipped", code)
    store = "--check-profile=p", "--store-check", "--in-place", shipped
    probedump(*store, cwd=tmp_path, status=1)
    probedump("--probes-from=linked", *store, cwd=tmp_path)
    assert ratios("--stats", shipped)["lost-samples"] == (9, 9)


def test_no_share_of_a_check_is_dropped_behind_a_link(tmp_path):
    write_profile(tmp_path / "p", ("main", 1), ("f", 2))
    (tmp_path / "stage").mkdir()
    craft.elf(tmp_path / "stage/app", descriptors=descriptor("main"))
    (tmp_path / "stage/lib.so").symlink_to(craft.elf(tmp_path / "f", descriptors=descriptor("f")))
    (tmp_path / "stage/foreign").symlink_to(craft.elf(tmp_path / "foreign"))
    store = "--check-profile=p", "--store-check", "--in-place", "stage"
    assert "stage/lib.so" in probedump(*store, cwd=tmp_path, status=2).stderr
    probedump(*store, "stage/lib.so", cwd=tmp_path)
    assert ratios("--stats", "--total", tmp_path / "stage")["lost-samples"] == (9, 18)
