/*
 * For LD_PRELOAD. Each libc call named in FAULT_CALL fails with FAULT_ERRNO, or first raises
 * FAULT_SIGNAL. Standard output and error, and files that are only opened for reading, are spared.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static int setting(const char *name)
{
	const char *text = getenv(name);
	return text ? (int)strtol(text, NULL, 10) : 0;
}

static bool fails(const char *call)
{
	const char *calls = getenv("FAULT_CALL");
	if (!calls || !strstr(calls, call))
		return false;
	if (setting("FAULT_SIGNAL"))
		kill(getpid(), setting("FAULT_SIGNAL"));
	errno = setting("FAULT_ERRNO");
	return errno;
}

#define WRAP(type, name, applies, parameters, arguments)                    \
	type name parameters                                                \
	{                                                                   \
		__typeof__(&(name)) real = (void *)dlsym(RTLD_NEXT, #name); \
		return (applies) && fails(#name) ? -1 : real arguments;     \
	}

// clang-format off
// NOLINTBEGIN
WRAP(ssize_t, write, fd > 2, (int fd, const void *data, size_t size), (fd, data, size))
WRAP(ssize_t, pread64, true, (int fd, void *data, size_t size, off64_t at), (fd, data, size, at))
WRAP(ssize_t, copy_file_range, true,
     (int in, off64_t *from, int out, off64_t *to, size_t size, unsigned flags),
     (in, from, out, to, size, flags))
WRAP(int, fsync, true, (int fd), (fd))
WRAP(int, fchmod, true, (int fd, mode_t mode), (fd, mode))
WRAP(int, fchown, true, (int fd, uid_t user, gid_t group), (fd, user, group))
WRAP(int, fsetxattr, true, (int fd, const char *name, const void *value, size_t size, int flags),
     (fd, name, value, size, flags))
WRAP(int, rename, true, (const char *from, const char *to), (from, to))
WRAP(int, close, (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY, (int fd), (fd))
// NOLINTEND
// clang-format on

int open64(const char *path, int flags, ...) // NOLINT: libc names the parameters differently
{
	int (*real)(const char *, int, ...) = (void *)dlsym(RTLD_NEXT, "open64");
	va_list arguments;
	va_start(arguments, flags);
	const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	return (flags & O_CREAT) && fails("open") ? -1 : real(path, flags, mode);
}

/* Allocation number FAULT_ALLOCATION fails. With 0, none does, and their number is printed last. */
static int allocations;

static bool allocation_fails(void)
{
	if (__atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED) != setting("FAULT_ALLOCATION"))
		return false;
	errno = ENOMEM;
	return true;
}

__attribute__((destructor)) static void print_allocations(void)
{
	if (getenv("FAULT_ALLOCATION") && !setting("FAULT_ALLOCATION"))
		dprintf(STDERR_FILENO, "%d\n", allocations);
}

/* dlsym itself allocates. */
#define WRAP_ALLOCATOR(name, parameters, arguments)                         \
	void *__libc_##name parameters;                                     \
	void *name parameters                                               \
	{                                                                   \
		return allocation_fails() ? NULL : __libc_##name arguments; \
	}

// clang-format off
// NOLINTBEGIN
WRAP_ALLOCATOR(malloc, (size_t size), (size))
WRAP_ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
WRAP_ALLOCATOR(realloc, (void *old, size_t size), (old, size))
// NOLINTEND
// clang-format on
