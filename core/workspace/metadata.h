/*
 * What a file has besides its content and permission bits. Replacing a file makes a new inode,
 * which has none of it unless it is copied.
 */
#ifndef CORE_WORKSPACE_METADATA_H
#define CORE_WORKSPACE_METADATA_H

#include <sys/stat.h>

#include "core/util/json.h"

#define METADATA_ANY_ID ((uid_t)-1) /* Leaves the owner or group that a new file gets. */

struct xattr {
	char *name;
	struct buffer value;
	bool is_unreadable;
};

struct metadata {
	uid_t uid;
	gid_t gid;
	mode_t special_bits;	  /* Set-id and sticky. */
	unsigned int inode_flags; /* Those of chattr(1) that an owner can set. */
	nlink_t other_links;	  /* Hard links, which no copy can keep. */
	struct xattr *xattrs;	  /* ACLs are among them. */
	size_t xattr_count;
};

struct metadata *metadata_new(void); /* With nothing to set. */
struct metadata *metadata_read(int dir, const char *path, struct error *); /* Or NULL. */
struct metadata *metadata_copy(const struct metadata *);
/*
 * What a file gets if it is made in that directory: its group, and its default ACL. The ACL takes
 * the place of the umask, so it adjusts *mode, to which `mask` has been applied.
 */
struct metadata *metadata_inherit(const struct metadata *directory, mode_t mask, mode_t *mode);
/*
 * Set-id bits, capabilities and signatures vouch for one content, and must not pass to another.
 * Dropping returns whether there were any. Restoring needs the owner and group to be the same.
 */
bool metadata_drop_privileges(struct metadata *);
void metadata_restore_privileges(struct metadata *, const struct metadata *earlier);
void metadata_free(struct metadata *); /* Accepts NULL. */

/* A new file, directory or symlink of ours. */
struct metadata_target {
	int fd;			 /* O_PATH for a symlink. */
	const char *path;	 /* For messages. */
	struct strlist *notices; /* Gets what is not allowed or not supported. May be NULL. */
};

/* Comes before the content, since some flags hold only if they are set on an empty file. */
void metadata_write_flags(const struct metadata *, const struct metadata_target *);
/* Sets the rest, and the mode, which is narrowed if the group or the ACL is lost. Sets errno. */
int metadata_write(const struct metadata *, const struct metadata_target *, mode_t);
void metadata_notice(struct strlist *notices, const char *path, const char *format, ...)
	PRINTF_LIKE(3, 4);

json_t *metadata_to_json(const struct metadata *);
struct metadata *metadata_from_json(const json_t *); /* NULL unless it is an object. */

static inline void metadata_release(struct metadata **metadata)
{
	metadata_free(*metadata);
}

#define scoped_metadata scoped(metadata_release) struct metadata

#endif
