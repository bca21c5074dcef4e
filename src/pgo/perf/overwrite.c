#include "pgo/perf/overwrite.h"

#include "base/output_guard.h"
#include "pgo/perf/perf_header.h"

struct pd_error *pd_require_no_recording(const char *output)
{
	struct pd_output_head head;
	if (!pd_is_perf_data(pd_read_output_head(output, &head)))
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: this is a recording of perf, which the output would destroy; give the output another name",
		output);
}
