#include "base/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static pd_input_observer *input_observer;

void pd_observe_inputs(pd_input_observer *observer)
{
	input_observer = observer;
}

struct pd_error *pd_announce_input(const char *path, int fd)
{
	return input_observer ? input_observer(path, fd) : NULL;
}

struct pd_error *pd_open_input(const char *path, int flags, int *ret)
{
	*ret = open(path, O_RDONLY | O_CLOEXEC | flags);
	if (*ret < 0)
		return pd_error_system(errno, "%s", path);
	struct pd_error *error = pd_announce_input(path, *ret);
	if (error)
		close(*ret);
	return error;
}

bool pd_names_file(const char *path, int fd)
{
	struct stat named, held;
	return !stat(path, &named) && !fstat(fd, &held) && pd_is_same_file(&named, &held);
}
