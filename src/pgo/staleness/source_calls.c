#include "pgo/staleness/source_calls.h"

#include "object/code/calls.h"
#include "object/names/suffixes.h"

struct walk {
	pd_source_call_visitor *visit;
	void *context;
	struct pd_dwarf *dwarf;
	const struct pd_linkage *linkage;
};

static struct pd_error *visit_inlined(void *context, const struct pd_inlined_call *inlined)
{
	const struct walk *walk = context;
	return walk->visit(walk->context, &inlined->call, pd_profiled_name(inlined->callee->name));
}

static struct pd_error *visit_code(const struct walk *walk, struct pd_code code)
{
	pd_code_each(branch, code) {
		if (!pd_is_call(branch.kind) && !pd_is_jump(branch.kind))
			continue;
		const struct pd_bytes callee = pd_callee_of(walk->linkage, branch).name;
		if (!callee.size)
			continue;
		const struct pd_frames frames = pd_dwarf_frames(walk->dwarf, branch.address);
		if (frames.count)
			PD_TRY(walk->visit(walk->context, &frames.items[frames.count - 1],
					   pd_profiled_name(callee)));
	}
	return NULL;
}

static struct pd_error *visit_definition(void *context, const struct pd_definition *definition)
{
	const struct walk *walk = context;
	for (size_t i = 0; i < definition->range_count; i++) {
		const struct pd_interval *range = &definition->ranges[i];
		PD_TRY(visit_code(walk, pd_code_in(&walk->linkage->arch, walk->linkage->elf,
						   range->start, range->end - range->start)));
	}
	return NULL;
}

struct pd_error *pd_each_source_call(struct pd_binary *binary, pd_source_call_visitor *visit,
				     void *context)
{
	PD_SCOPED(pd_linkage) linkage = { 0 };
	struct walk walk = { .visit = visit, .context = context, .linkage = &linkage };
	PD_TRY(pd_binary_dwarf(binary, &walk.dwarf));
	struct pd_elf *elf = pd_binary_elf(binary);
	struct pd_arch arch;
	const bool reads_code = !elf->is_object && pd_arch_init(&arch, elf->header.e_machine);
	if (reads_code) {
		const struct pd_symbols *symbols;
		PD_TRY(pd_binary_symbols(binary, &symbols));
		PD_TRY(pd_linkage_load(elf, symbols, &linkage));
	}
	for (uint32_t unit = 0; unit < pd_dwarf_unit_count(walk.dwarf); unit++) {
		PD_TRY(pd_dwarf_each_inlined(walk.dwarf, unit, visit_inlined, &walk));
		if (reads_code)
			PD_TRY(pd_dwarf_each_definition(walk.dwarf, unit, visit_definition, &walk));
	}
	return pd_dwarf_failure(walk.dwarf);
}
