"""perf.data, and profiles from timer samples.

What the real perf records differs from run to run, so it is only compared with perf's own reading
of the same file. Whatever depends on where the samples fell is tested on crafted recordings.
"""
import re
import shutil
import struct

import pytest
from support import functions, probedump, run, sections
from support.perf import PID, Recording, build_id

OFTEN, SELDOM = "_ZN5Often3runEj", "_ZN6Seldom3runEj"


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


def summary(result):
    return tuple(map(int, re.search(r"(\d+) samples used, (\d+) dropped", result.stderr).groups()))


def count_by_perf(folder, way, program):
    """How many samples perf finds in the program's code, and in all. The PLT is the libraries'."""
    text = run("perf", "script", "-G", "--show-mmap-events", "-F", "ip,dso", "-i",
               folder / f"{way}.data").stdout
    start, offset = re.search(rf"\[(\w+)\(\w+\) @ (\w+) .*xp {re.escape(str(folder / program))}$",
                              text, re.M).groups()
    samples = re.findall(r"^ *([0-9a-f]+) \((.*)\)$", text, re.M)
    offsets = [int(address, 16) - int(start, 16) + int(offset, 16)
               for address, file in samples if file == str(folder / program)]
    code = [range(section.offset, section.offset + section.size)
            for section in sections(folder / program)
            if "X" in section.flags and not section.name.startswith(".plt")]
    return sum(offset in section for offset in offsets for section in code), len(samples)


def instructions(program, name):
    """(address, text) of each instruction of a function."""
    code = run("objdump", f"--disassemble={name}", "--no-show-raw-insn", program).stdout
    return [(int(address, 16), text)
            for address, text in re.findall(r"^ +(\w+):\t(.*)", code, re.M)]


def loop_of(program, name):
    """The addresses of the function's only loop, which ends in a branch backwards."""
    code = instructions(program, name)
    (loop,) = [range(int(text.split()[1], 16), address + 1) for address, text in code
               if text.startswith("j") and int(text.split()[1], 16) < address]
    return [address for address, _ in code if address in loop]


def return_address(program, caller, operand):
    code = instructions(program, caller)
    (address,) = [after for (_, text), (after, _) in zip(code, code[1:])
                  if text.startswith("call") and operand in text]
    return address


def steady_run(program, stacks=False, scale=10):
    """A recording of app, as if each instruction that ran was sampled once.

    The loop of heavy turns 30 * scale times, and those of light and drive 10 * scale times. Nine in
    ten of drive's calls go to Often::run. The little code outside the loops is never sampled.
    """
    recording = Recording(stacks=stacks)
    bias = recording.load(program)

    def add(addresses, turns, *callers):
        for address in addresses:
            recording.sample(bias + address, [bias + caller for caller in callers],
                             count=turns * scale)

    for name, turns in [("heavy", 30), ("light", 10), ("drive", 10)]:
        add(loop_of(program, name), turns, return_address(program, "main", f"<{name}>"))
    callers = return_address(program, "drive", "*"), return_address(program, "main", "<drive>")
    for name, turns in [(OFTEN, 9), (SELDOM, 1)]:
        add([address for address, _ in instructions(program, name)], turns, *callers)
    return recording


@pytest.fixture
def steady(folder, tmp_path):
    """Writes a steady_run, and returns its path."""
    return lambda program="app", **options: steady_run(folder / program, **options).write(
        tmp_path / "steady.data")


@pytest.mark.parametrize("way, program", [
    *((way, "app") for way in ["plain", "pipe", "compressed", "pipe-compressed", "stacks",
                               "build-ids", "threads", "exec"]),
    ("plain", "libwork.so"), ("stacks", "libwork.so"), ("fixed", "fixed"), ("lines", "lines")])
def test_perf_data_gives_what_its_text_gives(folder, way, program):
    ours = profile(folder, f"{way}.data", program=program)
    assert ours.stdout == profile(folder, f"{way}.txt", program=program).stdout
    used, dropped = summary(ours)
    assert (used, used + dropped) == count_by_perf(folder, way, program)


def test_dwarf_stacks_give_the_sampled_address(folder):
    text = run("perf", "script", "-G", "--show-mmap-events", "-F", "pid,period,event,ip,dso", "-i",
               folder / "dwarf.data").stdout
    assert profile(folder, "dwarf.data").stdout == profile(folder, "-", input=text).stdout
    assert "not unwound" in profile(folder, "dwarf.data", "--profile=context", status=2).stderr


@pytest.mark.parametrize("way", ["plain", "pipe-compressed"])
def test_standard_input(folder, way):
    data = (folder / f"{way}.data").read_bytes()
    assert profile(folder, "-", input=data).stdout == profile(folder, f"{way}.data").stdout


@pytest.mark.parametrize("program, prefix", [("app", ""), ("libwork.so", "lib_"), ("lines", "")])
def test_three_times_the_work_gets_three_times_the_count(folder, tmp_path, program, prefix):
    recording = Recording()
    bias = recording.load(folder / program)
    for name, turns in [("heavy", 300), ("light", 100)]:
        for address in loop_of(folder / program, prefix + name):
            recording.sample(bias + address, count=turns)
    counts = totals(profile(folder, recording.write(tmp_path / "data"), program=program).stdout)
    # How often each loop was entered is an estimate, and adds a little to the totals.
    assert counts[f"{prefix}heavy"] / counts[f"{prefix}light"] == pytest.approx(3, rel=0.05)


def test_virtual_call_without_stacks_gets_no_target(folder, steady):
    result = profile(folder, steady())
    assert all(len(words) == 1 for words in records(result.stdout)["drive"].values())
    assert "perf record -g" in result.stderr


def test_virtual_call_gets_its_targets(folder, steady):
    result = profile(folder, steady(stacks=True))
    profiled = records(result.stdout)
    ((count, *call),) = [words for words in profiled["drive"].values() if len(words) > 1]
    targets = {name: int(count) for name, count in (word.split(":") for word in call)}
    assert list(targets) == [OFTEN, SELDOM]
    assert targets[OFTEN] / int(count) == pytest.approx(0.9, abs=0.03)
    assert int(profiled[OFTEN]["1"][0]) == pytest.approx(targets[OFTEN], rel=0.1)
    assert "perf record -g" not in result.stderr


@pytest.mark.parametrize("program", ["app", "lines"])
def test_contexts_from_timer_samples(folder, steady, program):
    text = profile(folder, steady(program, stacks=True), "--profile=context",
                   program=program).stdout
    # The constructors run once and have no samples, so nothing says whether they round to 0.
    assert {re.sub(r":[\d.]+|\.__uniq\.\d+", "", name) for name, total in totals(text).items()
            if total and "@" in name and "C2Ev" not in name} == {
        "[main @ heavy]", "[main @ heavy @ _ZL4stirji]", "[main @ light]",
        "[main @ light @ _ZL4stirji]", "[main @ drive]", f"[main @ drive @ {OFTEN}]",
        f"[main @ drive @ {SELDOM}]"}


@pytest.mark.parametrize("program, flag", [
    ("app", "-fpseudo-probe-for-profiling"), ("lines", "-fdebug-info-for-profiling")])
def test_clang_promotes_the_hot_call(folder, steady, tmp_path, program, flag):
    profile(folder, steady(program, stacks=True), "-o", tmp_path / "prof", program=program)
    report = run("clang++-22", "-O2", "-g", flag, "-DEXTRA=0", "-c", "app.cpp", "-o",
                 tmp_path / "app.o", f"-fprofile-sample-use={tmp_path}/prof", "-Rpass=.*",
                 "-mllvm", "-profile-summary-cutoff-hot=999000", cwd=folder).stderr
    assert f"Promote indirect call to {OFTEN}" in report


def test_recordings_add_up(folder):
    parts = [summary(profile(folder, f"{way}.data")) for way in ["plain", "pipe"]]
    assert summary(profile(folder, "plain.data", "--samples=pipe.txt")) == tuple(
        map(sum, zip(*parts)))


def test_unlike_events_are_never_summed(folder, tmp_path):
    recording = Recording(["cpu-clock:u", "task-clock:u"])
    address = recording.load(folder / "app") + loop_of(folder / "app", "heavy")[1]
    recording.sample(address, count=30)
    recording.sample(address, count=12, event=1)
    data = recording.write(tmp_path / "data")
    assert "--event among: cpu-clock:u (30), task-clock:u (12)" in profile(
        folder, data, status=2).stderr
    assert summary(profile(folder, data, "--event=task-clock")) == (12, 30)


def test_event_of_perf_data_is_that_of_its_text(folder):
    data, text = (profile(folder, name, "--event=task-clock")
                  for name in ["events.data", "events.txt"])
    assert (data.stdout, summary(data)) == (text.stdout, summary(text))


def test_child_has_the_parents_code_until_it_execs(folder, tmp_path):
    recording, child = Recording(), PID + 1
    address = recording.load(folder / "app") + loop_of(folder / "app", "heavy")[1]
    recording.fork(child)
    recording.sample(address, count=20, pid=child)
    recording.exec("sh", pid=child)
    recording.sample(address, count=3, pid=child)
    recording.sample(address, count=100)
    recording.records.reverse()  # Only their times give the order, as between CPUs.
    data = recording.write(tmp_path / "data")
    assert summary(profile(folder, data)) == (120, 3)
    assert summary(profile(folder, data, f"--pid={child}")) == (20, 103)
    assert "none is of a process that --pid" in profile(folder, data, "--pid=1", status=2).stderr


def test_crafted_branch_records_give_llvm_profgens_profile(folder, tmp_path):
    recording = Recording(["branches:u"], branches=True)
    recording.exec("app")
    bias = recording.load(folder / "app")
    first, *_, last = (bias + address for address in loop_of(folder / "app", "heavy"))
    recording.sample(first, branches=[(last, first)] * 8, count=5)
    data = recording.write(tmp_path / "data")
    run("llvm-profgen-22", f"--binary={folder}/app", "--perfdata=data", "--format=text",
        "-o", "prof", cwd=tmp_path)
    assert profile(folder, data).stdout == (tmp_path / "prof").read_text()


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


def test_cut_or_damaged_recording(folder, steady):
    data = steady().read_bytes()
    (start,) = struct.unpack_from("<Q", data, 40)
    mapping, sample = map(len, steady_run(folder / "app").records[:2])
    end = start + mapping + 100 * sample
    assert "--allow-partial" in profile(folder, "-", input=data[:end], status=2).stderr
    cut = profile(folder, "-", "--allow-partial", input=data[:end + sample // 2])
    assert f"cut short at offset {end:#x}; using the 100 samples" in cut.stderr
    assert summary(cut) == (100, 0)
    damaged = data[:start + 6] + b"\2\0" + data[start + 8:]
    assert f"offset {start:#x}" in profile(folder, "-", input=damaged, status=2).stderr


def test_too_few_samples_say_how_much_longer_to_record(folder, steady):
    assert len(steady_run(folder / "app", scale=1).addresses) in range(501, 1000)
    assert "record about 2 times as long" in profile(folder, steady(scale=1)).stderr
    assert "too few" not in profile(folder, steady(scale=2)).stderr


def test_samples_in_code_without_probes_are_reported(folder, steady, tmp_path):
    heavy = functions(folder / "app")["heavy"]
    probedump("--relocate=-", "--drop-deleted", folder / "app", "-o", tmp_path / "app",
              input=f"{heavy.address:x}-{heavy.end:x} deleted\n")
    count = 300 * len(loop_of(folder / "app", "heavy"))
    assert f" {count} of those used fell in code without probes, most in heavy" in profile(
        folder, steady(), program=tmp_path / "app").stderr


def test_every_sampled_address_gets_one_json_line(folder, tmp_path):
    recording = steady_run(folder / "app", scale=1)
    recording.sample(0x7F0000001000)
    mapping, *samples = run("perf", "script", "--show-mmap-events", "-F", "ip", "-i",
                            recording.write(tmp_path / "data")).lines
    place = re.search(r"\[(0x\S+ @ \w+) ", mapping)[1]
    answers = probedump("--probes-for-address=-", "--echo", "--nearest", "--format=json",
                        f"--load-address={place}", folder / "app", status=1,
                        input="\n".join(samples)).json()
    assert [answer["query"] for answer in answers] == [sample.strip() for sample in samples]
    # The loops lie after their functions' first probes.
    in_loops = 30 * len(loop_of(folder / "app", "heavy"))
    assert all(answer["probes"] for answer in answers[:in_loops]) and not answers[-1]["probes"]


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
