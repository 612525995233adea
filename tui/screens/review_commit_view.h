/* Shows one commit: its message, the tree of its files, and the diff of one of them. */
#ifndef TUI_SCREENS_REVIEW_COMMIT_VIEW_H
#define TUI_SCREENS_REVIEW_COMMIT_VIEW_H

#include "core/review/branch.h"
#include "tui/model/model.h"
#include "tui/screens/review_diff.h"
#include "tui/screens/review_tree.h"

enum commit_part { IN_DIFF, IN_MESSAGE, IN_FILES, COMMIT_PARTS };

struct commit_view {
	const struct overlay *overlay;
	const struct branch_commit *commit; /* Borrowed, or NULL. */
	enum commit_part focus;
	struct strlist rows; /* The headers and the message, wrapped to `width`. */
	int width;
	struct list message;
	struct file_tree tree;
	struct diff_view diff;
	struct change file; /* An open copy of `source`, which is the file under the cursor. */
	const struct change *source;
	struct error problem;
};

void commit_view_init(struct commit_view *, const struct model *);	   /* Then set `overlay`. */
void commit_view_show(struct commit_view *, const struct branch_commit *); /* It has been read. */
void commit_view_act(struct commit_view *, enum act);
struct list *commit_view_list(struct commit_view *); /* The one that has the focus. */
/* Searches the names and the shown lines of the files, and then the message. */
bool commit_view_find(struct commit_view *, const char *query, int step);
void commit_view_draw(struct commit_view *, struct rect, const char *query);
void commit_view_free(struct commit_view *);

#endif
