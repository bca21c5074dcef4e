"""Linux and its modules, on the stand-in of cases/kernel.sh. A copy of it is patched as the kernel
patches itself, and traced. The counts that the profiles must have are those in its source."""
import re
import shutil
import struct

import pytest
from support import functions, need, probedump, run, sections
from support.perf import Recording, build_id

BOOTED, BOOTED_MODULE = 0x1000000, 0x1008000
KERNEL, MODULE = 0xffffffff9f000000, 0xffffffffc0123000  # where the two are taken to have run
NO_PID = 2**32 - 1
MAPPINGS = (
    f"PERF_RECORD_MMAP -1/0: [{KERNEL:#x}(0x8000) @ {KERNEL:#x}]: x [kernel.kallsyms]_text\n"
    f"PERF_RECORD_MMAP -1/0: [{MODULE:#x}(0x3000) @ 0]: x [spin_it]\n")
ENTRIES = {"vfs": 400, "pipe_write": 300, "pipe_read": 100, "often": 300, "seldom": 20,
           "exported": 320}


def labels(path):
    lines = (line.split() for line in run("llvm-nm-22", "--defined-only", path).lines)
    return {name: int(address, 16) for address, _, name in lines}


def branch(opcode, at, target):
    return bytes([opcode]) + struct.pack("<i", target - at - 5)


def patch(program, keeps_thunks):
    """Does to the program what the kernel does to itself."""
    names, image = labels(program), bytearray(program.read_bytes())
    shift = next(s.offset for s in sections(program) if s.name == ".text") - BOOTED

    def put(at, code):
        image[at + shift:at + shift + len(code)] = code

    listing = run("llvm-objdump-22", "-d", program).stdout
    branches = re.findall(r"(?m)^ *(\w+): ([\w ]+?) *\t(?:call|jmp).* <(\w+)>", listing)
    for address, code, name in branches:
        at, size = int(address, 16), len(code.split())
        if name == "__fentry__":
            put(at, b"\x0f\x1f\x44\0\0")
        elif name == "__SCT__tick":
            put(at, branch(0xe8, at, names["tick"]))
        elif name == "traced":  # as call depth tracking does
            put(at, branch(0xe8, at, names["traced"] - 10))
        elif name == "__x86_return_thunk" and not keeps_thunks:
            put(at, b"\xc3".ljust(size, b"\xcc"))
        elif name.startswith("__x86_indirect") and not keeps_thunks:
            assert size == 6
            # In the kernel, "call *%r11; nop", and in the module, "lfence; call *%r11".
            call = b"\x41\xff\xd3"
            put(at, call + b"\x0f\x1f\0" if at < BOOTED_MODULE else b"\x0f\xae\xe8" + call)
    for key in "trace", "module":
        put(names[f"site_{key}"], branch(0xe9, names[f"site_{key}"], names[f"target_{key}"]))
    at = names["site_clear"]
    put(at, branch(0xe8, at, names["clear_fast"]) + b"\xeb\x01\xcc")
    program.write_bytes(image)


def as_it_ran(address):
    return address + (KERNEL - BOOTED if address < BOOTED_MODULE else MODULE - BOOTED_MODULE)


@pytest.fixture
def trace(case, lbrtrace, tmp_path):
    def make(*options, keeps_thunks=False):
        booted = tmp_path / "booted"
        shutil.copy(case("kernel") / "booted", booted)
        patch(booted, keeps_thunks)
        run(lbrtrace, *options, "-o", tmp_path / "trace", booted)
        text = re.sub(r".*MMAP.*\n", "", (tmp_path / "trace").read_text())
        return re.sub(r"\b(0x)?(100[0-9a-f]{4})\b",
                      lambda found: f"{found[1] or ''}{as_it_ran(int(found[2], 16)):x}", text)
    return make


def entries(profile):
    return {name: int(count) for name, count in re.findall(r"(?m)^(\w+):\d+:(\d+)$", profile)}


def targets(profile, caller):
    body = re.search(rf"(?m)^{caller}:.*\n((?: .*\n)*)", profile)[1]
    return {name: int(count) for name, count in re.findall(r" ([a-zA-Z_]\w*):(\d+)", body)}


def profile_of(text, *arguments):
    result = probedump("--samples=-", *arguments, input=MAPPINGS + text)
    assert "warning" not in result.stderr and "left out" not in result.stderr
    return result.stdout


@pytest.mark.parametrize("keeps_thunks", [True, False])
def test_branches_count_where_they_went(case, trace, keeps_thunks):
    folder = case("kernel")
    profile = profile_of(trace("-d", "1000", keeps_thunks=keeps_thunks), "--profile",
                         folder / "vmlinux", folder / "spin.ko")
    expected = ENTRIES | {"tick": 400, "traced": 400, "clear_fast": 400, "keyed": 320}
    # Where one sample ends and the next begins, a branch may be counted twice or a run be lost.
    assert {name: entries(profile)[name] for name in expected} == pytest.approx(expected, abs=4)
    assert targets(profile, "vfs") == pytest.approx(
        {"pipe_write": 300, "pipe_read": 100, "tick": 400, "traced": 400}, abs=4)
    assert targets(profile, "spin") == pytest.approx(
        {"often": 300, "seldom": 20, "exported": 320, "keyed": 320}, abs=4)


def test_contexts_survive_patched_calls_and_returns(case, trace):
    profile = profile_of(trace("-g"), "--profile=context", case("kernel") / "vmlinux")
    found = re.findall(r"(?m)^\[(.*)\bpipe_write\]:\d+:(\d+)$", profile)
    assert [re.sub(r":\d+", "", callers) for callers, _ in found] == ["start_kernel @ vfs @ "]
    # Samples that were taken in a prologue or an epilogue are dropped.
    assert 150 < int(found[0][1]) <= 300


def timer_recording(folder, stacks, path):
    recording = Recording(["cpu-clock:k"], stacks=True)
    recording.mmap("[kernel.kallsyms]_text", KERNEL, 0x8000, KERNEL, pid=NO_PID)
    recording.mmap("[spin_it]", MODULE, 0x3000, pid=NO_PID)
    recording.build_ids = {"[kernel.kallsyms]": build_id(folder / "vmlinux"),
                           "[spin_it]": build_id(folder / "spin.ko")}
    for frames in stacks:
        recording.sample(frames[0], frames[1:])
    return recording.write(path)


def test_timer_samples_in_patched_code(case, trace, tmp_path):
    folder = case("kernel")
    stacks = re.findall(r"(?m)((?:^\s+[0-9a-f]{16}\n)+)", trace("-g", "-d", "2", "-p", "7"))
    data = timer_recording(folder, ([int(word, 16) for word in stack.split()] for stack in stacks),
                           tmp_path / "perf.data")
    result = probedump(f"--samples={data}", "--profile", folder / "vmlinux", folder / "spin.ko")
    assert ", 0 dropped" in result.stderr
    in_kernel, in_module = targets(result.stdout, "vfs"), targets(result.stdout, "spin")
    assert {"traced"} <= set(in_kernel) <= {"pipe_write", "pipe_read", "tick", "traced"}
    assert {"often", "keyed"} <= set(in_module) <= {"often", "seldom", "exported", "keyed"}
    assert entries(result.stdout)["often"] > 3 * entries(result.stdout).get("seldom", 0)


def test_stack_that_returns_into_a_patched_call(case):
    """The call of 6 bytes became one of 3 and a no-op, and only the stack names its callee."""
    kernel = case("kernel") / "vmlinux"
    listing = run("llvm-objdump-22", "-d", case("kernel") / "booted").stdout
    call, callee = (as_it_ran(int(re.search(pattern, listing)[1], 16)) for pattern in (
        r"<vfs>:[^<]*<__fentry__>[^<]*\n *(\w+):.*<__x86_indirect",
        r"<pipe_write>:[^%]*%rbp[^%]*%rsp, %rbp\n *(\w+):"))
    samples = 1000 * f"\t{callee:x}\n\t{call + 3:x}\n\n" + 1000 * f"\t{call + 3:x}\n\n"
    assert targets(profile_of(samples, "--profile", kernel), "vfs").get("pipe_write")


def test_mappings_without_permissions(case):
    """As perf script prints them after perf record --buildid-mmap."""
    folder, linked = case("kernel"), labels(case("kernel") / "booted")
    text = "".join(
        f"PERF_RECORD_MMAP2 -1/0: [{start:#x}(0x8000) @ {offset:#x} <{build_id(folder / file)}>]: "
        f"---p {name}\n" + f" {as_it_ran(linked[function]):x}\n" * 10
        for start, offset, file, name, function in (
            (KERNEL, KERNEL, "vmlinux", "[kernel.kallsyms]_text", "tick"),
            (MODULE, 0, "spin.ko", "[spin_it]", "often")))
    result = probedump("--samples=-", "--profile", folder / "vmlinux", folder / "spin.ko",
                       input=text)
    assert set(entries(result.stdout)) == {"tick", "often"}


@pytest.mark.parametrize("suffix, compressor", [("gz", "gzip"), ("zst", "zstd"), ("xz", "xz")])
def test_compressed_module(case, tmp_path, suffix, compressor):
    need(compressor)
    plain, packed = case("kernel") / "spin.ko", tmp_path / f"spin-it.ko.{suffix}"
    packed.write_bytes(run(compressor, "-c", plain).raw)
    address = as_it_ran(labels(case("kernel") / "booted")["often"])
    samples = (MAPPINGS.replace("[spin_it]", f"/lib/modules/6.12/spin-it.ko.{suffix}")
               + f" {address:x}\n" * 10)
    for given in packed, tmp_path:
        result = probedump("--samples=-", "--profile", given, input=samples)
        assert list(entries(result.stdout)) == ["often"]
    assert "decompress it first" in probedump("--pin", "--in-place", packed, status=2).stderr
    packed.write_bytes(packed.read_bytes()[:-40])
    assert "damaged or cut short" in probedump("--probes", packed, status=2).stderr


def test_module_of_another_build_is_refused(case, tmp_path):
    folder = case("kernel")
    data = timer_recording(folder, [[KERNEL], [MODULE]], tmp_path / "perf.data")
    run("ld.lld-22", "--build-id=0x12345678", "-r", folder / "spin.o", "-o", tmp_path / "spin.ko")
    result = probedump(f"--samples={data}", "--profile", folder / "vmlinux", tmp_path / "spin.ko",
                       status=2)
    assert "another build" in result.stderr


def test_module_is_found_by_its_name_in_a_debug_directory(case, tmp_path):
    shutil.copy(case("kernel") / "spin.ko", tmp_path / "spin_it.ko")
    data = timer_recording(case("kernel"), [[MODULE]], tmp_path / "perf.data")
    result = probedump(f"--samples={data}", "--profile", f"--debug-file-directory={tmp_path}")
    assert "spin" in entries(result.stdout)


def functions_at(query, *arguments):
    result = probedump(f"--probes-for-address={query}", "--nearest", "--format=tsv", *arguments)
    return {row.function for row in result.rows()}


def cause_of_miss(query, *arguments):
    result = probedump(f"--probes-for-address={query}", "--format=json", "--echo", *arguments,
                       status=1)
    return re.search(r'"(?:cause|reason|miss)": ?"([\w-]+)"', result.stdout)[1]


def test_addresses_of_a_loaded_module(case):
    module, linked = case("kernel") / "spin.ko", labels(case("kernel") / "booted")
    load = f"--load-address={MODULE:#x}"
    for name in "seldom", "often":
        address = as_it_ran(linked[name]) + 12
        assert functions_at(hex(address), load, module) == {name}
    assert functions_at(f"{MODULE:#x}-{MODULE + 0x3000:#x}", load, module) == {
        "spin", "seldom", "keyed", "often"}
    assert cause_of_miss(hex(MODULE + 0x2000), load, module) == "other-mapping"
    assert "/proc/modules" in probedump(f"--probes-for-address={MODULE:#x}", module,
                                        status=2).stderr


def test_addresses_as_an_oops_prints_them(case):
    module, kernel = case("kernel") / "spin.ko", case("kernel") / "vmlinux"
    for line in ("often+0xc/0x40 [spin_it]", "often+0xc/0x40", "RIP: 0010:often+0xc/0x40 [spin_it]",
                 f"[   12.345678]  ? often+0xc/0x40 [spin_it {build_id(module)}]"):
        assert functions_at(line, module) == {"often"}
    assert functions_at("pc : pipe_read+0xc/0x40", kernel) == {"pipe_read"}
    assert cause_of_miss("often+0xc/0x40 [ext4]", module) == "other-module"
    assert cause_of_miss("pipe_read+0xc/0x40 [spin_it]", kernel) == "other-module"
    assert cause_of_miss("often+0xc/0x10 [spin_it]", module) == "other-build"
    assert cause_of_miss(f"often+0xc/0x40 [spin_it {build_id(kernel)}]", module) == "other-build"


def test_oops_lines_that_would_give_another_place(case):
    module = case("kernel") / "spin.ko"
    distance = functions(module)["keyed"].address - functions(module)["seldom"].address
    for size in distance + 4, distance + 0x1000:
        assert cause_of_miss(f"seldom+{distance + 1:#x}/{size:#x}", module) == "other-build"
    assert cause_of_miss("[ 1.0]  often+0xc/0x40", module) == "other-module"
    for line in "call_site=often+0xc/0x40 [spin_it] ptr=0", "entered: (often+0xc/0x40 [spin_it])":
        assert functions_at(line, module) == {"often"}
    options = "--nearest", "--format=tsv", module
    assert probedump("--probes-for-address=RIP: 0010:often+0x0/0x40 [spin_it]",
                     "--return-addresses", *options).stdout == probedump(
        "--probes-for-address=often+0", *options).stdout != ""


def test_size_in_an_oops_tells_namesakes_apart(tmp_path):
    for name, body in ("short", "sum++;"), ("long", "sum++;" * 20):
        (tmp_path / f"{name}.c").write_text(
            f"extern volatile int sum; static void show(void) {{ {body} }}"
            f"void *{name}_show = show;")
    (tmp_path / "main.c").write_text("volatile int sum; int main(void) {}")
    run("clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", "short.c", "long.c", "main.c",
        "-fno-unique-internal-linkage-names", "-o", "app", cwd=tmp_path)
    program = tmp_path / "app"
    starts = [int(line.split()[0], 16) for line in run("llvm-nm-22", "-n", program).lines
              if line.endswith((" show", " main"))]
    for start, end in zip(starts, starts[1:]):
        rows = probedump(f"--probes-for-address=show+0x0/{end - start:#x}", "--format=tsv",
                         program).rows()
        assert {int(row.address, 16) for row in rows} == {start}
    assert len(starts) == 3


def test_samples_beside_code_without_probes(case, lbrtrace, tmp_path):
    program = case("kernel") / "lines"
    run(lbrtrace, "-o", tmp_path / "trace", program)
    options = f"--samples={tmp_path / 'trace'}", "--disassemble", "--function=main", program
    counts = {}
    for row in probedump(*options, "--format=json").json("instruction"):
        counts.setdefault(row["line"], set()).add(row["count"])
    assert max(counts[5]) == pytest.approx(1000, abs=16)
    assert max(counts[6]) == pytest.approx(100, abs=2)
    text = probedump(*options).stdout
    assert re.search(rf"; +{max(counts[6])}  \(.*lines\.c:6:\d+\)\n +\w+:\t", text)
