/* The library's errors, and opening and closing a file. */
#include "api/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/parallel.h"

/* The size of struct probedump_options in the first release. */
#define MIN_OPTIONS_SIZE (offsetof(struct probedump_options, threads) + sizeof(size_t))

_Static_assert(PD_ERROR_ABSENT + 1 == PROBEDUMP_ERROR_ABSENT &&
		       PD_ERROR_MALFORMED + 1 == PROBEDUMP_ERROR_MALFORMED &&
		       PD_ERROR_REFUSED + 1 == PROBEDUMP_ERROR_REFUSED &&
		       PD_ERROR_SYSTEM + 1 == PROBEDUMP_ERROR_SYSTEM,
	       "the public error kinds are the internal ones plus 1");

const char *probedump_version(void)
{
	return PD_VERSION;
}

int probedump_error_kind(const probedump_error *error)
{
	return error ? (int)pd_error_kind((const struct pd_error *)error) + 1 : 0;
}

const char *probedump_error_message(const probedump_error *error)
{
	return error ? pd_error_message((const struct pd_error *)error) : "no error";
}

void probedump_error_free(probedump_error *error)
{
	pd_error_destroy((struct pd_error *)error);
}

probedump_error *pd_api_result(probedump_file *file, struct pd_error *error)
{
	return (probedump_error *)(!error && file && file->out_of_memory ? pd_no_memory() : error);
}

struct pd_error *pd_api_misuse(const char *what)
{
	return pd_error_create(PD_ERROR_REFUSED, "libprobedump: %s; see libprobedump(3)", what);
}

static void pass_warning_on(void *context, const char *message)
{
	const probedump_file *file = context;
	if (file->warn)
		file->warn(file->context, message);
}

static void note_no_memory(void *file)
{
	((probedump_file *)file)->out_of_memory = true;
}

/*
 * A caller that was built for a later release passes a larger struct. That is accepted if the
 * fields that this release lacks are all 0.
 */
static struct pd_error *check_options(const struct probedump_options *options)
{
	if (options->size < MIN_OPTIONS_SIZE)
		return pd_api_misuse("the options' size is not set");
	for (size_t i = sizeof(*options); i < options->size; i++) {
		if (((const uint8_t *)options)[i])
			return pd_api_misuse("an option is set that this release does not know");
	}
	return NULL;
}

/*
 * Split DWARF is sought beside a file when it is first needed, and the program may have changed its
 * directory by then. So a path is made absolute. NULL when memory runs out.
 */
static char *absolute_path(const char *path)
{
	errno = 0;
	PD_FREE char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
	if (!directory)
		return errno == ENOMEM ? NULL : strdup(path);
	char *joined;
	return asprintf(&joined, "%s/%s", directory, path) < 0 ? NULL : joined;
}

static struct pd_error *load(probedump_file *file, const char *name, struct pd_bytes image,
			     const struct probedump_options *options)
{
	PD_TRY(check_options(options));
	if (options->debug_file && !(file->debug_file = absolute_path(options->debug_file)))
		return pd_no_memory();
	file->warn = options->warn;
	file->context = options->context;
	file->reporter = (struct pd_reporter){ .warn = pass_warning_on,
					       .no_memory = note_no_memory,
					       .context = file };
	const struct pd_binary_options own = {
		.jobs = options->threads ? (uint32_t)PD_MIN(options->threads, PD_MAX_JOBS)
					 : pd_available_jobs(),
		.debug_file = file->debug_file,
		.debug_directories = PD_DEBUG_DIRECTORY,
		.reporter = &file->reporter,
	};
	struct pd_elf *elf;
	PD_TRY(pd_elf_open(name, image, file->mapping.bytes.data, &elf));
	PD_TRY(pd_binary_create(elf, &own, &file->binary));
	/*
	 * Look for the debug file now. The search starts from the file's path, which may later be
	 * renamed or removed.
	 */
	pd_binary_local_debug_file(file->binary);
	if (file->out_of_memory)
		return pd_no_memory();
	if (!file->mapping.bytes.data)
		return NULL;
	pd_binary_set_fd(file->binary, file->mapping.fd);
	return pd_stamp_input(elf->path, file->mapping.fd, &file->stamp);
}

/* The new file owns `mapping`. On failure, the mapping is released. */
static struct pd_error *create(const char *name, struct pd_mapping mapping, struct pd_bytes image,
			       const struct probedump_options *options, probedump_file **ret)
{
	static const struct probedump_options defaults = { .size = sizeof(defaults) };
	probedump_file *file = calloc(1, sizeof(*file));
	if (!file) {
		pd_mapping_deinit(&mapping);
		return pd_no_memory();
	}
	file->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	pd_lookup_cache_init(&file->cache);
	file->mapping = mapping;
	struct pd_error *error = load(file, name, image, options ? options : &defaults);
	if (error)
		probedump_close(file);
	else
		*ret = file;
	return error;
}

probedump_error *probedump_open(const char *path, const struct probedump_options *options,
				probedump_file **file)
{
	struct pd_mapping mapping;
	*file = NULL;
	PD_FREE char *name = absolute_path(path);
	struct pd_error *error = name ? pd_mapping_open(path, &mapping) : pd_no_memory();
	return pd_api_result(NULL,
			     error ? error : create(name, mapping, mapping.bytes, options, file));
}

probedump_error *probedump_open_fd(int fd, const struct probedump_options *options,
				   probedump_file **file)
{
	static const char name[] = "(descriptor)";
	struct pd_mapping mapping;
	*file = NULL;
	struct pd_error *error = pd_mapping_of_descriptor(name, fd, &mapping);
	return pd_api_result(NULL,
			     error ? error : create(name, mapping, mapping.bytes, options, file));
}

probedump_error *probedump_open_memory(const void *data, size_t size,
				       const struct probedump_options *options,
				       probedump_file **file)
{
	*file = NULL;
	return pd_api_result(NULL, create("(memory)", (struct pd_mapping){ 0 },
					  (struct pd_bytes){ data, size }, options, file));
}

void probedump_close(probedump_file *file)
{
	if (!file)
		return;
	pd_lookup_cache_deinit(&file->cache);
	pd_source_deinit(&file->source);
	pd_binary_destroy(file->binary);
	pd_mapping_deinit(&file->mapping);
	pthread_mutex_destroy(&file->lock);
	free(file->debug_file);
	free(file);
}
