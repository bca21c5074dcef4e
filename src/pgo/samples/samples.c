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
	free(samples);
}
