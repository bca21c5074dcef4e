/* MemProf YAML. What is written must read again. */
#include "fuzz/fuzz.h"
#include "pgo/memprof/fill.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PD_SCOPED(pd_memprof) memprof = { 0 };
	PD_SCOPED(pd_memprof_link) link = { 0 };
	if (!succeeds(pd_memprof_read("input", (struct pd_bytes){ data, size }, &memprof)) ||
	    !succeeds(pd_memprof_link_init(&link, &memprof, NULL)) ||
	    !succeeds(pd_memprof_link_callees(&link)))
		return 0;
	PD_SCOPED(pd_sink) filled = { 0 };
	PD_SCOPED(pd_memprof) again = { 0 };
	struct pd_memprof_fill_summary account;
	if (succeeds(pd_memprof_fill(&link, &filled, &account)) &&
	    !succeeds(pd_memprof_read("output", pd_sink_bytes(&filled), &again)))
		abort();
	return 0;
}
