/* The review screen's tree of changed files. Ignored files come last, folded. */
#ifndef TUI_SCREENS_REVIEW_TREE_H
#define TUI_SCREENS_REVIEW_TREE_H

#include "core/review/notes.h"
#include "core/review/overlap.h"
#include "tui/widgets/list.h"
#include "tui/widgets/row_writer.h"

struct tree_row {
	size_t first, end;	   /* The files that it stands for. */
	size_t name_from, name_to; /* Within the first one's path. */
	int depth;
	bool is_directory;
};

struct file_tree {
	const struct notes *notes;	 /* Or NULL. */
	const struct overlaps *overlaps; /* Or NULL. */
	struct change **files;
	size_t file_count, ignored_from;
	bool (*shows)(void *context, const struct change *); /* A filter, or NULL. */
	void *context;
	struct tree_row *rows;
	size_t row_count;
	struct table toggled; /* The user has folded or unfolded these directories. */
	struct list list;
};

void file_tree_build(struct file_tree *, const struct review *); /* Accepts NULL. */
const struct tree_row *file_tree_row(const struct file_tree *);	 /* Under the cursor, or NULL. */
void file_tree_fold(struct file_tree *);
void file_tree_reveal(struct file_tree *, size_t file); /* Puts the cursor on it. */
void file_tree_draw(struct file_tree *, const struct canvas *, struct rect, bool focused);
void file_tree_free(struct file_tree *);
/* Draws 'y', 'n', '~' for mixed marks, '-' for none, or a comparison's 'A' or 'B'. */
void mark_draw(struct row_writer *, char mark);

#endif
