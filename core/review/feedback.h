/* Gathers a session's notes and rejections as one message for the assistant. */
#ifndef CORE_REVIEW_FEEDBACK_H
#define CORE_REVIEW_FEEDBACK_H

#include "core/review/feedback_text.h"
#include "core/store/session.h"

#define FEEDBACK_BYTES_MAX (32 << 10)

struct feedback {
	/* It is safe to print and to paste, and has no final newline. Empty if there is no item. */
	struct buffer text;
	struct feedback_event contents; /* What is in the text, for the journal. */
	size_t left_out;		/* The items that did not fit. */
	size_t sent_before;		/* The items that were skipped because they are not new. */
	size_t rewritten; /* The hunks that were skipped because the user has not judged them. */
};

/* Fills zeroed feedback, in at most `limit` bytes. Always free it. */
int feedback_gather(struct feedback *, const struct session *, bool includes_sent, size_t limit,
		    struct error *);
/* Returns a phrase such as "2 notes and 1 rejection", to free. */
char *feedback_summary(const struct feedback *);
/* Returns a sentence about the rewritten hunks, to free, or NULL if there is none. */
char *feedback_describe_rewritten(const struct feedback *);
void feedback_free(struct feedback *);

#define scoped_feedback scoped(feedback_free) struct feedback

#endif
