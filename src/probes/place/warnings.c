/* The warnings that some records are unresolved or guessed. */
#include <inttypes.h>

#include "base/sink.h"
#include "probes/place/place.h"

/* Warns of the records with this placement. If they have several reasons, each gets its count. */
static void warn_of(const struct pd_probe_totals *totals, const char *path,
		    const struct pd_reporter *reporter, enum pd_placement placement)
{
	const uint64_t count = placement == PD_GUESS ? totals->guessed : totals->unresolved;
	if (!count)
		return;
	PD_SCOPED(pd_sink) causes = { 0 };
	for (enum pd_reason reason = PD_NO_REASON; reason < PD_REASON_COUNT; reason++) {
		if (!totals->by_reason[reason] || pd_reason_placement(reason) != placement)
			continue;
		if (totals->by_reason[reason] != count)
			pd_put_format(&causes, "%s[%" PRIu64 "] ", causes.size ? ". " : "",
				      totals->by_reason[reason]);
		pd_put(&causes, pd_reason_advice(reason));
	}
	pd_warn(reporter, "%s: " PD_PROBE_SECTION ": %" PRIu64 " record%s %s: %.*s", path, count,
		count == 1 ? " is" : "s are",
		placement == PD_GUESS ? "placed by a guess" : "unresolved", (int)causes.size,
		causes.data ? (const char *)causes.data : "");
}

void pd_warn_of_placement(const struct pd_probe_totals *totals, const char *path,
			  const struct pd_reporter *reporter)
{
	warn_of(totals, path, reporter, PD_UNRESOLVED);
	warn_of(totals, path, reporter, PD_GUESS);
}
