/*
 * Threads take task numbers from a shared counter. For ordered output, each thread writes to a
 * buffer of its own, and may empty it into the real sink only in its task's turn: when all tasks
 * with lower numbers have finished.
 */
#include "base/parallel.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "base/bounds.h"
#include "base/vec.h"

/* How much a task may buffer before it has to wait for its turn. */
#define AHEAD_BYTES ((size_t)8 << 20)

struct loop {
	pd_task *task;
	void *context;
	pthread_mutex_t lock;
	size_t next, count; /* a failed task lowers `count` to its index, so no later one starts */
	struct pd_error *error;
};

struct worker {
	struct loop *loop;
	uint32_t number;
	pthread_t thread;
};

uint32_t pd_available_jobs(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 1;
	const uint32_t count = (uint32_t)CPU_COUNT(&allowed);
	return PD_MIN(count, PD_MAX_JOBS);
}

static void *work(void *argument)
{
	const struct worker *worker = argument;
	struct loop *loop = worker->loop;
	pthread_mutex_lock(&loop->lock);
	while (loop->next < loop->count) {
		const size_t index = loop->next++;
		pthread_mutex_unlock(&loop->lock);
		struct pd_error *error = loop->task(loop->context, worker->number, index);
		pthread_mutex_lock(&loop->lock);
		if (error && index < loop->count) {
			pd_error_destroy(loop->error);
			loop->error = PD_TAKE(error);
			loop->count = index;
		}
		pd_error_destroy(error);
	}
	pthread_mutex_unlock(&loop->lock);
	return NULL;
}

struct pd_error *pd_parallel_for(uint32_t jobs, size_t count, pd_task *task, void *context)
{
	struct loop loop = { task, context, PTHREAD_MUTEX_INITIALIZER, 0, count, NULL };
	struct worker workers[PD_MAX_JOBS];
	const size_t wanted = PD_MIN(PD_MIN(jobs, PD_MAX_JOBS), count);
	uint32_t started = 1;
	for (; started < wanted; started++) {
		workers[started] = (struct worker){ .loop = &loop, .number = started };
		if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
			break;
	}
	workers[0] = (struct worker){ .loop = &loop };
	work(&workers[0]);
	for (uint32_t i = 1; i < started; i++)
		pthread_join(workers[i].thread, NULL);
	return loop.error;
}

struct writer {
	/* Aligned so that threads do not share a cache line. */
	_Alignas(128) struct pd_sink sink;
	struct ordered_loop *loop;
	size_t index;
};

struct ordered_loop {
	pd_writing_task *task;
	void *context;
	struct pd_sink *sink;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	size_t turn; /* the task that may write to `sink` */
	bool stopped;
	struct pd_error *error;
	struct writer writers[PD_MAX_JOBS];
};

/* Waits until task `index` may write. False if an earlier task has stopped the loop. */
static bool await_turn(struct ordered_loop *loop, size_t index)
{
	pthread_mutex_lock(&loop->lock);
	while (loop->turn != index && !loop->stopped)
		pthread_cond_wait(&loop->turn_passed, &loop->lock);
	const bool go = !loop->stopped;
	pthread_mutex_unlock(&loop->lock);
	return go;
}

static int drain_in_turn(void *context, struct pd_bytes bytes)
{
	const struct writer *writer = context;
	if (!await_turn(writer->loop, writer->index))
		return ECANCELED;
	pd_put_bytes(writer->loop->sink, bytes);
	return writer->loop->sink->error;
}

static struct pd_error *write_in_order(void *context, uint32_t worker, size_t index)
{
	struct ordered_loop *loop = context;
	struct writer *writer = &loop->writers[worker];
	writer->index = index;
	PD_AUTO(pd_error) *error = loop->task(loop->context, worker, index, &writer->sink);
	const int code = pd_sink_flush(&writer->sink);
	/*
	 * The errors returned here only stop pd_parallel_for, and are dropped; this one is used
	 * because it allocates nothing. The real one is in loop->error.
	 */
	if (!await_turn(loop, index))
		return pd_no_memory();

	const bool stop = error || code;
	if (code && !error && !loop->sink->error)
		loop->sink->error = code;
	pthread_mutex_lock(&loop->lock);
	loop->error = PD_TAKE(error);
	loop->stopped = stop;
	assert(loop->turn == index);
	loop->turn++;
	pthread_cond_broadcast(&loop->turn_passed);
	pthread_mutex_unlock(&loop->lock);
	return stop ? pd_no_memory() : NULL;
}

struct pd_error *pd_parallel_write(uint32_t jobs, size_t count, pd_writing_task *task,
				   void *context, struct pd_sink *sink)
{
	if (jobs <= 1 || count <= 1) {
		for (size_t i = 0; i < count && !sink->error; i++)
			PD_TRY(task(context, 0, i, sink));
		return NULL;
	}

	jobs = PD_MIN(jobs, PD_MAX_JOBS);
	struct ordered_loop loop = {
		.task = task,
		.context = context,
		.sink = sink,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_passed = PTHREAD_COND_INITIALIZER,
	};
	for (uint32_t i = 0; i < jobs; i++) {
		struct writer *writer = &loop.writers[i];
		writer->loop = &loop;
		writer->sink = (struct pd_sink){
			.drain = drain_in_turn,
			.context = writer,
			.batch = AHEAD_BYTES,
		};
	}
	pd_error_destroy(pd_parallel_for(jobs, count, write_in_order, &loop));
	for (uint32_t i = 0; i < jobs; i++)
		pd_sink_deinit(&loop.writers[i].sink);
	return loop.error;
}
