/*
 * A file is known by its device, inode, size and times, as in git's index. No program can write to
 * it and keep its change time, with three exceptions. In each, nothing is remembered:
 *
 *   - The clock moves in ticks, so a second write in the same tick leaves the time as it is.
 *   - A write that is under way, or one to a page that is already mapped, has set the time before.
 *   - Some file systems have no true change time, take it from another machine's clock, or (tmpfs)
 *     do not move it for a write through a mapping.
 *
 * The table is one file of fixed size in the user's cache folder. Device and inode choose a slot,
 * which holds a digest of the file's state together with the result of the check. So a slot that is
 * torn, damaged or taken by another file matches nothing, and no lock is needed.
 */
#include "probes/index/verdicts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file_time.h"
#include "probes/index/digest.h"

#define FOLDER "probedump"
#define TABLE "checked-indexes"
#define SLOTS 16384

/* These two are not in every <linux/magic.h>. */
#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

static bool has_true_change_times(int fd, const struct stat *status)
{
	static const uint32_t trusted[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,	 F2FS_SUPER_MAGIC,
		ZFS_MAGIC,	  BCACHEFS_MAGIC,  OVERLAYFS_SUPER_MAGIC
	};
	struct statfs system;
	/* Whole seconds come from an old format of inode, or from an image under an overlay. */
	if (!status->st_ctim.tv_nsec || fstatfs(fd, &system))
		return false;
	for (size_t i = 0; i < PD_COUNT(trusted); i++) {
		if ((uint32_t)system.f_type == trusted[i])
			return true;
	}
	return false;
}

/* Gives `fd` back if it is of that type and only this user can write to it. Else closes it. */
static int keep_if_private(int fd, mode_t type)
{
	struct stat status;
	if (fd < 0 || (!fstat(fd, &status) && (status.st_mode & S_IFMT) == type &&
		       status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
		       (type == S_IFDIR || status.st_nlink == 1)))
		return fd;
	close(fd);
	return -1;
}

/*
 * Opens a folder in `parent`, which it closes. A missing one is made, but not in another user's
 * home, as under sudo.
 */
static int enter(int parent, const char *name)
{
	if (parent < 0)
		return -1;
	struct stat status;
	int fd = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && !fstat(parent, &status) &&
	    (status.st_uid == geteuid() || (status.st_mode & S_ISVTX))) {
		(void)mkdirat(parent, name, S_IRWXU);
		fd = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	close(parent);
	return fd;
}

static int open_cache_folder(void)
{
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
	if (cache && *cache == '/') {
		(void)mkdir(cache, S_IRWXU);
		return open(cache, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	return home && *home == '/' ? enter(open(home, O_PATH | O_DIRECTORY | O_CLOEXEC), ".cache")
				    : -1;
}

static int open_table(void)
{
	const int folder = keep_if_private(enter(open_cache_folder(), FOLDER), S_IFDIR);
	if (folder < 0)
		return -1;
	const int fd = openat(folder, TABLE, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
			      S_IRUSR | S_IWUSR);
	close(folder);
	return keep_if_private(fd, S_IFREG);
}

struct pd_verdict_slot pd_verdict_slot_open(int fd, size_t size)
{
	struct pd_verdict_slot slot = { .table = -1, .file = fd };
	if (!fstat(fd, &slot.status) && (uint64_t)slot.status.st_size == size &&
	    has_true_change_times(fd, &slot.status))
		slot.table = open_table();
	slot.is_open = slot.table >= 0;
	return slot;
}

void pd_verdict_slot_deinit(struct pd_verdict_slot *slot)
{
	if (slot->is_open)
		close(slot->table);
	slot->is_open = false;
}

static off_t offset_of(const struct pd_verdict_slot *slot)
{
	const uint64_t hash = pd_hash_mix(pd_hash_mix(slot->status.st_dev) ^ slot->status.st_ino);
	return (off_t)(hash % SLOTS * sizeof(struct pd_digest));
}

/* Another release may check other things, so the version is part of the entry. */
static struct pd_digest entry_of(const struct pd_verdict_slot *slot, enum pd_verdict verdict)
{
	const struct stat *status = &slot->status;
	const struct {
		uint64_t numbers[8];
		char version[32];
	} entry = { { verdict, status->st_dev, status->st_ino, (uint64_t)status->st_size,
		      (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec,
		      (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec },
		    PD_VERSION };
	return pd_digest_of((struct pd_bytes){ (const uint8_t *)&entry, sizeof(entry) });
}

enum pd_verdict pd_verdict_recall(const struct pd_verdict_slot *slot)
{
	struct pd_digest stored;
	if (!slot->is_open ||
	    pread(slot->table, &stored, sizeof(stored), offset_of(slot)) != sizeof(stored))
		return PD_VERDICT_UNKNOWN;
	return pd_digest_equal(stored, entry_of(slot, PD_VERDICT_CURRENT)) ? PD_VERDICT_CURRENT
	       : pd_digest_equal(stored, entry_of(slot, PD_VERDICT_STALE)) ? PD_VERDICT_STALE
									   : PD_VERDICT_UNKNOWN;
}

/*
 * The kernel grants a read lease only on a file that no process has open or mapped for writing. It
 * tells only the file's owner and root. The lease is on a descriptor of its own and ends at once.
 * A writer that comes in that moment causes a signal, so one is chosen that is ignored by default.
 */
static bool has_writer(int file)
{
	char path[sizeof("/proc/self/fd/") + 3 * sizeof(int)];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return false;
	const bool is_refused =
		!fcntl(fd, F_SETSIG, SIGURG) && fcntl(fd, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
	(void)fcntl(fd, F_SETLEASE, F_UNLCK);
	close(fd);
	return is_refused;
}

void pd_verdict_prepare(struct pd_verdict_slot *slot)
{
	if (slot->is_open && (!pd_wait_until_after(slot->status.st_ctim) || has_writer(slot->file)))
		pd_verdict_slot_deinit(slot);
}

void pd_verdict_store(const struct pd_verdict_slot *slot, enum pd_verdict verdict)
{
	if (!slot->is_open)
		return;
	const struct pd_digest entry = entry_of(slot, verdict);
	const ssize_t written = pwrite(slot->table, &entry, sizeof(entry), offset_of(slot));
	(void)written;
}
