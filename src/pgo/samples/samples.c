#include "pgo/samples/samples.h"

const char *pd_drop_reason_text(enum pd_drop_reason drop)
{
	static const char *const texts[PD_DROP_COUNT] = {
		[PD_DROP_ELSEWHERE] = "in other binaries, the PLT or the kernel",
		[PD_DROP_OTHER_BUILD] = "in another build of the same name",
		[PD_DROP_OTHER_EVENT] = "of other events",
		[PD_DROP_OTHER_PROCESS] = "of other processes",
		[PD_DROP_NO_BRANCHES] = "without a branch stack",
		[PD_DROP_NO_STACK] = "without a call stack",
		[PD_DROP_FRAMELESS] =
			"in a prologue or epilogue, where the call stack is unreliable",
		[PD_DROP_MISMATCH] = "where no instruction starts",
		[PD_DROP_MALFORMED] = "malformed or cut off",
	};
	return texts[drop];
}

uint64_t pd_dropped_samples(const struct pd_sample_summary *summary)
{
	uint64_t dropped = 0;
	for (enum pd_drop_reason drop = 0; drop < PD_DROP_COUNT; drop++)
		pd_saturating_add(&dropped, summary->dropped[drop]);
	return dropped;
}

void pd_add_summary(struct pd_sample_summary *total, const struct pd_sample_summary *part)
{
	pd_saturating_add(&total->used, part->used);
	for (enum pd_drop_reason drop = 0; drop < PD_DROP_COUNT; drop++)
		pd_saturating_add(&total->dropped[drop], part->dropped[drop]);
	pd_saturating_add(&total->with_stacks, part->with_stacks);
	pd_saturating_add(&total->branches, part->branches);
	pd_saturating_add(&total->mismatches, part->mismatches);
	pd_saturating_add(&total->broken_runs, part->broken_runs);
	pd_saturating_add(&total->nanoseconds, part->nanoseconds);
	pd_saturating_add(&total->precise, part->precise);
	total->has_callchains |= part->has_callchains;
	total->is_unsymbolized |= part->is_unsymbolized;
}

static void rescale_counts(struct pd_counts *counts, uint64_t count, uint64_t weight)
{
	pd_vec_each(item, counts) {
		const pd_u128 scaled = ((pd_u128)item->count * count + weight / 2) / weight;
		item->count = (uint64_t)PD_MIN(scaled, UINT64_MAX);
	}
}

/*
 * Most hits have few samples, so rounding each would lose or invent many. What one leaves over is
 * carried to the next, which is close by in the code.
 */
static void rescale_hits(struct pd_hits *hits, uint64_t count, uint64_t weight)
{
	uint64_t carry = 0;
	size_t kept = 0;
	bool has_own = false;
	pd_vec_each(hit, hits) {
		/* The first hit in the binary is rounded up, so that one always stays. */
		if (!has_own && hit->address != PD_EXTERNAL)
			carry = weight - 1;
		has_own |= hit->address != PD_EXTERNAL;
		const pd_u128 sum = (pd_u128)hit->count * count + carry;
		carry = (uint64_t)(sum % weight);
		hit->count = (uint64_t)PD_MIN(sum / weight, UINT64_MAX);
		if (hit->count)
			hits->items[kept++] = *hit;
	}
	hits->count = kept;
}

void pd_samples_rescale(struct pd_samples *samples, uint64_t count, uint64_t weight)
{
	if (!weight || count == weight)
		return;
	rescale_counts(&samples->runs, count, weight);
	rescale_counts(&samples->branches, count, weight);
	rescale_hits(&samples->hits, count, weight);
	pd_vec_each(frame, &samples->outside_frames)
		frame->samples *= (double)count / (double)weight;
}

bool pd_samples_place_hits(struct pd_samples *samples)
{
	struct pd_hits *places = &samples->places;
	pd_vec_each(hit, &samples->hits) {
		if (hit->address == PD_EXTERNAL)
			continue;
		if (places->count && pd_vec_last(places)->address == hit->address)
			pd_saturating_add(&pd_vec_last(places)->count, hit->count);
		else if (!pd_vec_push(places, (struct pd_hit){ .address = hit->address,
							       .count = hit->count }))
			return false;
	}
	return true;
}

void pd_samples_destroy(struct pd_samples *samples)
{
	if (!samples)
		return;
	pd_instructions_deinit(&samples->code);
	pd_vec_free(&samples->runs);
	pd_vec_free(&samples->branches);
	pd_vec_free(&samples->hits);
	pd_vec_free(&samples->places);
	pd_vec_free(&samples->contexts);
	pd_vec_free(&samples->outside_frames);
	pd_vec_free(&samples->outside_callers);
	pd_vec_free(&samples->outside_callees);
	free(samples);
}
