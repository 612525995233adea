/* The changes that PATH operands name, or the hunks that --hunk does. */
#ifndef TUI_CLI_SELECTION_H
#define TUI_CLI_SELECTION_H

#include "core/review/review.h"
#include "tui/cli/command.h"

enum selected { SELECTED_NOT, SELECTED_IN_BULK, SELECTED_EXACTLY };

struct selection {
	struct strlist paths; /* Relative to the workspace. None selects all. */
	char *beside; /* Or they are relative to its parent, and all start with this name. */
	struct table exact;
	struct table hunks; /* Each id that was asked for. With any, no change is selected. */
	size_t hunks_found;
	struct strlist ignored_directories; /* Named directories in which everything is ignored. */
	size_t skipped;			    /* Ignored changes that were passed over. */
};

/* Relative paths start at the current directory if that is in the workspace. Always free it. */
int selection_read(struct selection *, const struct invocation *, const struct session *,
		   struct error *);
/* Returns a path that names no change, or NULL. */
const char *selection_check(struct selection *, const struct review *);
enum selected selection_matches(struct selection *, const struct change *);
bool selection_matches_hunk(struct selection *, const struct hunk *); /* Notes that it was found. */
bool selection_missing_hunk(const struct selection *);
int selection_check_hunks(const struct selection *, struct error *);	/* That all were found. */
void selection_report(const struct selection *, const struct review *); /* What was left out. */
void selection_free(struct selection *);

#define scoped_selection scoped(selection_free) struct selection

#endif
