/*
 * The wording of feedback. Whatever an item holds, the result has only visible text, tabs and
 * newlines, has no '@' for an assistant to take as a file to attach, and has a bounded size.
 */
#ifndef CORE_REVIEW_FEEDBACK_TEXT_H
#define CORE_REVIEW_FEEDBACK_TEXT_H

#include "core/review/notes.h"

#define FEEDBACK_FRAME_BYTES 1024 /* The opening and the closing together are shorter. */

enum feedback_kind {
	FEEDBACK_NOTE,
	FEEDBACK_REJECTED, /* It is still in the jail. */
	FEEDBACK_REMOVED,  /* The user has taken it out of the jail. */
};

/* Its text is borrowed, and is masked but not escaped. */
struct feedback_item {
	enum feedback_kind kind;
	const char *path;    /* NULL for a note on an event. */
	const char *subject; /* What it is about, if that is not lines. Or NULL. */
	bool has_lines;
	struct edit lines; /* Only its new side is used. */
	const char *quote; /* Or NULL. */
	enum note_state state;
	const char *note;   /* Or NULL. */
	const char *author; /* NULL for the user's own note. */
};

void feedback_add_opening(struct buffer *);
void feedback_add_item(struct buffer *, const struct feedback_item *);
void feedback_add_closing(struct buffer *, size_t left_out);

#endif
