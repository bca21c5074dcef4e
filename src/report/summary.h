/* The report of --summary: the sizes of a file's three sections, and what is in them. */
#pragma once
#include "probes/records/descriptors.h"
#include "probes/records/probes.h"
#include "report/output/out.h"
#include "stats/stats.h"

struct pd_section_size {
	bool is_present;
	uint64_t bytes; /* as stored */
};

/** The counts of a section are valid only if it could be read, which the has_ members say. */
struct pd_summary {
	struct pd_section_size probe_size, desc_size, stats_size;
	bool has_probes, has_descriptors;
	struct pd_probe_totals totals;
	size_t records, descriptors;
	const struct pd_stats *stats; /* or NULL */
};

void pd_render_summary(const struct pd_out *out, const struct pd_summary *summary);
