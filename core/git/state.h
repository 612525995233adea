/* The state of a repository: its HEAD, its refs and its staged changes. */
#ifndef CORE_GIT_STATE_H
#define CORE_GIT_STATE_H

#include "core/git/repo.h"
#include "core/util/json.h"
#include "core/util/table.h"

#define BRANCH_PREFIX "refs/heads/"
#define MODE_GITLINK "160000"

/* A path's entry on each side of a diff, as "MODE ID", or "" where it is absent. */
struct tree_change {
	char before[72], after[72];
};

static inline const char *repo_entry_id(const char *entry)
{
	return strchr(entry, ' ') + 1;
}

struct repo_state {
	char *branch;	     /* The full ref name, or "" if HEAD is detached. */
	char *head;	     /* "" before the first commit. */
	struct table refs;   /* Ids by name, without the stash and symbolic refs. */
	struct table staged; /* The diff from HEAD to the index, as repo_diff returns it. */
};

/* Reads only the branch and the commit. */
int repo_read_head(struct repo_state *, const struct repo *, struct error *);
int repo_read_state(struct repo_state *, const struct repo *, struct error *);
void repo_state_to_json(const struct repo_state *, json_t *object);
void repo_state_from_json(struct repo_state *, const json_t *object);
bool repo_state_equal(const struct repo_state *, const struct repo_state *);
void repo_state_free(struct repo_state *);

/*
 * Maps each changed path to a struct tree_change. "" is the empty tree, and a NULL `to` the index.
 * The caller frees the values.
 */
int repo_diff(struct table *out, const struct repo *, const char *from, const char *to,
	      struct error *);

typedef void repo_change_fn(void *context, const char *path, const struct tree_change *);
/* Reads git's raw diff format, made with -z and without renames. */
int repo_parse_diff(struct buffer *listing, repo_change_fn *, void *context, struct error *);

int repo_is_ancestor(const struct repo *, const char *older, const char *newer, struct error *);
int repo_has_object(const struct repo *, const char *id, struct error *); /* Returns 1 or 0. */
/* Adds to `out` the ids of the objects that exist in the repository. */
int repo_filter_present(struct strlist *out, const struct repo *, const struct strlist *ids,
			struct error *);
/*
 * Adds the lines that rev-list prints for the commits reachable from `tip` but not from `excluded`.
 */
int repo_list_commits(struct strlist *out, const struct repo *, const char *const *argv,
		      const char *tip, const struct strlist *excluded, struct error *);
/* Returns the id of a new commit, to free, or NULL. The parent may be NULL or empty. */
char *repo_commit_tree(const struct repo *, const char *tree, const char *parent,
		       const char *message, struct error *);
void repo_state_list_tips(struct strlist *out, const struct repo_state *);
const char *branch_short_name(const char *branch); /* For messages. */

/* Names the operation in progress in this git directory, such as "a merge", or returns NULL. */
const char *repo_operation(int dir, const char *git_dir);

/* Appends a line for `update-index -z --index-info`. `id` is any object id of the right length. */
void index_add_update(struct buffer *, const char *path, const char *entry, const char *id);

#define scoped_repo_state scoped(repo_state_free) struct repo_state

#endif
