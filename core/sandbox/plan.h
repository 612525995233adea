/* The jail's file system as a list of mounts. Whatever is not listed does not exist inside. */
#ifndef CORE_SANDBOX_PLAN_H
#define CORE_SANDBOX_PLAN_H

#include "core/util/schema.h"

struct account;

enum mount_kind {
	MOUNT_LINK,	/* A symbolic link to `source`. */
	MOUNT_READ,	/* The host's `source`, read-only. */
	MOUNT_HARDWARE, /* A directory of the host's sysfs, read-only. */
	MOUNT_SOCKET, /* A socket whose connections the supervisor makes to the host's `source`. */
	MOUNT_DEVICE, /* The host's character device. */
	MOUNT_TEMPORARY, /* An empty tmpfs. This and all later kinds are writable. */
	MOUNT_PROC,
	MOUNT_DEV,
	MOUNT_HOME,
	MOUNT_BESIDE,	 /* The workspace's parent, stored in the session, if it is outside HOME. */
	MOUNT_SCRATCH,	 /* The host's `source`, under a layer that is thrown away. */
	MOUNT_KEEP,	 /* A directory in fumehood's state that outlasts the session. */
	MOUNT_WORKSPACE, /* The workspace, or a directory of mounts.write. */
};

extern const char *const mount_kind_names[];
extern const char *const temporary_directories[]; /* Ends with NULL. */

/*
 * `is_system` marks the system's own directories, as opposed to those that a profile grants.
 * `layer` is a directory whose files are shown over those of `source`, or for HOME beneath its own.
 * A socket that gives control of the host has a `warning`.
 */
#define MOUNT_STEP_FIELDS(F)                                                                       \
	F(ENUM(mount_kind, mount_kind_names), kind)                                                \
	F(TEXT, target)                                                                            \
	F(TEXT, source, .optional = true)                                                          \
	F(FLAG, is_system)                                                                         \
	F(TEXT, layer, .optional = true)                                                           \
	F(TEXT, warning, .optional = true)
SCHEMA_STRUCT(mount_step, MOUNT_STEP_FIELDS);

/*
 * A host path that has other content inside, wherever a MOUNT_READ or MOUNT_SCRATCH would show it.
 * NULL content hides the path.
 */
#define OVERRIDE_FIELDS(F)                                                                         \
	F(TEXT, path)                                                                              \
	F(TEXT, content, .optional = true)
SCHEMA_STRUCT(override, OVERRIDE_FIELDS);

/* These are absolute paths, with symlinks resolved. */
#define JAIL_PLACES_FIELDS(F)                                                                      \
	F(TEXT, workspace)                                                                         \
	F(TEXT, home)                                                                              \
	F(TEXT, state)                                                                             \
	F(TEXT, settings)
SCHEMA_STRUCT(jail_places, JAIL_PLACES_FIELDS);

/* A directory of mounts.write, its path from the workspace, and its lower layers. */
#define PLAN_PART_FIELDS(F)                                                                        \
	F(TEXT, directory)                                                                         \
	F(TEXT, prefix)                                                                            \
	F(TEXTS, layers)
SCHEMA_STRUCT(plan_part, PLAN_PART_FIELDS);

/* clang-format off */
#define MOUNT_PLAN_FIELDS(F) \
	F(STRUCT(jail_places), places) \
	F(STRUCTS(mount_step), steps)	/* Parents first. */ \
	F(STRUCTS(override), overrides) \
	F(TEXTS, layers)		/* The workspace's lower layers, uppermost first. */ \
	F(STRUCTS(plan_part), parts)	/* In the order of the session's. */ \
	F(TEXT, home_layer, .optional = true) /* The lower layer of HOME, or NULL for none. */ \
	F(FLAG, is_read_only)		/* The upper layer is mounted as one more lower layer. */ \
	F(FLAG, nests)			/* The jail may create user namespaces and mount in them. */ \
	F(FLAG, lacks_processes)	/* There is no pid namespace, and so no /proc. */
/* clang-format on */
SCHEMA_STRUCT(mount_plan, MOUNT_PLAN_FIELDS);

/* The plan owns the content. */
void plan_override(struct mount_plan *, const char *path, char *content);
/* Overrides /etc/passwd and /etc/group. It is a separate step, because the lookup can block. */
const char *plan_user_name(const struct account *); /* The login name in the jail. */
void plan_add_account(struct mount_plan *, const struct account *);
/* Shows a directory that mirrors the root over the system's directories. */
void plan_add_system_layer(struct mount_plan *, const char *layer);
/* The innermost step that covers the path, or NULL. */
const struct mount_step *plan_step_at(const struct mount_plan *, const char *path);
/* The part that has the path, or NULL. */
const struct plan_part *plan_part_at(const struct mount_plan *, const char *path);
/* The path of the workspace or the part that has the path, or NULL. */
const char *plan_directory_at(const struct mount_plan *, const char *path);
/* Whether the path is the workspace or a part, or contains one. */
bool plan_holds_directory(const struct mount_plan *, const char *path);
bool plan_hides(const struct mount_plan *, const char *path);
bool plan_overrides(const struct mount_plan *, const char *path); /* Hides or replaces it. */

#endif
