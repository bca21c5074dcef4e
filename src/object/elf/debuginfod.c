#include "object/elf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/mapping.h"
#include "object/elf/file.h"

/* The longest build ID that the debuginfod client accepts. */
#define MAX_BUILD_ID_BYTES 64

bool pd_debuginfod_is_set(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	return urls && pd_bytes_trim(pd_bytes_of(urls)).size;
}

/* Leaves *ret NULL if no server has the file. */
static struct pd_error *ask_servers(enum pd_build_file kind, struct pd_bytes id, char **ret)
{
	/* The library is never unloaded, since libcurl keeps state for the life of the process. */
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
	__typeof__(debuginfod_begin) *begin = library ? dlsym(library, "debuginfod_begin") : NULL;
	__typeof__(debuginfod_end) *end = begin ? dlsym(library, "debuginfod_end") : NULL;
	__typeof__(debuginfod_find_debuginfo) *find =
		end ? dlsym(library, kind == PD_BUILD_DEBUG_FILE ? "debuginfod_find_debuginfo"
								 : "debuginfod_find_executable")
		    : NULL;
	if (!find)
		return pd_error_create(
			PD_ERROR_SYSTEM,
			"%s; install elfutils' client (libdebuginfod1), or unset DEBUGINFOD_URLS",
			dlerror());
	debuginfod_client *client = begin();
	if (!client)
		return pd_no_memory();
	const int fd = find(client, id.data, (int)id.size, ret);
	end(client);
	if (fd >= 0)
		close(fd);
	if (fd >= 0 || fd == -ENOENT)
		return NULL;
	return fd == -ENOMEM
		       ? pd_no_memory()
		       : pd_error_create(PD_ERROR_SYSTEM,
					 "%s; check the servers of DEBUGINFOD_URLS", strerror(-fd));
}

/* The client does not check what it downloads, so compare the file's build ID here. */
static struct pd_error *check_build(const char *path, struct pd_bytes id)
{
	PD_SCOPED(pd_mapping) mapping = { 0 };
	PD_AUTO(pd_elf) *elf = NULL;
	PD_AUTO(pd_error) *error = pd_mapping_open(path, &mapping);
	if (!error)
		error = pd_elf_open(path, mapping.bytes, true, &elf);
	if (pd_error_is_no_memory(error))
		return PD_TAKE(error);
	if (!error && pd_bytes_equal(elf->build_id, id))
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"the server sent %s; once that is mended, delete %s, where the client keeps it",
		error ? "what is not a whole ELF file" : "a file of another build", path);
}

char *pd_debuginfod_fetch(enum pd_build_file kind, struct pd_bytes build_id, const char *wanted_for,
			  const struct pd_reporter *reporter)
{
	if (!build_id.size || build_id.size > MAX_BUILD_ID_BYTES || !pd_debuginfod_is_set())
		return NULL;
	PD_FREE char *path = NULL;
	PD_AUTO(pd_error) *error = ask_servers(kind, build_id, &path);
	if (!error && path)
		error = check_build(path, build_id);
	if (!error)
		return PD_TAKE(path);
	if (pd_error_is_no_memory(error))
		pd_report_no_memory(reporter);
	else
		pd_warn(reporter, "%s: debuginfod did not give %s: %s", wanted_for,
			kind == PD_BUILD_DEBUG_FILE ? "its debug file" : "this binary",
			pd_error_message(error));
	return NULL;
}
