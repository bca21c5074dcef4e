#include "pgo/samples/sums.h"

#include "pgo/samples/branch_callee.h"
#include "pgo/samples/other_binaries.h"

struct pd_sums pd_sums_into(struct pd_samples *samples)
{
	return (struct pd_sums){
		.samples = samples,
		.runs.counts = &samples->runs,
		.branches.counts = &samples->branches,
		.out_of_memory = !pd_vec_push(&samples->contexts, (struct pd_context){ 0 }),
	};
}

static void table_deinit(struct pd_count_table *table)
{
	pd_vec_free(&table->ends);
	pd_u64map_deinit(&table->by_ends);
	pd_u64map_deinit(&table->by_context);
}

static void forget_keys(struct pd_sums *sums)
{
	pd_u64map_deinit(&sums->by_call);
	pd_u64map_deinit(&sums->by_hit);
	pd_u64map_deinit(&sums->by_place);
	pd_u64map_deinit(&sums->by_outside_frame);
	pd_u64map_deinit(&sums->by_outside_caller);
	sums->by_call = sums->by_hit = sums->by_place = sums->by_outside_frame =
		sums->by_outside_caller = (struct pd_u64map){ 0 };
}

void pd_sums_deinit(struct pd_sums *sums)
{
	table_deinit(&sums->runs);
	table_deinit(&sums->branches);
	pd_vec_free(&sums->outside);
	pd_u64map_deinit(&sums->by_outside);
	forget_keys(sums);
}

/*
 * Whether the instruction at `from` is a branch and, if it is a direct one, leads to `to`, perhaps
 * by way of stubs. One that the kernel has patched can lead anywhere.
 */
static bool can_branch(const struct pd_instructions *code, uint32_t from, uint32_t to)
{
	if (from == PD_EXTERNAL || to == PD_EXTERNAL || to >= code->size ||
	    (code->marks[from] & (PD_MARK_PASSES_ON | PD_MARK_PATCHED)))
		return true;
	const struct pd_instruction instruction =
		pd_instruction_at(&code->arch, code->elf, pd_address_of_offset(code, from));
	const uint64_t address = pd_address_of_offset(code, to);
	if (!pd_has_target(instruction.kind) || instruction.target == address)
		return instruction.kind != PD_INSN_OTHER;
	const struct pd_callee callee = pd_callee_of(&code->linkage, instruction);
	return pd_is_open(callee) || (callee.symbol && callee.symbol->address == address) ||
	       (callee.route != PD_ROUTE_DIRECT && (code->marks[to] & PD_MARK_PASSES_ON));
}

static struct pd_ends *add_ends(struct pd_sums *sums, struct pd_count_table *table, uint32_t from,
				uint32_t to)
{
	struct pd_instructions *code = &sums->samples->code;
	const struct pd_ends ends = {
		.context = PD_NONE,
		.is_possible = table == &sums->runs ? pd_runs_through(code, from, to)
						    : can_branch(code, from, to),
	};
	/*
	 * The table is kept at most an eighth full, because collisions are most of a look-up's
	 * cost.
	 */
	if (!pd_vec_reserve(&table->ends, 1) ||
	    !pd_u64map_reserve(&table->by_ends, 8 * table->ends.count) ||
	    pd_u64map_number(&table->by_ends, pd_pair(from, to)) == PD_NONE)
		return NULL;
	table->ends.items[table->ends.count++] = ends;
	return pd_vec_last(&table->ends);
}

/*
 * Points `ends` at its counter in the context of `first`, which becomes that counter if it is new.
 */
static bool enter_context(struct pd_count_table *table, struct pd_ends *ends, struct pd_count first)
{
	struct pd_counts *counts = table->counts;
	if (!pd_vec_reserve(counts, 1))
		return false;
	const uint32_t number = (uint32_t)(ends - table->ends.items);
	const uint32_t index = pd_u64map_number(&table->by_context, pd_pair(first.context, number));
	if (index == counts->count)
		counts->items[counts->count++] = first;
	if (index != PD_NONE)
		*ends = (struct pd_ends){ first.context, index, true };
	return index != PD_NONE;
}

bool pd_sums_count_slowly(struct pd_sums *sums, struct pd_count_table *table, uint32_t context,
			  uint32_t from, uint32_t to, uint64_t count)
{
	const uint32_t number = pd_u64map_get(&table->by_ends, pd_pair(from, to));
	struct pd_ends *ends = pd_likely(number != PD_NONE) ? &table->ends.items[number]
							    : add_ends(sums, table, from, to);
	if (ends && !ends->is_possible)
		return false;
	if (ends && (ends->context == context ||
		     enter_context(table, ends, (struct pd_count){ from, to, 0, context, 0 })))
		pd_saturating_add(&table->counts->items[ends->count].count, count);
	else
		sums->out_of_memory = true;
	return true;
}

uint32_t pd_sums_context(struct pd_sums *sums, uint32_t parent, uint32_t call)
{
	const uint32_t number = pd_u64map_number(&sums->by_call, pd_pair(parent, call));
	sums->out_of_memory |= number >= PD_NONE - 1;
	if (!sums->out_of_memory && number + 1 == sums->samples->contexts.count)
		sums->out_of_memory =
			!pd_vec_push(&sums->samples->contexts, (struct pd_context){ call, parent });
	return sums->out_of_memory ? 0 : number + 1;
}

/* Until finish_hits, `address` holds the offset and the context, so that one sort orders both. */
static bool add_hit(struct pd_hits *hits, struct pd_u64map *by_key, uint32_t context,
		    uint32_t offset, uint64_t count)
{
	const uint64_t key = pd_pair(offset, context);
	const uint32_t number = pd_vec_reserve(hits, 1) ? pd_u64map_number(by_key, key) : PD_NONE;
	if (number == PD_NONE)
		return false;
	if (number == hits->count)
		hits->items[hits->count++] = (struct pd_hit){ key, 0, context };
	pd_saturating_add(&hits->items[number].count, count);
	return true;
}

void pd_sums_hit(struct pd_sums *sums, uint32_t context, uint32_t offset, uint64_t count)
{
	sums->out_of_memory |=
		!add_hit(&sums->samples->hits, &sums->by_hit, context, offset, count);
}

void pd_sums_place(struct pd_sums *sums, uint32_t offset, uint64_t count)
{
	sums->out_of_memory |= !add_hit(&sums->samples->places, &sums->by_place, 0, offset, count);
}

uint32_t pd_sums_outside(struct pd_sums *sums, struct pd_file_place place)
{
	if (place.file == PD_NONE)
		return PD_EXTERNAL;
	const uint32_t number = pd_vec_find_or_add(&sums->outside, &sums->by_outside,
						   pd_pair(place.file, place.offset), place);
	const uint32_t first = sums->samples->code.size;
	sums->out_of_memory |= number >= PD_NONE - first;
	return sums->out_of_memory ? PD_EXTERNAL : first + number;
}

void pd_sums_outside_frame(struct pd_sums *sums, struct pd_outside_frame frame)
{
	struct pd_samples *samples = sums->samples;
	const double added = frame.samples;
	frame.samples = 0;
	const uint32_t number = pd_vec_find_or_add(
		&samples->outside_frames, &sums->by_outside_frame,
		pd_pair((uint32_t)frame.call, pd_sums_outside(sums, frame.place)), frame);
	if (number == PD_NONE)
		sums->out_of_memory = true;
	else
		samples->outside_frames.items[number].samples += added;
}

void pd_sums_outside_caller(struct pd_sums *sums, uint32_t offset, struct pd_file_place place)
{
	const uint32_t caller = pd_sums_outside(sums, place);
	sums->out_of_memory |=
		pd_vec_find_or_add(&sums->samples->outside_callers, &sums->by_outside_caller,
				   pd_pair(offset, caller),
				   (struct pd_outside_caller){ offset, caller }) == PD_NONE;
}

void pd_sums_forget_hits(struct pd_sums *sums)
{
	struct pd_samples *samples = sums->samples;
	forget_keys(sums);
	samples->hits.count = samples->places.count = 0;
	samples->outside_frames.count = samples->outside_callers.count = 0;
	samples->contexts.count = PD_MIN(samples->contexts.count, 1);
}

static void finish_counts(const struct pd_instructions *code, struct pd_counts *counts)
{
	pd_vec_each(count, counts) {
		count->from = pd_address_of_offset(code, (uint32_t)count->from);
		count->to = pd_address_of_offset(code, (uint32_t)count->to);
	}
}

/*
 * Gives a branch to a place in another file (see pd_sums_outside) the name of the function that
 * starts there, if it has one.
 */
static struct pd_error *name_callee(const struct pd_sums *sums, struct pd_linkage *other,
				    struct pd_count *branch)
{
	struct pd_samples *samples = sums->samples;
	struct pd_bytes name;
	PD_TRY(pd_name_other_callee(samples, sums->outside.items[branch->to - samples->code.size],
				    other, &name));
	branch->to = PD_EXTERNAL;
	if (!name.size)
		return NULL;
	branch->callee = (uint32_t)samples->outside_callees.count + 1;
	return pd_vec_push(&samples->outside_callees, name) ? NULL : pd_no_memory();
}

/* As in llvm-profgen, a branch out of the binary is left out, unless here its callee is known. */
static struct pd_error *finish_branches(const struct pd_sums *sums)
{
	struct pd_samples *samples = sums->samples;
	PD_SCOPED(pd_linkage) other = { 0 };
	pd_vec_each(branch, &samples->branches) {
		if (branch->to >= samples->code.size)
			PD_TRY(name_callee(sums, &other, branch));
	}
	finish_counts(&samples->code, &samples->branches);
	size_t kept = 0;
	pd_vec_each(branch, &samples->branches) {
		if (branch->to != PD_EXTERNAL || pd_callee_of_branch(samples, branch).name.size)
			samples->branches.items[kept++] = *branch;
	}
	samples->branches.count = kept;
	return NULL;
}

static bool finish_hits(const struct pd_instructions *code, struct pd_hits *hits)
{
	if (!pd_vec_sort_by_key(hits))
		return false;
	pd_vec_each(hit, hits)
		hit->address = pd_address_of_offset(code, (uint32_t)(hit->address >> 32));
	return pd_vec_sort_by_key(hits);
}

struct pd_error *pd_sums_finish(struct pd_sums *sums)
{
	struct pd_samples *samples = sums->samples;
	finish_counts(&samples->code, &samples->runs);
	PD_TRY(finish_branches(sums));
	pd_vec_each(frame, &samples->outside_frames)
		frame->call = pd_address_of_offset(&samples->code, (uint32_t)frame->call);
	pd_vec_each(called, &samples->outside_callers)
		called->address = pd_address_of_offset(&samples->code, (uint32_t)called->address);
	pd_vec_each(context, &samples->contexts)
		context->call = pd_address_of_offset(&samples->code, (uint32_t)context->call);
	return !sums->out_of_memory && finish_hits(&samples->code, &samples->hits) &&
			       finish_hits(&samples->code, &samples->places)
		       ? NULL
		       : pd_no_memory();
}
