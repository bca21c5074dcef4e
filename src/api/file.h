/* What the files of this folder share. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#pragma GCC visibility push(default)
#include "api/probedump.h"
#pragma GCC visibility pop

#include "base/mapping.h"
#include "binary/binary.h"

struct probedump_file {
	/* Held while a part is loaded or the index is read. What has been loaded is read without
	 * it. */
	pthread_mutex_t lock;
	struct pd_binary *binary;
	size_t lookups; /* through the index */

	struct pd_mapping mapping; /* zeroed for memory */
	struct stat status;
	char *debug_file;
	void (*warn)(void *context, const char *message);
	void *context;
	struct pd_reporter reporter;
	atomic_bool lacked_memory;
};

/** Callers see an error as a type of its own. `file` may be NULL. */
probedump_error *pd_api_result(probedump_file *file, struct pd_error *error);

/** Evaluates `call`, which gives an error, under the file's lock. */
#define PD_LOCKED(file, call)                        \
	({                                           \
		pthread_mutex_lock(&(file)->lock);   \
		struct pd_error *result_ = (call);   \
		pthread_mutex_unlock(&(file)->lock); \
		result_;                             \
	})

/** For an argument that breaks the manual's rules. */
PD_MUST_USE struct pd_error *pd_api_misuse(const char *what);
