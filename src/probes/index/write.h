/* Makes the stored index. */
#pragma once
#include "base/sink.h"
#include "probes/index/digest.h"
#include "probes/records/descriptors.h"
#include "probes/records/probes.h"

/** Appends the section to `memory`. The same file always gives the same bytes. */
PD_MUST_USE struct pd_error *pd_index_write(const struct pd_probes *probes,
					    const struct pd_descriptors *names,
					    const struct pd_index_sources *sources,
					    struct pd_sink *memory);
