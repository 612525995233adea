/* The review screen's command that applies what is accepted and commits it. */
#ifndef TUI_SCREENS_REVIEW_COMMIT_H
#define TUI_SCREENS_REVIEW_COMMIT_H

#include "core/review/marks.h"
#include "tui/model/model.h"

/* Shows a summary and asks for the message. After a failed commit, it offers to retry that. */
void review_offer_commit(struct model *, struct marks *);

#endif
