/* The library's handle on a file, and the helpers that its entry points share. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#pragma GCC visibility push(default)
#include "api/probedump.h"
#pragma GCC visibility pop

#include "base/mapping.h"
#include "base/output_guard.h"
#include "lookup/lookup.h"
#include "probes/records/source.h"

struct probedump_file {
	/*
	 * Held while a part of `binary` is loaded or its index is read. Loaded parts never change,
	 * so they are read without it.
	 */
	pthread_mutex_t lock;
	struct pd_binary *binary;
	size_t lookups;		 /* addresses looked up so far; after many, the index is not used */
	struct pd_source source; /* used under the lock; its `dwarf` is NULL until it is needed */
	struct pd_lookup_cache cache; /* it has locks of its own */

	struct pd_mapping mapping;   /* zeroed if the caller gave memory */
	struct pd_input_stamp stamp; /* of `mapping`, if there is one */
	char *debug_file;
	void (*warn)(void *context, const char *message);
	void *context;
	struct pd_reporter reporter;
	atomic_bool out_of_memory; /* set by pd_report_no_memory; every later call fails */
};

/**
 * What an entry point returns: `error` as the public type or, if there is none but `file` has run
 * out of memory, that error. `file` may be NULL.
 */
probedump_error *pd_api_result(probedump_file *file, struct pd_error *error);

/** Evaluates `call`, which gives an error, under the file's lock. */
#define PD_LOCKED(file, call)                        \
	({                                           \
		pthread_mutex_lock(&(file)->lock);   \
		struct pd_error *result_ = (call);   \
		pthread_mutex_unlock(&(file)->lock); \
		result_;                             \
	})

/** The error for an argument that breaks the manual's rules. */
PD_MUST_USE struct pd_error *pd_api_misuse(const char *what);
