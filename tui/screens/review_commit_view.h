/* Shows one commit: its message, the tree of its files, and the diff of one of them. */
#ifndef TUI_SCREENS_REVIEW_COMMIT_VIEW_H
#define TUI_SCREENS_REVIEW_COMMIT_VIEW_H

#include "core/review/branch.h"
#include "tui/screens/review_browser.h"

struct commit_view {
	const struct branch_commit *commit; /* Borrowed, or NULL. */
	struct strlist rows;		    /* The headers and the message, wrapped to `width`. */
	int width;
	struct list message;
	struct browser files; /* While that is unfocused, the message has the keys. */
};

void commit_view_init(struct commit_view *, const struct model *); /* Then set its overlay. */
void commit_view_show(struct commit_view *, const struct branch_commit *); /* It has been read. */
void commit_view_act(struct commit_view *, enum act);
struct list *commit_view_list(struct commit_view *); /* The one that has the focus. */
/* Searches the names and the shown lines of the files, and then the message. */
bool commit_view_find(struct commit_view *, const char *query, int step);
void commit_view_draw(struct commit_view *, struct rect, const char *query);
void commit_view_free(struct commit_view *);

#endif
