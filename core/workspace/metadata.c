#include "core/workspace/metadata.h"

#include <sys/ioctl.h>
#include <sys/xattr.h>

#include <linux/fs.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "core/util/encoding.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"
#define NOTICES_MAX 100
#define SPECIAL_BITS (S_ISUID | S_ISGID | S_ISVTX)
#define INODE_FLAGS                                                                                \
	(FS_SECRM_FL | FS_UNRM_FL | FS_COMPR_FL | FS_SYNC_FL | FS_NODUMP_FL | FS_NOATIME_FL |      \
	 FS_NOCOMP_FL | FS_NOTAIL_FL | FS_DIRSYNC_FL | FS_TOPDIR_FL | FS_NOCOW_FL)

static const char *const access_acls[] = { ACCESS_ACL, "system.nfs4_acl", NULL };
static const char *const privileges[] = { "security.capability", "security.ima", "security.evm",
					  NULL };

SCHEMA_DEFINE(xattr, XATTR_FIELDS)
SCHEMA_DEFINE(metadata, METADATA_FIELDS)

struct metadata *metadata_new(void)
{
	struct metadata *self = xcalloc(1, sizeof(*self));

	self->uid = self->gid = METADATA_ANY_ID;
	return self;
}

static void add_xattr(struct metadata *self, const char *name, const char *base64)
{
	schema_copy(xattr_schema(), array_push(self->xattrs.items, self->xattrs.count),
		    &(struct xattr){ name, base64 });
}

static const struct xattr *find_xattr(const struct metadata *self, const char *name)
{
	array_foreach(const struct xattr, xattr, self->xattrs.items, self->xattrs.count)
		if (text_equal(xattr->name, name))
			return xattr;
	return NULL;
}

/* A refusal causes a notice, and any other error stops an export. EINVAL is an unmapped id. */
static bool is_refusal(int code)
{
	return code == EPERM || code == EACCES || code == ENOTSUP || code == EINVAL;
}

/* This goes through /proc, because flistxattr and fgetxattr refuse an O_PATH descriptor. */
static int read_xattrs(struct metadata *self, int handle)
{
	scoped_free char *names = xrealloc(NULL, 1, XATTR_LIST_MAX + XATTR_SIZE_MAX);
	char *value = names + XATTR_LIST_MAX;
	ssize_t length = listxattr(FD_PATH(handle), names, XATTR_LIST_MAX);

	if (length < 0)
		return errno == ENOTSUP ? 0 : -1;
	for (const char *name = names; name < names + length; name += strlen(name) + 1) {
		ssize_t size = getxattr(FD_PATH(handle), name, value, XATTR_SIZE_MAX);
		scoped_buffer base64 = { 0 };

		if (size > 0)
			encode_base64(&base64, value, (size_t)size);
		if (size >= 0 || is_refusal(errno))
			add_xattr(self, name, size < 0 ? NULL : buffer_text(&base64));
		else if (errno != ENODATA)
			return -1;
	}
	return 0;
}

static int read_flags(int handle)
{
	scoped_fd int fd = open(FD_PATH(handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int flags = 0;

	return fd < 0 || ioctl(fd, FS_IOC_GETFLAGS, &flags) < 0 ? 0 : flags & INODE_FLAGS;
}

struct metadata *metadata_read(int dir, const char *path, struct error *err)
{
	scoped_fd int handle = file_open_beneath(dir, path, O_PATH, 0);
	struct metadata *self = metadata_new();
	struct stat status;

	if (handle < 0 || fstat(handle, &status) < 0 || read_xattrs(self, handle) < 0) {
		error_describe_errno(err, "read the attributes of %s", *path ? path : ".");
		metadata_free(self);
		return NULL;
	}
	self->uid = status.st_uid;
	self->gid = status.st_gid;
	self->special_bits = (int)(status.st_mode & SPECIAL_BITS);
	if (!S_ISDIR(status.st_mode) && status.st_nlink)
		self->other_links = (int64_t)status.st_nlink - 1;
	if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		self->inode_flags = read_flags(handle);
	return self;
}

struct metadata *metadata_copy(const struct metadata *from)
{
	struct metadata *self = metadata_new();

	schema_copy(metadata_schema(), self, from);
	return self;
}

/* Returns the permission bits of an ACL. A mask entry follows the group's, and overrides it. */
static mode_t mode_of_acl(const char *base64)
{
	scoped_buffer acl = { 0 };
	struct posix_acl_xattr_entry entry;
	mode_t group = 0, other = 0;

	decode_base64(&acl, base64, strlen(base64));
	for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof(entry) <= acl.length;
	     at += sizeof(entry)) {
		memcpy(&entry, acl.data + at, sizeof(entry));
		if (le16toh(entry.e_tag) == ACL_GROUP_OBJ || le16toh(entry.e_tag) == ACL_MASK)
			group = le16toh(entry.e_perm) & 7;
		else if (le16toh(entry.e_tag) == ACL_OTHER)
			other = le16toh(entry.e_perm) & 7;
	}
	return S_IRWXU | group << 3 | other;
}

struct metadata *metadata_inherit(const struct metadata *directory, mode_t mask, mode_t *mode)
{
	const struct xattr *acl = find_xattr(directory, DEFAULT_ACL);
	struct metadata *self = metadata_new();
	mode_t usual = *mode & S_IXUSR ? 0777 : 0666;

	if (directory->special_bits & S_ISGID)
		self->gid = directory->gid;
	if (!acl)
		return self;
	add_xattr(self, ACCESS_ACL, acl->base64);
	/* A file that is more private than the umask makes it stays so. */
	*mode = (*mode == (usual & ~mask) ? usual : *mode) & mode_of_acl(acl->base64 ?: "");
	return self;
}

bool metadata_drop_privileges(struct metadata *self)
{
	bool had_any = self->special_bits & (S_ISUID | S_ISGID);
	size_t kept = 0;

	self->special_bits &= S_ISVTX;
	array_foreach(struct xattr, xattr, self->xattrs.items, self->xattrs.count)
		if (text_index(privileges, xattr->name) < 0)
			self->xattrs.items[kept++] = *xattr;
		else
			schema_free(xattr_schema(), xattr);
	had_any |= kept < self->xattrs.count;
	self->xattrs.count = kept;
	return had_any;
}

void metadata_restore_privileges(struct metadata *self, const struct metadata *earlier)
{
	if (self->uid != earlier->uid || self->gid != earlier->gid)
		return;
	self->special_bits |= earlier->special_bits;
	for (const char *const *name = privileges; *name; name++)
		if (find_xattr(earlier, *name) && !find_xattr(self, *name))
			add_xattr(self, *name, find_xattr(earlier, *name)->base64);
}

void metadata_free(struct metadata *self)
{
	if (self)
		schema_free(metadata_schema(), self);
	free(self);
}

void metadata_notice(struct strlist *notices, const char *path, const char *format, ...)
{
	scoped_free char *text = NULL;
	va_list arguments;

	if (!notices || notices->count > NOTICES_MAX)
		return;
	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	strlist_adopt(notices, notices->count < NOTICES_MAX ? xasprintf("%s: %s", path, text)
							    : xstrdup("more notices are left out"));
}

void metadata_write_flags(const struct metadata *self, const struct metadata_target *target)
{
	int flags = 0;

	if (!self->inode_flags)
		return;
	if (ioctl(target->fd, FS_IOC_GETFLAGS, &flags) == 0) {
		flags = (flags & ~INODE_FLAGS) | (self->inode_flags & INODE_FLAGS);
		if (ioctl(target->fd, FS_IOC_SETFLAGS, &flags) == 0)
			return;
	}
	metadata_notice(target->notices, target->path, "its chattr flags could not be kept");
}

static int write_owner(const struct metadata *self, const struct metadata_target *target,
		       const struct stat *status, mode_t *mode)
{
	if (self->gid != METADATA_ANY_ID && self->gid != status->st_gid &&
	    fchownat(target->fd, "", METADATA_ANY_ID, (gid_t)self->gid, AT_EMPTY_PATH) < 0) {
		if (!is_refusal(errno))
			return -1;
		/* The old group's rights must not pass to a different group. */
		*mode &= ~(mode_t)(S_ISGID | S_IRWXG) | (*mode & S_IRWXO) << 3;
		metadata_notice(target->notices, target->path,
				"its group, %u, could not be kept; it has group %u, which gets no "
				"more access than others",
				(gid_t)self->gid, status->st_gid);
	}
	if (self->uid != METADATA_ANY_ID && self->uid != status->st_uid &&
	    fchownat(target->fd, "", (uid_t)self->uid, METADATA_ANY_ID, AT_EMPTY_PATH) < 0) {
		if (!is_refusal(errno))
			return -1;
		*mode &= ~(mode_t)S_ISUID;
		metadata_notice(target->notices, target->path,
				"its owner, %u, could not be kept; it is yours now",
				(uid_t)self->uid);
	}
	return 0;
}

/* Setting a security label may be refused even though the file already has that label. */
static int set_xattr(int fd, const struct xattr *xattr)
{
	scoped_buffer value = { 0 };
	scoped_free char *present = NULL;

	decode_base64(&value, xattr->base64, strlen(xattr->base64));
	present = xcalloc(value.length + 1, 1);
	if (getxattr(FD_PATH(fd), xattr->name, present, value.length + 1) ==
		    (ssize_t)value.length &&
	    memcmp(present, buffer_text(&value), value.length) == 0)
		return 0;
	return setxattr(FD_PATH(fd), xattr->name, buffer_text(&value), value.length, 0);
}

static int write_xattr(const struct xattr *xattr, const struct metadata_target *target,
		       mode_t *mode)
{
	if (xattr->base64 && set_xattr(target->fd, xattr) == 0)
		return 0;
	if (xattr->base64 && !is_refusal(errno))
		return -1;
	if (text_index(access_acls, xattr->name) < 0) {
		metadata_notice(target->notices, target->path,
				"its extended attribute %s could not be kept", xattr->name);
		return 0;
	}
	/* The group's bits were the ACL's mask, and the ACL may have shut someone out. */
	*mode &= ~(mode_t)(S_IRWXG | S_IRWXO);
	metadata_notice(target->notices, target->path,
			"its ACL could not be kept, so only its owner has access now");
	return 0;
}

/* A new file may have inherited an ACL from the staging directory. */
static int remove_other_acl(const struct metadata *self, int fd, const char *name)
{
	if (find_xattr(self, name) || fgetxattr(fd, name, NULL, 0) < 0)
		return 0;
	return fremovexattr(fd, name);
}

/* The owner is set first, as chown clears set-id bits, and ACLs last, as they can deny changes. */
int metadata_write(const struct metadata *self, const struct metadata_target *target, mode_t mode)
{
	struct stat status;

	mode = (mode & 0777) | (self->special_bits & SPECIAL_BITS);
	if (fstat(target->fd, &status) < 0 || write_owner(self, target, &status, &mode) < 0)
		return -1;
	for (int acls = 0; acls < 2; acls++)
		array_foreach(const struct xattr, xattr, self->xattrs.items, self->xattrs.count)
			if ((text_index(access_acls, xattr->name) >= 0) == acls &&
			    write_xattr(xattr, target, &mode) < 0)
				return -1;
	if (S_ISLNK(status.st_mode))
		return 0;
	if (remove_other_acl(self, target->fd, ACCESS_ACL) < 0 ||
	    (S_ISDIR(status.st_mode) && remove_other_acl(self, target->fd, DEFAULT_ACL) < 0))
		return -1;
	return fchmod(target->fd, mode);
}

struct metadata *metadata_from_json(const json_t *object)
{
	struct metadata *self = json_is_object(object) ? metadata_new() : NULL;

	if (self)
		schema_from_json(metadata_schema(), self, object);
	return self;
}
