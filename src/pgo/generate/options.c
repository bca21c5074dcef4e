#include "pgo/generate/options.h"

#include "pgo/profile/preinline.h"

struct pd_profgen_options pd_profgen_defaults(void)
{
	return (struct pd_profgen_options){ .inline_bytes = PD_DEFAULT_INLINE_BYTES,
					    .hot.cutoff = PD_HOT_CUTOFF,
					    .cold.cutoff = PD_COLD_CUTOFF };
}

bool pd_profiles_by_probes(struct pd_binary *binary, const struct pd_profgen_options *options)
{
	return !options->by_lines && pd_binary_holder(binary, PD_PROBE_SECTION);
}
