/* perf.data and perf's text, of a real program, as far as the written profile. */
#include "fuzz/fuzz.h"
#include "pgo/estimate/estimate.h"
#include "pgo/generate/generate.h"
#include "pgo/profdata/write.h"
#include "pgo/samples/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pd_binary *binary = fixed_program("build/fuzz/samples/app");
	PD_SCOPED(pd_sink) sink = discarding_sink();
	for (int with_contexts = 0; with_contexts < 2; with_contexts++) {
		PD_SCOPED(pd_lines) lines = pd_lines_over("input", (struct pd_bytes){ data, size });
		const struct pd_sample_options options = { .stacks = with_contexts
									     ? PD_ALLOW_STACKS
									     : PD_IGNORE_STACKS };
		PD_SCOPED(pd_binaries) binaries = { .options = &options,
						    .binary_options = pd_binary_options(binary) };
		if (!succeeds(pd_binaries_give_only(&binaries, binary)) ||
		    !succeeds(pd_samples_read_from(&binaries, &lines)))
			continue;
		struct pd_samples *samples = binaries.list.items->samples;
		if (!succeeds(pd_estimate_counts(binary, samples, with_contexts)))
			continue;
		PD_SCOPED(pd_profile) by_probes = { 0 };
		PD_SCOPED(pd_profile) by_lines = { 0 };
		struct pd_profgen_options shape = pd_profgen_defaults();
		shape.with_contexts = shape.preinlines = with_contexts;
		if (succeeds(pd_profile_generate(samples, &shape, &by_probes)))
			succeeds(pd_profile_write_binary(&by_probes, "profile", &sink));
		shape.preinlines = false;
		shape.by_lines = true;
		if (succeeds(pd_profile_generate(samples, &shape, &by_lines)))
			succeeds(pd_profile_write_folded(&by_lines, true, &sink));
	}
	return 0;
}
