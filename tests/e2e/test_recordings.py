"""perf.data as the real perf writes it, and profiles from its timer samples."""
import re
import shutil
import struct
from collections import Counter

import pytest
from support import probedump, run


@pytest.fixture
def folder(case):
    return case("recordings")


def profile(folder, recording, *options, program="app", **settings):
    return probedump(f"--samples={recording}", "--profile", *options, program, cwd=folder,
                     **settings)


def records(text):
    """{name: {probe: its line's other words}} of a profile's top level."""
    return {head.rsplit(":", 2)[0]: {words[0][:-1]: words[1:] for words in map(str.split, body)}
            for head, *body in map(str.splitlines, re.split(r"\n(?=\S)", text))}


def totals(text):
    return {name: int(total) for name, total in re.findall(r"^(\S.*):(\d+):\d+$", text, re.M)}


def account(result):
    return tuple(map(int, re.search(r"(\d+) samples used, (\d+) dropped", result.stderr).groups()))


def samples_by_perf(folder, way):
    """The pid, event and file of each sample."""
    return [line.split() for line in run("perf", "script", "-G", "-F", "pid,event,ip,dso", "-i",
                                         folder / f"{way}.data").lines]


@pytest.mark.parametrize("way, program", [
    *((way, "app") for way in ["plain", "pipe", "compressed", "pipe-compressed", "stacks",
                               "build-ids", "threads", "exec"]),
    ("plain", "libwork.so"), ("stacks", "libwork.so"), ("fixed", "fixed"), ("lines", "lines")])
def test_perf_data_gives_what_its_text_gives(folder, way, program):
    ours = profile(folder, f"{way}.data", program=program)
    assert ours.stdout == profile(folder, f"{way}.txt", program=program).stdout
    files = [sample[-1] for sample in samples_by_perf(folder, way)]
    used, dropped = account(ours)
    assert used + dropped == len(files)
    # The PLT is the libraries'.
    assert used == pytest.approx(files.count(f"({folder / program})"), rel=0.01)


def test_dwarf_stacks_give_the_sampled_address(folder):
    text = run("perf", "script", "-G", "--show-mmap-events", "-F", "pid,event,ip,dso", "-i",
               folder / "dwarf.data").stdout
    assert profile(folder, "dwarf.data").stdout == profile(folder, "-", input=text).stdout
    assert "not unwound" in profile(folder, "dwarf.data", "--profile=context", status=2).stderr


@pytest.mark.parametrize("way", ["plain", "pipe-compressed"])
def test_standard_input(folder, way):
    data = (folder / f"{way}.data").read_bytes()
    assert profile(folder, "-", input=data).stdout == profile(folder, f"{way}.data").stdout


@pytest.mark.parametrize("way, program, prefix", [
    ("plain", "app", ""), ("plain", "libwork.so", "lib_"), ("lines", "lines", "")])
def test_three_times_the_work_gets_three_times_the_count(folder, way, program, prefix):
    counts = totals(profile(folder, f"{way}.data", program=program).stdout)
    assert 2 < counts[f"{prefix}heavy"] / counts[f"{prefix}light"] < 4.5


@pytest.mark.parametrize("way", ["plain", "stacks"])
def test_virtual_call_gets_its_usual_target(folder, way):
    result = profile(folder, f"{way}.data")
    (call,) = [words for words in records(result.stdout)["drive"].values() if len(words) > 1]
    target, count = call[1].split(":")
    assert target == "_ZN5Often3runEj" and int(count) > 0.6 * int(call[0])
    assert ("are inferred" in result.stderr) == (way == "plain")


def test_entries_agree_with_calls(folder):
    functions = records(profile(folder, "plain.data").stdout)
    calls = sum(int(word.split(":")[1]) for words in functions["drive"].values()
                for word in words[1:])
    assert 0.5 < int(functions["_ZN5Often3runEj"]["1"][0]) / calls < 2


@pytest.mark.parametrize("way, program", [("stacks", "app"), ("lines", "lines")])
def test_contexts_from_timer_samples(folder, way, program):
    counts = totals(profile(folder, f"{way}.data", "--profile=context", program=program).stdout)
    hottest = [re.sub(r":[\d.]+", "", name) for name in sorted(counts, key=counts.get)[-6:]]
    assert "[main @ drive @ _ZN5Often3runEj]" in hottest
    assert any(name.startswith("[main @ heavy") for name in hottest)


@pytest.mark.parametrize("way, program, flag", [
    ("plain", "app", "-fpseudo-probe-for-profiling"),
    ("lines", "lines", "-fdebug-info-for-profiling")])
def test_clang_promotes_the_hot_call(folder, tmp_path, way, program, flag):
    profile(folder, f"{way}.data", "-o", tmp_path / "prof", program=program)
    report = run("clang++-22", "-O2", "-g", flag, "-DEXTRA=0", "-c", "app.cpp", "-o",
                 tmp_path / "app.o", f"-fprofile-sample-use={tmp_path}/prof", "-Rpass=.*",
                 "-mllvm", "-profile-summary-cutoff-hot=999000", cwd=folder).stderr
    assert "Promote indirect call to _ZN5Often3runEj" in report


def test_recordings_add_up(folder):
    parts = [account(profile(folder, f"{way}.data")) for way in ["plain", "pipe"]]
    assert account(profile(folder, "plain.data", "--samples=pipe.txt")) == tuple(
        map(sum, zip(*parts)))


def test_unlike_events_are_never_summed(folder):
    assert "--event" in profile(folder, "events.data", status=2).stderr
    samples = samples_by_perf(folder, "events")
    for name in ["events.data", "events.txt"]:
        assert account(profile(folder, name, "--event=task-clock"))[0] == pytest.approx(
            sum(event == "task-clock:u:" and file.endswith("/app)")
                for _, event, _, file in samples), rel=0.01)


def test_pid_chooses(folder):
    counts = Counter(pid for pid, *_, file in samples_by_perf(folder, "exec")
                     if file.endswith("/libwork.so)"))
    # Two children do the work; a parent may be sampled too, in the library's start-up code.
    children = counts.most_common(2)
    assert children[1][1] > counts.total() / 10
    for child, count in children:
        used, _ = account(profile(folder, "exec.data", f"--pid={child}", program="libwork.so"))
        assert used == pytest.approx(count, abs=2)  # The PLT is the libraries'.
    assert "--pid" in profile(folder, "exec.data", "--pid=1", status=2).stderr


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


@pytest.mark.parametrize("way", ["plain", "build-ids"])
def test_build_id_decides(folder, tmp_path, way):
    shutil.copy(folder / "app", tmp_path / "renamed")
    assert profile(folder, f"{way}.data", program=tmp_path / "renamed").stdout == profile(
        folder, f"{way}.data").stdout
    shutil.copy(folder / "other", tmp_path / "app")
    refusal = profile(folder, f"{way}.data", program=tmp_path / "app", status=2).stderr
    assert build_id(folder / "app") in refusal and build_id(folder / "other") in refusal


def test_mapped_as(folder, tmp_path):
    renamed = shutil.copy(folder / "app", tmp_path / "renamed")
    assert "--mapped-as" in profile(folder, "plain.txt", program=renamed, status=2).stderr
    assert profile(folder, "plain.txt", "--mapped-as=app", program=renamed).stdout == profile(
        folder, "plain.txt").stdout


def test_cut_or_damaged_recording(folder):
    data = (folder / "plain.data").read_bytes()
    start, size = struct.unpack_from("<QQ", data, 40)
    # perf writes one CPU's records after another's, so the mapping can be anywhere in the file.
    mapping = data.index(bytes(folder / "app"), start)
    cut = profile(folder, "-", input=data[:(mapping + start + size) // 2])
    assert f"using the {sum(account(cut))} samples" in cut.stderr and "cut short" in cut.stderr
    damaged = data[:start + 6] + b"\2\0" + data[start + 8:]
    assert f"offset {start:#x}" in profile(folder, "-", input=damaged, status=2).stderr


def test_too_few_samples_say_how_much_longer_to_record(folder):
    lines = (folder / "plain.txt").read_text().splitlines(True)
    few = [line for number, line in enumerate(lines) if "PERF_RECORD" in line or number % 50 == 0]
    assert re.search(r"record about \d+ times as long", profile(folder, "-",
                                                                input="".join(few)).stderr)
    assert "too few" not in profile(folder, "plain.data").stderr


def test_samples_in_code_without_probes_are_accounted_for(folder, tmp_path):
    start, size = (int(word, 16) for word in re.search(
        r"(\w+) (\w+) T heavy", run("nm", "-S", folder / "app").stdout).groups())
    probedump("--relocate=-", "--drop-deleted", folder / "app", "-o", tmp_path / "app",
              input=f"{start:x}-{start + size:x} deleted\n")
    symbols = re.findall(r"(\S+) \(.*/app\)$", run(
        "perf", "script", "-F", "ip,sym,dso", "-i", folder / "plain.data").stdout, re.M)
    probed = {"main", "light", "drive", "Often::run", "Seldom::run"}
    unprobed = re.search(r"(\d+) of those used fell in code without probes, most in heavy",
                         profile(folder, "plain.data", program=tmp_path / "app").stderr)
    # The C library's start-up code has no probes either, and is sampled now and then.
    assert symbols.count("heavy") <= int(unprobed[1]) <= sum(name not in probed for name in symbols)


def test_every_sampled_address_gets_one_json_line(folder):
    text = (folder / "plain.txt").read_text()
    mapping = re.search(r"\[(0x\S+ @ \w+) .*/app$", text, re.M)[1]
    samples = [line.split()[-2:] for line in text.splitlines() if "PERF_RECORD" not in line]
    answers = probedump("--probes-for-address=-", "--echo", "--nearest", "--format=json",
                        f"--load-address={mapping}", folder / "app", status=1,
                        input="\n".join(address for address, _ in samples)).json()
    assert [answer["query"] for answer in answers] == [address for address, _ in samples]
    own = [answer for answer, (_, file) in zip(answers, samples) if file.endswith("/app)")]
    misses = [answer["miss"] for answer in own if not answer["probes"]]
    assert set(misses) <= {"before-probes", "no-function"} and len(misses) < len(own) / 2


@pytest.mark.parametrize("name", ["app", "med"])
def test_tracers_perf_data_is_what_perf_and_llvm_profgen_read(case, lbrtrace, tmp_path, name):
    program = case("traces") / name
    run(lbrtrace, "-b", tmp_path / "data", "-o", tmp_path / "text", program, "4")
    printed = run("perf", "script", "-F", "ip,brstack", "-i", tmp_path / "data").stdout
    branches = re.compile(r"0x\w+/0x\w+")
    assert branches.findall(printed) == branches.findall((tmp_path / "text").read_text())
    run("llvm-profgen-22", f"--binary={program}", "--perfdata=data", "--format=text", "-o", "prof",
        cwd=tmp_path)
    assert profile(tmp_path, "data", program=program).stdout == (tmp_path / "prof").read_text()
