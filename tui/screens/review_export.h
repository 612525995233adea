/*
 * The review screen's commands that write files: apply and undo in the workspace, and edit and
 * resolve in the jail.
 */
#ifndef TUI_SCREENS_REVIEW_EXPORT_H
#define TUI_SCREENS_REVIEW_EXPORT_H

#include "core/review/export.h"
#include "core/review/marks.h"
#include "tui/model/model.h"
#include "tui/widgets/dialog.h"

/* Shows what is accepted. The dialog's owner is the model, and its data is for review_add_shown. */
void review_offer_summary(struct model *, struct marks *, const char *verb,
			  void (*chosen)(struct dialog *, uint32_t key));
/* Adds what a summary showed to an export. Fails if that has changed since. */
int review_add_shown(struct export *, json_t *shown, struct error *);
/* Shows a summary, and applies if the user confirms. */
void review_offer_apply(struct model *, struct marks *);
void review_offer_undo(struct model *);

void review_edit(struct model *, const struct change *, size_t line); /* The change is open. */
void review_offer_resolution(struct model *, const struct change *);

#endif
