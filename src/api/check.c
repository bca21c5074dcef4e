#include "api/check.h"

#include "api/file.h"
#include "report/findings.h"
#include "report/gate.h"
#include "verify/verify.h"

struct pd_error *pd_api_conditions_add(struct pd_api_conditions *conditions, const char *text)
{
	const char *copy = (const char *)pd_arena_copy(&conditions->text, pd_bytes_of(text)).data;
	if (!copy)
		return pd_no_memory();
	struct pd_condition condition;
	const char *why = pd_condition_parse(copy, &condition);
	if (!why && condition.loss != PD_LOSS_COUNT && condition.stats_ratio == PD_RATIO_COUNT)
		why = "the condition needs a profile, which only the command reads";
	if (why)
		return pd_api_misuse(why);
	return pd_vec_push(conditions, condition) ? NULL : pd_no_memory();
}

void pd_api_conditions_deinit(struct pd_api_conditions *conditions)
{
	pd_vec_free(conditions);
	pd_arena_deinit(&conditions->text);
}

static struct pd_error *failure(const char *path, const struct pd_sink *reason)
{
	if (reason->error)
		return pd_no_memory();
	return pd_error_create(PD_ERROR_ABSENT, "%s: not written, because a check failed: %.*s",
			       path, PD_BYTES_ARG(pd_bytes_trim(pd_sink_bytes(reason))));
}

struct pd_error *pd_api_test_conditions(const struct pd_api_conditions *conditions,
					struct pd_binary *edited, const char *path)
{
	if (!conditions->count)
		return NULL;
	const struct pd_stats *stats;
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	PD_TRY(pd_binary_stats(edited, &stats));
	PD_TRY(pd_stat_sums_add(&sums, stats, 0, stats->modules.count));
	pd_vec_each(condition, conditions) {
		const struct pd_outcome outcome =
			pd_condition_test(condition, &(struct pd_gate_inputs){ .sums = &sums });
		if (!pd_outcome_fails(&outcome))
			continue;
		PD_SCOPED(pd_sink) reason = { 0 };
		pd_describe_outcome(&reason, &outcome);
		return failure(path, &reason);
	}
	return NULL;
}

struct pd_error *pd_api_verify(struct pd_binary *edited, const char *path)
{
	PD_SCOPED(pd_findings) findings = { 0 };
	PD_TRY(pd_verify(edited, &findings));
	if (!pd_findings_count(&findings, true))
		return NULL;
	PD_SCOPED(pd_sink) reason = { 0 };
	pd_render_findings(&(struct pd_out){ .sink = &reason }, pd_binary_elf(edited),
			   pd_binary_names(edited), &findings);
	return failure(path, &reason);
}
