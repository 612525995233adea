/*
 * A file's owner, special bits, inode flags and extended attributes. Replacing a file creates a new
 * inode, so these have to be copied.
 */
#ifndef CORE_WORKSPACE_METADATA_H
#define CORE_WORKSPACE_METADATA_H

#include <sys/stat.h>

#include "core/util/schema.h"

#define METADATA_ANY_ID ((uid_t)-1) /* Leaves the owner or group that a new file gets. */

/* clang-format off */
#define XATTR_FIELDS(F) \
	F(TEXT, name) \
	F(TEXT, base64, .optional = true) /* The value, or NULL if it could not be read. */
SCHEMA_STRUCT(xattr, XATTR_FIELDS);

#define METADATA_FIELDS(F) \
	F(NUMBER, uid, .always = true) \
	F(NUMBER, gid, .always = true) \
	F(INT, special_bits) /* Set-id and sticky. */ \
	F(INT, inode_flags) /* The chattr(1) flags that an owner can set. */ \
	F(NUMBER, other_links) /* The number of other hard links, which a copy cannot keep. */ \
	F(STRUCTS(xattr), xattrs) /* ACLs are among them. */
SCHEMA_STRUCT(metadata, METADATA_FIELDS);
/* clang-format on */

struct metadata *metadata_new(void); /* Metadata that changes nothing. */
struct metadata *metadata_read(int dir, const char *path, struct error *); /* Or NULL. */
struct metadata *metadata_copy(const struct metadata *);
/*
 * Returns what a new file inherits from a directory: its group and its default ACL. A default ACL
 * replaces the umask, so this also adjusts *mode, to which the umask `mask` has been applied.
 */
struct metadata *metadata_inherit(const struct metadata *directory, mode_t mask, mode_t *mode);
/*
 * Set-id bits, capabilities and signatures are valid only for the content that had them. Dropping
 * returns whether there were any. Restoring does nothing if the owner or group differs.
 */
bool metadata_drop_privileges(struct metadata *);
void metadata_restore_privileges(struct metadata *, const struct metadata *earlier);
void metadata_free(struct metadata *); /* Accepts NULL. */

/* A file, directory or symlink that fumehood has just created. */
struct metadata_target {
	int fd;		  /* O_PATH for a symlink. */
	const char *path; /* For messages. */
	/* Gets a message for each attribute that is refused. May be NULL. */
	struct strlist *notices;
};

/* Call this before writing the content, because some flags only take effect on an empty file. */
void metadata_write_flags(const struct metadata *, const struct metadata_target *);
/* Sets the rest and the mode, with fewer rights if the group or ACL is lost. Sets errno. */
int metadata_write(const struct metadata *, const struct metadata_target *, mode_t);
void metadata_notice(struct strlist *notices, const char *path, const char *format, ...)
	PRINTF_LIKE(3, 4);

struct metadata *metadata_from_json(const json_t *); /* NULL unless it is an object. */

static inline void metadata_release(struct metadata **metadata)
{
	metadata_free(*metadata);
}

#define scoped_metadata scoped(metadata_release) struct metadata

#endif
