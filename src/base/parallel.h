/* Loops over independent tasks. The result never depends on how many threads could be started. */
#pragma once
#include "base/error.h"
#include "base/sink.h"

/** How many processors this process may use. */
uint32_t pd_available_jobs(void);

/** `worker` numbers the thread, from 0 to jobs - 1, so a task can use it to find scratch space. */
typedef struct pd_error *pd_task(void *context, uint32_t worker, size_t index);

/**
 * Runs tasks 0 to count - 1 on up to `jobs` threads, the caller's among them. After a failure no
 * new task starts, and the error of the lowest index is returned.
 */
PD_MUST_USE struct pd_error *pd_parallel_for(uint32_t jobs, size_t count, pd_task *task,
					     void *context);

typedef struct pd_error *pd_writing_task(void *context, uint32_t worker, size_t index,
					 struct pd_sink *sink);

/**
 * As pd_parallel_for, and what the tasks write reaches `sink` in index order, from any one thread
 * at a time. A task that gets far ahead waits, so memory stays bounded. The loop also stops when
 * the sink fails, which is left for the caller to find in sink->error.
 */
PD_MUST_USE struct pd_error *pd_parallel_write(uint32_t jobs, size_t count, pd_writing_task *task,
					       void *context, struct pd_sink *sink);
