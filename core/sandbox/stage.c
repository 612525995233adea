#include "core/sandbox/stage.h"

#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "core/store/parts.h"
#include "core/util/file.h"

static const struct {
	unsigned long magic;
	const char *name;
} unsupported[] = {
	{ OVERLAYFS_SUPER_MAGIC, "overlayfs" },
	{ NFS_SUPER_MAGIC, "NFS" },
	{ ECRYPTFS_SUPER_MAGIC, "ecryptfs" },
	{ CIFS_SUPER_MAGIC, "SMB" },
	{ SMB2_SUPER_MAGIC, "SMB" },
	{ V9FS_MAGIC, "9p" },
	{ FUSE_SUPER_MAGIC, "FUSE" },
};

int stage_check(int dir, struct error *err)
{
	static const char fix[] =
		"set XDG_STATE_HOME to a directory on ext4, XFS or Btrfs, which in "
		"a container means a volume";
	struct statfs system;

	if (fstatfs(dir, &system) < 0)
		return error_errno(err, "find the state directory's file system");
	for (size_t i = 0; i < ARRAY_SIZE(unsupported); i++)
		if ((unsigned long)system.f_type == unsupported[i].magic)
			return error_set(err,
					 "the state directory is on %s, which cannot hold an "
					 "overlay's upper layer; %s",
					 unsupported[i].name, fix);
	/* Without extended attributes the overlay mounts, but removing a directory fails later. */
	if (fsetxattr(dir, "user.fumehood", "", 0, 0) == 0)
		return 0;
	error_errno(err, "set an extended attribute in the state directory%s",
		    system.f_type == TMPFS_MAGIC ? ", which is on tmpfs" : "");
	return error_hint(err, "%s", fix);
}

int stage_prepare(int session_dir, const char *workspace, struct error *err)
{
	static const char *const directories[] = { SESSION_HOME, STAGE_ROOT };
	struct stat status;

	/* A volatile overlay leaves a mark there that blocks the next mount. */
	if (stage_check(session_dir, err) < 0 || file_remove_tree(session_dir, STAGE_WORK, err) < 0)
		return -1;
	if (stat(workspace, &status) < 0)
		return error_errno(err, "open the workspace %s", workspace);
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (mkdirat(session_dir, directories[i], 0700) < 0 &&
		    (errno != EEXIST || fchmodat(session_dir, directories[i], 0700, 0) < 0))
			return error_errno(err, "make the session's %s directory", directories[i]);
	if ((mkdirat(session_dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST) ||
	    fchmodat(session_dir, SESSION_UPPER, (status.st_mode & 0777) | 0700, 0) < 0)
		return error_errno(err, "make the session's upper layer");
	return file_remove_tree(session_dir, STAGE_SCRATCH, err);
}

bool stage_is_work(const char *path)
{
	return text_equal(path, STAGE_WORK) ||
	       fnmatch(SESSION_PARTS "/*/" STAGE_WORK, path, FNM_PATHNAME) == 0 ||
	       fnmatch(STAGE_SCRATCH "/*/" STAGE_WORK, path, FNM_PATHNAME) == 0;
}
