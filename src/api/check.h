/* The checks that the library makes on an edited file before it is put in place. */
#pragma once
#include "binary/binary.h"
#include "stats/gate.h"

/** Zero-initialised, it passes everything. */
struct pd_api_conditions {
	struct pd_condition *items;
	size_t count, capacity;
	struct pd_arena text; /* private */
};

/** Takes a condition of --fail-if that needs only .llvm_stats. `text` is copied. */
PD_MUST_USE struct pd_error *pd_api_conditions_add(struct pd_api_conditions *conditions,
						   const char *text);
void pd_api_conditions_deinit(struct pd_api_conditions *conditions);

/** These give PD_ERROR_ABSENT, and the reason, if `edited` fails. It was to be written to `path`.
 */
PD_MUST_USE struct pd_error *pd_api_test_conditions(const struct pd_api_conditions *conditions,
						    struct pd_binary *edited, const char *path);
PD_MUST_USE struct pd_error *pd_api_verify(struct pd_binary *edited, const char *path);
