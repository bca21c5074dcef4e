/* Checks that each probe is at the start of an instruction, and each call probe on its call. */
#include "binary/code_map.h"
#include "object/code/boundaries.h"
#include "object/elf/producer.h"
#include "probes/format/discriminator.h"
#include "probes/place/code_fit.h"
#include "verify/verify.h"

struct code_check {
	struct pd_arch arch;
	struct pd_code_map map;
	const struct pd_probes *probes;
	struct pd_dwarf *dwarf;
	struct pd_findings *findings;
	struct pd_probe_set set;    /* the probes of the current batch of regions */
	struct pd_boundaries sweep; /* over the current region */
};

static void code_check_deinit(struct code_check *check)
{
	pd_code_map_deinit(&check->map);
	pd_probe_set_deinit(&check->set);
	pd_boundaries_deinit(&check->sweep);
}

/*
 * Whether the line table names a call probe at the address that is none of the probes `here`.
 * Folded functions share their code and keep one line table, so one agreeing probe is enough.
 */
static bool dwarf_disagrees(const struct code_check *check, struct pd_slice here, uint64_t address)
{
	const struct pd_line_row *row = pd_dwarf_row(check->dwarf, address);
	struct pd_discriminator call;
	if (!row || pd_discriminator_decode(row->discriminator, &call))
		return false;
	for (size_t i = here.first; i < here.end; i++) {
		const struct pd_probe *probe = &check->set.probes.items[i];
		if (probe->type == call.type && probe->index == call.index)
			return false;
	}
	return true;
}

/* What is wrong with the call probes among `here`, given that an instruction starts there. */
static enum pd_finding_kind check_call(const struct code_check *check, struct pd_slice here,
				       uint64_t address)
{
	const enum pd_instruction_kind kind = pd_probed_call(check->sweep.code, address).kind;
	if (kind == PD_INSN_INVALID)
		return PD_FOUND_UNDECODABLE;
	if (!pd_is_call(kind) && !pd_is_jump(kind))
		return PD_FOUND_NOT_A_CALL;
	return dwarf_disagrees(check, here, address) ? PD_FOUND_WRONG_DISCRIMINATOR
						     : PD_FOUND_NOTHING;
}

/* `here` is the probes of one address. */
static void check_address(struct code_check *check, struct pd_slice here, enum pd_boundary boundary)
{
	enum pd_finding_kind kind =
		boundary == PD_UNDECODABLE ? PD_FOUND_UNDECODABLE : PD_FOUND_MID_INSTRUCTION;
	bool must_check_call = boundary == PD_ON_BOUNDARY;
	for (size_t i = here.first; i < here.end; i++) {
		const struct pd_probe *probe = &check->set.probes.items[i];
		/*
		 * A block probe needs only an instruction to start there, or its function to end.
		 */
		if (probe->placement != PD_EXACT ||
		    (probe->type == PD_BLOCK &&
		     (boundary == PD_ON_BOUNDARY ||
		      pd_is_past_end(check->probes, check->set.nodes.items[probe->node].record,
				     probe->address))))
			continue;
		if (must_check_call)
			kind = check_call(check, here, probe->address);
		must_check_call = false;
		pd_findings_add(check->findings, kind, pd_probe_example(&check->set, probe));
	}
}

static struct pd_error *check_region(struct code_check *check, const struct pd_code_region *region)
{
	const struct pd_probe *probes = check->set.probes.items;
	const size_t end = pd_vec_count_below(&check->set.probes, region->end);
	struct pd_slice here = { .end = pd_vec_count_below(&check->set.probes, region->start) };
	const struct pd_code code = { &check->arch, pd_region_code(&check->map, region),
				      region->start };
	if (here.end < end && !pd_boundaries_start(&check->sweep, code))
		return pd_no_memory();
	while (here.end < end) {
		here.first = here.end;
		const uint64_t address = probes[here.first].address;
		bool is_exact = false;
		for (; here.end < end && probes[here.end].address == address; here.end++)
			is_exact |= probes[here.end].placement == PD_EXACT;
		/* A guessed address may be wrong, and must not put the sweep out of step. */
		if (is_exact)
			check_address(check, here, pd_boundary_at(&check->sweep, address));
	}
	return NULL;
}

struct pd_error *pd_verify_code(struct pd_binary *binary, const struct pd_probes *probes,
				struct pd_findings *findings)
{
	struct pd_elf *elf = pd_binary_elf(binary);
	PD_SCOPED(code_check) check = { .probes = probes, .findings = findings };
	if (pd_arch_init(&check.arch, elf->header.e_machine))
		PD_TRY(pd_code_map_build(elf, probes->symbols, probes, &check.map));
	if (!check.map.regions.count) {
		pd_findings_add(findings, PD_FOUND_UNCHECKED,
				(struct pd_example){ .text = pd_bytes_of(elf->path) });
		return NULL;
	}
	PD_TRY(pd_binary_dwarf(binary, &check.dwarf));
	/* After BOLT the line table may be just as stale as the probes. */
	check.sweep.dwarf = pd_producer_of(elf).is_bolt ? NULL : check.dwarf;
	pd_vec_each(batch, &check.map.batches) {
		PD_TRY(pd_probe_set_select(&check.set, probes,
					   (struct pd_selection){ &batch->addresses, 1, NULL, 1 }));
		for (const struct pd_code_region *region = batch->first; region < batch->end;
		     region++)
			PD_TRY(check_region(&check, region));
	}
	return pd_dwarf_failure(check.dwarf);
}
