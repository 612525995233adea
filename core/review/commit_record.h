/*
 * What an export's record says about its commit, and how an undo takes that commit back. The plan
 * is saved with the files, so a commit that fails can be tried again.
 */
#ifndef CORE_REVIEW_COMMIT_RECORD_H
#define CORE_REVIEW_COMMIT_RECORD_H

#include "core/review/commit_index.h"

/* Paths are relative to `top`. A zeroed struct is an export without a commit. */
struct commit_record {
	char *top;	     /* The repository's working tree, absolute. */
	char *message;	     /* NULL if the editor asks for it. */
	char *journal;	     /* The hash for the trailer. */
	struct table before; /* Maps each path to its working file's entry before the export. */
	struct table moves;  /* Maps a renamed file's new path to its old one. */
	/* These are NULL until the commit is made, and then as in struct repo_state. */
	char *id, *parent, *branch;
};

/* Returns false if the export's record has no commit. */
bool commit_record_read(struct commit_record *, const json_t *export, const char *workspace);
void commit_record_write(const struct commit_record *, json_t *export, const char *workspace);
void commit_record_free(struct commit_record *);

/* Moves a branch, or "" for a detached HEAD, from a commit to its parent, which may be "". */
int commit_drop(const struct repo *, const char *branch, const char *id, const char *parent,
		struct error *);
/* Fails, naming the fix, unless the commit is unpushed and is the tip of the current branch. */
int commit_check_undo(const struct commit_record *, struct error *);
/* Moves the branch and the index back, and changes no file. It may be repeated. */
int commit_undo(const struct commit_record *, struct error *);

#define scoped_commit_record scoped(commit_record_free) struct commit_record

#endif
