"""Random links with colliding names. PROBEDUMP_LINK_SEEDS=N and pytest -s run more, with totals."""
import os
from collections import Counter

from support import need, probedump
from support.oracle import Placement, records
from support.random_links import LINKERS, VERSIONS, Pool, link

SEEDS = int(os.environ.get("PROBEDUMP_LINK_SEEDS", 16))


def identities(probes):
    return Counter((probe.guid, probe.index) for probe in probes)


def faults_of(program, truth, commands, totals):
    stored = identities(probe for record in records(program) for probe in record.probes)
    if not stored:
        return
    placement = Placement(program)
    wrong = placement.placed() - truth
    if wrong:
        yield f"wrong and marked exact: {list(wrong)}"
    totals.update({"links": 1, "wrong guesses": (placement.placed("guess") - truth).total()})
    summary = probedump("--summary", "--format=tsv", program).values()
    totals.update({name: count for name, count in summary.items()
                   if name.startswith(("top_level_records", "guessed", "unresolved"))})
    # Linkers drop the records of live code with a merged section whose own code is collected.
    if identities(truth.elements()) - stored:
        totals["links that lost records"] += 1
        return
    verdict = probedump("--verify", "--format=json", program, status=(0, 1))
    errors = {item["name"] for item in verdict.json("finding") if item["severity"] == "error"}
    totals.update(f"links that fail for {name}" for name in errors)
    # Without DWARF, a function that was collected may be one of the unprobed ones, renamed.
    if errors - {"ambiguous", *["lost-symbol"] * ("--gc-sections" in commands)}:
        yield f"a healthy link fails --verify:\n{verdict.stdout}"


def test_no_probe_is_wrong_and_unflagged(tmp_path):
    need(*LINKERS.values(), *(f"clang-{version}" for version in VERSIONS))
    pool = Pool(tmp_path, variants=1 + SEEDS // 128)
    totals, faults = Counter(), []
    for seed in range(SEEDS):
        made = link(pool, seed)
        if made:
            program, truth, commands = made
            faults += [f"seed {seed}:\n{commands}\n{fault}"
                       for fault in faults_of(program, truth, commands, totals)]
    print(f"\n{dict(totals)}")
    assert not faults, "\n\n".join(faults)
    assert totals["links"] >= SEEDS * 0.7 and totals["guessed"] < totals["top_level_records"] * 0.1
