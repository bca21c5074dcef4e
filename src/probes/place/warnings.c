/* The warnings that some records are unresolved or guessed. */
#include <inttypes.h>

#include "base/sink.h"
#include "probes/place/place.h"

/* Warns of the records with this placement. If they have several reasons, each gets its count. */
static void warn_of(const uint64_t *by_reason, const char *path, const struct pd_reporter *reporter,
		    enum pd_placement placement)
{
	uint64_t count = 0;
	for (enum pd_reason reason = PD_NO_REASON; reason < PD_REASON_COUNT; reason++)
		count += pd_reason_placement(reason) == placement ? by_reason[reason] : 0;
	if (!count)
		return;
	PD_SCOPED(pd_sink) causes = { 0 };
	for (enum pd_reason reason = PD_NO_REASON; reason < PD_REASON_COUNT; reason++) {
		if (!by_reason[reason] || pd_reason_placement(reason) != placement)
			continue;
		if (by_reason[reason] != count)
			pd_put_format(&causes, "%s[%" PRIu64 "] ", causes.size ? ". " : "",
				      by_reason[reason]);
		pd_put(&causes, pd_reason_advice(reason));
	}
	pd_warn(reporter, "%s: " PD_PROBE_SECTION ": %" PRIu64 " record%s %s: %.*s", path, count,
		count == 1 ? " is" : "s are",
		placement == PD_GUESS ? "placed by a guess" : "unresolved", (int)causes.size,
		causes.data ? (const char *)causes.data : "");
}

void pd_warn_of_placement(const struct pd_probe_totals *totals, const uint64_t *dead,
			  const char *path, const struct pd_reporter *reporter)
{
	uint64_t live[PD_REASON_COUNT];
	for (enum pd_reason reason = PD_NO_REASON; reason < PD_REASON_COUNT; reason++)
		live[reason] = totals->by_reason[reason] -
			       (dead ? PD_MIN(dead[reason], totals->by_reason[reason]) : 0);
	if (!dead)
		live[PD_OVERRIDDEN] = live[PD_DISCARDED] = 0;
	warn_of(live, path, reporter, PD_UNRESOLVED);
	warn_of(live, path, reporter, PD_GUESS);
}
