/* The sizes and counts of a file's three sections. */
#pragma once
#include "probes/descriptors.h"
#include "probes/probes.h"
#include "render/out.h"
#include "stats/stats.h"

struct pd_section_size {
	bool is_present;
	uint64_t bytes; /* as stored */
};

/** A pointer is NULL if its section is absent or damaged. */
struct pd_summary {
	struct pd_section_size probe_size, desc_size, stats_size;
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_stats *stats;
};

void pd_render_summary(const struct pd_out *out, const struct pd_summary *summary);
