/*
 * One pass over a unit's DIEs, which finds its functions and the inlined calls in them. The tree
 * can be as deep as the input likes, so it is walked with an explicit stack. Only the place and the
 * parent of each DIE are noted here. frames.c reads the attributes of the functions that are asked
 * about.
 */
#include <dwarf.h>
#include <errno.h>

#include "base/bounds.h"
#include "object/dwarf/split.h"

/* A DIE whose children are being walked. */
struct level {
	uint32_t scope, subprogram; /* the nearest around the children, or PD_NONE */
	uint32_t inline_depth;
};

struct walk {
	struct pd_dwarf *dwarf;
	uint32_t unit_index;
	struct pd_unit *unit;
	PD_VEC(struct level) levels;
};

static void walk_deinit(struct walk *walk)
{
	pd_vec_free(&walk->levels);
}

/*
 * gold gives the functions of a discarded section their offsets as addresses, which may look like
 * code. A real function lies in its own unit or, if it was folded, in an earlier one.
 */
static bool is_in_a_unit(const struct walk *walk, const struct pd_interval *range)
{
	return pd_dwarf_unit_at(walk->dwarf, range->start) <= walk->unit_index;
}

static struct pd_error *add_subprogram(struct walk *walk, Dwarf_Die *die, struct level *level)
{
	struct pd_unit *unit = walk->unit;
	*level = (struct level){ PD_NONE, PD_NONE, 0 };
	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return NULL;
	const size_t first = unit->ranges.count;
	PD_TRY(pd_dwarf_ranges(walk->dwarf, unit, die, (uint32_t)unit->subprograms.count,
			       &unit->ranges));
	if (unit->ranges.count == first || !is_in_a_unit(walk, &unit->ranges.items[first])) {
		unit->ranges.count = first;
		return NULL;
	}
	level->scope = (uint32_t)unit->scopes.count;
	level->subprogram = (uint32_t)unit->subprograms.count;
	const struct pd_scope scope = { .die = die->addr, .parent = PD_NONE, .next = PD_NONE };
	const struct pd_subprogram subprogram = {
		.first_scope = level->scope,
		.last_scope = level->scope,
		.first_range = (uint32_t)first,
		.range_count = (uint32_t)(unit->ranges.count - first),
	};
	return pd_vec_push(&unit->scopes, scope) && pd_vec_push(&unit->subprograms, subprogram)
		       ? NULL
		       : pd_no_memory();
}

static struct pd_error *add_inlined(struct walk *walk, Dwarf_Die *die, struct level *level)
{
	struct pd_unit *unit = walk->unit;
	if (level->subprogram == PD_NONE)
		return NULL;
	if (++level->inline_depth > PD_MAX_INLINE_DEPTH)
		return pd_error_create(PD_ERROR_REFUSED,
				       "%s: .debug_info: inlining is deeper than the limit of %d",
				       walk->dwarf->elf->path, PD_MAX_INLINE_DEPTH);
	const struct pd_scope scope = { .die = die->addr,
					.parent = level->scope,
					.next = PD_NONE,
					.depth = level->inline_depth };
	level->scope = (uint32_t)unit->scopes.count;
	if (!pd_vec_push(&unit->scopes, scope))
		return pd_no_memory();
	struct pd_subprogram *subprogram = &unit->subprograms.items[level->subprogram];
	unit->scopes.items[subprogram->last_scope].next = level->scope;
	subprogram->last_scope = level->scope;
	return NULL;
}

/*
 * Steps from the null entry at die->addr to the next DIE, closing a level for each null entry.
 * Asking libdw for a parent's sibling instead would read each subtree once for every ancestor.
 */
static void close_levels(struct walk *walk, Dwarf_Die *die)
{
	Dwarf_CU *unit = walk->unit->die.cu;
	Dwarf *handle = dwarf_cu_getdwarf(unit);
	do {
		if (!--walk->levels.count)
			return;
		if (!die->addr || !dwarf_die_addr_die(handle, (uint8_t *)die->addr + 1, die) ||
		    die->cu != unit) {
			walk->levels.count = 0;
			return;
		}
	} while (!*(const uint8_t *)die->addr);
}

/* Moves to the next DIE in section order. `inner` is the level of its children. */
static struct pd_error *advance(struct walk *walk, Dwarf_Die *die, struct level inner)
{
	Dwarf_Die next = { 0 };
	int status = dwarf_haschildren(die) ? dwarf_child(die, &next) : 1;
	if (!status && !pd_vec_push(&walk->levels, inner))
		return pd_no_memory();
	if (status > 0 && walk->levels.count) {
		status = dwarf_siblingof(die, &next);
		if (status > 0)
			close_levels(walk, &next);
	}
	if (status < 0)
		return pd_dwarf_die_error(walk->dwarf, die);
	*die = next;
	return NULL;
}

static struct pd_error *walk_unit(struct pd_dwarf *dwarf, uint32_t index)
{
	struct pd_unit *unit = &dwarf->units.items[index];
	PD_SCOPED(walk) walk = { .dwarf = dwarf, .unit_index = index, .unit = unit };
	Dwarf_Die die = unit->die;
	PD_TRY(advance(&walk, &die, (struct level){ PD_NONE, PD_NONE, 0 }));
	while (walk.levels.count) {
		struct level inner = *pd_vec_last(&walk.levels);
		const int tag = dwarf_tag(&die);
		if (tag == DW_TAG_invalid)
			return pd_dwarf_die_error(dwarf, &die);
		if (tag == DW_TAG_subprogram)
			PD_TRY(add_subprogram(&walk, &die, &inner));
		else if (tag == DW_TAG_inlined_subroutine)
			PD_TRY(add_inlined(&walk, &die, &inner));
		PD_TRY(advance(&walk, &die, inner));
	}
	pd_vec_each(range, &unit->ranges) {
		if (!pd_vec_push(&unit->by_address, *range))
			return pd_no_memory();
	}
	return pd_intervals_flatten(&unit->by_address, PD_LOWEST_WINS) ? NULL : pd_no_memory();
}

/*
 * Replaces a skeleton's DIE by that of its split unit. One that is absent is warned of once a file.
 */
static void follow_skeleton(struct pd_dwarf *dwarf, struct pd_unit *unit)
{
	PD_AUTO(pd_error) *error = pd_split_follow(dwarf, unit);
	if (!error || pd_error_kind(error) != PD_ERROR_ABSENT) {
		pd_dwarf_report(dwarf, PD_TAKE(error));
		return;
	}
	if (!dwarf->missed_split_unit)
		pd_warn(dwarf->reporter, "%s", pd_error_message(error));
	dwarf->missed_split_unit = true;
}

struct pd_unit *pd_dwarf_scopes(struct pd_dwarf *dwarf, uint32_t index)
{
	struct pd_unit *unit = &dwarf->units.items[index];
	if (unit->has_scopes)
		return unit;
	unit->has_scopes = true;
	errno = 0;
	if (unit->is_skeleton)
		follow_skeleton(dwarf, unit);
	dwarf_errno(); /* clears libdw's last error, so that it is not blamed for the walk's */
	struct pd_error *error = walk_unit(dwarf, index);
	if (error)
		pd_unit_drop_scopes(unit);
	pd_dwarf_report(dwarf, error);
	return unit;
}

bool pd_dwarf_sought_split_unit(const struct pd_dwarf *dwarf, uint32_t index)
{
	return dwarf->units.items[index].is_skeleton && dwarf->units.items[index].has_scopes;
}

void pd_unit_drop_scopes(struct pd_unit *unit)
{
	pd_vec_each(subprogram, &unit->subprograms)
		pd_vec_free(&subprogram->innermost);
	pd_vec_free(&unit->scopes);
	pd_vec_free(&unit->subprograms);
	pd_vec_free(&unit->ranges);
	pd_vec_free(&unit->by_address);
}
