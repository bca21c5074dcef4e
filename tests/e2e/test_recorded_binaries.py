"""Which file a sample was taken in, what it weighs, and profiles of several binaries."""
import os
import re
import shutil
import struct
import time

import pytest
from support import craft, functions, perf, probedump, run, sections
from support.craft import TEXT, descriptor, probe, record
from support.perf import PID, Recording, build_id
from test_recordings import loop_of, return_address, steady_run, summary, totals

LIBRARY_BIAS = 0x7F0000000000


@pytest.fixture
def folder(case):
    return case("recordings")


def hot(*arguments, **options):
    """{function: its samples}"""
    found = probedump("--hot", "--format=json", *arguments, **options).json("hot-function")
    return {row["function"]: row["samples"] for row in found}


def refusal(*arguments, **options):
    return probedump("--hot", *arguments, status=2, **options).stderr


def two_loops(recording, program, bias, **options):
    """30 samples in heavy and 10 in light."""
    for name, count in [("heavy", 30), ("light", 10)]:
        recording.sample(bias + functions(program)[name].address, count=count, **options)
    return recording


def test_samples_weigh_as_their_periods(folder, tmp_path):
    for name, count, period in [("heavy", 20, 10**6), ("light", 100, 50000)]:
        recording = Recording(period=period)
        recording.sample(recording.load(folder / "app") + functions(folder / "app")[name].address,
                         count=count)
        text = run("perf", "script", "--show-mmap-events", "-F", "pid,period,event,ip,dso", "-i",
                   recording.write(tmp_path / f"{name}.data")).stdout
        (tmp_path / f"{name}.txt").write_text(text)
    # 20 ms and 5 ms, of 120 samples in all.
    for first, second in [("heavy.data", "light.data"), ("light.txt", "heavy.txt")]:
        assert hot(f"--samples={first}", f"--samples={second}", folder / "app",
                   cwd=tmp_path) == {"heavy": 96, "light": 24}
    (tmp_path / "bare").write_text(text.replace(" 50000 ", " "))
    assert "without a period" in refusal("--samples=heavy.data", "--samples=light.data",
                                         "--samples=bare", folder / "app", cwd=tmp_path)


def test_only_time_and_executions_count_unasked(folder, tmp_path):
    app, recording = folder / "app", Recording(["page-faults:u", "cpu-clock:u"])
    bias = recording.load(app)
    faults = two_loops(recording, app, bias).write(tmp_path / "faults")
    assert "--event among: page-faults:u (40)" in refusal(f"--samples={faults}", app)
    assert probedump(f"--samples={faults}", "--event=page-faults", "--hot", app).lines[0] == (
        "Where the event page-faults:u occurred: 40 samples")
    recording.sample(bias + functions(app)["drive"].address, count=7, event=1)
    assert hot(f"--samples={recording.write(tmp_path / 'both')}", app) == {"drive": 7}


def test_member_of_a_group(folder, tmp_path):
    run("perf", "record", "-q", "-N", "-e", "{cpu-clock,task-clock}:Su", "-F", "5000", "-o", "data",
        folder / "app", cwd=tmp_path)
    printed = run("perf", "script", "-F", "event", "-i", "data", cwd=tmp_path).stdout
    for event, options in [("cpu-clock", []), ("task-clock", ["--event=task-clock"])]:
        rows = probedump("--samples=data", "--format=json", *options, cwd=tmp_path).json()
        assert sum(row["samples"] for row in rows) == printed.count(event) > 0


def with_chain(recording, address, chain, misc=perf.MISC_USER):
    fields = struct.pack("<QQIIQQ", 1, address, PID, PID, recording.tick(None), recording.period)
    recording.records.append(perf.record(perf.RECORD_SAMPLE, misc,
                                         fields + perf.words(len(chain), *chain)))
    recording.addresses.append(address)


def test_sample_is_at_its_own_address(folder, tmp_path):
    app, recording = folder / "app", Recording(stacks=True)
    bias = recording.load(app)
    heavy, light = (bias + functions(app)[name].address for name in ["heavy", "light"])
    with_chain(recording, 0xFFFFFFFF81000100, [perf.CONTEXT_USER, heavy], misc=1)
    with_chain(recording, light, [perf.CONTEXT_USER, heavy])
    assert hot(f"--samples={recording.write(tmp_path / 'data')}", app) == {"light": 1}


def test_precise_sample_is_of_its_own_instruction(folder, tmp_path):
    """A timer reports the instruction after the one that took the time."""
    app, profiles = folder / "app", []
    loop = loop_of(app, "heavy")
    for misc, sampled in [(0, loop[1:]), (1 << 14, loop[:-1])]:
        recording = Recording(["cycles:u"], stacks=True)
        bias = recording.load(app)
        for number, address in enumerate(sampled):
            for _ in range(1 + number**3):
                with_chain(recording, bias + address, [], perf.MISC_USER | misc)
        profiles.append(probedump(f"--samples={recording.write(tmp_path / 'data')}", "--profile",
                                  app).stdout)
    assert profiles[0] == profiles[1]


def test_deferred_stacks_are_joined(folder, tmp_path):
    app, recording, deferred = folder / "app", Recording(stacks=True), Recording(stacks=True)
    bias = recording.load(app)
    deferred.load(app)
    caller = bias + return_address(app, "main", "<heavy>")
    for cookie, address in enumerate(loop_of(app, "heavy"), 1):
        recording.sample(bias + address, [caller], count=2)
        for _ in range(2):
            with_chain(deferred, bias + address, [2**64 - 640, cookie])
        deferred.event(22, 0, perf.words(cookie, 2, bias + address, caller), PID, None)
    plain, joined = (probedump("--samples=-", "--profile=context", app, input=bytes(data)).stdout
                     for data in [recording, deferred])
    assert plain == joined and "@ heavy]" in joined


def mapped(recording, program, path, pid, inode, moved=0):
    """Maps the code of `program` as another file, in which it lies `moved` bytes further on."""
    loaded = Recording()
    bias = loaded.load(program)
    start, size, offset = struct.unpack_from("<3Q", loaded.records[0], 16)
    recording.mmap(path, start, size, offset + moved, pid, inode=inode)
    return bias


def test_two_files_of_one_path(folder, tmp_path):
    app, recording = folder / "app", Recording()
    for pid, name in [(7, "heavy"), (8, "light")]:
        bias = mapped(recording, app, "/srv/app", pid, inode=11 * pid)
        recording.sample(bias + functions(app)[name].address, count=pid, pid=pid)
    for recording.build_ids["/srv/app"] in [build_id(app), build_id(folder / "other"), ""]:
        samples = f"--samples={recording.write(tmp_path / 'data')}"
        assert re.search(r"inodes 77 \(7 .* 88 \(8 .*--inode", refusal(samples, app))
        assert hot(samples, "--inode=88", app) == {"light": 8}
    assert hot(samples, "--pid=7", app) == {"heavy": 7}
    assert hot(samples, "--inode=77,88", app) == {"heavy": 7, "light": 8}


def test_two_files_of_one_name(folder, tmp_path):
    app, recording = folder / "app", Recording()
    for pid in [7, 8]:
        two_loops(recording, app, mapped(recording, app, f"/v{pid}/app", pid, pid), pid=pid)
    samples = f"--samples={recording.write(tmp_path / 'data')}"
    assert "both /v7/app and /v8/app ran" in refusal(samples, app)
    assert hot(samples, "--mapped-as=/v8/app", app) == {"heavy": 30, "light": 10}


@pytest.mark.parametrize("name", ["fixed", "app"])
def test_copy_whose_code_was_moved_in_the_file(folder, tmp_path, name):
    program, recording = folder / name, Recording()
    recording.build_ids["/opt/copy"] = build_id(program)
    two_loops(recording, program, mapped(recording, program, "/opt/copy", PID, 5, moved=0x1000))
    assert hot(f"--samples={recording.write(tmp_path / 'data')}", program) == {
        "heavy": 30, "light": 10}


def test_file_that_was_replaced_after_it_ran(folder, tmp_path):
    app = shutil.copy(folder / "fixed", tmp_path / "app")
    status, main = os.stat(app), functions(app)["main"].address
    (tmp_path / "trace").write_text(
        f"PERF_RECORD_MMAP2 7/7: [{main:#x}(0x1) @ 0x1000 {os.major(status.st_dev):x}:"
        f"{os.minor(status.st_dev):x} {status.st_ino} 0]: r-xp {app}\n      7 {main:16x}\n")
    os.utime(tmp_path / "trace", (time.time() + 60,) * 2)
    assert hot("--samples=trace", cwd=tmp_path) == {"main": 1}
    (tmp_path / "new").mkdir()
    shutil.copy(folder / "other", tmp_path / "new/app")
    assert "has other code" in refusal("--samples=trace", "new/app", cwd=tmp_path)
    os.replace(shutil.copy(app, tmp_path / "copy"), app)
    assert f"add --inode={status.st_ino}" in refusal("--samples=trace", app, cwd=tmp_path)
    assert "found on this machine" in refusal("--samples=trace", cwd=tmp_path)
    assert hot("--samples=trace", f"--inode={status.st_ino}", app, cwd=tmp_path) == {"main": 1}


def test_gap_among_the_files_of_threads(folder, tmp_path):
    gap = shutil.copytree(folder / "threads.data", tmp_path / "gap")
    for file in list(gap.glob("data.*")):
        file.rename(f"{file}000" if file.suffix != ".0" else gap / "data.7777")
    assert hot(f"--samples={gap}", folder / "app") == hot(f"--samples={folder}/threads.data",
                                                          folder / "app")


def release_run(folder, **options):
    """app as in steady_run, whose main also calls the library's two loops."""
    app, library = folder / "app", folder / "libwork.so"
    recording = steady_run(app, **options)
    recording.load(library, LIBRARY_BIAS)
    for name, turns in [("lib_heavy", 600), ("lib_light", 200)]:
        caller = perf.BIAS + return_address(app, "main", f"<{name}@plt>")
        for address in loop_of(library, name):
            recording.sample(LIBRARY_BIAS + address, [caller], count=turns)
    return recording


def test_listing(folder, tmp_path):
    library, recording = folder / "libwork.so", Recording()
    two_loops(recording, folder / "app", recording.load(folder / "app"))
    recording.mmap("/gone/lib.so", 0x1000, 0x1000, inode=9)
    recording.build_ids["/gone/lib.so"] = build_id(library)
    recording.sample(0x1000, count=2, period=3 * 10**6)
    recording.sample(0x9000)
    samples = f"--samples={recording.write(tmp_path / 'data')}"
    whole = str(41 * 50000 + 6 * 10**6)
    assert probedump(samples, "--format=tsv").tsv() == [
        ["/gone/lib.so", "2", "6000000", whole, build_id(library), "9", "", "", ""],
        [f"{folder}/app", "40", "2000000", whole, build_id(folder / "app"), "1", f"{folder}/app",
         "true", "true"],
        ["", "1", "50000", whole, "", "", "", "", ""]]
    assert re.search(r"74\.5% +2 +no .* /gone/lib.so", probedump(samples).stdout)
    assert "2 in /gone/lib.so, which is not on this machine" in probedump(samples, "--hot").stderr


@pytest.mark.parametrize("place", ["home/.debug/.build-id/{}/elf", "debug/.build-id/{}.debug",
                                   "debug/srv/app", "debug/app"])
def test_binary_is_found_by_its_build_id(folder, tmp_path, place):
    app, recording = folder / "app", Recording()
    digits = recording.build_ids["/srv/app"] = build_id(app)
    two_loops(recording, app, mapped(recording, app, "/srv/app", PID, 5)).write(tmp_path / "data")
    copy = tmp_path / place.format(f"{digits[:2]}/{digits[2:]}")
    copy.parent.mkdir(parents=True)
    arguments = "--samples=data", "--debug-file-directory=debug"
    options = {"cwd": tmp_path, "env": {"HOME": str(tmp_path / "home")}}
    shutil.copy(folder / "other", copy)
    assert "found on this machine" in refusal(*arguments, **options)
    shutil.copy(app, copy)
    assert hot(*arguments, **options) == {"heavy": 30, "light": 10}


def test_unstripped_copy_comes_before_the_stripped_one(folder, tmp_path):
    app, recording = folder / "app", Recording()
    (tmp_path / "linked").mkdir()
    shutil.copy(app, tmp_path / "linked")
    run("strip", app, "-o", tmp_path / "app")
    two_loops(recording, app, recording.load(tmp_path / "app")).write(tmp_path / "data")
    for arguments in [["--debug-file-directory=linked"], ["."]]:
        assert hot("--samples=data", *arguments, cwd=tmp_path) == {"heavy": 30, "light": 10}


def test_one_profile_is_the_merge_of_single_ones(folder, tmp_path):
    samples = f"--samples={release_run(folder).write(tmp_path / 'data')}"
    (tmp_path / "stage/lib").mkdir(parents=True)
    files = [shutil.copy(folder / "app", tmp_path / "stage"),
             shutil.copy(folder / "libwork.so", tmp_path / "stage/lib")]
    shutil.copy(shutil.which("true"), tmp_path / "stage")
    alone = [probedump(samples, "--profile", file, "-o", f"{file}.prof") for file in files]
    assert f"in {folder}/libwork.so, which has probes, but was not given" in alone[0].stderr

    def merged(*profiles):
        return run("llvm-profdata-22", "merge", "--sample", "--text", *profiles, "-o", "-").stdout

    for given in [files, [tmp_path / "stage"], []]:
        result = probedump(samples, "--profile", *given, "-o", tmp_path / "all")
        assert summary(result) == (sum(summary(one)[0] for one in alone), 0)
        assert merged(tmp_path / "all") == merged(*(f"{file}.prof" for file in files))
    rows = probedump(samples, "--hot=2", "--format=json").json("hot-function")
    assert [(row["function"], row["binary"]) for row in rows] == [
        ("lib_heavy", f"{folder}/libwork.so"), ("heavy", f"{folder}/app")]


def test_contexts_cross_but_are_not_inlined_across(folder, tmp_path):
    samples = f"--samples={release_run(folder, stacks=True).write(tmp_path / 'data')}"
    stacks = dict(line.rsplit(" ", 1) for line in probedump(samples, "--profile=folded").lines)
    alone = totals(probedump(samples, "--profile=context", folder / "libwork.so").stdout)
    assert int(stacks["main;lib_heavy"]) == alone["[lib_heavy]"] and "lib_heavy" not in stacks
    inlined = probedump(samples, "--profile=preinlined", "--profile-format=text").stdout
    assert "lib_heavy" in totals(inlined) and not re.search(r"^ +\d+: lib_\w+:", inlined, re.M)


def test_callback_is_under_the_call_that_passed_it(tmp_path):
    spin = "{ for (int i = 0; i < n; i++) g += i * n; }"
    (tmp_path / "lib.c").write_text(
        "extern volatile int g; void apply(void (*f)(int)) { f(g); g++; }")
    (tmp_path / "app.c").write_text(f"""volatile int g; void apply(void (*)(int));
        void one(int n) {spin} void two(int n) {spin}
        __attribute__((noinline)) void left(void) {{ apply(one); g++; }}
        __attribute__((noinline)) void right(void) {{ apply(two); g--; }}
        int main(void) {{ left(); right(); return 0; }}""")
    flags = ["-O1", "-g", "-fpseudo-probe-for-profiling", "-fno-omit-frame-pointer",
             "-mno-omit-leaf-frame-pointer", "-Wl,--build-id"]
    run("clang-22", *flags, "-shared", "-fPIC", "lib.c", "-o", "lib.so", cwd=tmp_path)
    run("clang-22", *flags, "app.c", "./lib.so", "-o", "app", cwd=tmp_path)
    app, library, recording = tmp_path / "app", tmp_path / "lib.so", Recording(stacks=True)
    bias = recording.load(app)
    recording.load(library, LIBRARY_BIAS)
    for caller, callee in [("left", "one"), ("right", "two")]:
        callers = [LIBRARY_BIAS + return_address(library, "apply", "*"),
                   bias + return_address(app, caller, "<apply@plt>"),
                   bias + return_address(app, "main", f"<{caller}>")]
        for address in loop_of(app, callee):
            recording.sample(bias + address, callers, count=100)
    # A stack that lacks the frame of left would have main call apply.
    recording.sample(LIBRARY_BIAS + functions(library)["apply"].address, callers[2:])
    lines = probedump(f"--samples={recording.write(tmp_path / 'data')}", "--profile=folded").lines
    stacks = {line.split()[0] for line in lines}
    assert {stack for stack in stacks if stack.endswith(("one", "two"))} == {
        "main;left;apply;one", "main;right;apply;two"}
    assert not any(stack.startswith("main;apply") for stack in stacks)


def test_folded_stacks_go_on_past_unknown_frames_and_a_binary_without_samples(tmp_path):
    """The program has no sample. Nor has `relay`, which leaves no frame either."""
    (tmp_path / "lib.c").write_text("""volatile int g;
        __attribute__((noinline)) void spin(int n) { for (int i = 0; i < n; i++) g += i * n; }
        static void relay(int n) { spin(n + 1); }
        void (*volatile pointer)(int) = relay;
        void apply(void) { pointer(g); g++; }""")
    (tmp_path / "app.c").write_text("void apply(void); int main(void) { apply(); return 0; }")
    flags = ["-O2", "-g", "-fpseudo-probe-for-profiling", "-fno-omit-frame-pointer",
             "-fno-unroll-loops", "-mno-omit-leaf-frame-pointer", "-Wl,--build-id"]
    run("clang-22", *flags, "-shared", "-fPIC", "lib.c", "-o", "lib.so", cwd=tmp_path)
    run("clang-22", *flags, "app.c", "./lib.so", "-o", "app", cwd=tmp_path)
    app, library, recording = tmp_path / "app", tmp_path / "lib.so", Recording(stacks=True)
    callers = [LIBRARY_BIAS + return_address(library, "apply", "*"),
               recording.load(app) + return_address(app, "main", "<apply@plt>")]
    recording.load(library, LIBRARY_BIAS)
    for address in loop_of(library, "spin"):
        recording.sample(LIBRARY_BIAS + address, callers, count=100)
    samples = f"--samples={recording.write(tmp_path / 'data')}"
    stacks = {line.split()[0] for line in probedump(samples, "--profile=folded").lines}
    assert {stack for stack in stacks if stack.endswith("spin")} == {"main;apply;spin"}
    # To the compiler, that context would say that the pointer leads to spin.
    assert "[spin]" in totals(probedump(samples, "--profile=context").stdout)


def loops(tmp_path, *checksums, pids=True):
    """Programs with one looping function f, and a text in which the Nth turns 2 * N times."""
    turn, text, files = f" {TEXT + 2:#x}/{TEXT:#x}/P/-/-/0", "", []
    for pid, checksum in enumerate(checksums, 1):
        file = craft.elf(tmp_path / f"p{pid}", [("f", TEXT, 5)], record("f", [probe(1)]),
                         descriptor("f", checksum), text=b"\xff\xc0\x75\xfc\xc3")
        text += (f"PERF_RECORD_MMAP {pid}/{pid}: [{TEXT:#x}(0x5) @ {sections(file)[0].offset:#x}]"
                 f": x /bin/{file.name}\n")
        text += f"{pid if pids else '':7} {TEXT:16x}{turn * 3}\n" * pid
        files.append(file)
    return files, text


def test_namesakes_are_summed_only_if_their_checksums_agree(tmp_path):
    files, text = loops(tmp_path, 7, 7, 9, 7)
    result = probedump("--samples=-", "--profile", *files, input=text)
    assert result.lines == ["f:14:14", " 1: 14", " !CFGChecksum: 7"]
    assert f"left out f of {files[2]}" in result.stderr
    files, text = loops(tmp_path, 7, 9, 7, 9)
    result = probedump("--samples=-", "--profile", *files, input=text)
    assert result.lines == ["f:12:12", " 1: 12", " !CFGChecksum: 9"]
    assert f"left out f of {files[0]}" in result.stderr


def test_text_without_pids_cannot_tell_two_programs_at_one_address_apart(tmp_path):
    files, text = loops(tmp_path, 7, 7, pids=False)
    assert "which process" in refusal("--samples=-", files[0], input=text)


def test_text_that_is_no_comment_and_no_damage(tmp_path):
    (file,), text = loops(tmp_path, 7)
    mapping, sample = text.splitlines(keepends=True)
    named = f"{'#1 worker':>16} {sample}// as in {TEXT + 2:#x}/{TEXT:#x}/P/-/-/0\n"
    assert hot("--samples=-", file, input=mapping + named) == {"f": 2}
    three_lists = f"1\n{TEXT:x}-{TEXT + 2:x}:5\n1\n{TEXT:x}:3\n1\n{TEXT + 2:x}->{TEXT:x}:5\n"
    assert hot("--samples=-", file, input=three_lists) == {"f": 5}
    cut = mapping + sample[:-14] + "\n" + sample
    assert "--allow-partial" in refusal("--samples=-", file, input=cut)
    assert hot("--samples=-", "--allow-partial", file, input=cut) == {"f": 3}


def test_sample_past_a_symbols_size_is_not_its_own(tmp_path):
    file = craft.elf(tmp_path / "a", [("f", TEXT, 1)], record("f", [probe(1)]), descriptor("f"),
                     text=b"\xc3\x90\xc3")
    result = probedump("--samples=-", "--hot", "--format=json", file,
                       input=f"{TEXT:16x}\n" + f"{TEXT + 1:16x}\n" * 3)
    assert [(row["samples"], row["all_samples"]) for row in result.json("hot-function")] == [(1, 4)]
    assert "3 of those used fell in code without probes;" in result.stderr
