/* A tree of changes beside the diff of one of them, for screens that are not the review itself. */
#ifndef TUI_SCREENS_REVIEW_BROWSER_H
#define TUI_SCREENS_REVIEW_BROWSER_H

#include "tui/model/model.h"
#include "tui/screens/review_diff.h"
#include "tui/screens/review_tree.h"

struct browser {
	const struct overlay *overlay;
	struct file_tree tree;
	struct diff_view diff;
	struct change file; /* An open copy of `source`, which is the file under the cursor. */
	const struct change *source;
	struct error problem;
	bool in_tree;
	bool is_unfocused; /* Another part of the screen has the keys. */
};

void browser_init(struct browser *, const struct model *); /* Then set `overlay`. */
/* Borrows sorted changes, and goes to the first. The earlier ones may be freed afterwards. */
void browser_show(struct browser *, struct change *, size_t count);
bool browser_go_to_file(struct browser *, size_t file); /* False if there is none. */
void browser_copy_marks(struct browser *);		/* Call it when those of `source` change. */
void browser_act(struct browser *, enum act);		/* ACT_NONE follows the tree's cursor. */
struct list *browser_list(struct browser *);		/* The one that has the focus. */
bool browser_find(struct browser *, const char *query, int step); /* In names and shown lines. */
/* `if_empty` stands in for the diff if there are no files. Returns a writer for the diff's title.
 */
struct row_writer browser_draw(struct browser *, struct rect, const char *query,
			       const char *if_empty);
void browser_free(struct browser *);

/* Divides an area between a tree and a diff. */
void browser_divide(struct rect area, const struct file_tree *, bool in_tree, struct rect *tree,
		    struct rect *diff);

#endif
