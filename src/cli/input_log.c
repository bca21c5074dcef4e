#include "cli/input_log.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/input_file.h"
#include "base/output_guard.h"
#include "base/vec.h"

static struct {
	pthread_mutex_t lock;
	PD_VEC(struct pd_input_stamp) stamps; /* in the order of opening; they own their paths */
	size_t of_options;    /* how many were opened before the first FILE; SIZE_MAX until then */
	size_t first_of_file; /* the first that was opened for the current FILE */
	bool has_output;
} inputs = { .lock = PTHREAD_MUTEX_INITIALIZER, .of_options = SIZE_MAX };

static struct pd_error *log_input(const char *path, int fd)
{
	struct pd_input_stamp stamp;
	struct stat output;
	PD_TRY(pd_stamp_input(path, fd, &stamp));
	if (!S_ISREG(stamp.status.st_mode))
		return NULL;
	if (!fstat(STDOUT_FILENO, &output) && pd_is_same_file(&stamp.status, &output))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: this input is also standard output; redirect to another file", path);
	/*
	 * The reader closes its descriptor, and a run may read more files than it could keep open.
	 */
	stamp.fd = -1;
	stamp.path = strdup(path);
	pthread_mutex_lock(&inputs.lock);
	/* An edit that waited for another one opens its file again, and reads only that version. */
	if (inputs.stamps.count > inputs.first_of_file &&
	    !strcmp(pd_vec_last(&inputs.stamps)->path, path))
		free((char *)inputs.stamps.items[--inputs.stamps.count].path);
	const bool is_logged = stamp.path && pd_vec_push(&inputs.stamps, stamp);
	pthread_mutex_unlock(&inputs.lock);
	if (!is_logged)
		free((char *)stamp.path);
	return is_logged ? NULL : pd_no_memory();
}

void cli_input_log_start(bool has_output)
{
	inputs.has_output = has_output;
	pd_observe_inputs(log_input);
}

void cli_input_log_stop(void)
{
	pd_observe_inputs(NULL);
	pd_vec_each(stamp, &inputs.stamps)
		free((char *)stamp->path);
	pd_vec_free(&inputs.stamps);
}

void cli_input_log_pause(bool is_paused)
{
	pd_observe_inputs(is_paused ? NULL : log_input);
}

void cli_input_log_begin_files(void)
{
	inputs.of_options = inputs.first_of_file = inputs.stamps.count;
}

void cli_input_log_next_file(void)
{
	while (!inputs.has_output && inputs.stamps.count > inputs.of_options)
		free((char *)inputs.stamps.items[--inputs.stamps.count].path);
	inputs.first_of_file = inputs.stamps.count;
}

struct pd_error *cli_require_not_input(const char *output)
{
	return pd_require_not_input(output, inputs.stamps.items, inputs.stamps.count);
}

struct pd_error *cli_require_inputs_unchanged(void)
{
	for (size_t i = 0; i < PD_MIN(inputs.of_options, inputs.first_of_file); i++)
		PD_TRY(pd_require_unchanged(&inputs.stamps.items[i]));
	for (size_t i = inputs.first_of_file; i < inputs.stamps.count; i++)
		PD_TRY(pd_require_unchanged(&inputs.stamps.items[i]));
	return NULL;
}
