/* The JSON of --baseline, and a condition on the change from it. */
#include "fuzz/fuzz.h"
#include "report/baseline_json.h"
#include "stats/gate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PD_SCOPED(pd_baseline) baseline = { 0 };
	struct pd_condition condition;
	if (!succeeds(pd_baseline_read("input", (struct pd_bytes){ data, size }, &baseline)) ||
	    pd_condition_parse(size % 2 ? "lost-samples>+2.5%" : "lost-samples<-3", &condition))
		return 0;
	const struct pd_ratio losses[PD_LOSS_COUNT] = {
		[PD_LOSS_SAMPLES] = { .name = "lost-samples", .numerator = 1, .denominator = 8 }
	};
	const struct pd_gate_inputs inputs = { .losses = losses,
					       .has_profile = true,
					       .baseline = pd_baseline_find(
						       &baseline, "lib/liba.so.2", false) };
	pd_condition_test(&condition, &inputs);
	return 0;
}
