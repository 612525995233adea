/* Finds the syntax of a change's new side, by running bat or pygmentize confined. */
#ifndef CORE_REVIEW_HIGHLIGHT_H
#define CORE_REVIEW_HIGHLIGHT_H

#include "core/review/change.h"
#include "core/review/syntax.h"

/* A running highlighter. A zeroed struct stands for none. */
struct highlight {
	pid_t pid;
	int ended, output; /* `ended` becomes readable when the process ends. */
	const struct highlight_program *program;
	struct buffer text;
};

/* The change must be open. Returns 1, or 0 if it has no lines to colour. */
int highlight_start(struct highlight *, enum highlighter, const struct change *,
		    const char *workspace, struct error *);
/*
 * Waits for the process, and ends it after `wait_ms`. `classes` gets a class for each byte of the
 * new side, as far as its last hunk or a limit. Afterwards the struct is zeroed.
 */
int highlight_finish(struct highlight *, int wait_ms, struct buffer *classes, struct error *);
/* Kills the process without waiting for it, and leaves `pid` and `ended` to the caller. */
void highlight_cancel(struct highlight *);

#endif
