/*
 * What outlasts a session under mounts.keep. A folder is mounted. A file is copied in and out,
 * since programs replace their files by renaming, which a mount would refuse. A login's file is
 * stored with placeholders, and a transcript with masks.
 */
#ifndef CORE_SETUP_PERSISTENT_FILES_H
#define CORE_SETUP_PERSISTENT_FILES_H

#include "core/policy/policy.h"

struct session;
struct supervisor;
struct kept;

struct kept_place {
	char *inside; /* NULL if the entry does not apply. */
	char *stored;
	bool is_file;
};

/* Makes the stored folder, if it is one. */
int kept_locate(struct kept_place *, const struct policy *, const struct key_entry *,
		const char *workspace, struct error *);
void kept_place_free(struct kept_place *);
#define scoped_kept_place scoped(kept_place_free) struct kept_place

int kept_open(struct kept **out, struct supervisor *, struct error *); /* Copies the files in. */
void kept_sync(struct kept *);	/* Now, and not only each second. */
void kept_close(struct kept *); /* Copies them out a last time. */
/* Has the secrets of a login file that was just saved masked from now on. Accepts NULL. */
void kept_learn_tokens(struct kept *);

/*
 * Takes the copies of logins and transcripts out of a stopped session's home folder, where an
 * earlier release left them in clear. Its next run gets them again, without their secrets.
 * A file that was never kept is stored first if this is the policy of its latest run, or else
 * stays.
 */
int kept_withdraw(const struct session *, const struct policy *, bool is_latest, struct error *);

#endif
