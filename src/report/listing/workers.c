#include "report/listing/workers.h"

#include "base/parallel.h"

struct listing_loop {
	struct pd_listing_workers *workers;
	pd_listing_task *task;
	const void *context;
};

static struct pd_error *run_task(void *context, uint32_t thread, size_t index, struct pd_sink *sink)
{
	const struct listing_loop *loop = context;
	struct pd_listing_worker *worker = &loop->workers->items[thread];
	if (!worker->printer)
		worker->printer = pd_printer_create(loop->workers->out, loop->workers->listing);
	if (!worker->printer)
		return pd_no_memory();
	worker->printer->out.sink = sink;
	PD_TRY(loop->task(loop->context, worker, index));
	return pd_printer_error(worker->printer);
}

struct pd_error *pd_listing_workers_run(struct pd_listing_workers *workers, size_t count,
					pd_listing_task *task, const void *context)
{
	struct listing_loop loop = { workers, task, context };
	/* Source positions are read on demand, which only one thread may do. */
	const uint32_t jobs = workers->listing->source ? 1 : workers->listing->jobs;
	return pd_parallel_write(jobs, count, run_task, &loop, workers->out->sink);
}

void pd_listing_workers_deinit(struct pd_listing_workers *workers)
{
	for (size_t i = 0; i < PD_MAX_JOBS; i++) {
		pd_printer_destroy(workers->items[i].printer);
		pd_probe_set_deinit(&workers->items[i].set);
	}
}
