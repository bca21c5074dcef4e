#include "base/output_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/input_file.h"

struct pd_error *pd_stamp_input(const char *path, int fd, struct pd_input_stamp *ret)
{
	*ret = (struct pd_input_stamp){ .path = path, .fd = fd };
	return fstat(fd, &ret->status) ? pd_error_system(errno, "%s", path) : NULL;
}

struct pd_error *pd_require_not_input(const char *output, const struct pd_input_stamp *inputs,
				      size_t count)
{
	struct stat status;
	if (stat(output, &status))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (pd_is_same_file(&inputs[i].status, &status))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: the output would replace %s, an input of this run; give it another name",
				output, inputs[i].path);
	}
	return NULL;
}

/* pd_open_input would log the file as an input. */
struct pd_bytes pd_read_output_head(const char *output, struct pd_output_head *room)
{
	const int fd = pd_atomic_file_is_direct(output) ? -1 : open(output, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return (struct pd_bytes){ 0 };
	const ssize_t size = read(fd, room->bytes, sizeof(room->bytes));
	close(fd);
	return (struct pd_bytes){ room->bytes, size < 0 ? 0 : (size_t)size };
}

static bool is_same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool was_written(const struct stat *before, const struct stat *after)
{
	if (before->st_size != after->st_size || !is_same_time(before->st_mtim, after->st_mtim))
		return true;
	/*
	 * `cp -p` restores mtime after writing, but ctime still moves. It also moves on link, chmod
	 * and chown, so it counts only if none of those explains it.
	 */
	return !is_same_time(before->st_ctim, after->st_ctim) &&
	       before->st_nlink == after->st_nlink && before->st_mode == after->st_mode &&
	       before->st_uid == after->st_uid && before->st_gid == after->st_gid;
}

struct pd_error *pd_require_unchanged(const struct pd_input_stamp *input)
{
	struct stat now;
	if (input->fd >= 0 && fstat(input->fd, &now))
		return pd_error_system(errno, "%s", input->path);
	/* A file that was removed or replaced keeps its contents for those who have it open. */
	if (input->fd < 0 && (stat(input->path, &now) || !pd_is_same_file(&input->status, &now)))
		return NULL;
	if (!was_written(&input->status, &now))
		return NULL;
	return pd_error_create(
		PD_ERROR_SYSTEM,
		"%s: it changed while it was being read, so the output is void; run again when nothing writes to it",
		input->path);
}
