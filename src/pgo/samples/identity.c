#include "pgo/samples/identity.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "object/elf/segments.h"

#define SMALLEST_PAGE ((uint64_t)4 << 10)
#define LARGEST_PAGE ((uint64_t)64 << 10)

struct pd_build_id pd_build_id_of(struct pd_bytes bytes)
{
	struct pd_build_id id = { 0 };
	bytes = pd_bytes_head(bytes, sizeof(id.bytes));
	for (size_t i = 0; i < bytes.size; i++) {
		if ((id.bytes[i] = bytes.data[i]))
			id.size = (uint8_t)bytes.size;
	}
	return id;
}

struct pd_build_id pd_recorded_build_id(const struct pd_recorded_names *files, uint32_t file)
{
	const struct pd_recorded_name *name = &files->items[file];
	const struct pd_build_id mapped = pd_build_id_of(name->mapped_id);
	if (mapped.size)
		return mapped;
	/* The kernel is mapped under its name and a symbol's, and listed under its name alone. */
	const uint32_t listed = pd_bytes_starts(name->text, PD_KERNEL_PATH)
					? pd_find_name(files, pd_bytes_of(PD_KERNEL_PATH))
					: PD_NONE;
	return pd_build_id_of(files->items[listed == PD_NONE ? name->bare : listed].listed_id);
}

/* Before 5.11, perf padded a short ID with zeros, so the sizes are not compared. */
bool pd_is_same_build_id(const struct pd_build_id *a, const struct pd_build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

struct pd_build_id_text pd_build_id_text(const struct pd_build_id *id)
{
	struct pd_build_id_text text = { 0 };
	for (size_t i = 0; i < 2 * (size_t)id->size; i++)
		text.digits[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	return text;
}

/* As perf's is_anon_memory, with the names that perf script gives such memory. */
bool pd_is_anonymous(struct pd_bytes path)
{
	static const char *const starts[] = { "//anon",	 "/anon_hugepage", "/dev/zero",
					      "/memfd:", "/SYSV",	   "[anon" };
	for (size_t i = 0; i < PD_COUNT(starts); i++) {
		if (pd_bytes_starts(path, starts[i]))
			return true;
	}
	return (pd_bytes_starts(path, "/tmp/perf-") && pd_bytes_contains(path, ".map")) ||
	       pd_bytes_contains(path, "/libhugetlbfs.tmp.");
}

size_t pd_shared_names(struct pd_bytes recorded, const char *path)
{
	struct pd_bytes unused;
	pd_bytes_cut(recorded, " (deleted)", &recorded, &unused);
	return pd_shared_last_components(recorded, pd_bytes_of(path));
}

/*
 * For a process that ran before it did, perf copies the events from /proc. Those have no
 * generation, and on an overlay file system they have another device than the kernel's own.
 */
bool pd_are_other_inodes(struct pd_inode a, struct pd_inode b)
{
	if (!a.number || !b.number)
		return false;
	if (a.number != b.number)
		return true;
	if (a.generation && b.generation)
		return a.generation != b.generation;
	return !a.generation && !b.generation && a.device != b.device;
}

/* The generation number of the file's inode, or 0 if the file system keeps none. */
static uint32_t generation_of(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return 0;
	/* The request is declared for a long, but file systems store an int. */
	uint32_t generation[sizeof(long) / sizeof(uint32_t)] = { 0 };
	const bool is_known = !ioctl(fd, FS_IOC_GETVERSION, generation);
	close(fd);
	return is_known ? generation[0] : 0;
}

enum pd_inode_check pd_check_inode(const char *path, struct pd_inode inode,
				   struct timespec recorded_at)
{
	struct stat status;
	if (path[0] != '/' || stat(path, &status) || !S_ISREG(status.st_mode))
		return PD_INODE_UNKNOWN;
	const struct timespec written = status.st_mtim;
	const bool is_newer =
		recorded_at.tv_sec &&
		(written.tv_sec != recorded_at.tv_sec ? written.tv_sec > recorded_at.tv_sec
						      : written.tv_nsec > recorded_at.tv_nsec);
	const uint32_t generation = inode.generation ? generation_of(path) : 0;
	const bool has_same_number = status.st_ino == inode.number;
	const bool has_same_generation = generation && generation == (uint32_t)inode.generation;
	/* On an overlay or a btrfs subvolume, stat gives another device than the kernel records. */
	if (!inode.number ||
	    (status.st_dev != inode.device && !(has_same_number && has_same_generation)))
		return recorded_at.tv_sec && !is_newer && !generation &&
				       (has_same_number || !inode.number)
			       ? PD_INODE_PLAUSIBLE
			       : PD_INODE_UNKNOWN;
	if (!has_same_number || (generation && !has_same_generation) || is_newer)
		return PD_INODE_REPLACED;
	/* A new file often gets the number of the one that it replaces. */
	return has_same_generation || recorded_at.tv_sec ? PD_INODE_SAME : PD_INODE_UNKNOWN;
}

/*
 * A program that is not position-independent shows by the mapping's address which segment it is.
 * Any other file shows it only by the size, which is believed if the offsets fit no segment.
 */
uint64_t pd_offset_shift(const struct pd_elf *elf, struct pd_file_mapping mapping)
{
	const uint64_t largest = elf->header.e_machine == EM_AARCH64 ? LARGEST_PAGE : SMALLEST_PAGE;
	uint64_t shift = 0;
	GElf_Phdr segment;
	for (uint32_t i = 0; pd_elf_next_load(elf, &i, &segment);) {
		if (!(segment.p_flags & PF_X))
			continue;
		if (elf->header.e_type == ET_EXEC) {
			if (mapping.start < segment.p_vaddr + segment.p_filesz &&
			    segment.p_vaddr < mapping.start + mapping.size)
				return (mapping.start - mapping.offset) -
				       (segment.p_vaddr - segment.p_offset);
			continue;
		}
		for (uint64_t page = SMALLEST_PAGE; page <= largest; page *= 4) {
			const uint64_t first = segment.p_offset & -page;
			const uint64_t end =
				(segment.p_offset + segment.p_filesz + page - 1) & -page;
			if (mapping.offset >= first && mapping.offset + mapping.size <= end)
				return 0;
			if (mapping.size == end - first && mapping.offset % page == 0)
				shift = first - mapping.offset;
		}
	}
	return shift;
}
