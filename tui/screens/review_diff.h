/* Shows one change as a unified or side-by-side diff. Long lines wrap, so nothing is hidden. */
#ifndef TUI_SCREENS_REVIEW_DIFF_H
#define TUI_SCREENS_REVIEW_DIFF_H

#include "core/review/news.h"
#include "core/review/provenance.h"
#include "tui/screens/review_syntax.h"
#include "tui/widgets/list.h"
#include "tui/widgets/row_writer.h"

#define NEW_LINE_MARK "*"

/* The unit that one key accepts. It is a hunk, or after a split one block of changed lines. */
struct hunk_part {
	size_t hunk, first_mark, mark_count;
	size_t row;
};

/* The part of a file's line that one side of a row shows. */
struct diff_cell {
	char sign; /* ' ', '-', '+', or 0 for none. */
	uint32_t line, from, to;
	/* These are its index in the hunk's marks and the line that it replaces, or -1. */
	int32_t mark, partner;
};

struct diff_row {
	int32_t part; /* This is -1 above the first hunk. */
	enum look look;
	char *note;	  /* A heading or a remark in place of the cells, or NULL. */
	int64_t note_seq; /* The user's note that the remark shows, or 0. */
	const struct withdrawal *withdrawal; /* The one whose text ends in this row, or NULL. */
	bool is_drawn;
	struct diff_cell cells[2];
};

/* It reaches from one line to the cursor, and ends when the file changes. */
struct diff_selection {
	bool is_active;
	struct diff_cell anchor;
	size_t anchor_row;
	struct digest old, new;
};

struct diff_view {
	const struct canvas *canvas;
	const struct notes *notes;	 /* Or NULL. */
	const struct overlaps *overlaps; /* Or NULL. */
	const struct timeline *timeline; /* For reviewers' acceptances, or NULL. */
	struct change *change;		 /* Open, or NULL. */
	struct authors *authors;	 /* Owned. One for each hunk, or NULL. */
	const struct news *news;	 /* If it is set, what the user has seen is left out. */
	struct table split;		 /* The ids of hunks that are shown in parts. */
	bool side_by_side;
	int width, digits;
	struct diff_row *rows;
	struct hunk_part *parts;
	size_t row_count, part_count;
	struct list list;
	struct diff_selection selection;
	size_t folded, folded_rejected, withdrawals_shown; /* While the rows are built. */
	struct table notes_shown;			   /* By seq, while the rows are built. */
	struct diff_syntax syntax;
};

void diff_view_build(struct diff_view *); /* Call it after changing a field above `digits`. */
/* Builds the rows again, and keeps the cursor in its part when notes above it come or go. */
void diff_view_update_notes(struct diff_view *);
const struct hunk_part *diff_view_part(const struct diff_view *); /* Under the cursor, or NULL. */
void diff_view_go(struct diff_view *, size_t part);
bool diff_view_split(struct diff_view *); /* False if the hunk under the cursor has one block. */
void diff_view_toggle_sides(struct diff_view *);
/* Starts a selection at the cursor, or at the next line. Returns false if there is none. */
bool diff_view_select(struct diff_view *);
void diff_view_selected_rows(const struct diff_view *, size_t *first, size_t *end);
bool diff_view_find(struct diff_view *, const char *query, long from_row, int step);
/* Returns a line without its newline. Context lines come from the new side. */
const char *diff_view_line(const struct diff_view *, char sign, size_t line, size_t *length);
void diff_view_free(struct diff_view *);

#endif
