/* The checks that the library makes on an edited file before it is put in place. */
#pragma once
#include "binary/binary.h"
#include "stats/gate.h"

/** The conditions that an edited file is tested on. Zero-initialised, there are none. */
struct pd_api_conditions {
	struct pd_condition *items;
	size_t count, capacity;
	struct pd_arena text; /* private */
};

/** Adds a condition of --fail-if. It must be one that needs only .llvm_stats. `text` is copied. */
PD_MUST_USE struct pd_error *pd_api_conditions_add(struct pd_api_conditions *conditions,
						   const char *text);
void pd_api_conditions_deinit(struct pd_api_conditions *conditions);

/**
 * These two check the file `edited`, which is to be written to `path`. If it fails, they return
 * PD_ERROR_ABSENT with the reason.
 */
PD_MUST_USE struct pd_error *pd_api_test_conditions(const struct pd_api_conditions *conditions,
						    struct pd_binary *edited, const char *path);
PD_MUST_USE struct pd_error *pd_api_verify(struct pd_binary *edited, const char *path);
