/* Sample profiles, text and binary, checked against a real program. */
#include "fuzz/fuzz.h"
#include "pgo/profdata/read.h"
#include "pgo/profdata/write.h"
#include "pgo/staleness/staleness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PD_SCOPED(pd_profile) profile = { 0 };
	if (!succeeds(pd_profile_read("input", (struct pd_bytes){ data, size },
				      size % 2 ? PD_PROFILE_WHOLE : PD_PROFILE_OUTLINE, &profile)))
		return 0;
	PD_SCOPED(pd_staleness) staleness = { 0 };
	if (succeeds(pd_staleness_init(&staleness, &profile)) &&
	    succeeds(pd_staleness_add(&staleness, fixed_program("build/fuzz/profile/app"), false)))
		succeeds(pd_staleness_finish(&staleness, NULL));
	PD_SCOPED(pd_sink) sink = discarding_sink();
	succeeds(pd_profile_require_fits_text(&profile, "output"));
	succeeds(pd_profile_write_text(&profile, PD_ESCAPE_NONE, &sink));
	PD_SCOPED(pd_sink) file = { 0 };
	PD_SCOPED(pd_profile) again = { 0 };
	if (succeeds(pd_profile_write_binary(&profile, "output", &file)) &&
	    !succeeds(pd_profile_read("output", pd_sink_bytes(&file), PD_PROFILE_WHOLE, &again)))
		abort();
	return 0;
}
