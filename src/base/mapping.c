#include "base/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input_file.h"

static const char *why_unmappable(const struct stat *status)
{
	if (S_ISDIR(status->st_mode))
		return "is a directory, where a file is needed";
	if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode))
		return "is a pipe, which cannot be read out of order; save it to a file first";
	if (!S_ISREG(status->st_mode))
		return "is a device, not a regular file";
	return status->st_size ? NULL : "is empty; did the step that writes it fail?";
}

static struct pd_error *map(const char *path, int fd, struct pd_mapping *ret)
{
	struct stat status;
	if (fstat(fd, &status))
		return pd_error_system(errno, "%s", path);
	const char *why = why_unmappable(&status);
	if (why)
		return pd_error_create(PD_ERROR_REFUSED, "%s: %s", path, why);
	const size_t size = (size_t)status.st_size;
	const void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return pd_error_system(errno, "%s: cannot map the file", path);
	*ret = (struct pd_mapping){ { data, size }, fd };
	return NULL;
}

static struct pd_error *map_or_close(const char *path, int fd, struct pd_mapping *ret)
{
	struct pd_error *error = map(path, fd, ret);
	if (error)
		close(fd);
	return error;
}

struct pd_error *pd_mapping_open(const char *path, struct pd_mapping *ret)
{
	/* Without O_NONBLOCK, opening a named pipe waits for a writer. */
	int fd;
	PD_TRY(pd_open_input(path, O_NONBLOCK, &fd));
	return map_or_close(path, fd, ret);
}

struct pd_error *pd_mapping_of_descriptor(const char *name, int fd, struct pd_mapping *ret)
{
	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return copy < 0 ? pd_error_system(errno, "%s", name) : map_or_close(name, copy, ret);
}

void pd_mapping_close(struct pd_mapping *mapping)
{
	if (mapping->fd >= 0)
		close(mapping->fd);
	mapping->fd = -1;
}

void pd_mapping_deinit(struct pd_mapping *mapping)
{
	if (mapping->bytes.data) {
		munmap((void *)mapping->bytes.data, mapping->bytes.size);
		pd_mapping_close(mapping);
	}
	*mapping = (struct pd_mapping){ 0 };
}
