/* What a commit asks and prints on the plain terminal, for the command and the review screen. */
#ifndef TUI_OUTPUT_COMMITTING_H
#define TUI_OUTPUT_COMMITTING_H

#include "core/review/commit.h"

/* Returns a commit with these options, which asks on the terminal if there is one. */
struct commit committing_new(const char *message, enum hook_choice, bool with_edits);
/* Call this just before export_commit. It leaves conflicts for that to report. */
int committing_plan(struct commit *, struct export *, struct error *);
/* Runs a planned commit, releases the export lock, and prints the commit's id and notices. */
int committing_run(struct commit *, const struct session *, struct sync_lock *lock, struct error *);
/* Takes the export lock, and commits the last export after an earlier failure. */
int committing_retry(struct commit *, const struct session *, struct error *);

#endif
