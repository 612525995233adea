/* The state that review.c and review_layout.c share. */
#ifndef TUI_SCREENS_REVIEW_SCREEN_H
#define TUI_SCREENS_REVIEW_SCREEN_H

#include "tui/screens/review_diff.h"
#include "tui/screens/review_export.h"
#include "tui/screens/review_overlap.h"
#include "tui/screens/review_rounds.h"
#include "tui/screens/review_tree.h"

#define READING_TIME_MS 500 /* A diff cannot be accepted until it has shown this long. */

struct review_screen {
	struct ui_view view;
	struct model *model;
	struct marks marks;
	struct all_checkpoints provenance;
	struct review *review; /* It is borrowed from the model's latest scan. */
	struct file_tree tree;
	struct diff_view diff;
	struct rect tree_box;
	struct error problem; /* Why the file under the cursor cannot be shown. */
	bool in_tree, has_workbench;
	int64_t changed_ms;
	struct rounds rounds;
	struct overlap_watch overlaps;
	struct notes notes;
	uint64_t note_changes; /* The timeline's counter when the notes were placed. */
	char *query;
};

/* review_layout.c draws the screen. */
void review_screen_draw(struct ui_view *, struct rect area);
void review_screen_footer(struct ui_view *, struct row_writer *);

#endif
