#include "cli/input_log.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/input_file.h"
#include "base/vec.h"

struct entry {
	char *path;
	struct stat status;
};

static struct {
	pthread_mutex_t lock;
	PD_VEC(struct entry) entries;
	size_t of_options;    /* how many were read before the first FILE; SIZE_MAX until then */
	size_t first_of_file; /* the first that was read for this FILE */
} inputs = { .lock = PTHREAD_MUTEX_INITIALIZER, .of_options = SIZE_MAX };

static struct pd_error *log_input(const char *path, int fd)
{
	struct entry entry;
	struct stat output;
	if (fstat(fd, &entry.status))
		return pd_error_system(errno, "%s", path);
	if (!S_ISREG(entry.status.st_mode))
		return NULL;
	if (!fstat(STDOUT_FILENO, &output) && pd_is_same_file(&entry.status, &output))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: this input is also standard output; redirect to another file", path);
	entry.path = strdup(path);
	pthread_mutex_lock(&inputs.lock);
	/* An edit opens its file again until it has the newest; the older ones are not read. */
	if (inputs.entries.count > inputs.first_of_file &&
	    !strcmp(pd_vec_last(&inputs.entries)->path, path))
		free(inputs.entries.items[--inputs.entries.count].path);
	const bool is_logged = entry.path && pd_vec_push(&inputs.entries, entry);
	pthread_mutex_unlock(&inputs.lock);
	if (!is_logged)
		free(entry.path);
	return is_logged ? NULL : pd_no_memory();
}

void cli_input_log_start(void)
{
	pd_observe_inputs(log_input);
}

void cli_input_log_stop(void)
{
	pd_observe_inputs(NULL);
	pd_vec_each(entry, &inputs.entries)
		free(entry->path);
	pd_vec_free(&inputs.entries);
}

void cli_input_log_next_file(void)
{
	inputs.of_options = PD_MIN(inputs.of_options, inputs.entries.count);
	inputs.first_of_file = inputs.entries.count;
}

struct pd_error *cli_require_not_input(const char *output)
{
	struct stat status;
	if (stat(output, &status))
		return NULL;
	pd_vec_each(entry, &inputs.entries) {
		if (pd_is_same_file(&entry->status, &status))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: the output would replace %s, an input of this run; give it another name",
				output, entry->path);
	}
	return NULL;
}

static struct pd_error *check_entries(size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		const struct entry *entry = &inputs.entries.items[i];
		struct stat now;
		/* A file that has been replaced or removed keeps its contents for who has it open.
		 */
		if (!stat(entry->path, &now) && pd_is_same_file(&entry->status, &now) &&
		    pd_was_written(&entry->status, &now))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: it changed while it was being read, so the output is void; run again when nothing writes to it",
				entry->path);
	}
	return NULL;
}

struct pd_error *cli_require_inputs_unchanged(void)
{
	PD_TRY(check_entries(0, PD_MIN(inputs.of_options, inputs.first_of_file)));
	return check_entries(inputs.first_of_file, inputs.entries.count);
}
