/* The syntax colours of the file that a diff shows. They arrive in the background. */
#ifndef TUI_SCREENS_REVIEW_SYNTAX_H
#define TUI_SCREENS_REVIEW_SYNTAX_H

#include "core/review/highlight.h"
#include "tui/model/model.h"

/* Start with only the model set, and do not move the struct after the first draw. */
struct diff_syntax {
	const struct model *model;
	char *key;	       /* Identifies the text that `classes` is for, or NULL. */
	struct event *waiting; /* For the start, and then for the end. */
	struct highlight highlight;
	struct buffer classes; /* Empty until they have arrived. */
	bool is_due, reports_failure;
};

/* Call it with each draw. It cancels the work on any other change. The change may be NULL. */
void diff_syntax_follow(struct diff_syntax *, const struct change *);
/* Turns the colours of every diff on or off. */
void diff_syntax_toggle(struct diff_syntax *);
void diff_syntax_free(struct diff_syntax *);

#endif
