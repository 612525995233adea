/*
 * What a session needs from the user's git settings as it starts. libgit2 takes longer to load than
 * the jail to build, so its answers are kept for as long as the files behind them stay the same.
 */
#ifndef CORE_REVIEW_GIT_FACTS_H
#define CORE_REVIEW_GIT_FACTS_H

#include "core/base/text.h"

struct git_facts {
	char *carried;	    /* As git_settings_carry has it. */
	char *ignore_file;  /* The user's, for this workspace, */
	char *users_ignore; /* and with no repository's say in it. */
	char *exclude_file; /* The repository's own. It may be relative to the workspace. */
};

/* They last as long as the process. */
void git_facts_get(struct git_facts *, const char *workspace, const struct strlist *carried_keys);

#endif
