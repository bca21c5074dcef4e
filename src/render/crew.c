#include "render/crew.h"

#include "base/parallel.h"

struct shift {
	struct pd_crew *crew;
	pd_crew_task *task;
	const void *context;
};

static struct pd_error *run_task(void *context, uint32_t worker, size_t index, struct pd_sink *sink)
{
	const struct shift *shift = context;
	struct pd_hand *hand = &shift->crew->hands[worker];
	if (!hand->printer)
		hand->printer = pd_printer_create(shift->crew->out, shift->crew->listing);
	if (!hand->printer)
		return pd_no_memory();
	hand->printer->out.sink = sink;
	return shift->task(shift->context, hand, index);
}

struct pd_error *pd_crew_write(struct pd_crew *crew, size_t count, pd_crew_task *task,
			       const void *context)
{
	struct shift shift = { crew, task, context };
	const uint32_t jobs = crew->listing->locator.locate ? 1 : crew->listing->jobs;
	return pd_parallel_write(jobs, count, run_task, &shift, crew->out->sink);
}

void pd_crew_deinit(struct pd_crew *crew)
{
	for (size_t i = 0; i < PD_MAX_JOBS; i++) {
		pd_printer_destroy(crew->hands[i].printer);
		pd_probe_set_deinit(&crew->hands[i].set);
	}
}
