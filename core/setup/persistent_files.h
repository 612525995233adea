/*
 * What outlasts a session under mounts.keep. A directory is mounted. A file is copied in and out,
 * since programs replace their files by renaming, which a mount would refuse. A login's file is
 * stored with placeholders, and a transcript with masks.
 */
#ifndef CORE_SETUP_PERSISTENT_FILES_H
#define CORE_SETUP_PERSISTENT_FILES_H

#include "core/policy/policy.h"

struct session;
struct supervisor;
struct persistent_files;

struct persistent_path {
	char *inside; /* NULL if the entry does not apply. */
	char *stored;
	bool is_file;
};

/* Makes the stored directory, if it is one. */
int persistent_files_locate(struct persistent_path *, const struct policy *,
			    const struct key_entry *, const char *workspace, struct error *);
void persistent_path_free(struct persistent_path *);
#define scoped_persistent_path scoped(persistent_path_free) struct persistent_path

int persistent_files_open(struct persistent_files **out, struct supervisor *,
			  struct error *);		/* Copies the files in. */
void persistent_files_sync(struct persistent_files *);	/* Now, and not only each second. */
void persistent_files_close(struct persistent_files *); /* Copies them out a last time. */
/* Has the secrets of a login file that was just saved masked from now on. Accepts NULL. */
void persistent_files_learn_tokens(struct persistent_files *);

/*
 * Takes the copies of logins and transcripts out of a stopped session's home directory, where an
 * earlier release left them in clear. Its next run gets them again, without their secrets.
 * A file that was never kept is stored first if this is the policy of its latest run, or else
 * stays.
 */
int persistent_files_withdraw(const struct session *, const struct policy *, bool is_latest,
			      struct error *);

#endif
