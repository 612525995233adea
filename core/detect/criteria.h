/* The `detectors` keys of a policy, indexed so that they can be read at every event. */
#ifndef CORE_DETECT_CRITERIA_H
#define CORE_DETECT_CRITERIA_H

#include "core/policy/policy.h"

struct entry_list {
	const struct key_entry **items;
	size_t count;
};

struct criteria {
	struct entry_list keys[KEY_COUNT];
	char *home, *workspace; /* Those of the current run, or NULL. */
};

/* The policy's layers must outlive the criteria. */
void criteria_init(struct criteria *, const struct policy *);
void criteria_free(struct criteria *);

/* Returns a threshold. One that is not set, or is `none`, is too high to reach. */
uint64_t criteria_number(const struct criteria *, enum key);
/* Matches text against a list of globs. The last match decides, and a leading ! negates it. */
bool criteria_match(const struct criteria *, enum key, const char *text);
/* Returns the first command pattern in a list that matches the exec, or NULL. */
const struct key_entry *criteria_match_command(const struct criteria *, enum key,
					       const struct action *);
/*
 * Returns a path as the lists spell it: relative inside the workspace, and starting with ~/ in the
 * home directory. The caller frees it.
 */
char *criteria_short_path(const struct criteria *, const char *path);
/* Adds the absolute paths of the secret files that a program in `detectors.readers` is given. */
void criteria_named_secrets(const struct criteria *, const struct action *, struct strlist *paths);

#endif
