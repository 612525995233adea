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
#define INODE_FLAGS                                                                                \
	(FS_SECRM_FL | FS_UNRM_FL | FS_COMPR_FL | FS_SYNC_FL | FS_NODUMP_FL | FS_NOATIME_FL |      \
	 FS_NOCOMP_FL | FS_NOTAIL_FL | FS_DIRSYNC_FL | FS_TOPDIR_FL | FS_NOCOW_FL)

static const char *const access_acls[] = { ACCESS_ACL, "system.nfs4_acl", NULL };
static const char *const privileges[] = { "security.capability", "security.ima", "security.evm",
					  NULL };

struct metadata *metadata_new(void)
{
	struct metadata *self = xcalloc(1, sizeof(*self));

	self->uid = self->gid = METADATA_ANY_ID;
	return self;
}

static struct xattr *add_xattr(struct metadata *self, const char *name)
{
	struct xattr *xattr = array_push(self->xattrs, self->xattr_count);

	*xattr = (struct xattr){ .name = xstrdup(name) };
	return xattr;
}

static void copy_xattr(struct metadata *self, const char *name, const struct xattr *from)
{
	struct xattr *xattr = add_xattr(self, name);

	buffer_add(&xattr->value, buffer_text(&from->value), from->value.length);
	xattr->is_unreadable = from->is_unreadable;
}

static const struct xattr *find_xattr(const struct metadata *self, const char *name)
{
	for (size_t i = 0; i < self->xattr_count; i++)
		if (text_equal(self->xattrs[i].name, name))
			return &self->xattrs[i];
	return NULL;
}

/*
 * A refusal only causes a notice, while an I/O error stops an export. EINVAL means an unmapped id.
 */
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

		if (size >= 0)
			buffer_add(&add_xattr(self, name)->value, value, (size_t)size);
		else if (is_refusal(errno))
			add_xattr(self, name)->is_unreadable = true;
		else if (errno != ENODATA)
			return -1;
	}
	return 0;
}

static unsigned int read_flags(int handle)
{
	scoped_fd int fd = open(FD_PATH(handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	unsigned int flags = 0;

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
	self->special_bits = status.st_mode & (S_ISUID | S_ISGID | S_ISVTX);
	if (!S_ISDIR(status.st_mode) && status.st_nlink)
		self->other_links = status.st_nlink - 1;
	if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		self->inode_flags = read_flags(handle);
	return self;
}

struct metadata *metadata_copy(const struct metadata *from)
{
	struct metadata *self = metadata_new();

	*self = *from;
	self->xattrs = NULL;
	self->xattr_count = 0;
	for (size_t i = 0; i < from->xattr_count; i++)
		copy_xattr(self, from->xattrs[i].name, &from->xattrs[i]);
	return self;
}

/* Returns the permission bits of an ACL. A mask entry follows the group's, and overrides it. */
static mode_t mode_of_acl(const struct buffer *acl)
{
	struct posix_acl_xattr_entry entry;
	mode_t group = 0, other = 0;

	for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof(entry) <= acl->length;
	     at += sizeof(entry)) {
		memcpy(&entry, acl->data + at, sizeof(entry));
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
	copy_xattr(self, ACCESS_ACL, acl);
	/* A file that is more private than the umask makes it stays so. */
	*mode = (*mode == (usual & ~mask) ? usual : *mode) & mode_of_acl(&acl->value);
	return self;
}

static void xattr_free(struct xattr *xattr)
{
	free(xattr->name);
	buffer_free(&xattr->value);
}

bool metadata_drop_privileges(struct metadata *self)
{
	bool had_any = self->special_bits & (S_ISUID | S_ISGID);
	size_t kept = 0;

	self->special_bits &= S_ISVTX;
	for (size_t i = 0; i < self->xattr_count; i++) {
		if (text_index(privileges, self->xattrs[i].name) < 0) {
			self->xattrs[kept++] = self->xattrs[i];
			continue;
		}
		xattr_free(&self->xattrs[i]);
		had_any = true;
	}
	self->xattr_count = kept;
	return had_any;
}

void metadata_restore_privileges(struct metadata *self, const struct metadata *earlier)
{
	if (self->uid != earlier->uid || self->gid != earlier->gid)
		return;
	self->special_bits |= earlier->special_bits;
	for (const char *const *name = privileges; *name; name++)
		if (find_xattr(earlier, *name) && !find_xattr(self, *name))
			copy_xattr(self, *name, find_xattr(earlier, *name));
}

void metadata_free(struct metadata *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->xattr_count; i++)
		xattr_free(&self->xattrs[i]);
	free(self->xattrs);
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
	unsigned int flags = 0;

	if (!self->inode_flags)
		return;
	if (ioctl(target->fd, FS_IOC_GETFLAGS, &flags) == 0) {
		flags = (flags & ~INODE_FLAGS) | self->inode_flags;
		if (ioctl(target->fd, FS_IOC_SETFLAGS, &flags) == 0)
			return;
	}
	metadata_notice(target->notices, target->path, "its chattr flags could not be kept");
}

static int write_owner(const struct metadata *self, const struct metadata_target *target,
		       const struct stat *status, mode_t *mode)
{
	if (self->gid != METADATA_ANY_ID && self->gid != status->st_gid &&
	    fchownat(target->fd, "", METADATA_ANY_ID, self->gid, AT_EMPTY_PATH) < 0) {
		if (!is_refusal(errno))
			return -1;
		/* The old group's rights must not pass to a different group. */
		*mode &= ~(mode_t)(S_ISGID | S_IRWXG) | (*mode & S_IRWXO) << 3;
		metadata_notice(target->notices, target->path,
				"its group, %u, could not be kept; it has group %u, which gets no "
				"more access than others",
				self->gid, status->st_gid);
	}
	if (self->uid != METADATA_ANY_ID && self->uid != status->st_uid &&
	    fchownat(target->fd, "", self->uid, METADATA_ANY_ID, AT_EMPTY_PATH) < 0) {
		if (!is_refusal(errno))
			return -1;
		*mode &= ~(mode_t)S_ISUID;
		metadata_notice(target->notices, target->path,
				"its owner, %u, could not be kept; it is yours now", self->uid);
	}
	return 0;
}

/* A security label may already be correct even though setting it is not allowed. */
static bool has_xattr(int fd, const struct xattr *xattr)
{
	scoped_free char *value = xcalloc(xattr->value.length + 1, 1);

	return getxattr(FD_PATH(fd), xattr->name, value, xattr->value.length + 1) ==
		       (ssize_t)xattr->value.length &&
	       memcmp(value, buffer_text(&xattr->value), xattr->value.length) == 0;
}

static int write_xattr(const struct xattr *xattr, const struct metadata_target *target,
		       mode_t *mode)
{
	if (!xattr->is_unreadable) {
		if (has_xattr(target->fd, xattr) ||
		    setxattr(FD_PATH(target->fd), xattr->name, buffer_text(&xattr->value),
			     xattr->value.length, 0) == 0)
			return 0;
		if (!is_refusal(errno))
			return -1;
	}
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

/*
 * The order matters: chown clears set-id bits and capabilities, and an ACL can deny later changes.
 */
int metadata_write(const struct metadata *self, const struct metadata_target *target, mode_t mode)
{
	struct stat status;

	mode = (mode & 0777) | self->special_bits;
	if (fstat(target->fd, &status) < 0 || write_owner(self, target, &status, &mode) < 0)
		return -1;
	for (int acls = 0; acls < 2; acls++)
		for (size_t i = 0; i < self->xattr_count; i++)
			if ((text_index(access_acls, self->xattrs[i].name) >= 0) == acls &&
			    write_xattr(&self->xattrs[i], target, &mode) < 0)
				return -1;
	if (S_ISLNK(status.st_mode))
		return 0;
	if (remove_other_acl(self, target->fd, ACCESS_ACL) < 0 ||
	    (S_ISDIR(status.st_mode) && remove_other_acl(self, target->fd, DEFAULT_ACL) < 0))
		return -1;
	return fchmod(target->fd, mode);
}

json_t *metadata_to_json(const struct metadata *self)
{
	json_t *object = json_object();

	field_set_number(object, "uid", self->uid);
	field_set_number(object, "gid", self->gid);
	if (self->special_bits)
		field_set_number(object, "special_bits", self->special_bits);
	if (self->inode_flags)
		field_set_number(object, "inode_flags", self->inode_flags);
	if (self->other_links)
		field_set_number(object, "other_links", (int64_t)self->other_links);
	for (size_t i = 0; i < self->xattr_count; i++) {
		const struct xattr *xattr = &self->xattrs[i];
		scoped_buffer value = { 0 };
		json_t *item = json_object();

		encode_base64(&value, buffer_text(&xattr->value), xattr->value.length);
		field_set_text(item, "name", xattr->name);
		field_set_text(item, "base64", xattr->is_unreadable ? NULL : buffer_text(&value));
		json_array_append_new(field_child(object, "xattrs", json_array), item);
	}
	return object;
}

struct metadata *metadata_from_json(const json_t *object)
{
	const json_t *xattrs = json_object_get(object, "xattrs");
	struct metadata *self;

	if (!json_is_object(object))
		return NULL;
	self = metadata_new();
	self->uid = (uid_t)field_number(object, "uid");
	self->gid = (gid_t)field_number(object, "gid");
	self->special_bits = (mode_t)field_number(object, "special_bits") & 07000;
	self->inode_flags = (unsigned int)field_number(object, "inode_flags") & INODE_FLAGS;
	self->other_links = (nlink_t)field_number(object, "other_links");
	for (size_t i = 0; i < json_array_size(xattrs); i++) {
		const json_t *item = json_array_get(xattrs, i);
		scoped_free char *name = field_bytes_or_empty(item, "name");
		const char *value = field_text(item, "base64");
		struct xattr *xattr = add_xattr(self, name);

		decode_base64(&xattr->value, value, strlen(value));
		xattr->is_unreadable = !json_object_get(item, "base64");
	}
	return self;
}
