/*
 * Which paths are ignored, by the host's rules as of the session's last sync. The jail's copies of
 * the ignore files are never read. git answers, from a copy of the rules in the session.
 */
#ifndef CORE_WORKSPACE_IGNORE_H
#define CORE_WORKSPACE_IGNORE_H

#include "core/store/session.h"
#include "core/workspace/host_scan.h"

#define IGNORE_RECORD "ignore.json"
#define IGNORE_RULES "ignore" /* Has a directory for each set of rules, by their digest. */

struct ignore_repo;

/* Zero ignores nothing. One thread uses it at a time. */
struct ignore {
	struct ignore_repo *repos;
	size_t count;
	struct table tracked;	  /* Files that match a rule and are tracked, and their parents. */
	struct table directories; /* Those that are known to be ignored. */
	struct digest digest;
};

int ignore_save(const struct session *, const struct host_scan *, struct error *);
int ignore_load(struct ignore *, const struct session *, struct error *); /* Also to reload. */
int ignore_matches(struct ignore *, const char *file, struct error *);	  /* 1 or 0. */
/* Returns 1 only if all that is or could be in the directory is ignored. */
int ignore_covers(struct ignore *, const char *directory, struct error *);
void ignore_free(struct ignore *);

#endif
