/* Whether each probe is on an instruction, and each call probe on its call. */
#include <assert.h>

#include "binary/code_map.h"
#include "object/elf/producer.h"
#include "object/isa/x86.h"
#include "probes/format/discriminator.h"
#include "verify/verify.h"

/* X86AsmPrinter::LowerKCFI_CHECK: a load at most, a mov and an add, and then `je 1f; ud2; 1:`. */
#define KCFI_INSTRUCTIONS 3
#define KCFI_TRAP "\x74\x02\x0f\x0b"

enum boundary {
	ON_BOUNDARY,
	MID_INSTRUCTION,
	UNDECODABLE
};

struct sweep {
	struct pd_arch arch;
	struct pd_x86_syntax syntax;
	struct pd_code_map map;
	const struct pd_probes *probes;
	struct pd_probe_set set;
	struct pd_dwarf *dwarf;
	bool lines_may_be_stale; /* after BOLT, and then just as stale as the probes */
	struct pd_findings *findings;

	/* The region that is being checked. Offsets are from its start. */
	struct pd_bytes code;
	uint64_t start;
	bool passed_gap;	/* since the last probe, bytes that no known branch leads to */
	PD_VEC(bool) is_target; /* by offset: a branch that has been decoded leads here */
};

static void sweep_deinit(struct sweep *sweep)
{
	pd_code_map_deinit(&sweep->map);
	pd_probe_set_deinit(&sweep->set);
	pd_vec_free(&sweep->is_target);
}

static struct pd_instruction decode(const struct sweep *sweep, uint64_t offset)
{
	return pd_arch_decode(&sweep->arch, pd_bytes_skip(sweep->code, offset),
			      sweep->start + offset);
}

/* ud2, int3 and hlt, after which inline assembly often puts data for the handler. */
static bool is_trap(const uint8_t *code, uint32_t size)
{
	return size == 1 ? *code == 0xcc || *code == 0xf4
			 : size == 2 && code[0] == 0x0f && code[1] == 0x0b;
}

/* Where nothing falls through, data may follow: goes on at the next target before `wanted`. */
static bool skip_to_target(const struct sweep *sweep, uint64_t *offset, uint64_t wanted)
{
	const bool *target = *offset < wanted
				     ? memchr(sweep->is_target.items + *offset, true,
					      PD_MIN(wanted - *offset + 1, PD_MAX_SKIPPED_DATA))
				     : NULL;
	if (target)
		*offset = (uint64_t)(target - sweep->is_target.items);
	return target;
}

/* Decodes from *offset until it is at `wanted` or past it. */
static enum boundary decode_up_to(struct sweep *sweep, uint64_t *offset, uint64_t wanted)
{
	const bool is_x86 = pd_arch_is_x86(&sweep->arch);
	bool may_be_data = false;
	assert(wanted < sweep->code.size);
	while (*offset < wanted) {
		const struct pd_instruction instruction = decode(sweep, *offset);
		const enum pd_instruction_kind kind = instruction.kind;
		if (is_x86 && kind == PD_INSN_INVALID)
			return UNDECODABLE;
		const bool traps = is_x86 && is_trap(sweep->code.data + *offset, instruction.size);
		*offset += instruction.size;
		const uint64_t target = instruction.target - sweep->start;
		const bool goes_ahead =
			pd_has_target(kind) && target > *offset && target < sweep->code.size;
		if (goes_ahead)
			sweep->is_target.items[target] = true;
		may_be_data |= traps;
		if (!traps && kind != PD_INSN_JUMP && kind != PD_INSN_INDIRECT_JUMP &&
		    kind != PD_INSN_RETURN && !(kind == PD_INSN_CALL && goes_ahead))
			continue;
		if (skip_to_target(sweep, offset, wanted))
			may_be_data = false;
		else
			sweep->passed_gap = true;
	}
	return *offset == wanted ? ON_BOUNDARY : may_be_data ? UNDECODABLE : MID_INSTRUCTION;
}

/*
 * Data in a function, or an instruction that Zydis does not know, puts a linear sweep out of
 * step. A branch's target or a line row always starts an instruction, so it is tried from those.
 */
static enum boundary find_boundary(struct sweep *sweep, uint64_t *offset, uint64_t wanted)
{
	const uint64_t from = *offset;
	sweep->passed_gap = false;
	const enum boundary linear = decode_up_to(sweep, offset, wanted);
	if (linear == ON_BOUNDARY || from > wanted)
		return linear;
	const struct pd_line_row *row = pd_dwarf_row(sweep->dwarf, sweep->start + wanted);
	if (row && row->address >= sweep->start && !sweep->lines_may_be_stale &&
	    (sweep->passed_gap || linear == UNDECODABLE))
		sweep->is_target.items[row->address - sweep->start] = true;
	bool is_undecodable = linear == UNDECODABLE;
	for (int tries = 0; tries < PD_MAX_RESWEEPS; tries++) {
		bool *const targets = sweep->is_target.items;
		bool *target = memrchr(targets + from + 1, true, wanted - from);
		if (!target)
			break;
		*target = false;
		uint64_t again = (uint64_t)(target - targets);
		const enum boundary found = decode_up_to(sweep, &again, wanted);
		is_undecodable |= found == UNDECODABLE;
		if (found == ON_BOUNDARY) {
			*offset = wanted;
			return ON_BOUNDARY;
		}
	}
	if (!is_undecodable)
		return linear;
	*offset = wanted;
	return UNDECODABLE;
}

/* The assembler may align a branch by padding between it and its probe. */
static uint64_t skip_padding(const struct sweep *sweep, uint64_t offset)
{
	for (const uint64_t end = offset + PD_MAX_BRANCH_PADDING; offset < end;) {
		struct pd_x86_text text;
		pd_x86_format(&sweep->syntax, pd_bytes_skip(sweep->code, offset), 0, &text);
		if (text.instruction.kind != PD_INSN_OTHER || !strstr(text.text, "nop"))
			break;
		offset += text.instruction.size;
	}
	return offset;
}

/* -fsanitize=kcfi puts its check between an indirect call and the call's probe. */
static uint64_t skip_kcfi_check(const struct sweep *sweep, uint64_t offset)
{
	uint64_t at = offset;
	for (int i = 0; i < KCFI_INSTRUCTIONS && decode(sweep, at).kind == PD_INSN_OTHER; i++) {
		at = skip_padding(sweep, at + decode(sweep, at).size);
		if (pd_bytes_starts(pd_bytes_skip(sweep->code, at), KCFI_TRAP))
			return skip_padding(sweep, at + strlen(KCFI_TRAP));
	}
	return offset;
}

/* Folded functions share their calls and keep one line table, so one agreeing probe is enough. */
static bool dwarf_disagrees(const struct sweep *sweep, struct pd_slice here, uint64_t address)
{
	const struct pd_line_row *row = pd_dwarf_row(sweep->dwarf, address);
	struct pd_discriminator call;
	if (!row || pd_discriminator_decode(row->discriminator, &call))
		return false;
	for (size_t i = here.first; i < here.end; i++) {
		const struct pd_probe *probe = &sweep->set.probes.items[i];
		if (probe->type == call.type && probe->index == call.index)
			return false;
	}
	return true;
}

/* What is wrong with the call probes among `here`, which start an instruction. */
static enum pd_finding_kind check_call(const struct sweep *sweep, struct pd_slice here,
				       uint64_t offset)
{
	enum pd_instruction_kind kind = decode(sweep, offset).kind;
	if (kind == PD_INSN_OTHER && pd_arch_is_x86(&sweep->arch))
		kind = decode(sweep, skip_kcfi_check(sweep, skip_padding(sweep, offset))).kind;
	if (kind == PD_INSN_INVALID)
		return PD_FOUND_UNDECODABLE;
	if (!pd_is_call(kind) && !pd_is_jump(kind))
		return PD_FOUND_NOT_A_CALL;
	return dwarf_disagrees(sweep, here, sweep->start + offset) ? PD_FOUND_WRONG_DISCRIMINATOR
								   : PD_FOUND_NOTHING;
}

/* `here` is the probes of one address. */
static void check_address(struct sweep *sweep, struct pd_slice here, enum boundary boundary)
{
	enum pd_finding_kind kind =
		boundary == UNDECODABLE ? PD_FOUND_UNDECODABLE : PD_FOUND_MID_INSTRUCTION;
	bool is_known = boundary != ON_BOUNDARY;
	for (size_t i = here.first; i < here.end; i++) {
		const struct pd_probe *probe = &sweep->set.probes.items[i];
		if (probe->placement != PD_EXACT ||
		    (probe->type == PD_BLOCK &&
		     (boundary == ON_BOUNDARY ||
		      pd_is_past_end(sweep->probes, sweep->set.nodes.items[probe->node].record,
				     probe->address))))
			continue;
		if (!is_known)
			kind = check_call(sweep, here, probe->address - sweep->start);
		is_known = true;
		pd_findings_add(sweep->findings, kind, pd_probe_example(&sweep->set, probe));
	}
}

static struct pd_error *check_region(struct sweep *sweep, const struct pd_code_region *region)
{
	const struct pd_probe *probes = sweep->set.probes.items;
	const size_t end = pd_vec_count_below(&sweep->set.probes, region->end);
	struct pd_slice here = { .end = pd_vec_count_below(&sweep->set.probes, region->start) };
	if (here.end == end)
		return NULL;
	sweep->code = pd_region_code(&sweep->map, region);
	sweep->start = region->start;
	if (!pd_vec_reserve(&sweep->is_target, sweep->code.size))
		return pd_no_memory();
	memset(sweep->is_target.items, 0, sweep->code.size);
	for (uint64_t offset = 0; here.end < end;) {
		here.first = here.end;
		const uint64_t address = probes[here.first].address;
		bool is_exact = false;
		for (; here.end < end && probes[here.end].address == address; here.end++)
			is_exact |= probes[here.end].placement == PD_EXACT;
		/* A wrong guess must not put the sweep out of step for the others. */
		if (is_exact)
			check_address(sweep, here,
				      find_boundary(sweep, &offset, address - region->start));
	}
	return NULL;
}

struct pd_error *pd_verify_code(struct pd_binary *binary, const struct pd_probes *probes,
				struct pd_findings *findings)
{
	PD_SCOPED(sweep) sweep = { .probes = probes,
				   .lines_may_be_stale =
					   pd_producer_of(pd_binary_elf(binary)).is_bolt,
				   .findings = findings };
	const uint16_t machine = pd_binary_elf(binary)->header.e_machine;
	if (pd_arch_init(&sweep.arch, machine))
		PD_TRY(pd_code_map_build(pd_binary_elf(binary), probes->symbols, probes,
					 &sweep.map));
	if (!sweep.map.regions.count) {
		pd_findings_add(
			findings, PD_FOUND_UNCHECKED,
			(struct pd_example){ .text = pd_bytes_of(pd_binary_elf(binary)->path) });
		return NULL;
	}
	if (pd_arch_is_x86(&sweep.arch))
		pd_x86_syntax_init(&sweep.syntax, machine);
	PD_TRY(pd_binary_dwarf(binary, &sweep.dwarf));
	for (size_t task = 0; task < pd_code_map_tasks(&sweep.map); task++) {
		const struct pd_code_region *first =
			&sweep.map.regions.items[sweep.map.batches.items[task]];
		const struct pd_code_region *end =
			&sweep.map.regions.items[sweep.map.batches.items[task + 1]];
		const struct pd_range range = { first->start, end[-1].end - 1 };
		PD_TRY(pd_probe_set_select(&sweep.set, probes,
					   (struct pd_selection){ &range, 1, NULL, 1 }));
		for (const struct pd_code_region *region = first; region < end; region++)
			PD_TRY(check_region(&sweep, region));
	}
	return pd_dwarf_failure(sweep.dwarf);
}
