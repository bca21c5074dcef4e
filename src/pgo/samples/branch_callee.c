#include "pgo/samples/branch_callee.h"

#include "object/names/suffixes.h"

bool pd_can_be_callee(const struct pd_symbol *symbol)
{
	const struct pd_bytes name = symbol->name;
	return symbol->size && !pd_fragment_parent(name).size && !pd_is_coroutine_part(name) &&
	       !pd_is_stub_name(name) && !pd_is_return_thunk(name);
}

static struct pd_branch_callee own_callee(const struct pd_instructions *code, uint64_t address,
					  bool is_entered)
{
	const struct pd_code_region *region = pd_region_at(&code->map, address);
	const struct pd_symbol *symbol = region && region->start == address ? region->symbol : NULL;
	return symbol && pd_can_be_callee(symbol) && !pd_is_plt(region)
		       ? (struct pd_branch_callee){ symbol, symbol->name, is_entered }
		       : (struct pd_branch_callee){ 0 };
}

struct pd_branch_callee pd_callee_of_branch(const struct pd_samples *samples,
					    const struct pd_count *branch)
{
	const struct pd_instructions *code = &samples->code;
	if (branch->callee)
		return (struct pd_branch_callee){
			.name = samples->outside_callees.items[branch->callee - 1]
		};
	const struct pd_code_region *region =
		branch->to == PD_EXTERNAL ? NULL : pd_region_at(&code->map, branch->to);
	if (region && (branch->from == PD_EXTERNAL || !pd_is_stub(region)))
		return own_callee(code, branch->to, true);
	struct pd_callee callee = pd_callee_at(code, branch->from);
	if (pd_is_open(callee) && region && pd_is_plt(region))
		callee = pd_callee_of_plt_stub(&code->linkage, branch->to);
	if (callee.symbol)
		return own_callee(code, callee.symbol->address, false);
	return (struct pd_branch_callee){ .name = callee.is_in_runtime ? (struct pd_bytes){ 0 }
								       : callee.name };
}
