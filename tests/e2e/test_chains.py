"""Random chains of post-link tools. PROBEDUMP_CHAINS=N and pytest -s run more, with totals."""
import os
import shutil
from collections import Counter

from support import PROBEDUMP, need, probedump
from support.chains import Chain, Link, has_section
from support.random_links import LINKERS

CHAINS = int(os.environ.get("PROBEDUMP_CHAINS", 16))
CHAINS_PER_LINK = 8


def run_tools(chain):
    def pin():
        chain.apply(PROBEDUMP, "--pin file -o next")
    tools = [chain.strip] * 3 + [chain.objcopy] * 2 + [chain.patchelf, chain.bolt, pin]
    if chain.rng.random() < 0.45:
        chain.bolt()
    for tool in chain.rng.choices(tools, k=chain.rng.randint(1, 3)):
        tool()


def errors_of(path, *options):
    result = probedump("--verify", "--format=json", *options, path, status=(0, 1))
    found = {item["name"] for item in result.json("finding") if item["severity"] == "error"}
    assert bool(found) == bool(result.status)
    return found


def check_verify(chain, totals):
    debug_file = chain.debug_file if chain.rng.random() < 0.5 else None
    options = [f"--debug-file={debug_file}"] * bool(debug_file)
    lost, strays = chain.faults(chain.stored_probes(chain.path, debug_file))
    errors = errors_of(chain.path, *options)
    totals["lost probes" if lost else "intact, with strays" if strays else "intact"] += 1
    if lost and not errors:
        yield f"--verify {options} passes despite {lost}"
    elif errors == {"unchecked-after-bolt"} and not lost:
        totals["intact, but the file cannot tell"] += 1
    elif errors and not lost and not strays:
        yield f"--verify {options} finds {errors} in an intact file"


def check_pin(chain, totals):
    output = chain.path.with_name("pinned")
    if probedump("--pin", chain.path, "-o", output, status=(0, 1, 2)).status:
        totals["pins refused"] += 1
        if "passed: 0 errors, 0 warnings" in probedump("--verify", chain.path, status=None).stdout:
            yield "--pin refuses a file that --verify passes"
        return
    totals["pins made"] += 1
    pinned = chain.stored_probes(output)
    if chain.stored_probes(chain.path) - pinned if chain.layout else any(chain.faults(pinned)):
        yield f"--pin loses or misplaces {chain.faults(pinned)}"


def check_transfer(chain, totals):
    output = chain.path.with_name("mended")
    # eu-strip removes the link, so that the debug file has to be named.
    is_unlinked = chain.debug_file and not has_section(chain.path, ".gnu_debuglink")
    result = probedump(f"--probes-from={chain.link.path}", chain.path, "-o", output,
                       *[f"--debug-file={chain.debug_file}"] * bool(is_unlinked), status=(0, 2))
    kind = "transfers through BOLT" if chain.layout else "transfers"
    totals[f"{kind} {'refused' if result.status else 'made'}"] += 1
    if result.status:
        if chain.can_be_traced():
            yield f"--probes-from refuses: {result.stderr}"
    elif any(faults := chain.faults(chain.stored_probes(output))):
        yield f"--probes-from loses or misplaces {faults}"
    elif errors := errors_of(output):
        yield f"--verify finds {errors} after --probes-from"


def test_verify_fails_exactly_when_probes_are_lost_and_no_edit_loses_one(tmp_path):
    need(*LINKERS.values(), "eu-strip", "patchelf", *(f"llvm-bolt-{v}" for v in (16, 19, 22)))
    totals, faults, seed = Counter(), [], 0
    while totals["chains"] < CHAINS:
        seed += 1
        link = Link(tmp_path / f"link{seed}", seed)
        if not link.path:
            continue
        totals["links"] += 1
        if errors := errors_of(link.path):
            faults.append(f"link{seed}: {' '.join(link.command)}\nfails --verify: {errors}")
            continue
        for number in range(CHAINS_PER_LINK):
            chain = Chain(link, tmp_path / f"chain{seed}-{number}", f"{seed} {number}")
            run_tools(chain)
            if not chain.runs():
                totals["broken by the tools"] += 1
                shutil.rmtree(chain.path.parent)
                continue
            totals["chains"] += 1
            found = [fault for check in (check_verify, check_pin, check_transfer)
                     for fault in check(chain, totals)]
            if found:
                faults.append("\n".join([f"{chain.path.parent.name}: {' '.join(link.command)}",
                                         *chain.steps, *found]))
            else:
                shutil.rmtree(chain.path.parent)
    print(f"\n{dict(sorted(totals.items()))}")
    assert not faults, "\n\n".join(faults)
    assert totals["lost probes"] and totals["intact"] and totals["transfers through BOLT made"]
