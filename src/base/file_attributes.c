#include "base/file_attributes.h"

#include <errno.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/bytes.h"

#define ACL "system.posix_acl_access"

/* The first byte of an IMA or EVM attribute that is a signature. Other values are hashes. */
enum {
	IMA_SIGNATURE = 3,
	EVM_PORTABLE_SIGNATURE = 5,
	IMA_VERITY_SIGNATURE = 6
};

struct copy {
	int from, to;
	const char *path;
	bool is_forced;
	const struct pd_reporter *reporter;
};

bool pd_is_denial(int code)
{
	return code == EPERM || code == EACCES || code == ENOTSUP || code == EINVAL;
}

static struct pd_error *failure(const char *path)
{
	return pd_error_system(errno, "%s: cannot keep its owner, mode and attributes", path);
}

/* Refuses an edit that would lose an attribute or, if it is forced, warns. */
static struct pd_error *lose(const struct copy *copy, const char *what, const char *name)
{
	if (!copy->is_forced)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the edit would lose %s%s; write a copy with -o, or add --force and restore that afterwards",
			copy->path, what, name);
	pd_warn(copy->reporter, "%s: the edit loses %s%s; restore that afterwards", copy->path,
		what, name);
	return NULL;
}

/*
 * These attributes are hashes or signatures of the contents. If they were copied, the kernel would
 * refuse to run the edited file.
 */
static bool is_integrity_attribute(const char *name)
{
	return !strcmp(name, "security.ima") || !strcmp(name, "security.evm") ||
	       !strcmp(name, "user.ima") || !strcmp(name, "user.evm");
}

/* Copies one extended attribute. `value` is scratch space with room for two values. */
static struct pd_error *keep_attribute(const struct copy *copy, const char *name, uint8_t *value)
{
	const ssize_t size = fgetxattr(copy->from, name, value, XATTR_SIZE_MAX);
	if (size >= 0 && is_integrity_attribute(name)) {
		/* Where the kernel appraises hashes, it stores the new one itself. */
		const bool is_signature =
			size && (*value == IMA_SIGNATURE || *value == EVM_PORTABLE_SIGNATURE ||
				 *value == IMA_VERITY_SIGNATURE);
		return is_signature ? lose(copy, "the signature in ", name) : NULL;
	}
	if (size >= 0 && !fsetxattr(copy->to, name, value, (size_t)size, 0))
		return NULL;
	if (!pd_is_denial(errno))
		return failure(copy->path);
	/*
	 * The system may have given the new file the same security label, and may forbid setting
	 * one.
	 */
	uint8_t *own = value + XATTR_SIZE_MAX;
	if (size >= 0 && fgetxattr(copy->to, name, own, XATTR_SIZE_MAX) == size &&
	    !memcmp(own, value, (size_t)size))
		return NULL;
	return lose(copy, "the extended attribute ", name);
}

static struct pd_error *keep_extended_attributes(const struct copy *copy)
{
	PD_FREE char *names = malloc(XATTR_LIST_MAX);
	PD_FREE uint8_t *value = malloc((size_t)2 * XATTR_SIZE_MAX);
	if (!names || !value)
		return pd_no_memory();
	const ssize_t size = flistxattr(copy->from, names, XATTR_LIST_MAX);
	if (size < 0)
		return errno == ENOTSUP ? NULL : failure(copy->path);
	/* The new file may have inherited an ACL from the directory that the original lacks. */
	fremovexattr(copy->to, ACL);
	for (const char *name = names; name < names + size; name += strlen(name) + 1)
		PD_TRY(keep_attribute(copy, name, value));
	return NULL;
}

/*
 * Gives `to` the owner and the group of `old`, as far as that is allowed, and then reads its
 * status. Only the status tells, since some file systems deny chown and give all files one owner.
 */
static bool keep_owner(const struct stat *old, int to, struct stat *ret)
{
	if (fchown(to, old->st_uid, old->st_gid) && fchown(to, (uid_t)-1, old->st_gid) &&
	    !pd_is_denial(errno))
		return false;
	return !fstat(to, ret);
}

/*
 * The mode for a file whose group could not be kept. The members of the new group had only the
 * rights of "others" before, and must not gain any.
 */
static mode_t for_other_group(mode_t mode)
{
	return mode & (S_IRWXU | S_IRWXO | (mode & S_IRWXO) << 3);
}

/* The owner comes first, because chown clears set-ID bits and capabilities. */
struct pd_error *pd_keep_attributes(int from, int to, const char *path, bool is_forced,
				    const struct pd_reporter *reporter)
{
	const struct copy copy = { from, to, path, is_forced, reporter };
	struct stat old, new;
	if (fstat(from, &old) || !keep_owner(&old, to, &new))
		return failure(path);
	mode_t mode = old.st_mode & ALLPERMS;
	if (new.st_uid != old.st_uid || new.st_gid != old.st_gid) {
		PD_TRY(lose(&copy, new.st_uid != old.st_uid ? "its owner" : "its group",
			    mode & (S_ISUID | S_ISGID) ? " and its set-ID bit" : ""));
		mode = new.st_gid != old.st_gid ? for_other_group(mode) : (mode & ACCESSPERMS);
	}
	PD_TRY(keep_extended_attributes(&copy));
	return fchmod(to, mode) ? failure(path) : NULL;
}

struct pd_error *pd_keep_access(const char *path, const struct stat *old, int to, bool is_program)
{
	PD_FREE char *acl = malloc(XATTR_SIZE_MAX);
	struct stat new;
	if (!acl)
		return pd_no_memory();
	if (!keep_owner(old, to, &new))
		return failure(path);
	mode_t mode = old->st_mode & ACCESSPERMS;
	if (is_program && !(mode & S_IXUSR))
		mode |= (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2;
	if (new.st_gid != old->st_gid)
		mode = for_other_group(mode);
	fremovexattr(to, ACL);
	const ssize_t size = getxattr(path, ACL, acl, XATTR_SIZE_MAX);
	if (size >= 0 && fsetxattr(to, ACL, acl, (size_t)size, 0))
		return failure(path);
	return fchmod(to, mode) && !pd_is_denial(errno) ? failure(path) : NULL;
}
