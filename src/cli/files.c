/*
 * A directory stands for the ELF files and archives in it, at any depth. Nothing may be counted or
 * edited twice, so these are passed over:
 * - a second name of a file, whether it is a hard link or a symbolic one;
 * - a thin archive, which only names objects;
 * - a debug file, which repeats its program's sections, unless the directory has nothing else.
 */
#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "cli/input_log.h"
#include "object/elf/identify.h"
#include "object/elf/input.h"
#include "object/elf/module.h"

struct search {
	struct cli *cli;
	struct pd_u64map by_inode; /* gives a file's index in cli->files */

	/* The following are about the directory that is being searched. */
	const char *real_path;
	bool takes_debug_files;
	size_t binaries, debug_files;
};

/* Lists `file` under `path`, unless it is listed already. `status` is NULL if it does not exist. */
static struct pd_error *add(struct search *search, const char *path, const struct stat *status,
			    struct cli_file file)
{
	struct cli_files *files = &search->cli->files;
	uint32_t unknown = PD_NONE;
	uint32_t *index = status ? pd_u64map_at(&search->by_inode,
						pd_hash_mix(status->st_dev) ^ status->st_ino)
				 : &unknown;
	file.path = (const char *)pd_arena_copy(&files->paths, pd_bytes_of(path)).data;
	if (!index || !file.path)
		return pd_no_memory();
	if (*index == PD_NONE) {
		*index = (uint32_t)files->count;
		return pd_vec_push(files, file) ? NULL : pd_no_memory();
	}
	struct cli_file *first = &files->items[*index];
	if (first->is_outside && !file.is_outside) {
		*first = file;
		return NULL;
	}
	first->is_found &= file.is_found;
	return file.is_outside || pd_vec_push(&first->other_names, file.path) ? NULL
									      : pd_no_memory();
}

enum first_look {
	NO_BINARY,
	BINARY,
	TO_BE_OPENED /* an archive, a file that may be a debug file, or one that cannot be read */
};

/*
 * Classifies a file by its first bytes and its section table, which for most files saves mapping
 * them.
 */
static enum first_look look_at(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return TO_BE_OPENED;
	uint8_t bytes[EI_NIDENT];
	const ssize_t size = read(fd, bytes, sizeof(bytes));
	const struct pd_bytes head = { bytes, size < 0 ? 0 : (size_t)size };
	enum first_look look = TO_BE_OPENED;
	if (pd_bytes_starts(head, ELFMAG))
		look = pd_is_plain_elf(fd) ? BINARY : TO_BE_OPENED;
	else if (size >= 0 && !pd_input_over(path, head).is_archive)
		look = NO_BINARY;
	close(fd);
	return look;
}

/* A file that cannot be read counts as a binary, so that the run reports it and fails. */
static bool is_binary(struct search *search, const char *path, const struct stat *status)
{
	if (!S_ISREG(status->st_mode) || pd_is_temporary_name(path))
		return false;
	const enum first_look look = pd_is_compressed_module(path) ? BINARY : look_at(path);
	if (look != TO_BE_OPENED)
		return look == BINARY;
	PD_SCOPED(pd_input) input = { 0 };
	PD_AUTO(pd_error) *error = pd_input_open(path, &input);
	if (error)
		return true;
	if (input.is_thin)
		return false;
	input.skips_other_files = true;
	PD_AUTO(pd_elf) *elf = NULL;
	error = pd_input_next(&input, &elf);
	if (!elf || input.is_archive || !pd_elf_is_debug_only(elf))
		return elf || error;
	search->debug_files++;
	return search->takes_debug_files;
}

static struct pd_error *add_found(struct search *search, const char *path,
				  const struct stat *status, bool is_outside)
{
	if (!is_binary(search, path, status))
		return NULL;
	search->binaries++;
	return add(search, path, status,
		   (struct cli_file){ .is_found = true, .is_outside = is_outside });
}

/*
 * Handles a symbolic link. If it leads to somewhere inside the directory, the search meets that
 * file under its own name. A directory outside is not searched, because it may be as large as the
 * machine.
 */
static struct pd_error *add_link(struct search *search, const char *path)
{
	PD_FREE char *target = realpath(path, NULL);
	struct stat status;
	if (!target || stat(target, &status))
		return errno == ENOMEM ? pd_no_memory() : NULL;
	const size_t length = strlen(search->real_path);
	if (!strncmp(target, search->real_path, length) &&
	    (length == 1 || !target[length] || target[length] == '/'))
		return NULL;
	if (S_ISDIR(status.st_mode) && !search->takes_debug_files)
		cli_note(
			search->cli,
			"%s: passed over, since it leads to a directory elsewhere; name it to search it",
			path);
	return add_found(search, path, &status, true);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct pd_error *walk(struct search *search, const char *directory)
{
	char *const roots[] = { (char *)directory, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	if (!tree)
		return pd_error_system(errno, "%s", directory);
	struct pd_error *error = NULL;
	while (!error) {
		errno = 0;
		const FTSENT *entry = fts_read(tree);
		if (!entry) {
			error = errno ? pd_error_system(errno, "%s", directory) : NULL;
			break;
		}
		const int kind = entry->fts_info;
		if (kind == FTS_F)
			error = add_found(search, entry->fts_path, entry->fts_statp, false);
		else if (kind == FTS_SL)
			error = add_link(search, entry->fts_path);
		else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
			cli_report(search->cli,
				   pd_error_system(entry->fts_errno, "%s", entry->fts_path));
	}
	fts_close(tree);
	return error;
}

static struct pd_error *add_directory(struct search *search, const char *directory)
{
	PD_FREE char *real_path = realpath(directory, NULL);
	if (!real_path)
		return pd_error_system(errno, "%s", directory);
	*search = (struct search){ search->cli, search->by_inode, .real_path = real_path };
	PD_TRY(walk(search, directory));
	search->takes_debug_files = !search->binaries && search->debug_files;
	if (search->takes_debug_files)
		PD_TRY(walk(search, directory));
	if (search->binaries)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: there is no ELF file or archive in this directory; did the step that fills it fail?",
		directory);
}

struct pd_error *cli_find_files(struct cli *cli)
{
	struct search search = { .cli = cli };
	cli_input_log_pause(true);
	pd_vec_each(path, &cli->args->files) {
		struct stat status;
		const bool exists = !stat(*path, &status);
		const bool is_directory = exists && S_ISDIR(status.st_mode);
		cli->files.has_directory |= is_directory;
		cli_report(cli, is_directory ? add_directory(&search, *path)
					     : add(&search, *path, exists ? &status : NULL,
						   (struct cli_file){ 0 }));
	}
	cli_input_log_pause(false);
	pd_u64map_deinit(&search.by_inode);
	return cli->out_of_memory ? pd_no_memory() : NULL;
}

void cli_files_deinit(struct cli_files *files)
{
	pd_vec_each(file, files)
		pd_vec_free(&file->other_names);
	pd_vec_free(files);
	pd_arena_deinit(&files->paths);
}
