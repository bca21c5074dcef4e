/* The output of scripts/fit-estimate, from recordings on x86-64. */
#include "pgo/estimate/model.h"

const struct pd_flow_model pd_fitted_model = {
	.overcount_weight = 0.25,
	.undercount_weight = 2,
	.prior_samples = 1,
	.load_cost = 2,
	.far_entry_cost = 2,
	.misprediction_weight = 0.5,
	.edge_prior = 0.05,
	.direct_call_weight = 5,
	.indirect_call_weight = 1.25,
};
