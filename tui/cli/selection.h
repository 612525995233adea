/* Selects changes by PATH operands, or hunks by --hunk. */
#ifndef TUI_CLI_SELECTION_H
#define TUI_CLI_SELECTION_H

#include "core/review/review.h"
#include "tui/cli/command.h"

enum selected { SELECTED_NOT, SELECTED_IN_BULK, SELECTED_EXACTLY };

struct selection {
	struct strlist paths; /* They are relative to the workspace. An empty list selects all. */
	char *beside; /* If set, the paths are relative to the parent, and start with this name. */
	struct table exact;
	struct table hunks; /* If any hunk id was given, no whole change is selected. */
	size_t hunks_found;
	struct strlist ignored_directories; /* Named directories in which everything is ignored. */
	size_t skipped;			    /* This counts the skipped ignored changes. */
};

/* Relative paths start at the current directory, if it is in the workspace. Always free it. */
int selection_read(struct selection *, const struct invocation *, struct error *);
/* Returns a path that names no change, or NULL. */
const char *selection_check(struct selection *, const struct review *);
enum selected selection_matches(struct selection *, const struct change *);
/* Also records that the hunk was found. */
bool selection_matches_hunk(struct selection *, const struct hunk *);
bool selection_missing_hunk(const struct selection *);
/* Fails if an id was not found. */
int selection_check_hunks(const struct selection *, struct error *);
/* Prints what was skipped. */
void selection_report(const struct selection *, const struct review *);
void selection_free(struct selection *);

#define scoped_selection scoped(selection_free) struct selection

#endif
