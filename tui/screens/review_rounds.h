/* Records what the user sees on the review screen, and narrows the screen to what is new. */
#ifndef TUI_SCREENS_REVIEW_ROUNDS_H
#define TUI_SCREENS_REVIEW_ROUNDS_H

#include "core/review/looks.h"
#include "tui/widgets/row_writer.h"

struct review_screen;

struct rounds {
	struct looks looks;
	bool only_new;
	bool is_stale;	       /* The tree has to be built again. */
	uint64_t disk_changes; /* That of the scan that is shown. */
	size_t sent_count; /* The notes and rejections that were sent when the tree was built. */
	int64_t last_export;
	size_t new_hunks, hunks;
	struct change *withdrawn; /* Files that are no longer changed. */
	size_t withdrawn_count, withdrawn_drawn;
};

/* Whether a round has ended, or the filter was switched, so that the files must be listed again. */
bool rounds_is_stale(const struct review_screen *);
/* Builds the tree for the screen's review. No file is open. */
void rounds_build_tree(struct review_screen *);
void rounds_toggle(struct review_screen *);
/* Call it on a key press, which shows that somebody was there to see what is on the screen. */
void rounds_record_screen(struct review_screen *);
void rounds_record_marks(struct review_screen *, const struct change *);
/* Returns the news of a known change, or NULL if everything is shown. */
const struct news *rounds_news(struct review_screen *, const struct change *);
bool rounds_hides(struct review_screen *, const struct change *, const struct hunk *);
/* Adds to the message how many undecided hunks are hidden, in one change or in all for NULL. */
void rounds_report_hidden(struct review_screen *, const struct change *);
int rounds_draw(struct review_screen *, struct rect area, int row); /* Returns the next row. */
void rounds_free(struct rounds *);

#endif
