#include "base/edit_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/file_time.h"
#include "base/input_file.h"
#include "base/u64map.h"

#define MAX_PAUSE_US 20000

static struct flock last_byte(short type)
{
	return (struct flock){ .l_type = type, .l_start = INT64_MAX - 1, .l_len = 1 };
}

/*
 * Waits until no other edit has the file. The usual locks do not work here: a write lock needs a
 * descriptor open for writing, which a running or read-only program does not give, and flock would
 * deadlock under `flock FILE probedump ...`. So each edit takes a read lock on one byte far past
 * the end, and goes on if no other holds one there. Otherwise it lets go and tries again after a
 * random pause. On a file system without locks, pd_atomic_file_commit still notices a replaced
 * file.
 */
static void lock(int fd)
{
	for (uint64_t attempt = 1;; attempt++) {
		struct flock own = last_byte(F_RDLCK), other = last_byte(F_WRLCK);
		/* A lock on a wider range is not an edit's, and may be the caller's. */
		if (fcntl(fd, F_OFD_SETLK, &own) || fcntl(fd, F_OFD_GETLK, &other) ||
		    other.l_type == F_UNLCK || other.l_start != own.l_start)
			return;
		own.l_type = F_UNLCK;
		fcntl(fd, F_OFD_SETLK, &own);
		const uint64_t random = pd_hash_mix((uint64_t)getpid() << 32 | attempt);
		usleep((useconds_t)(random % PD_MIN(attempt * 1000, MAX_PAUSE_US)));
	}
}

/* Makes sure that any later write to the file changes its times, and so is noticed. */
static void wait_for_next_tick(int fd)
{
	struct stat status;
	if (!fstat(fd, &status))
		pd_wait_until_after(status.st_ctim);
}

struct pd_error *pd_map_for_edit(const char *path, const char *output, struct pd_mapping *ret,
				 bool *is_in_place)
{
	for (uint32_t attempt = 0; attempt < PD_MAX_EDITS_AHEAD; attempt++) {
		pd_mapping_deinit(ret);
		PD_TRY(pd_mapping_open(path, ret));
		*is_in_place = output && pd_names_file(output, ret->fd);
		if (*is_in_place)
			lock(ret->fd);
		if (output)
			wait_for_next_tick(ret->fd);
		if (pd_names_file(path, ret->fd))
			return NULL;
	}
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: it was replaced %d times while this edit waited; run fewer at once", path,
		PD_MAX_EDITS_AHEAD);
}
