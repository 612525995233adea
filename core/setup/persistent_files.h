/*
 * Saves what is listed under mounts.keep, so that it outlasts the session. A directory is mounted.
 * A file is copied in and out, because programs replace files by renaming, which fails on a mount
 * point. A login file is stored with placeholders for its tokens, and a transcript is redacted.
 */
#ifndef CORE_SETUP_PERSISTENT_FILES_H
#define CORE_SETUP_PERSISTENT_FILES_H

#include "core/setup/run_secrets.h"
#include "core/util/buffer.h"

struct persistent_files;

enum copy_phase {
	PHASE_START,
	PHASE_RUNNING,	   /* Changes are copied in both directions. */
	PHASE_LOGINS_ONLY, /* The jail may be using its files, so logins are only copied out. */
	PHASE_END,
};

/*
 * Copies the files into the jail whose root directory is `root`. It borrows all of its arguments.
 * Now and in later calls, a file that cannot be saved adds a notice.
 */
int persistent_files_open(struct persistent_files **out, const struct session *, int root,
			  struct run_secrets *, struct strlist *notices, struct error *);
/* Lists the paths of the login files in the jail. Returns whether there is any file at all. */
bool persistent_files_list_logins(const struct persistent_files *, struct strlist *paths);
void persistent_files_sync(struct persistent_files *, enum copy_phase);
void persistent_files_close(struct persistent_files *); /* Copies them out a last time. */

/*
 * A three-way merge, for a file that two sessions have changed. Appends `stored` with the changes
 * from `base` to `ours` applied. A .jsonl file is merged by line, and a JSON object by key. On a
 * conflict, and for any other file, `ours` wins.
 */
void persistent_merge(struct buffer *out, const char *name, const struct buffer *base,
		      const struct buffer *ours, const struct buffer *stored);

#endif
