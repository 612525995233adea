/* What the parts of the review screen share. */
#ifndef TUI_SCREENS_REVIEW_SCREEN_H
#define TUI_SCREENS_REVIEW_SCREEN_H

#include "tui/screens/review_diff.h"
#include "tui/screens/review_export.h"
#include "tui/screens/review_tree.h"

struct review_screen {
	struct view view;
	struct model *model;
	struct exporter exporter;
	struct checkpoints checkpoints;
	struct review *review; /* The survey's. */
	struct file_tree tree;
	struct diff_view diff;
	struct rect tree_box;
	struct error problem; /* Why the file under the cursor cannot be shown. */
	bool in_tree, has_workbench;
	int64_t changed_ms;
	size_t note_count;
	char *query;
};

/* review.c */
int review_screen_inspect(struct review_screen *, struct change *, struct error *);
bool review_screen_step_file(struct review_screen *, int step); /* Does not enter ignored files. */
bool review_screen_step_piece(struct review_screen *, int step);

/* review_layout.c */
void review_screen_draw(struct view *, struct rect area);
void review_screen_footer(struct view *, struct row_writer *);

/* review_marking.c */
void review_screen_mark(struct review_screen *, enum act);

#endif
