/* Applies and undoes exports from the review screen. */
#ifndef TUI_SCREENS_REVIEW_EXPORT_H
#define TUI_SCREENS_REVIEW_EXPORT_H

#include "core/review/marks.h"
#include "tui/model/model.h"

struct exporter {
	struct model *model;
	struct marks marks;
};

/* Shows a summary, and applies if the user confirms. */
void exporter_offer_apply(struct exporter *);
void exporter_offer_undo(struct exporter *);

#endif
