/*
 * Inline stacks. The first query in a function reads the attributes of all its scopes and maps each
 * address to the innermost one. A stack is then the line table's row for the address, and the call
 * position of each scope from there up to the function.
 */
#include <assert.h>
#include <dwarf.h>
#include <errno.h>

#include "base/bounds.h"
#include "object/dwarf/internal.h"

/* dwarf.h lacks it in elfutils 0.188. */
#define AT_GNU_DISCRIMINATOR 0x2136

static const struct pd_dwarf_function unknown_function;

static uint32_t number_of(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;
	return dwarf_formudata(attribute, &value) ? 0 : (uint32_t)value;
}

static struct pd_bytes name_of(Dwarf_Die *die)
{
	static const unsigned int choices[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
						DW_AT_name };
	for (size_t i = 0; i < PD_COUNT(choices); i++) {
		Dwarf_Attribute attribute;
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, choices[i], &attribute));
		if (name)
			return (struct pd_bytes){ (const uint8_t *)name,
						  strnlen(name, PD_MAX_NAME_BYTES) };
	}
	return (struct pd_bytes){ 0 };
}

/* Gives the function that `die` declares, reading it only the first time. */
static struct pd_error *read_function(struct pd_dwarf *dwarf, Dwarf_Die *die,
				      const struct pd_dwarf_function **ret)
{
	uint32_t *known = pd_u64map_at(&dwarf->function_by_die, (uintptr_t)die->addr);
	if (!known)
		return pd_no_memory();
	if (*known == PD_NONE) {
		struct pd_dwarf_function *function =
			pd_arena_alloc(&dwarf->arena, sizeof(*function));
		if (!function || !pd_vec_push(&dwarf->functions, function))
			return pd_no_memory();
		Dwarf_Attribute attribute;
		errno = 0;
		*function = (struct pd_dwarf_function){
			.name = name_of(die),
			.first_line =
				number_of(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute)),
			.id = (uint32_t)dwarf->functions.count,
		};
		if (!function->name.data && errno == ENOMEM)
			return pd_no_memory();
		*known = function->id - 1;
	}
	*ret = dwarf->functions.items[*known];
	return NULL;
}

struct call {
	struct pd_scope *scope;
	Dwarf_Die origin;
	bool has_bad_origin;
};

static int read_call_attribute(Dwarf_Attribute *attribute, void *context)
{
	struct call *call = context;
	switch (dwarf_whatattr(attribute)) {
	case DW_AT_abstract_origin:
		call->has_bad_origin = !dwarf_formref_die(attribute, &call->origin);
		break;
	case DW_AT_call_file:
		call->scope->call_file = number_of(attribute);
		break;
	case DW_AT_call_line:
		call->scope->call_line = number_of(attribute);
		break;
	case DW_AT_call_column:
		call->scope->call_column = number_of(attribute);
		break;
	case AT_GNU_DISCRIMINATOR:
		call->scope->discriminator = number_of(attribute);
		break;
	default:
		break;
	}
	return DWARF_CB_OK;
}

static Dwarf_Die die_of(const struct pd_unit *unit, const struct pd_scope *scope)
{
	return (Dwarf_Die){ .addr = scope->die, .cu = unit->die.cu };
}

static struct pd_error *read_scope(struct pd_dwarf *dwarf, const struct pd_unit *unit,
				   struct pd_scope *scope)
{
	if (scope->function)
		return NULL;
	Dwarf_Die die = die_of(unit, scope);
	struct call call = { .scope = scope, .origin = die };
	scope->call_file = PD_NONE;
	if (scope->parent != PD_NONE &&
	    (dwarf_getattrs(&die, read_call_attribute, &call, 0) < 0 || call.has_bad_origin))
		return pd_dwarf_die_error(dwarf, &die);
	return read_function(dwarf, &call.origin, &scope->function);
}

/* Reads all scopes of a subprogram, and builds its map from addresses to scopes. */
static struct pd_error *index_scopes(struct pd_dwarf *dwarf, struct pd_unit *unit,
				     struct pd_subprogram *subprogram)
{
	for (uint32_t at = subprogram->first_scope; at != PD_NONE;
	     at = unit->scopes.items[at].next) {
		Dwarf_Die die = die_of(unit, &unit->scopes.items[at]);
		PD_TRY(read_scope(dwarf, unit, &unit->scopes.items[at]));
		PD_TRY(pd_dwarf_ranges(dwarf, unit, &die, at, &subprogram->innermost));
	}
	/* A scope has a higher index than its parent, so the highest is the innermost. */
	return pd_intervals_flatten(&subprogram->innermost, PD_HIGHEST_WINS) ? NULL
									     : pd_no_memory();
}

static uint32_t innermost_scope(struct pd_dwarf *dwarf, struct pd_unit *unit, uint64_t address)
{
	const uint32_t index = pd_intervals_find(&unit->by_address, address);
	if (index == PD_NONE)
		return PD_NONE;
	struct pd_subprogram *subprogram = &unit->subprograms.items[index];
	if (!subprogram->is_read) {
		subprogram->is_read = true;
		struct pd_error *error = index_scopes(dwarf, unit, subprogram);
		if (error)
			pd_vec_free(&subprogram->innermost);
		pd_dwarf_report(dwarf, error);
	}
	return pd_intervals_find(&subprogram->innermost, address);
}

/* Where an inlined scope was called. */
static struct pd_frame call_of(const struct pd_unit *unit, struct pd_line_table *lines,
			       const struct pd_scope *scope)
{
	return (struct pd_frame){
		.function = unit->scopes.items[scope->parent].function,
		.file = pd_line_table_path(lines, scope->call_file),
		.line = scope->call_line,
		.column = scope->call_column,
		.discriminator = scope->discriminator,
		.folder = lines->folder,
	};
}

struct pd_frames pd_dwarf_frames(struct pd_dwarf *dwarf, uint64_t address)
{
	const uint32_t index = pd_dwarf_unit_at(dwarf, address);
	if (index == PD_NONE)
		return (struct pd_frames){ 0 };
	struct pd_unit *unit = pd_dwarf_scopes(dwarf, index);
	struct pd_line_table *lines = pd_dwarf_lines(dwarf, index);
	const struct pd_line_row *row = pd_line_table_find(lines, address);
	uint32_t at = innermost_scope(dwarf, unit, address);
	if (!row && at == PD_NONE)
		return (struct pd_frames){ 0 };
	if (!pd_vec_reserve(&dwarf->frames, PD_MAX_INLINE_DEPTH + 1)) {
		pd_dwarf_report(dwarf, pd_no_memory());
		return (struct pd_frames){ 0 };
	}

	/* The stack is found from the inside out, so the buffer is filled from its end. */
	struct pd_frame *const end = dwarf->frames.items + PD_MAX_INLINE_DEPTH + 1;
	struct pd_frame *frame = end - 1;
	assert(at == PD_NONE || unit->scopes.items[at].depth <= PD_MAX_INLINE_DEPTH);
	*frame = (struct pd_frame){ 0 };
	if (row)
		*frame = (struct pd_frame){ NULL,
					    pd_line_table_path(lines, row->file),
					    row->line,
					    row->column,
					    row->discriminator,
					    lines->folder };
	frame->function = at == PD_NONE ? &unknown_function : unit->scopes.items[at].function;
	for (; at != PD_NONE && unit->scopes.items[at].parent != PD_NONE;
	     at = unit->scopes.items[at].parent)
		*--frame = call_of(unit, lines, &unit->scopes.items[at]);
	return (struct pd_frames){ frame, (size_t)(end - frame) };
}

struct pd_error *pd_dwarf_each_definition(struct pd_dwarf *dwarf, uint32_t index,
					  struct pd_error *(*visit)(void *context,
								    const struct pd_definition *),
					  void *context)
{
	const struct pd_unit *unit = pd_dwarf_scopes(dwarf, index);
	pd_vec_each(subprogram, &unit->subprograms) {
		struct pd_scope *scope = &unit->scopes.items[subprogram->first_scope];
		PD_TRY(read_scope(dwarf, unit, scope));
		const struct pd_definition definition = {
			.function = scope->function,
			.unit = index,
			.ranges = unit->ranges.items + subprogram->first_range,
			.range_count = subprogram->range_count,
		};
		PD_TRY(visit(context, &definition));
	}
	return pd_dwarf_failure(dwarf);
}

static struct pd_error *each_inlined_in(struct pd_dwarf *dwarf, uint32_t index,
					const struct pd_subprogram *subprogram,
					pd_inlined_visitor *visit, void *context)
{
	const struct pd_unit *unit = &dwarf->units.items[index];
	struct pd_line_table *lines = pd_dwarf_lines(dwarf, index);
	PD_FREE_VEC struct pd_intervals ranges = { 0 };
	for (uint32_t at = subprogram->first_scope; at != PD_NONE;
	     at = unit->scopes.items[at].next) {
		struct pd_scope *scope = &unit->scopes.items[at];
		Dwarf_Die die = die_of(unit, scope);
		ranges.count = 0;
		struct pd_error *damage = read_scope(dwarf, unit, scope);
		if (!damage && scope->depth)
			damage = pd_dwarf_ranges(dwarf, unit, &die, 0, &ranges);
		if (damage) {
			pd_dwarf_report(dwarf, damage);
			break;
		}
		if (scope->depth)
			PD_TRY(visit(context, &(struct pd_inlined_call){
						      call_of(unit, lines, scope), scope->function,
						      scope->depth, ranges.items, ranges.count }));
	}
	return pd_dwarf_failure(dwarf);
}

struct pd_error *pd_dwarf_each_inlined(struct pd_dwarf *dwarf, uint32_t index,
				       pd_inlined_visitor *visit, void *context)
{
	const struct pd_unit *unit = pd_dwarf_scopes(dwarf, index);
	pd_vec_each(subprogram, &unit->subprograms)
		PD_TRY(each_inlined_in(dwarf, index, subprogram, visit, context));
	return pd_dwarf_failure(dwarf);
}

const struct pd_subprogram *pd_dwarf_subprogram_at(struct pd_dwarf *dwarf, uint64_t address)
{
	const uint32_t index = pd_dwarf_unit_at(dwarf, address);
	if (index == PD_NONE)
		return NULL;
	const struct pd_unit *unit = pd_dwarf_scopes(dwarf, index);
	const uint32_t found = pd_intervals_find(&unit->by_address, address);
	return found == PD_NONE ? NULL : &unit->subprograms.items[found];
}

struct pd_error *pd_dwarf_each_inlined_around(struct pd_dwarf *dwarf, uint64_t address,
					      pd_inlined_visitor *visit, void *context)
{
	const struct pd_subprogram *subprogram = pd_dwarf_subprogram_at(dwarf, address);
	return subprogram ? each_inlined_in(dwarf, pd_dwarf_unit_at(dwarf, address), subprogram,
					    visit, context)
			  : pd_dwarf_failure(dwarf);
}
