/* The state that review.c, review_screen.c and review_layout.c share. */
#ifndef TUI_SCREENS_REVIEW_SCREEN_H
#define TUI_SCREENS_REVIEW_SCREEN_H

#include "tui/screens/review_diff.h"
#include "tui/screens/review_export.h"
#include "tui/screens/review_tree.h"

struct review_screen {
	struct ui_view view;
	struct model *model;
	struct exporter exporter;
	struct checkpoints checkpoints;
	struct review *review; /* It is borrowed from the model's latest scan. */
	struct file_tree tree;
	struct diff_view diff;
	struct rect tree_box;
	struct error problem; /* Why the file under the cursor cannot be shown. */
	bool in_tree, has_workbench;
	int64_t changed_ms;
	size_t note_count;
	char *query;
};

/* review_screen.c moves between files and hunks, and marks them. */
void review_screen_open_file(struct review_screen *);
void review_screen_close_file(struct review_screen *);
void review_screen_go_to_file(struct review_screen *, size_t file);
void review_screen_mark(struct review_screen *, enum act);
int review_screen_inspect(struct review_screen *, struct change *, struct error *);
bool review_screen_step_file(struct review_screen *, int step); /* Does not enter ignored files. */
bool review_screen_step_part(struct review_screen *, int step);

/* review_layout.c draws the screen. */
void review_screen_draw(struct ui_view *, struct rect area);
void review_screen_footer(struct ui_view *, struct row_writer *);

#endif
