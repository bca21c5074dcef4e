#include "base/atomic_file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file_attributes.h"
#include "base/input_file.h"

#define TEMPORARY_PREFIX ".probedump-"
#define MAX_LINKS 40
#define MAX_NAME_ATTEMPTS 1000
#define BATCH_BYTES ((size_t)128 << 10)
/* Write-back is started after each piece of this size, so that the final fsync has little to do. */
#define WRITE_BACK_BYTES ((size_t)8 << 20)

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

bool pd_is_temporary_name(const char *path)
{
	return pd_bytes_starts(pd_bytes_of(base_name(path)), TEMPORARY_PREFIX);
}

/* `name` in the directory of `path`. NULL when memory runs out. */
static char *beside(const char *path, const char *name)
{
	const int directory = *name == '/' ? 0 : (int)(base_name(path) - path);
	char *joined;
	return asprintf(&joined, "%.*s%s", directory, path, name) < 0 ? NULL : joined;
}

/*
 * The path that `path` leads to, to be freed. realpath would not do: the target need not exist yet,
 * and a link in /proc stands for an open descriptor and must not be followed.
 */
static char *follow_links(const char *path, bool *is_direct)
{
	struct stat proc, status;
	const bool has_proc = !lstat("/proc/self", &proc);
	char *current = strdup(path);
	*is_direct = false;
	for (int links = 0; current && !lstat(current, &status); links++) {
		*is_direct = !S_ISREG(status.st_mode);
		if (!S_ISLNK(status.st_mode) || links == MAX_LINKS ||
		    (has_proc && status.st_dev == proc.st_dev))
			break;
		char next[PATH_MAX] = "";
		if (readlink(current, next, sizeof(next) - 1) < 0)
			break;
		PD_FREE char *link = current;
		current = beside(link, next);
		*is_direct = false;
	}
	return current;
}

bool pd_atomic_file_is_direct(const char *path)
{
	bool is_direct;
	free(follow_links(path, &is_direct));
	return is_direct;
}

/*
 * Counts bytes that were written, and from time to time has the kernel start flushing them to disk.
 */
static void note_written(struct pd_atomic_file *file, uint64_t size)
{
	file->written += size;
	if (!file->temporary || file->written - file->queued < WRITE_BACK_BYTES)
		return;
	/*
	 * Errors are left for fsync to report. Only whole multiples of WRITE_BACK_BYTES are
	 * flushed, so that no page is written twice.
	 */
	const uint64_t end = file->written - file->written % WRITE_BACK_BYTES;
	sync_file_range(file->fd, (off_t)file->queued, (off_t)(end - file->queued),
			SYNC_FILE_RANGE_WRITE);
	file->queued = end;
}

static int drain(void *context, struct pd_bytes bytes)
{
	struct pd_atomic_file *file = context;
	while (bytes.size) {
		const struct pd_bytes piece = pd_bytes_head(bytes, WRITE_BACK_BYTES);
		const int error = pd_write_all(file->fd, piece);
		if (error)
			return error;
		bytes = pd_bytes_skip(bytes, piece.size);
		note_written(file, piece.size);
	}
	return 0;
}

/* A name such as /dev/fd/1 gets a duplicate of that descriptor, which keeps its file position. */
static int open_directly(const char *target)
{
	uint64_t number;
	if (pd_parse_decimal(pd_bytes_of(base_name(target)), &number) && number <= INT32_MAX &&
	    pd_names_file(target, (int)number))
		return fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	return open(target, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
}

/* A name beside `target` that this process has not used before. NULL when memory runs out. */
static char *temporary_name(const char *target)
{
	static atomic_uint count;
	char name[64];
	snprintf(name, sizeof(name), TEMPORARY_PREFIX "%ld-%u.tmp", (long)getpid(), count++);
	return beside(target, name);
}

/* Creates a file beside the target. mkstemp would ignore the umask and the default ACL. */
static struct pd_error *open_temporary(struct pd_atomic_file *file, mode_t mode)
{
	int code = EEXIST;
	for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS && code == EEXIST; attempt++) {
		PD_FREE char *temporary = temporary_name(file->target);
		if (!temporary)
			return pd_no_memory();
		file->fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		code = errno;
		if (file->fd >= 0) {
			file->temporary = PD_TAKE(temporary);
			file->is_open = true;
			return NULL;
		}
	}
	return pd_error_create(
		PD_ERROR_SYSTEM,
		"%s: cannot create a file in its directory: %s; the directory must exist and be writable",
		file->path, strerror(code));
}

static struct pd_error *open_regular(struct pd_atomic_file *file, mode_t mode)
{
	struct stat old;
	if (file->is_in_place)
		return fstat(file->original, &file->replaced)
			       ? pd_error_system(errno, "%s", file->path)
			       : open_temporary(file, 0600);
	if (stat(file->target, &old))
		return open_temporary(file, mode);
	PD_TRY(open_temporary(file, 0600));
	return pd_keep_access(file->target, &old, file->fd, mode & S_IXUSR);
}

static struct pd_error *open_direct(struct pd_atomic_file *file, bool is_held)
{
	if (file->is_in_place)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: an open descriptor of the input cannot be replaced; give the file's own name",
			file->path);
	file->fd = open_directly(file->target);
	if (file->fd < 0)
		return pd_error_system(errno, "%s: cannot open it for writing", file->path);
	file->is_open = true;
	if (!is_held)
		return NULL;
	const int memory = memfd_create("probedump", MFD_CLOEXEC);
	if (memory < 0)
		return pd_error_system(errno, "%s: cannot hold the output in memory", file->path);
	file->destination = file->fd;
	file->fd = memory;
	return NULL;
}

struct pd_error *pd_atomic_file_open(const char *path, struct pd_atomic_options options,
				     struct pd_atomic_file *ret)
{
	bool is_direct;
	*ret = (struct pd_atomic_file){
		.sink = { .drain = drain, .context = ret, .batch = BATCH_BYTES },
		.path = path,
		.target = follow_links(path, &is_direct),
		.original = options.original ? *options.original : -1,
		.destination = -1,
		.is_in_place = options.original,
		.is_forced = options.is_forced,
		.reporter = options.reporter,
	};
	if (!ret->target)
		return pd_no_memory();
	if (!*path)
		return pd_error_create(PD_ERROR_REFUSED, "the output's name is empty; name a file");
	return is_direct ? open_direct(ret, options.is_held) : open_regular(ret, options.mode);
}

bool pd_atomic_file_is_terminal(const struct pd_atomic_file *file)
{
	return !file->temporary && isatty(file->destination < 0 ? file->fd : file->destination);
}

static ssize_t copy_through_memory(struct pd_atomic_file *file, int fd, uint64_t offset,
				   size_t size)
{
	size = PD_MIN(size, BATCH_BYTES);
	uint8_t *room = pd_sink_room(&file->sink, size);
	const ssize_t done = room ? pread(fd, room, size, (off_t)offset) : 0;
	file->sink.size += done > 0 ? (size_t)done : 0;
	return done;
}

void pd_atomic_file_copy(struct pd_atomic_file *file, int fd, uint64_t offset, uint64_t size)
{
	while (size && !file->sink.error) {
		const size_t wanted = PD_MIN(size, WRITE_BACK_BYTES);
		ssize_t done;
		if (file->cannot_copy_in_kernel || wanted < BATCH_BYTES) {
			done = copy_through_memory(file, fd, offset, wanted);
			if (done <= 0 && !file->sink.error && (!done || errno != EINTR))
				file->sink.error = done ? errno : ENODATA;
		} else if (pd_sink_flush(&file->sink)) {
			return;
		} else {
			/*
			 * File systems refuse this with many error codes. On any, fall back to
			 * copying through memory, which meets a real fault again and reports it.
			 */
			off_t from = (off_t)offset;
			done = copy_file_range(fd, &from, file->fd, NULL, wanted, 0);
			file->cannot_copy_in_kernel = done <= 0;
			note_written(file, done > 0 ? (uint64_t)done : 0);
		}
		offset += done > 0 ? (uint64_t)done : 0;
		size -= done > 0 ? (uint64_t)done : 0;
	}
}

void pd_atomic_file_zero(struct pd_atomic_file *file, uint64_t size)
{
	static const uint8_t zeros[4096];
	/* The last byte is written, so that a hole at the end still counts towards the size. */
	if (file->temporary && size > BATCH_BYTES && !pd_sink_flush(&file->sink)) {
		if (lseek(file->fd, (off_t)(size - 1), SEEK_CUR) < 0)
			file->sink.error = errno;
		note_written(file, size - 1);
		size = 1;
	}
	for (; size && !file->sink.error; size -= PD_MIN(size, sizeof(zeros)))
		pd_put_data(&file->sink, zeros, PD_MIN(size, sizeof(zeros)));
}

/* Syncs the target's directory, so that the rename survives a crash. */
static void sync_directory(const struct pd_atomic_file *file)
{
	char directory[PATH_MAX];
	snprintf(directory, sizeof(directory), "%.*s.",
		 (int)(base_name(file->target) - file->target), file->target);
	const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return;
	if (fsync(fd) && !pd_is_denial(errno))
		pd_warn(file->reporter,
			"%s: written, but its directory could not be synced: %s; check the disk",
			file->path, strerror(errno));
	close(fd);
}

static struct pd_error *failure(const struct pd_atomic_file *file, const char *step, int code)
{
	if (code == ENOMEM)
		return pd_no_memory();
	const char *remedy = code == ENOSPC || code == EDQUOT ? "free some space and try again"
			     : code == EFBIG   ? "raise the file size limit (ulimit -f)"
			     : code == ENODATA ? "the input shrank while it was being copied"
					       : "check the disk and the permissions";
	return pd_error_create(PD_ERROR_SYSTEM, "%s: cannot %s: %s; %s%s", file->path, step,
			       strerror(code), file->temporary ? "nothing was changed; " : "",
			       remedy);
}

struct pd_error *pd_atomic_file_map(struct pd_atomic_file *file, struct pd_mapping *ret)
{
	assert(file->is_open && (file->temporary || file->destination >= 0));
	if (pd_sink_flush(&file->sink))
		return failure(file, "write", file->sink.error);
	return pd_mapping_of_descriptor(file->path, file->fd, ret);
}

struct pd_error *pd_atomic_file_close(struct pd_atomic_file *file)
{
	assert(file->is_open);
	file->sink.context = file;
	if (pd_sink_flush(&file->sink))
		return failure(file, "write", file->sink.error);
	if (file->destination >= 0)
		return NULL;
	pd_sink_deinit(&file->sink);
	if (file->is_in_place)
		PD_TRY(pd_keep_attributes(file->original, file->fd, file->path, file->is_forced,
					  file->reporter));
	file->original = -1;
	if (file->temporary && fsync(file->fd))
		return failure(file, "sync", errno);
	file->is_open = false;
	return close(file->fd) ? failure(file, "close", errno) : NULL;
}

/* Copies the output that was held back in memory to its target, and closes that. */
static struct pd_error *release_held_bytes(struct pd_atomic_file *file)
{
	const int memory = file->fd;
	file->fd = file->destination;
	file->destination = -1;
	pd_atomic_file_copy(file, memory, 0, file->written);
	close(memory);
	return pd_atomic_file_close(file);
}

/* Whether `path` still leads to the file that an edit in place started from. */
static bool names_replaced_file(const struct pd_atomic_file *file, const char *path)
{
	struct stat status;
	return !stat(path, &status) && pd_is_same_file(&status, &file->replaced);
}

struct pd_error *pd_atomic_file_commit(struct pd_atomic_file *file)
{
	if (file->is_open)
		PD_TRY(pd_atomic_file_close(file));
	if (!file->temporary)
		return file->destination < 0 ? NULL : release_held_bytes(file);
	if (file->is_in_place && !names_replaced_file(file, file->target))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: another program replaced or removed it during the edit; nothing was changed; run again when nothing writes to it",
			file->path);
	if (rename(file->temporary, file->target))
		return failure(file, "rename the new file to it", errno);
	free(PD_TAKE(file->temporary));
	sync_directory(file);
	return NULL;
}

struct pd_error *pd_atomic_file_relink(const struct pd_atomic_file *file, const char *name)
{
	if (!names_replaced_file(file, name))
		return NULL;
	bool is_direct;
	PD_FREE char *target = follow_links(name, &is_direct);
	PD_FREE char *temporary = target ? temporary_name(target) : NULL;
	if (!temporary)
		return pd_no_memory();
	/* A signal between the two steps would leave the temporary name behind. */
	sigset_t all, earlier;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &earlier);
	int code = link(file->target, temporary) ? errno : 0;
	if (!code && rename(temporary, target)) {
		code = errno;
		unlink(temporary);
	}
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return code ? pd_error_system(
			      code,
			      "%s: it keeps the old contents, since it cannot be linked to the edited %s",
			      name, file->path)
		    : NULL;
}

void pd_atomic_file_deinit(struct pd_atomic_file *file)
{
	if (file->is_open)
		close(file->fd);
	if (file->is_open && file->destination >= 0)
		close(file->destination);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->target);
	pd_sink_deinit(&file->sink);
	*file = (struct pd_atomic_file){ 0 };
}
