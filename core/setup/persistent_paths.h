/*
 * The files and directories under mounts.keep: where the jail has them, and where they are stored.
 */
#ifndef CORE_SETUP_PERSISTENT_PATHS_H
#define CORE_SETUP_PERSISTENT_PATHS_H

#include "core/policy/policy.h"
#include "core/store/session.h"

#define PERSISTENT_FILE_BYTES_MAX (16 << 20)
#define PERSISTENT_MASKED_SUFFIX                                                                   \
	".masked" /* Names the record beside a directory that was masked. */

struct persistent_path {
	char *inside; /* The path in the jail, or NULL if the entry does not apply. */
	char *stored; /* The path in the state directory. */
	bool is_file;
};

/* Fills in the paths of one mounts.keep entry. For a directory, it also makes the stored one. */
int persistent_path_locate(struct persistent_path *, const struct policy *,
			   const struct key_entry *, const char *workspace, struct error *);
/* Returns the path of a fork's own copy of a stored directory, to free, or NULL if it has none. */
char *persistent_path_own(const struct session *, const char *stored);
void persistent_path_free(struct persistent_path *);
#define scoped_persistent_path scoped(persistent_path_free) struct persistent_path

/* Deletes an assistant's backups of its login files, which may still have the real tokens. */
void persistent_paths_remove_backups(const struct session *, const struct login_sources *);

/*
 * Removes logins and transcripts from the home directory of a stopped session of format 1, which
 * has them unredacted. The next run copies them in again without their secrets. A file that has no
 * stored copy is stored first if the policy is that of the latest run, and otherwise stays.
 */
int persistent_paths_migrate(const struct session *, const struct policy *, bool is_latest,
			     struct error *);

#endif
