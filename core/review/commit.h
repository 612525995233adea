/*
 * Commits exactly what an export applies, with the user's own `git commit` and a temporary index.
 * The caller holds the export lock throughout.
 */
#ifndef CORE_REVIEW_COMMIT_H
#define CORE_REVIEW_COMMIT_H

#include "core/review/commit_hooks.h"
#include "core/review/commit_record.h"
#include "core/review/export.h"

enum hook_choice { HOOKS_UNDECIDED, HOOKS_RUN, HOOKS_SKIP };

struct commit_options {
	const char *message; /* NULL opens the editor, or on a retry takes the earlier message. */
	enum hook_choice hooks;
	bool has_terminal;
	bool with_edits; /* A retry includes the edits to the exported files since the export. */
	/* Asks about exported files that decide what git runs. HOOKS_UNDECIDED refuses. */
	enum hook_choice (*confirm)(const struct hook_changes *);
};

struct commit {
	struct commit_options options;
	struct commit_record record; /* It has the id and the branch once the commit is made. */
	struct strlist notices;	     /* Unescaped. */
};

/*
 * Call this just before export_commit. It fails, with the workspace unchanged, if the export could
 * not be committed. `journal` is the hash for the trailer. Always free the commit.
 */
int commit_plan(struct commit *, struct export *, const char *journal, struct error *);
/* Whether the last export was meant to be committed, and has not been. */
bool commit_is_pending(const struct session *);
char *commit_last_id(const struct session *); /* The last export's commit, to free, or NULL. */
/* Takes the place of commit_plan and export_commit for a pending commit. */
int commit_plan_retry(struct commit *, const struct session *, struct error *);
/* Runs git on this process's terminal. The error says where things stand, and how to retry. */
int commit_run(struct commit *, const struct session *, recorder_fn *, struct error *);
void commit_free(struct commit *);

#define scoped_commit scoped(commit_free) struct commit

#endif
