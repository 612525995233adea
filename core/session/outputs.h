/*
 * Tells a session's installed dependencies from its other ignored files. Any of those others may
 * have been built from its code, so a copy of the session that has different code leaves them out.
 */
#ifndef CORE_SESSION_OUTPUTS_H
#define CORE_SESSION_OUTPUTS_H

#include "core/policy/policy.h"
#include "core/workspace/overlay.h"
#include "core/workspace/tree.h"

/* A zeroed struct leaves nothing out. */
struct outputs {
	bool are_left_out;
	struct strlist dependencies; /* Globs for names. */
	struct table left_out;	     /* Paths, as users name them. */
	struct table local_installs; /* Paths, each after "~" or the index of its directory. */
};

void outputs_leave_out(struct outputs *, const struct policy *);
/* These take an entry of the overlay's upper layer, in a walk that enters no skipped directory. */
bool outputs_is_ignored(const struct overlay *, const struct tree_entry *);
bool outputs_skips(struct outputs *, const struct overlay *, const struct tree_entry *ignored);
/* For an entry of a dependency, ignored or not. It skips a package copied from a local path. */
bool outputs_skips_installed(struct outputs *, const struct overlay *, const struct tree_entry *);
/* The same for an entry of the session's HOME, where `pip install --user` puts packages. */
bool outputs_skips_in_home(struct outputs *, const struct tree_entry *);
/* Whether the path, or a directory above it, was skipped. */
bool outputs_has_skipped(const struct outputs *, const struct overlay *, const char *path);
/* Names the first few paths that were skipped, and then says how many more there are. */
void outputs_list(const struct outputs *, struct strlist *);
void outputs_free(struct outputs *);

/* Whether it is a node_modules or a Python virtual environment. */
bool outputs_is_package_directory(const struct tree_entry *);

#endif
