/* Converts probes to the public structs one at a time, and lends them to the caller's visitor. */
#pragma once
#include "api/file.h"

/** The state of one call that visits probes. Set the first three members. */
struct pd_visit {
	probedump_file *file;
	probedump_probe_visitor *visitor;
	void *context;
	bool is_stopped; /* by the visitor */
	struct pd_probe_tables tables;

	/* private: the probe that is being visited, and its inline stack, outermost first */
	const struct pd_probe_set *set;
	const struct pd_probe *probe;
	PD_VEC(struct pd_lent_frame) frames;
	PD_VEC(struct pd_frame) positions; /* empty until the visitor asks for one */
};

void pd_visit_deinit(struct pd_visit *visit);

/** Visits the probes of `rows`, unless the visitor has stopped. */
PD_MUST_USE struct pd_error *pd_visit_probes(struct pd_visit *visit, const struct pd_probe_set *set,
					     struct pd_slice rows, size_t query,
					     enum pd_match match);

static inline struct probedump_function pd_api_function(const struct pd_desc *desc)
{
	return (struct probedump_function){ desc->guid, desc->checksum,
					    (const char *)desc->name.data, desc->name.size };
}
