#include "arch/x86.h"
#include "code/code_map.h"
#include "codec/discriminator.h"
#include "verify/verify.h"

#define MOST_PADDING 64

struct sweep {
	struct pd_arch arch;
	struct pd_x86_syntax syntax;
	struct pd_code_map map;
	struct pd_probe_set set;
	struct pd_dwarf *dwarf;
	struct pd_findings *findings;
};

static void sweep_deinit(struct sweep *sweep)
{
	pd_code_map_deinit(&sweep->map);
	pd_probe_set_deinit(&sweep->set);
}

/* The assembler may align a branch by padding between it and its probe. */
static bool is_call_or_jump(const struct sweep *sweep, struct pd_bytes code, uint64_t address)
{
	struct pd_x86_text text = { .instruction = pd_arch_decode(&sweep->arch, code, address) };
	for (size_t skipped = 0; text.instruction.kind == PD_INSN_OTHER && skipped < MOST_PADDING &&
				 pd_arch_is_x86(&sweep->arch);
	     skipped += text.instruction.size) {
		pd_x86_format(&sweep->syntax, pd_bytes_skip(code, skipped), address, &text);
		if (!strstr(text.text, "nop"))
			break;
	}
	return pd_is_call(text.instruction.kind) || pd_is_jump(text.instruction.kind);
}

/* Folded functions share their calls and keep one line table, so one agreeing probe is enough. */
static bool dwarf_objects(const struct sweep *sweep, struct pd_slice here, uint64_t address)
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

/* `here` is the probes of one address, and `code` starts there. */
static void check_address(struct sweep *sweep, struct pd_slice here, struct pd_bytes code,
			  bool is_boundary)
{
	enum pd_finding_kind of_calls = PD_FINDING_KINDS;
	bool is_judged = false;
	for (size_t i = here.first; i < here.end; i++) {
		const struct pd_probe *probe = &sweep->set.probes.items[i];
		if (probe->placement != PD_EXACT || (is_boundary && probe->type == PD_BLOCK))
			continue;
		if (!is_judged)
			of_calls = !is_boundary ? PD_FOUND_MID_INSTRUCTION
				   : !is_call_or_jump(sweep, code, probe->address)
					   ? PD_FOUND_NOT_A_CALL
				   : dwarf_objects(sweep, here, probe->address)
					   ? PD_FOUND_WRONG_DISCRIMINATOR
					   : PD_FINDING_KINDS;
		is_judged = true;
		if (of_calls != PD_FINDING_KINDS)
			pd_findings_add(sweep->findings, of_calls,
					pd_probe_example(&sweep->set, probe));
	}
}

static void check_piece(struct sweep *sweep, const struct pd_piece *piece)
{
	const struct pd_probe *probes = sweep->set.probes.items;
	const struct pd_bytes code = pd_piece_code(&sweep->map, piece);
	const size_t end = pd_vec_count_below(&sweep->set.probes, piece->end);
	struct pd_slice here = { .end = pd_vec_count_below(&sweep->set.probes, piece->start) };
	for (uint64_t offset = 0; here.end < end;) {
		here.first = here.end;
		const uint64_t wanted = probes[here.first].address - piece->start;
		while (here.end < end && probes[here.end].address == probes[here.first].address)
			here.end++;
		while (offset < wanted) {
			const struct pd_instruction instruction = pd_arch_decode(
				&sweep->arch, pd_bytes_skip(code, offset), piece->start + offset);
			/* After data, or an instruction that is too new, boundaries are unknown. */
			const bool is_lost =
				instruction.kind == PD_INSN_INVALID && pd_arch_is_x86(&sweep->arch);
			offset = is_lost ? wanted : offset + instruction.size;
		}
		check_address(sweep, here, pd_bytes_skip(code, wanted), offset == wanted);
	}
}

struct pd_error *pd_verify_code(struct pd_binary *binary, const struct pd_probes *probes,
				struct pd_findings *findings)
{
	PD_SCOPED(sweep) sweep = { .findings = findings };
	const uint16_t machine = pd_binary_elf(binary)->header.e_machine;
	if (pd_arch_init(&sweep.arch, machine))
		PD_TRY(pd_code_map_build(pd_binary_elf(binary), probes->symbols, probes,
					 &sweep.map));
	if (!sweep.map.pieces.count) {
		pd_findings_add(
			findings, PD_FOUND_UNCHECKED,
			(struct pd_example){ .text = pd_bytes_of(pd_binary_elf(binary)->path) });
		return NULL;
	}
	if (pd_arch_is_x86(&sweep.arch))
		pd_x86_syntax_init(&sweep.syntax, machine);
	PD_TRY(pd_binary_dwarf(binary, &sweep.dwarf));
	for (size_t task = 0; task < pd_code_map_tasks(&sweep.map); task++) {
		const struct pd_piece *first =
			&sweep.map.pieces.items[sweep.map.batches.items[task]];
		const struct pd_piece *end =
			&sweep.map.pieces.items[sweep.map.batches.items[task + 1]];
		const struct pd_range range = { first->start, end[-1].end - 1 };
		PD_TRY(pd_probe_set_select(&sweep.set, probes,
					   (struct pd_selection){ &range, 1, NULL, 1 }));
		for (const struct pd_piece *piece = first; piece < end; piece++)
			check_piece(&sweep, piece);
	}
	return NULL;
}
