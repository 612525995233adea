#include "core/store/identity.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "core/util/file.h"

#define ZFS_MAGIC 0x2fc12fc1

/* On overlayfs a copy-up changes the birth time, and FUSE and NFS may invent inode numbers. */
static bool has_stable_inodes(const struct statfs *system)
{
	static const unsigned long types[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					       F2FS_SUPER_MAGIC, TMPFS_MAGIC,	  ZFS_MAGIC };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((unsigned long)system->f_type == types[i])
			return true;
	return false;
}

struct identity identity_of(const char *path)
{
	const unsigned int wanted = STATX_INO | STATX_BTIME;
	scoped_fd int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct identity identity = { 0 };
	struct statfs system;
	struct statx status;
	uint64_t fsid;

	if (dir < 0 || fstatfs(dir, &system) < 0 || !has_stable_inodes(&system) ||
	    statx(dir, "", AT_EMPTY_PATH, wanted, &status) < 0 ||
	    (status.stx_mask & wanted) != wanted || !status.stx_btime.tv_sec)
		return identity;
	memcpy(&fsid, &system.f_fsid, sizeof(fsid));
	snprintf(identity.file_system, sizeof(identity.file_system), "%jx", (uintmax_t)fsid);
	snprintf(identity.inode, sizeof(identity.inode), "%jx-%x.%x", (uintmax_t)status.stx_ino,
		 (unsigned int)status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
	return identity;
}

bool identity_is_known(const struct identity *identity)
{
	return *identity->inode;
}

bool identity_differs(const struct identity *a, const struct identity *b)
{
	return identity_is_known(a) && identity_is_known(b) && !text_equal(a->inode, b->inode);
}

enum presence identity_presence(const struct identity *identity, const char *path)
{
	scoped_free char *real = NULL;
	struct identity found;
	struct stat status;

	/* If stat fails for another reason, such as EACCES, the directory may still exist. */
	if (stat(path, &status) < 0)
		return file_is_missing(errno) ? PRESENCE_GONE : PRESENCE_THERE;
	real = realpath(path, NULL);
	if (!S_ISDIR(status.st_mode) || (real && !text_equal(real, path)))
		return PRESENCE_GONE;
	found = identity_of(path);
	return identity_differs(identity, &found) ? PRESENCE_REPLACED : PRESENCE_THERE;
}

bool identity_has_moved(const struct identity *then, const char *old_path,
			const struct identity *now)
{
	return identity_is_known(then) && text_equal(then->inode, now->inode) &&
	       text_equal(then->file_system, now->file_system) &&
	       identity_presence(then, old_path) != PRESENCE_THERE;
}

void identity_to_json(const struct identity *identity, json_t *object)
{
	if (identity_is_known(identity))
		json_object_set_new(object, "identity",
				    json_pack("{ss ss}", "inode", identity->inode, "file_system",
					      identity->file_system));
}

struct identity identity_from_json(const json_t *object)
{
	const json_t *fields = json_object_get(object, "identity");
	struct identity identity;

	snprintf(identity.inode, sizeof(identity.inode), "%s", field_text(fields, "inode"));
	snprintf(identity.file_system, sizeof(identity.file_system), "%s",
		 field_text(fields, "file_system"));
	return identity;
}
