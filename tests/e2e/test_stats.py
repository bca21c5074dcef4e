"""--stats, against the compiler's own report and crafted bytes."""
import re
from collections import Counter

import pytest
from support import craft, probedump

REPORTED = {
    "stale-functions": r"\((\d+)/(\d+)\) of functions' profile are invalid",
    "stale-samples": r"\((\d+)/(\d+)\) of samples are discarded due to function hash",
    "stale-callsites": r"\((\d+)/(\d+)\) of callsites' profile are invalid",
    "stale-callsite-samples": r"\((\d+)/(\d+)\) of samples are discarded due to callsite"}
BUILDS = [(version, name) for version in [16, 19, 22]
          for name in ["line", "probe", "thin_compile_only", "thin", "full"]
          + ["salvage", "unused"] * (version > 16)]


def reported(report, pattern):
    return tuple(sum(map(int, column)) for column in zip(*re.findall(pattern, report)))


def ratios(*arguments):
    return {item["name"]: (item["numerator"], item["denominator"])
            for item in probedump("--stats", "--format=json", *arguments).json("ratio")}


def with_stats(path, *pairs):
    return craft.elf(path, stats=craft.stats(*pairs))


@pytest.mark.parametrize("version, name", BUILDS)
def test_ratios_are_the_sums_of_the_compilers_report(case, version, name):
    folder = case("stats", version)
    # An LTO link reports each module again, and that second count is left out.
    counted_once = "thin_compile_only" if name in ["thin", "full"] else name
    report = (folder / f"{counted_once}.txt").read_text()
    expected = {ratio: reported(report, pattern) for ratio, pattern in REPORTED.items()
                if re.search(pattern, report)}
    if name == "line" and version > 16:  # printed, but not stored
        expected["stale-callsite-samples"] = (expected["stale-callsite-samples"][0], None)
    assert len(expected) >= 2
    assert ratios(folder / name).items() >= expected.items()


@pytest.mark.parametrize("version, functions, samples", [
    (16, "NumMismatchedFuncHash", "MismatchedFuncHashSamples"),
    (19, "NumStaleProfileFunc", "MismatchedFunctionSamples"),
    (22, "NumStaleProfileFunc", "MismatchedFunctionSamples")])
def test_sums_and_modules_are_those_reported(case, version, functions, samples):
    folder = case("stats", version)
    report = (folder / "probe.txt").read_text()
    sums = probedump("--stats", "--format=tsv", folder / "probe").values()
    assert (sums[functions], sums["TotalProfiledFunc"]) == reported(report,
                                                                    REPORTED["stale-functions"])
    assert sums[samples] == reported(report, REPORTED["stale-samples"])[0]

    rows = probedump("--stats", "--per-module", "--format=tsv", folder / "probe").tsv()
    assert [row[1] for row in rows if row[0] == samples] == [
        part for part, _ in re.findall(REPORTED["stale-samples"], report)]
    assert len({row[3] for row in rows}) == 3


def test_text_has_percentages(tmp_path):
    path = with_stats(tmp_path / "a", ("NumStaleProfileFunc", 1), ("TotalProfiledFunc", 8))
    assert re.search(r"\b12\.50*%", probedump("--stats", path).stdout)


@pytest.mark.parametrize("pairs", [[("NumStaleProfileFunc", 0), ("TotalProfiledFunc", 0)],
                                   [("MismatchedCallsiteSamples", 30)]], ids=["0/0", "30/absent"])
def test_ratio_without_denominator_is_unknown(tmp_path, pairs):
    text = probedump("--stats", with_stats(tmp_path / "a", *pairs)).stdout
    assert "unknown" in text and "%" not in text


@pytest.mark.parametrize("target", craft.TARGETS, ids=str)
def test_any_key_is_summed_in_first_seen_order(tmp_path, target):
    path = target.elf(tmp_path / "a", stats=craft.stats(
        ("Zebra", 1), ("Ant", 18_000_000_000_000_000_000), ("Zebra", 41)))
    assert probedump("--stats", "--format=tsv", path).tsv() == [
        ["Zebra", "42", str(path)], ["Ant", "18000000000000000000", str(path)]]


def test_module_starts_where_key_order_falls_back(tmp_path):
    path = with_stats(tmp_path / "a", ("NumMismatchedCallsites", 1), ("TotalProfiledCallsites", 2),
                      ("NumStaleProfileFunc", 3), ("NumMismatchedCallsites", 4))
    modules = [row[3] for row in probedump("--stats", "--per-module", "--format=tsv", path).tsv()]
    assert modules[0] == modules[1] != modules[2] == modules[3]


def test_sums_go_beyond_64_bits(tmp_path):
    path = with_stats(tmp_path / "a", ("Key", 2**64 - 1), ("Key", 5))
    assert probedump("--stats", "--format=tsv", path).values() == {"Key": 2**64 + 4}


@pytest.mark.parametrize("value", [b"not base64!", b"aGVsbG8=", b"LTE="])
def test_value_that_is_no_number_is_shown_with_a_warning(tmp_path, value):
    result = probedump("--stats", "--format=tsv",
                       with_stats(tmp_path / "a", ("Odd", value), ("Fine", 7)))
    assert result.values() == {"Odd": value.decode(), "Fine": 7}
    assert "Odd" in result.stderr


def test_total_over_objects_equals_the_program_and_names_the_stale_one(case):
    folder = case("containers")
    objects = [folder / "a.o", folder / "m.o"]
    rows = probedump("--stats", "--total", "--format=tsv", *objects).tsv()
    files = list(map(str, objects))
    assert {key: int(value) for key, value, file in rows if file not in files} == probedump(
        "--stats", "--format=tsv", folder / "base").values()
    stale = Counter({file: int(value) for key, value, file in rows if key == "NumStaleProfileFunc"})
    assert [stale[file] for file in files] == [1, 0]


def test_values_of_every_length_and_their_near_misses(tmp_path):
    numbers = {f"N{size}": int("1234567890"[size % 9:].ljust(20, "9")[:size]) % 2**64
               for size in range(1, 21)}
    junk = [b"MQ=", b"MR==", b"Og==", b"Lw==", b"MT*z", b"MTI*", b"MQ==MQ==", b"====", b"M==="]
    path = craft.elf(tmp_path / "a", stats=craft.stats(
        *numbers.items(), *((f"J{index}", value) for index, value in enumerate(junk))))
    rows = probedump("--stats", "--format=json", path).json("stat")
    assert {row["key"]: row["value"] for row in rows} == {
        **numbers, **{f"J{index}": None for index in range(len(junk))}}
