/* Resolves a path as the trapped thread would. Failures set errno as its call would. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_RESOLVE_H
#define CORE_SANDBOX_NAMESPACE_TRAP_RESOLVE_H

#include <sys/stat.h>

#include "core/sandbox/namespace/trap/call.h"

struct location {
	char *path;    /* Absolute in the jail, with no symlink. */
	bool exists;   /* If it does not, its directory does. */
	bool nameless; /* A pipe, a memfd or a deleted file; path only describes it. */
	struct stat status;
};

/* An empty path names dir itself. dir is one of the thread's descriptors, or AT_FDCWD. */
int resolve_path(struct location *, const struct trapped_call *, int dir, const char *path,
		 bool follow);
char *resolve_directory(const struct trapped_call *,
			int dir); /* Returns its path, to free, or NULL. */
bool location_is_read_only(const struct location *, const struct trapped_call *);
void location_free(struct location *);

#define scoped_location scoped(location_free) struct location

#endif
